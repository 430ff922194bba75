"""The probability of lying beyond a threshold at each step, and of having done so by then."""

import math

import numpy as np

from cldssm.arrays import Floats
from cldssm.compiled.jit import helper, kernel
from cldssm.questions.paths import SCORES, SCORES_PER_UNIT


@kernel
def share_of_paths(values: Floats, below: float, above: float) -> tuple[Floats, Floats]:
    """Of `values` (step, path), the share that is beyond at each step, and the share that has been."""
    steps, count = values.shape
    probability, reached, has_been = np.empty(steps), np.empty(steps), np.zeros(count, np.int64)
    for step in range(steps):
        now = ever = 0
        for path in range(count):
            beyond = int((values[step, path] > above) | (values[step, path] < below))
            has_been[path] |= beyond
            now, ever = now + beyond, ever + has_been[path]
        probability[step], reached[step] = now, ever
    return probability / count, reached / count


@kernel
def exact_probability(quantiles: Floats, below: float, above: float) -> Floats:
    """From each step's quantiles (step, SCORES), which have no sampling error."""
    probability = np.empty(len(quantiles))
    for step in range(len(quantiles)):
        under = not_over = 0
        for value in quantiles[step]:
            under, not_over = under + (value < below), not_over + (value <= above)
        probability[step] = _level(quantiles[step], below, under) + (1 - _level(quantiles[step], above, not_over))
    return probability


def limits_of_reached(probability: Floats) -> tuple[Floats, Floats]:
    """However the steps go together, a crossing is as likely as its likeliest step, and no more than their sum."""
    return np.maximum.accumulate(probability), np.minimum(probability.cumsum(), 1)


@helper
def _level(quantiles: Floats, value: float, passed: int) -> float:
    """The level of a value that lies beyond `passed` of the quantiles."""
    if passed == 0 or passed == len(quantiles):
        return passed / len(quantiles)
    low, high = quantiles[passed - 1], quantiles[passed]
    return math.erfc(-(SCORES[passed - 1] + (value - low) / (high - low) / SCORES_PER_UNIT) / math.sqrt(2)) / 2
