"""Keep wild values from the members, and follow a change of units.

A value is wild when it lies far outside the range that its column has recently kept to. Each isolated one widens
that range, and a spike that comes again is believed. A run of them is a lasting change, unless it repeats one absurd
number, such as 65535 or -9999, which is how devices write that they have no reading.
"""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.compiled.jit import helper, kernel

MARGIN = 2.0  # ranges beyond the range
RANGE_MEMORY = 4000  # rows
TRUSTED_ROWS = 12  # too few to know a range from
LASTING_RUN = 8
SMALLEST_FACTOR = 50.0  # of a change of unit
SENTINEL_FACTOR, SENTINEL_RUN = 5.0, 100
SEEN, LOW, HIGH, RECENT, RUN, RUN_SUM, RUN_FIRST, SPIKE = range(8)


class Guard(NamedTuple):
    """Members work in the user's values divided by `unit`."""

    ranges: Floats  # (column, SEEN..SPIKE)
    unit: Floats
    earlier_unit: Floats
    unit_since: Ints  # the step of the last change of unit
    floor: Floats  # 0 until a negative value is seen

    @classmethod
    def blank(cls, columns: int) -> "Guard":
        ones = np.ones(columns)
        return cls(np.zeros((columns, SPIKE + 1)), ones, ones.copy(), np.zeros(columns, np.int64), np.zeros(columns))


@kernel
def screen(guard: Guard, steps: Ints, values: Floats) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """The values in the members' units: all, without repeated sentinels, and without any that is wild.

    After those come each row's units and floors.
    """
    whole, measured, tame = np.empty_like(values), np.empty_like(values), np.empty_like(values)
    units, floors = np.empty_like(values), np.empty_like(values)
    for column in range(values.shape[1]):
        known = guard.ranges[column]
        for row in range(len(values)):
            floors[row, column] = guard.floor[column]
            value = values[row, column] / guard.unit[column]
            wild = _is_wild(known, value) and not _recurs(known, value)
            if wild and not known[RUN]:
                known[RUN_FIRST] = value
            if wild and known[RUN] + 1 >= (SENTINEL_RUN if _is_sentinel(known, value) else LASTING_RUN):
                _accept_change(guard, column, value, steps[row])
                value, wild = values[row, column] / guard.unit[column], False
            measured[row, column] = np.nan if wild and known[RUN] and _is_sentinel(known, value) else value
            if wild:
                known[RUN] += 1
                known[RUN_SUM] += value
            elif not np.isnan(value):
                _include(known, value)
            if value < 0 and not wild:
                guard.floor[column] = -np.inf
            whole[row, column], tame[row, column] = value, np.nan if wild else value
            units[row, column] = guard.unit[column]
    return whole, measured, tame, units, floors


@helper
def _is_wild(known: Floats, value: float) -> bool:
    margin, size = MARGIN * (known[HIGH] - known[LOW]), max(known[HIGH], -known[LOW])
    # A column that itself spans such a factor, as sunshine does, has no level from which a small value would stand out.
    tiny = 0 < value * SMALLEST_FACTOR < known[LOW] and known[HIGH] < known[LOW] * SMALLEST_FACTOR
    if known[SEEN] < TRUSTED_ROWS or not margin:
        return bool(known[SEEN] > 1 and (abs(value) > SMALLEST_FACTOR * size > 0 or (tiny and not margin)))
    return bool(value > known[HIGH] + margin or value < known[LOW] - margin or tiny)


@helper
def _recurs(known: Floats, value: float) -> bool:
    """Whether it is about as far out as the last spike, without being that very number."""
    ratio = (value - known[RECENT]) / (known[SPIKE] - known[RECENT])
    return bool(known[SPIKE] and 0.5 < ratio < 2 and value != known[SPIKE])


@helper
def _is_sentinel(known: Floats, value: float) -> bool:
    absurd = abs(value) > SENTINEL_FACTOR * max(known[HIGH], -known[LOW])
    return bool(absurd and value == known[RUN_FIRST] and known[HIGH] > known[LOW])


@helper
def _include(known: Floats, value: float) -> None:
    if not known[SEEN]:
        known[LOW] = known[HIGH] = known[RECENT] = value
    if known[RUN]:
        spike, width = known[RUN_SUM] / known[RUN], known[HIGH] - known[LOW]
        reach = MARGIN * width if width else abs(spike - value)
        known[LOW] = min(known[LOW], max(spike, known[LOW] - reach))
        known[HIGH] = max(known[HIGH], min(spike, known[HIGH] + reach))
        known[RUN], known[RUN_SUM], known[SPIKE] = 0, 0, known[RUN_FIRST]
    known[SEEN] += 1
    known[RECENT] += (value - known[RECENT]) / 2
    known[LOW] = min(value, known[LOW] + (value - known[LOW]) / RANGE_MEMORY)
    known[HIGH] = max(value, known[HIGH] + (value - known[HIGH]) / RANGE_MEMORY)


@helper
def _accept_change(guard: Guard, column: int, value: float, step: int) -> None:
    """A power of ten that puts the run back in the old range is a new unit. The members follow any other change."""
    known = guard.ranges[column]
    mean = (known[RUN_SUM] + value) / (known[RUN] + 1)
    known[RUN] = known[RUN_SUM] = 0
    if not mean * known[RECENT] > 0:
        return
    digits = np.log10(mean / known[RECENT])
    factor = 10.0 ** (3 * np.rint(digits / 3) if abs(digits) > 2.3 else np.rint(digits))
    slack = (known[HIGH] - known[LOW]) / 4
    if abs(digits) < np.log10(SMALLEST_FACTOR) or not known[LOW] - slack <= mean / factor <= known[HIGH] + slack:
        return
    if not 1 / SMALLEST_FACTOR < (known[RUN_FIRST] / (factor * known[RECENT])) ** 2 < SMALLEST_FACTOR:
        return  # a unit changes in one jump, whereas a sunrise climbs
    unit = guard.unit[column] * factor
    if abs(unit / guard.earlier_unit[column] - 1) < 1e-9:  # back again, so these are two regimes and not two units
        known[LOW], known[HIGH] = min(known[LOW], known[RECENT] / factor), max(known[HIGH], known[RECENT] / factor)
    guard.earlier_unit[column], guard.unit[column], guard.unit_since[column] = guard.unit[column], unit, step
