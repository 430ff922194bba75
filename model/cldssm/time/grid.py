"""The time grid: which step a time falls in, and which time a step stands for."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.time.durations import DAY, MONTH, Duration
from cldssm.time.zones import from_local, to_local

MONTH_END = 31


@dataclass(frozen=True)
class Grid:
    """Steps of whole days or months follow the local clock; shorter ones follow UTC."""

    step: Duration | None = None  # None: the keys count steps, or a lone time has not shown its step yet
    anchor: int = 0  # the time of step 0, on the clock that the steps follow
    nearest: bool = True  # one reading a step goes to the nearest step; several are binned from the step's start
    month_day: int = 1
    timezone: str = "UTC"

    @property
    def step_days(self) -> float:
        """Zero where there is no calendar."""
        return self.step.length / DAY if self.step else 0.0

    def steps_of(self, keys: Ints) -> Ints:
        if self.step is None:
            return keys - self.anchor
        times = to_local(keys, self.timezone) if follows_local_clock(self.step) else keys
        if self.step.months:
            months = (_month_position(times) - _month_position(np.array([self.anchor]))) / self.step.months
            return np.floor(months + 0.5 * self.nearest).astype(np.int64)
        return (times - self._start) // self.step.micros

    def step_of(self, key: int) -> int:
        """`steps_of` for one key. With a fixed step it needs no array, which a live row would feel."""
        if self._is_even:
            return (key - self._start) // cast(Duration, self.step).micros
        return int(self.steps_of(np.array([key]))[0])

    @cached_property
    def _is_even(self) -> bool:
        return self.step is not None and not (self.step.months or follows_local_clock(self.step))

    @cached_property
    def _start(self) -> int:
        """Where step 0 begins."""
        return self.anchor - self.nearest * (cast(Duration, self.step).micros // 2)

    def keys_of(self, steps: Ints) -> Ints:
        if self.step is None:
            return steps
        times = self._times_of(self.step, steps)
        return from_local(times, self.timezone) if follows_local_clock(self.step) else times

    def count_through(self, keys: Ints, step: int) -> int:
        """How many of these sorted keys lie in or before a step."""
        if self.step is None:
            return int(keys.searchsorted(step + self.anchor, "right"))
        low, high = keys.searchsorted(self.keys_of(np.array([step - 1, step + 2]))).tolist()
        return int(low + self.steps_of(keys[low:high]).searchsorted(step, "right"))

    def days_of(self, steps: Ints) -> Floats:
        """Days since 1970 on the local clock, which is what daily and weekly patterns follow."""
        if self.step is None:
            return np.zeros(len(steps))
        times = self._times_of(self.step, steps)
        return (times if follows_local_clock(self.step) else to_local(times, self.timezone)) / DAY

    def _times_of(self, step: Duration, steps: Ints) -> Ints:
        if not step.months:
            return self.anchor + steps * step.micros
        months = month_of(np.array([self.anchor])) + steps * step.months
        day = np.minimum(month_start(months) + (self.month_day - 1) * DAY, month_start(months + 1) - DAY)
        return day + self.anchor % DAY


def follows_local_clock(step: Duration) -> bool:
    return step.micros % DAY == 0


def month_of(times: Ints) -> Ints:
    """Months since 1970."""
    return times.view("M8[us]").astype("M8[M]").view(np.int64)


def month_start(months: Ints) -> Ints:
    return months.view("M8[M]").astype("M8[us]").view(np.int64)


def format_time(key: int) -> str:
    return str(np.datetime64(key, "us")).removesuffix(".000000") + "Z"


def _month_position(times: Ints) -> Floats:
    months = month_of(times)
    return np.asarray(months + np.minimum((times - month_start(months)) / MONTH, 0.999), np.float64)
