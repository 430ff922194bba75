"""Where steps fall on the local calendar."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cldssm.arrays import Flags, Floats, Ints
from cldssm.time.durations import YEAR_DAYS
from cldssm.time.grid import Grid

HOLIDAY_YEARS = range(1900, 2200)


class Moments(NamedTuple):
    steps: Ints
    days: Floats  # since 1970 on the local clock
    positions: Ints  # step numbers, moved by the changes of the local clock
    holidays: Flags


class Calendar:
    def __init__(self, grid: Grid, country: str | None) -> None:
        self._grid, self._country = grid, country
        self._first_day = float(grid.days_of(np.zeros(1, np.int64))[0])

    def moments(self, steps: Ints) -> Moments:
        grid, days = self._grid, self._grid.days_of(steps)
        positions = steps
        if grid.timezone != "UTC" and grid.step_days < 1:
            positions = np.rint((days - self._first_day) / grid.step_days).astype(np.int64)
        return Moments(steps, days, positions, self._on_holiday(days))

    def with_holidays(self, moments: Moments, values: Floats) -> Floats:
        """Append the holiday flag as the last control, if the stream names a country."""
        return values if self._country is None else np.column_stack([values, moments.holidays])

    def _on_holiday(self, days: Floats) -> Flags:
        if self._country is None:
            return np.zeros(len(days), bool)
        dates = np.floor(days + 1e-9).astype(np.int64)
        first, last = (1970 + int(dates.item(end) // YEAR_DAYS) for end in (0, -1))  # a year off, around New Year
        known = _holidays(self._country, max(first - 1, HOLIDAY_YEARS.start), min(last + 2, HOLIDAY_YEARS.stop))
        return np.asarray(known[known.searchsorted(dates)] == dates)


@lru_cache(maxsize=256)
def _holidays(code: str, first_year: int, end_year: int) -> Ints:
    """Their days in order, and then one that never comes."""
    days = [day for year in range(first_year, end_year) for day in _holidays_in(code, year)]
    return np.array([*sorted(days), np.iinfo(np.int64).max])


@lru_cache(maxsize=1024)
def _holidays_in(code: str, year: int) -> list[int]:
    import holidays  # slow to import, and most streams name no country

    country, _, region = code.partition("-")
    dates = holidays.country_holidays(country, subdiv=region or None, years=year)
    return [int(day) for day in np.array(list(dates), "M8[D]").view(np.int64)]
