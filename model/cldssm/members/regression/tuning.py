"""A coordinate search on each target's multi-step error, over the variances and speeds of the feature groups."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.members.regression import kalman
from cldssm.members.regression.design import CONTROL_GROUPS, GROUPS, Design
from cldssm.time.lanes import Checks

STRIDE = np.log(6)
LIMITS = np.log([[1e-4, 1e-2], [1e4, 1e2]])  # of the multipliers, lowest and highest
STIFFNESS = 0.14  # a stride must cut the error by this share, over the number of horizons in the sample
LATER_SHARE = 0.5  # one task is weak evidence, so after the first, tuning goes only part of the way
FEWEST_ERRORS = 16
VARIANCE, SPEED, BOTH = (1, 0), (0, 1), (1, -1)  # BOTH widens the prior and keeps the drift per step
CONTROL_WEIGHTS = ("control", "curve", "interaction")
MOVES = (
    (("blip",), VARIANCE),
    ((*GROUPS, *CONTROL_GROUPS), VARIANCE),
    (CONTROL_WEIGHTS, BOTH),
    (("slope",), VARIANCE),
    (("ripple",), VARIANCE),
    (("swing", "level"), VARIANCE),  # by itself, a task without a trend would freeze the level for the next ones
    (CONTROL_WEIGHTS, SPEED),
    (("quick control",), VARIANCE),
    (("season", "cycle", "week"), VARIANCE),
    (("season", "cycle"), SPEED),
    (("quick season",), VARIANCE),
    (("shape",), VARIANCE),
    (("amplitude",), VARIANCE),
)


class Sample(NamedTuple):
    signals: kalman.Signals
    leads: Ints
    jumps: Ints
    values: Floats


def tune(design: Design, tuning: Floats, start: kalman.Regression, sample: Sample, checks: Checks) -> Floats:
    """New multipliers (target, group, VARIANCE or SPEED), for a regression that meets the sample as `start`."""
    moves = [move for move in map(_direction, MOVES) if move[design.group].any()]
    horizons = len(sample.leads) / len(checks.at_lead)
    tuned = tuning.copy()
    for target in range(len(tuning)):
        error_of = _error_function(design, start, sample, checks, target)
        tuned[target] = _search(error_of, tuning[target], moves, STIFFNESS / horizons)
    begun = start.errors[:, kalman.SEEN, None, None] > 0
    return np.where(begun, tuning + LATER_SHARE * (tuned - tuning), tuned)


def _direction(move: tuple[tuple[str, ...], tuple[int, int]]) -> Floats:
    direction = np.zeros((len(GROUPS + CONTROL_GROUPS), 2))
    direction[[(GROUPS + CONTROL_GROUPS).index(name) for name in move[0]]] = STRIDE * np.array(move[1])
    return direction


def _search(error_of: Callable[[Floats], float], best: Floats, moves: list[Floats], needed_gain: float) -> Floats:
    least = error_of(best)
    for move in moves if least > 0 else []:
        for direction in (move, -move):
            start = best
            while not np.array_equal(trial := np.clip(best + direction, *LIMITS), best):
                error = error_of(trial)
                if not error < least * (1 - needed_gain):
                    break
                best, least = trial, error
            if best is not start:
                break
    return best


def _error_function(
    design: Design, start: kalman.Regression, sample: Sample, checks: Checks, target: int
) -> Callable[[Floats], float]:
    own = slice(target, target + 1)
    signals = sample.signals._replace(shapes=sample.signals.shapes[:, :, own].copy())
    values = sample.values[:, own].copy()
    weights = np.append(np.gradient(checks.leads), 0)[checks.at_lead[sample.leads]]  # every lead counts alike
    weights[:, 0] = 0
    weights[np.isnan(values[:, 0])] = 0
    if not start.errors[target, kalman.SEEN]:
        weights[: len(weights) // 3] = 0  # a regression that has just begun is wrong whatever its tuning
    # A lane that began before the sample carries the old tuning.
    weights[sample.leads > np.arange(1, len(weights) + 1)[:, None]] = 0
    counted = weights > 0

    def error_of(tuning: Floats) -> float:
        if counted.sum() < FEWEST_ERRORS:
            return 0.0
        state = kalman.Regression(*(part[own].copy() for part in start))
        predicted = kalman.track(
            state, design.dynamics(tuning[None]), signals, sample.leads, checks.at_lead, sample.jumps, values
        )
        return float(np.nansum(weights[counted] * np.abs(predicted[:, :, 0] - values)[counted]))

    return error_of
