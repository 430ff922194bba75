"""Cumulative meters: the members forecast the rise per step, and paths add those up."""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Flags, Floats, Ints
from cldssm.compiled.jit import kernel

READING, READ_AT, RISE = range(3)
RISE_MEMORY = 32


class Counters(NamedTuple):
    meters: Floats  # (target, READING..RISE)

    @classmethod
    def blank(cls, targets: int) -> "Counters":
        return cls(np.full((targets, 3), np.nan))


@kernel
def to_rises(counters: Counters, is_counter: Flags, steps: Ints, values: Floats) -> Floats:
    """A reading below the last one is a reset, whose rise is unknown."""
    rises = values.copy()
    for target in np.flatnonzero(is_counter):
        meter = counters.meters[target]
        for row in range(len(steps)):
            reading = values[row, target]
            if np.isnan(reading):
                continue
            elapsed = steps[row] - meter[READ_AT]
            rise = (reading - meter[READING]) / elapsed if reading >= meter[READING] and elapsed > 0 else np.nan
            if not np.isnan(rise):
                usual = rise if np.isnan(meter[RISE]) else meter[RISE]
                meter[RISE] = usual + (min(rise, 10 * usual if usual else rise) - usual) / RISE_MEMORY
            rises[row, target], meter[READING], meter[READ_AT] = rise, reading, steps[row]
    return rises


def reading_at(counters: Counters, step: int) -> Floats:
    """Each meter's last reading, carried on to `step` at its usual rise."""
    reading, read_at, rise = np.nan_to_num(counters.meters).T
    estimate: Floats = reading + rise * np.maximum(step - read_at, 0)
    return estimate
