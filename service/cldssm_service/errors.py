"""The service's own errors, beside those of `cldssm.errors`."""

from cldssm.errors import CldssmError


class NotFoundError(CldssmError):
    """No such stream, task or version."""


class TooLargeError(CldssmError):
    """The request is over a stated limit."""


class UnsupportedTypeError(CldssmError):
    """The body is of a kind that the route does not read."""


class BacklogFullError(CldssmError):
    """The stream holds as many unlearned rows as it may."""


class UnavailableError(CldssmError):
    """The store cannot be used for now. A write may or may not have happened."""


class UnauthorizedError(CldssmError):
    """The request lacks the API key."""


class ForbiddenError(CldssmError):
    """The request comes from a web page elsewhere."""


class StartupError(CldssmError):
    """The server or the worker is not set up to run safely."""
