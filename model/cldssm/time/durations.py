"""ISO 8601 durations, as a number of calendar months or of microseconds."""

import re
from decimal import Decimal
from typing import NamedTuple

from cldssm.errors import InvalidInputError

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
YEAR_DAYS = 365.2425
MONTH = round(YEAR_DAYS / 12 * DAY)
LONGEST = 120 * MONTH

_ISO = re.compile(
    r"P(?:(\d{1,4})Y)?(?:(\d{1,4})M)?(?:(\d{1,4})W)?(?:(\d{1,6})D)?"
    r"(?:T(?:(\d{1,6})H)?(?:(\d{1,8})M)?(?:(\d{1,10}(?:\.\d{1,6})?)S)?)?",
    re.ASCII,
)


class Duration(NamedTuple):
    """Exactly one of the two fields is not zero."""

    months: int = 0
    micros: int = 0

    @classmethod
    def parse(cls, text: str) -> "Duration":
        match = _ISO.fullmatch(text.upper())
        if match is None:
            raise InvalidInputError(f"{text[:40]!r} is not an ISO 8601 duration; write it like PT10M, PT1H, P1D or P1M")
        years, months, weeks, days, hours, minutes, seconds = (Decimal(part or 0) for part in match.groups())
        micros = (7 * weeks + days) * DAY + hours * HOUR + minutes * MINUTE + seconds * SECOND
        duration = cls(int(12 * years + months), int(micros))
        if duration.months and duration.micros:
            raise InvalidInputError(f"{text!r} mixes months with fixed units; use one kind, like P1M or P30D")
        if not 0 < duration.length <= LONGEST:
            raise InvalidInputError(f"{text!r} must be longer than zero and at most ten years")
        return duration

    @property
    def length(self) -> int:
        """In microseconds, with a month at its mean length."""
        return self.months * MONTH + self.micros

    def __str__(self) -> str:
        if self.months:
            return f"P{self.months}M" if self.months % 12 else f"P{self.months // 12}Y"
        for unit, form in ((7 * DAY, "P{}W"), (DAY, "P{}D"), (HOUR, "PT{}H"), (MINUTE, "PT{}M")):
            if self.micros % unit == 0:
                return form.format(self.micros // unit)
        return f"PT{Decimal(self.micros) / SECOND:f}S"
