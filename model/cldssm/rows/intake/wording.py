"""Users' values and names, short enough for a message."""

import reprlib
from collections.abc import Collection
from difflib import get_close_matches
from itertools import islice

NAMES_SHOWN = 12

_BRIEF = reprlib.Repr()
_BRIEF.maxlevel, _BRIEF.maxstring, _BRIEF.maxother = 1, 60, 60


def shown(cell: object) -> str:
    return _BRIEF.repr(cell)


def listed(names: Collection[str], most: int = NAMES_SHOWN) -> str:
    return ", ".join(map(shown, islice(names, most))) + (f" and {len(names) - most} more" if len(names) > most else "")


def did_you_mean(name: object, names: Collection[str]) -> str:
    by_lower = {known.lower(): known for known in names}
    close = get_close_matches(str(name)[:80].lower(), by_lower, n=1)
    return f" (did you mean {by_lower[close[0]]!r}?)" if close else ""
