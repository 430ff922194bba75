"""When a stream issues its trials: forecasts of its own, which are scored as their rows come.

A lane holds one trial in flight. Lane 0 restarts on every row, and is the one-step forecast; the others take turns,
each running for about a horizon. A lane's lead is how many steps it is past its origin, and 0 while it rests.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cldssm.arrays import Ints
from cldssm.compiled.jit import kernel

LANES = 4
CHECKS = 16  # the leads at which a trial is scored
LONGEST_REACH = 2048
LAST_STEP, AGE, NEXT_START, STARTS = range(4)
_GOLDEN = 0.6180339887498949


class Lanes(NamedTuple):
    clock: Ints  # LAST_STEP, AGE, NEXT_START, STARTS
    leads: Ints

    @classmethod
    def blank(cls) -> "Lanes":
        return cls(np.zeros(4, np.int64), np.zeros(LANES, np.int64))


class Checks(NamedTuple):
    leads: Ints  # increasing from 1 to the reach, the longest lead that is scored
    at_lead: Ints  # the number of the check at each lead, or -1


@lru_cache(maxsize=64)
def checks_for(horizon: int) -> Checks:
    reach = min(max(horizon, CHECKS), LONGEST_REACH)
    leads = np.arange(1, CHECKS + 1) + np.rint((reach - CHECKS) * np.linspace(0, 1, CHECKS) ** 2).astype(np.int64)
    at_lead = np.full(reach + 1, -1)
    at_lead[leads] = np.arange(CHECKS)
    return Checks(leads, at_lead)


@kernel
def schedule(lanes: Lanes, steps: Ints, check_at: Ints) -> tuple[Ints, Ints, bool]:
    """Each row's leads (row, lane), the steps that were jumped before it, and whether any trial is checked."""
    (clock, current), reach, checked = lanes, len(check_at) - 1, False
    leads, jumps = np.empty((len(steps), LANES), np.int64), np.zeros(len(steps), np.int64)
    for row in range(len(steps)):
        if clock[AGE]:
            jumps[row] = abs(steps[row] - clock[LAST_STEP] - 1)
        for lane in range(1, LANES):
            running = 0 < current[lane] < reach and not jumps[row]
            current[lane] = current[lane] + 1 if running else 0
        current[0] = 1
        if clock[AGE] >= max(clock[NEXT_START], 1):
            current[1 + clock[STARTS] % (LANES - 1)] = 1
            clock[STARTS] += 1
            # A young stream starts lanes often. Uneven strides keep origins from locking to one time of day.
            stride = min(1.05 * reach, clock[AGE] / 2) / (LANES - 1)
            clock[NEXT_START] = clock[AGE] + max(1, round(stride * (0.7 + 0.6 * (clock[STARTS] * _GOLDEN % 1))))
        for lane in range(LANES):
            leads[row, lane] = current[lane]
            checked |= lane > 0 and check_at[current[lane]] >= 0
        clock[LAST_STEP] = steps[row]
        clock[AGE] += 1
    return leads, jumps, checked
