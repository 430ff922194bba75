"""The forecast of the very next row, and how surprising its value is. It costs a few additions, unlike the combiner."""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.compiled.jit import helper, kernel

SEEN, USUAL, DAYS, ROWS, DRIFT_STEP = range(5)
USUAL_MEMORY, DAYS_MEMORY, ROWS_MEMORY, MEMBER_MEMORY = 1000.0, 100.0, 8.0, 50.0
LARGEST_ERROR = 10.0  # usual errors
DRIFT, DRIFT_ROWS = 2.0, 256
SCORED_AFTER = 24  # values


class OneStep(NamedTuple):
    volatility: Floats  # (target, SEEN..DRIFT_STEP): the mean absolute error over three spans
    errors: Floats  # (target, the bank and then each member)

    @classmethod
    def blank(cls, targets: int, members: int) -> "OneStep":
        volatility = np.zeros((targets, DRIFT_STEP + 1))
        volatility[:, DRIFT_STEP] = -np.inf
        return cls(volatility, np.zeros((targets, members + 1)))


@kernel
def track(
    state: OneStep, steps: Ints, members: Floats, guesses: Floats, deviations: Floats, whole: Floats, tame: Floats
) -> tuple[Floats, Floats]:
    """Each row's forecast (row, target), and its value's miss in standard deviations of the usual one."""
    expected, scores = np.full(guesses.shape, np.nan), np.full(guesses.shape, np.nan)
    offered = np.empty(len(members) + 1)
    for row in range(len(guesses)):
        for target in range(guesses.shape[1]):
            volatility, errors = state.volatility[target], state.errors[target]
            for member in range(len(members)):
                offered[1 + member] = members[member, row, 0, target]
            offered[0] = guesses[row, target]
            centre = expected[row, target] = _weighted(offered, errors)
            miss = abs(whole[row, target] - centre)
            if not np.isnan(miss):
                usual = max(
                    volatility[USUAL] * max(deviations[row, target], 1.0), volatility[DAYS], volatility[ROWS] / 2
                )
                # A value that the bank foresaw is no surprise, even if smoother members pulled the forecast away.
                least = min(miss, abs(whole[row, target] - offered[0]))
                score = min(least / (1.25 * usual + 1e-9 * abs(centre) + 1e-300), 1e12)
                scores[row, target] = score if volatility[SEEN] >= SCORED_AFTER else 0.0
            if not np.isnan(tame[row, target] + centre):
                _learn(volatility, errors, offered, tame[row, target], miss, steps[row])
    return expected, scores


@helper
def _weighted(offered: Floats, errors: Floats) -> float:
    total, mass = 0.0, 1.0
    for member in range(1, len(offered)):
        if errors[member] > 0 and not np.isnan(offered[member]):
            weight = min(errors[0] / errors[member], 1e3) ** 8
            total, mass = total + weight * (offered[member] - offered[0]), mass + weight
    return float(offered[0] + total / mass)


@helper
def _learn(volatility: Floats, errors: Floats, offered: Floats, value: float, miss: float, step: int) -> None:
    seen = volatility[SEEN] = volatility[SEEN] + 1
    young = (seen + 1) / 2  # the first errors are of a model that knew nothing, so the means lean on the later half
    settled = seen > ROWS_MEMORY and volatility[USUAL] > 0
    limit = LARGEST_ERROR * max(volatility[USUAL], volatility[ROWS]) if settled else np.inf
    calm = volatility[DAYS] <= DRIFT * volatility[USUAL]
    for place, memory in ((USUAL, USUAL_MEMORY), (DAYS, DAYS_MEMORY), (ROWS, ROWS_MEMORY)):
        volatility[place] += (min(miss, limit) - volatility[place]) / min(young, memory)
    if calm and volatility[DAYS] > DRIFT * volatility[USUAL] and seen > DRIFT_ROWS:
        volatility[DRIFT_STEP] = step
    for member in range(len(offered)):
        if not np.isnan(offered[member]):
            usual = errors[member] if errors[member] else 2 * errors[0]
            errors[member] = usual + (min(abs(value - offered[member]), 3 * limit) - usual) / min(young, MEMBER_MEMORY)
