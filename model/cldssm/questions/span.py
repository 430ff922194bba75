"""Which steps a question is about, and the calendar periods that they fall into."""

import time
from typing import Any

import numpy as np
import pandas as pd

from cldssm import limits
from cldssm.arrays import Ints
from cldssm.errors import InvalidInputError
from cldssm.rows.intake import read_rows
from cldssm.time.calendar_periods import FIRST_MONDAY
from cldssm.time.durations import DAY, Duration
from cldssm.time.grid import Grid, format_time, month_of
from cldssm.time.zones import from_local, to_local


def wanted_steps(grid: Grid, timezone: str, next_step: int, start: Any, horizon: int | str) -> range:
    """The steps whose times lie from `start` up to, but not at, a horizon later. There is at least one."""
    first, since = next_step, None
    if start is not None and grid.step:
        since = _instant(start, timezone)
        first = _first_step_from(grid, since)
    elif start is not None:
        first = next_step if _is_now(start) else _step_number(start)
    if first < next_step:
        if not _is_now(start):
            raise InvalidInputError(f"start must lie after the last value; the first step is {_shown(grid, next_step)}")
        first, since = next_step, None
    if isinstance(horizon, int):
        end = first + horizon
    else:
        _check_calendar(grid, "horizon")
        since = _key(grid, first) if since is None else since
        end = max(_first_step_from(grid, _later(since, horizon, timezone)), first + 1)
    if end - next_step > limits.MAX_HORIZON:
        raise InvalidInputError(
            f"the forecast would end {end - next_step:,} steps after the last value, and the limit is "
            f"{limits.MAX_HORIZON:,}; the first step is {_shown(grid, next_step)}"
        )
    return range(first, end)


def period_starts(grid: Grid, timezone: str, steps: Ints, every: int | str | None) -> Ints:
    """The places in `steps` at which a period begins. Without `every`, all the steps are one period."""
    if not isinstance(every, str):
        return np.arange(0, len(steps), every or len(steps))
    _check_calendar(grid, "every")
    period, keys = Duration.parse(every), grid.keys_of(steps)
    local = to_local(keys, timezone)
    if period.months:
        changes = np.diff(month_of(local) // period.months) != 0
    else:
        zero = FIRST_MONDAY if every.endswith("W") else local[0] - local[0] % DAY
        numbers, into = np.divmod(local - zero, period.micros)
        # An hour that the clock repeats keeps its number, and begins a whole period later.
        changes = (np.diff(numbers) != 0) | (np.diff(keys - into) >= period.micros)
    return np.flatnonzero(np.concatenate([[True], changes]))


def _is_now(start: Any) -> bool:
    return isinstance(start, str) and start.lower() == "now"


def _instant(start: Any, timezone: str) -> int:
    if _is_now(start):
        return time.time_ns() // 1000
    batch = read_rows([{"time": start, "value": 0}], ["value"], timezone)
    if batch.errors or batch.times is None:
        raise InvalidInputError(f"start: {batch.errors[0][2] if batch.errors else 'it is empty; give a time, or now'}")
    return int(batch.times[0]) - bool(batch.warnings)  # a time that the clock skipped is read a microsecond late


def _step_number(start: Any) -> int:
    if not (text := str(start)).isdecimal() or len(text) > 18:
        raise InvalidInputError(f"this stream's steps have no times, so start is a step number, not {text!r:.40}")
    return int(text)


def _first_step_from(grid: Grid, instant: int) -> int:
    step = int(grid.steps_of(np.array([instant]))[0])
    return step + (_key(grid, step) < instant)


def _later(instant: int, duration: str, timezone: str) -> int:
    """Months and days pass on the local calendar, so P1D may last 25 hours where PT24H does not."""
    calendar_part, _, clock_part = duration.partition("T")
    if calendar_part.strip("P0YMWD"):
        months, micros = Duration.parse(calendar_part)
        before, local = to_local(np.array([instant - 1, instant]), timezone).tolist()
        if before < local and (before + 1) % DAY == 0:  # a day begins at midnight, even if the clock skipped it
            local = before + 1
        if months:
            local = int((pd.Timestamp(local, unit="us") + pd.DateOffset(months=months)).to_numpy().astype(np.int64))
        instant = int(from_local(np.array([local + micros]), timezone)[0])
    return instant + (Duration.parse(f"PT{clock_part}").micros if clock_part.strip("0.HMS") else 0)


def _check_calendar(grid: Grid, key: str) -> None:
    if grid.step is None:
        raise InvalidInputError(f"this stream's steps have no known duration, so give {key} as a number of steps")


def _key(grid: Grid, step: int) -> int:
    return int(grid.keys_of(np.array([step]))[0])


def _shown(grid: Grid, step: int) -> str:
    return format_time(_key(grid, step)) if grid.step else str(step)
