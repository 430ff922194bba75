"""When forecasts are issued in real use, what is known by then, and which steps they are for."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from cronsim import CronSim, CronSimError

from cldssm.arrays import Ints
from cldssm.errors import InvalidInputError
from cldssm.time.calendar_periods import later_period_start
from cldssm.time.durations import Duration
from cldssm.time.grid import Grid, follows_local_clock
from cldssm.time.zones import from_local, to_local

_UNITS = {"Y": "year", "M": "month", "W": "week", "D": "day", "TH": "hour", "TM": "minute", "TS": "second"}
_TIME_OF_DAY = re.compile(r"(\d\d?):(\d\d)", re.ASCII)


class StepRanges(NamedTuple):
    """For each forecast: the last step that it has seen, and the first and last step on which it is scored."""

    origin: Ints
    first: Ints
    last: Ints

    @property
    def reach(self) -> int:
        """How many steps past its origin the farthest forecast looks."""
        return int((self.last - self.origin).max())

    def select(self, which: Ints) -> "StepRanges":
        return StepRanges(*(steps[which] for steps in self))


@dataclass(frozen=True)
class Schedule:
    """Times are on the stream's clock, and durations are in ISO 8601."""

    issue_at: str | None = None  # a time of day like "09:00", or a cron expression
    delay: str | None = None  # how long after the end of its step a row arrives
    for_next: str | None = None  # score the next whole period, like "P1D", in place of the next `horizon` steps

    def __post_init__(self) -> None:
        for duration in filter(None, (self.delay, self.for_next)):
            Duration.parse(duration)
        self._next_issues(np.zeros(1, np.int64), "UTC")

    def __str__(self) -> str:
        phrases = [
            self.issue_at and f"issued at {self.issue_at}",
            self.for_next and f"for the next {in_words(self.for_next)}",
            self.delay and f"with rows {in_words(self.delay, '1 ')} late",
        ]
        return ", ".join(filter(None, phrases))

    def ranges(self, steps: Ints, grid: Grid, horizon: int) -> StepRanges:
        """The first forecast that is issued after each of these steps."""
        if self == Schedule():
            return StepRanges(steps, steps + 1, steps + horizon)
        if grid.step is None:
            raise InvalidInputError("a schedule needs rows with times")
        issues = np.unique(self._next_issues(grid.keys_of(steps + 1), grid.timezone))
        known = issues if self.delay is None else _earlier(issues, Duration.parse(self.delay), grid)
        origin = _step_under_way(known, grid) - 1
        if self.for_next is None:
            first = _step_under_way(issues, grid)
            return StepRanges(origin, first, first + horizon - 1)
        period = Duration.parse(self.for_next)
        if period.length < grid.step.length:
            raise InvalidInputError(f"a forecast for the next {period} needs steps of at most that, not {grid.step}")
        start, end = (later_period_start(issues, period, grid.timezone, later) for later in (1, 2))
        return StepRanges(origin, _step_under_way(start - 1, grid) + 1, _step_under_way(end - 1, grid))

    def _next_issues(self, times: Ints, timezone: str) -> Ints:
        if self.issue_at is None:
            return times
        clock = _TIME_OF_DAY.fullmatch(self.issue_at)
        cron = f"{clock[2]} {clock[1]} * * *" if clock else self.issue_at
        after = pd.to_datetime(times - 1, unit="us", utc=True).tz_convert(timezone).to_pydatetime()
        try:
            issues = [next(CronSim(cron, moment)) for moment in after]
        except (CronSimError, StopIteration):
            raise InvalidInputError(
                f"{self.issue_at[:40]!r} is no time to issue at; write it like 09:00, or as cron, like '0 9 * * THU'"
            ) from None
        return pd.to_datetime(issues, utc=True).to_numpy("M8[us]").view(np.int64)


def in_words(duration: str, one: str = "") -> str:
    """P1D as "day", after `one`, and PT6H as "6 hours"."""
    text = str(Duration.parse(duration))
    count, unit = text.strip("PT")[:-1], _UNITS["T" * ("T" in text) + text[-1]]
    return f"{one}{unit}" if count == "1" else f"{count} {unit}s"


def _step_under_way(times: Ints, grid: Grid) -> Ints:
    nearest = grid.steps_of(times)
    return nearest - (grid.keys_of(nearest) > times)


def _earlier(times: Ints, delay: Duration, grid: Grid) -> Ints:
    """Days and months are counted on the local clock."""
    if not follows_local_clock(delay):
        return times - delay.micros
    local = pd.to_datetime(to_local(times, grid.timezone), unit="us")
    earlier = local - pd.DateOffset(months=delay.months, microseconds=delay.micros)
    return from_local(earlier.to_numpy("M8[us]").view(np.int64), grid.timezone)
