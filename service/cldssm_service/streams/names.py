"""The rule for the names of streams and tasks."""

import fnmatch
import hashlib
import re
from collections.abc import Callable
from typing import Annotated

from pydantic import AfterValidator, Field

from cldssm.errors import InvalidInputError

DEFAULT_STREAM = "default"
LONGEST_NAME = 1000
HASH_LENGTH = 16

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def checked_name(name: str) -> str:
    if not 0 < len(name) <= LONGEST_NAME or name in (".", "..") or _CONTROL_CHARACTER.search(name):
        raise InvalidInputError(
            f"{name[:40]!r} cannot be a name: use 1 to {LONGEST_NAME:,} characters, no control characters, "
            "and neither . nor .."
        )
    return name


def fitted_name(text: str, longest: int = LONGEST_NAME) -> str:
    """A name for a series. Text that is too long for one, or has control characters, ends in its hash."""
    if len(text) > longest or _CONTROL_CHARACTER.search(text):
        start = _CONTROL_CHARACTER.sub(" ", text[: longest - HASH_LENGTH - 1])
        text = f"{start}~{hashlib.sha256(text.encode()).hexdigest()[:HASH_LENGTH]}"
    return checked_name(text)


def matcher(glob: str) -> Callable[[str], bool]:
    """Tells the names that a pattern with `*`, `?` and `[...]` finds. A name also finds itself."""
    return lambda name: name == glob or fnmatch.fnmatchcase(name, glob)


Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME), AfterValidator(checked_name)]
