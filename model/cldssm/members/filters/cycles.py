"""The four cycles that the bank keeps profiles of, and the bin of each that a step falls in.

The first three are the stream's periods. The fourth is the time of day on working days and on days off, or for daily
steps the day of the month.
"""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats
from cldssm.compiled.jit import helper
from cldssm.members.lattice import order_for
from cldssm.time.periods import PERIODS, Periods

CYCLES = PERIODS + 1
UNUSED, BY_CLOCK, BY_STEP, BY_KIND_OF_DAY, BY_DAY_OF_MONTH, BY_DATE = range(6)
KIND, LENGTH, OFFSET, FIRST_BIN, BINS, SHARE = range(6)
MOST_BINS = (1440, 672, 504)  # a longer cycle has several steps in a bin
MOST_BINS_OF_TWO = 1440 + 168  # so beside a day of minutes, the week has hours
MOST_BINS_A_DAY = 96
LAST_DAYS = 4  # of a month, which are counted from its end
_THURSDAY = 3  # 1970 began on one
_MONTH_LENGTHS = np.array([31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 31, 28])  # from March


class Cycles(NamedTuple):
    table: Floats  # (cycle, KIND..SHARE); SHARE is the part of its bin that one step covers
    step_days: float
    bins: int
    order: int  # of the autoregressions

    @classmethod
    def of(cls, periods: Periods, step_days: float) -> "Cycles":
        """The room for each cycle's bins depends on the step alone, so a cycle that is found later has some."""
        kinds = np.where(periods.length < 2, UNUSED, np.where(periods.found, BY_STEP, BY_CLOCK)).tolist()
        lengths, room = periods.length.tolist(), np.minimum(np.diff(periods.first_bin), MOST_BINS).tolist()
        room[1] = min(room[1], MOST_BINS_OF_TWO - room[0])
        bins = np.minimum(np.rint(lengths), room).tolist()
        if step_days == 1:
            kinds[1], bins[1], room[1] = BY_DATE, 366, 366
            last = BY_DAY_OF_MONTH, 30.4, 31
        elif 0 < step_days <= 0.5:
            last = BY_KIND_OF_DAY, 1 / step_days, 2 * min(round(1 / step_days), MOST_BINS_A_DAY)
        else:
            last = UNUSED, 0.0, 0
        kinds, lengths, bins, room = [*kinds, last[0]], [*lengths, last[1]], [*bins, last[2]], [*room, last[2]]
        shares = np.minimum(np.divide(bins, (1, 1, 1, 1 + (last[0] == BY_KIND_OF_DAY))) / np.maximum(lengths, 1), 1)
        table = np.column_stack([kinds, lengths, [*periods.offset, 0], np.cumsum(room) - room, bins, shares])
        return cls(table, float(step_days), sum(room), order_for(0 if periods.found[0] else lengths[0]))


@helper
def bin_of(cycle: Floats, step: int, position: int, day: float) -> int:
    """The place of a step among all cycles' bins, or -1 if the cycle is unused. `position` follows the local clock."""
    kind, first, count = cycle[KIND], int(cycle[FIRST_BIN]), int(cycle[BINS])
    if kind == UNUSED:
        return -1
    today = int(np.floor(day + 1e-7))
    if kind == BY_KIND_OF_DAY:
        half = count // 2
        return first + half * ((today + _THURSDAY) % 7 >= 5) + min(int((day + 1e-7 - today) * half), half - 1)
    if kind >= BY_DAY_OF_MONTH:
        day_of_year, day_of_month, days_left = _date(today)
        if kind == BY_DATE:
            return first + day_of_year
        return first + (count - 1 - days_left if days_left < LAST_DAYS else day_of_month)
    phase = ((step if kind == BY_STEP else position) + 0.5) / cycle[LENGTH] + cycle[OFFSET]
    return first + max(min(int((phase - np.floor(phase)) * count), count - 1), 0)


@helper
def _date(day: int) -> tuple[int, int, int]:
    """Days since 1 March, since the first of the month, and until its last. Right from March 1900 to 2099."""
    in_four_years = (day + 671) % 1461  # 1 March 1968 follows a leap day
    year = min(in_four_years // 365, 3)
    day_of_year = day_of_month = in_four_years - 365 * year
    month = 0
    while month < 11 and day_of_month >= _MONTH_LENGTHS[month]:
        day_of_month -= _MONTH_LENGTHS[month]
        month += 1
    return day_of_year, day_of_month, _MONTH_LENGTHS[month] + (month == 11 and year == 3) - 1 - day_of_month
