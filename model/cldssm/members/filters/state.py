"""What the bank remembers of each target, and the time scales of its filters."""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats
from cldssm.members.filters.cycles import CYCLES, Cycles
from cldssm.time.lanes import CHECKS, LANES

LEVEL_STEPS = np.array([1.0, 2.5, 6, 16, 48, 160, 600, 2400])
ROBUST_STEPS = np.array([3.0, 16, 100])
CHANGE_STEPS = np.array([3.0, 18, 108, 648])
TREND_GAINS = np.array([[0.9, 0.3], [0.6, 0.06], [0.3, 0.015], [0.1, 0.0015], [0.02, 0.0001], [1.0, 0.004]])
PROFILE_RATES = np.array([1.0, 0.35, 0.1, 0.35])
QUANTILE_LEVELS = np.array([0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])
LEVELS, ROBUSTS, TRENDS, KNOTS = len(LEVEL_STEPS), len(ROBUST_STEPS), len(TREND_GAINS), len(QUANTILE_LEVELS)
VARIANTS = 4  # of each filter that a cycle has
SHAPES = 3  # the cycles whose slow profiles the regressions get

# Traits
SEEN, LAST_STEP, ANCHOR, UNIT, NEGATIVE, ZEROS, REPEATS, WHOLE, SKEW, RISES, SINCE_CHANGE, TAILS, AT_TOP = range(13)
MOVE, AUTOREGRESSION_ERROR, TRAITS = 13, 14, 15
# Rows of `plain`, the filters without a cycle
LEVEL, LEVEL_ERROR, LEVEL_BIAS, ROBUST, ROBUST_ERROR, CHANGE, TREND, SLOPE, TREND_ERROR, TREND_LATELY = range(10)
# Rows of `seasonal`. A correction is the recent miss of the medium profile, and a smoother is one of Holt and Winters.
ERROR, LATELY, BIAS, CORRECTION, CORRECTED_BASE, ADDED_ERROR, SCALED_ERROR = range(7)
SMOOTHED, SMOOTHED_SLOPE, SMOOTHED_ERROR, TOTALS = range(7, 11)
VISITS, POWER, CENTRE, LAST_MISS = range(4)  # the entries of the row TOTALS
# Fields of a bin. Those before DEVIATION are stored less the anchor, and those before COUNT over the unit.
QUICK, MEDIUM, SLOW, STURDY, BASE, SEASON = range(6)  # two additive seasons follow, then two multiplicative ones
FACTOR = SEASON + 2
DEVIATION, EXCESS, RISE, MOVED, COUNT = range(FACTOR + 2, FACTOR + 7)


class Bank(NamedTuple):
    """The first axis of every array is the target."""

    traits: Floats
    plain: Floats  # (LEVEL..TREND_LATELY, filter)
    quantiles: Floats  # of the values themselves
    lattice: Floats
    seasonal: Floats  # (cycle, ERROR..TOTALS, variant)
    bins: Floats  # (bin, QUICK..COUNT), in single precision, since they are most of a stream's size
    shapes: Floats  # (lane, check, cycle): what each lane was issued

    @classmethod
    def blank(cls, targets: int, cycles: Cycles) -> "Bank":
        return cls(
            np.zeros((targets, TRAITS)),
            np.zeros((targets, TREND_LATELY + 1, LEVELS)),
            np.zeros((targets, KNOTS)),
            np.zeros((targets, 4, cycles.order)),
            np.zeros((targets, CYCLES, TOTALS + 1, VARIANTS)),
            np.zeros((targets, cycles.bins, COUNT + 1), np.float32),
            np.zeros((targets, LANES, CHECKS, SHAPES), np.float32),
        )
