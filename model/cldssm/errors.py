"""The errors that a caller can act on. Each message names the cause and the remedy."""


class CldssmError(Exception):
    """Base of every error that cldssm raises on purpose."""


class InvalidInputError(CldssmError, ValueError):
    """The rows, the settings or the request cannot be used as given."""


class ConflictError(CldssmError):
    """The request is well formed, but the stream's present state cannot follow it."""


class StateFormatError(InvalidInputError):
    """A saved state is damaged, or comes from a newer release."""


class ShedError(RuntimeError):
    """The call needs what `Stepwise.shed` let go of. Nothing has changed, so `regain` it and call again."""
