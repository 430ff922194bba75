"""The rule for the names of streams and tasks."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from cldssm.errors import InvalidInputError
from cldssm.limits import MAX_NAME_LENGTH

DEFAULT_STREAM = "default"

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def checked_name(name: str) -> str:
    if not 0 < len(name) <= MAX_NAME_LENGTH or name in (".", "..") or _CONTROL_CHARACTER.search(name):
        raise InvalidInputError(
            f"{name[:40]!r} cannot be a name: use 1 to {MAX_NAME_LENGTH} characters, no control characters, "
            "and neither . nor .."
        )
    return name


Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH), AfterValidator(checked_name)]
