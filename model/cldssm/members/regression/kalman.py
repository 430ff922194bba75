"""Bayesian regression whose weights follow Ornstein-Uhlenbeck processes, updated exactly on every row.

    w_t = decay * w_{t-1} + noise,    x_t = features_t . w_t + unit noise

Weight 0 is the level, and weight 1 a slope that is added to it. The covariance is in units of the observation
noise, so the filter needs no scaling. Large errors count for less (Huber's rule).
"""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.compiled.jit import helper, kernel, subroutine
from cldssm.members.regression.covariance import entries, propagate, row_length, row_start, shear
from cldssm.members.regression.runs import lasting_shift

HUBER = 2.0  # mean absolute errors
ERROR_MEMORY = 150
SETTLING_ROWS = 12
LARGEST_DOUBT = 30.0  # noise deviations; a single-precision covariance cannot take much more
SEEN, USUAL, RUN = range(3)


class Dynamics(NamedTuple):
    terms: Ints  # (2, feature)
    shared: int
    decay: Floats  # (target, feature)
    variance: Floats
    noise: Floats


class Signals(NamedTuple):
    calendar: Floats  # (row, term)
    shapes: Floats  # (row, lane, target, cycle); lanes beyond these repeat them
    controls: Floats  # (row, lane, term)


class Regression(NamedTuple):
    mean: Floats  # (target, feature)
    covariance: Floats  # (target, entry), before the last update
    gain: Floats  # (target, feature): the last update is minus its outer product, applied during the next pass
    errors: Floats  # (target, SEEN..RUN)
    lanes: Floats  # (target, lane, feature)

    @classmethod
    def blank(cls, targets: int, features: int, lanes: int) -> "Regression":
        return cls(
            np.zeros((targets, features)),
            np.zeros((targets, entries(features)), np.float32),
            np.zeros((targets, features), np.float32),
            np.zeros((targets, 3)),
            np.zeros((targets, lanes, features)),
        )


@kernel
def track(
    state: Regression, dynamics: Dynamics, signals: Signals, leads: Ints, check_at: Ints, jumps: Ints, values: Floats
) -> Floats:
    """Each lane's prediction (row, lane, target) at the leads that have a check."""
    (rows, lanes), (targets, size) = leads.shape, state.mean.shape
    predicted = np.full((rows, lanes, targets), np.nan)
    terms = np.empty(signals.calendar.shape[1] + signals.shapes.shape[3] + signals.controls.shape[2], np.float32)
    features, spread = np.empty(size, np.float32), np.empty(size, np.float32)
    for target in range(targets):
        mean, covariance, gain = state.mean[target], state.covariance[target], state.gain[target]
        errors, decay, lane_means = state.errors[target], dynamics.decay[target], state.lanes[target]
        quick_decay, noise = decay.astype(np.float32), dynamics.noise[target].astype(np.float32)
        for row in range(rows):
            value = values[row, target]
            if jumps[row] and errors[SEEN]:
                _jump(mean, covariance, gain, dynamics, target, jumps[row])
            _calendar_features(dynamics, signals.calendar[row], terms, features)
            for lane in range(lanes - 1, -1, -1):  # lane 0 comes last, and leaves its features for the update
                lead, weights = leads[row, lane], lane_means[lane]
                if lead == 1:
                    for k in range(size):
                        weights[k] = mean[k] if errors[SEEN] else np.nan
                if lead:
                    _advance(weights, decay)
                if check_at[lead] >= 0:
                    shapes = signals.shapes[row, lane % signals.shapes.shape[1], target]
                    _lane_features(dynamics, shapes, signals.controls[row, lane], terms, features)
                    predicted[row, lane, target] = _dot(weights, features)
            if not errors[SEEN]:
                if np.isnan(value):
                    continue
                _begin(mean, covariance, dynamics.variance[target], value)
            _advance(mean, decay)
            shear(covariance, gain)
            propagate(covariance, gain, quick_decay, noise, features, spread)
            _update(mean, covariance, gain, errors, features, spread, value)
    return predicted


@kernel
def project(state: Regression, dynamics: Dynamics, signals: Signals, jump: int) -> Floats:
    """The prediction (step, target) from `jump` steps after here on, along the signals' only lane."""
    steps, (targets, size) = len(signals.calendar), state.mean.shape
    predicted = np.empty((steps, targets))
    terms = np.empty(signals.calendar.shape[1] + signals.shapes.shape[3] + signals.controls.shape[2], np.float32)
    features, weights = np.empty(size, np.float32), state.mean.copy()
    for target in range(targets if jump else 0):
        for k in range(size):
            weights[target, k] *= dynamics.decay[target, k] ** jump
    for step in range(steps):
        _calendar_features(dynamics, signals.calendar[step], terms, features)
        for target in range(targets):
            _lane_features(dynamics, signals.shapes[step, 0, target], signals.controls[step, 0], terms, features)
            _advance(weights[target], dynamics.decay[target])
            predicted[step, target] = _dot(weights[target], features) if state.errors[target, SEEN] else np.nan
    return predicted


@helper
def _calendar_features(dynamics: Dynamics, calendar: Floats, terms: Floats, features: Floats) -> None:
    for k in range(len(calendar)):
        terms[k] = calendar[k]
    for k in range(dynamics.shared):
        features[k] = terms[dynamics.terms[0, k]] * terms[dynamics.terms[1, k]]


@helper
def _lane_features(dynamics: Dynamics, shapes: Floats, controls: Floats, terms: Floats, features: Floats) -> None:
    own = terms[len(terms) - len(controls) - len(shapes) :]
    for k in range(len(shapes)):
        own[k] = shapes[k]
    for k in range(len(controls)):
        own[len(shapes) + k] = controls[k]
    first, second = dynamics.terms[0, dynamics.shared :], dynamics.terms[1, dynamics.shared :]
    varying = features[dynamics.shared :]
    for k in range(len(varying)):
        varying[k] = terms[first[k]] * terms[second[k]]


@helper
def _dot(weights: Floats, features: Floats) -> float:
    total = 0.0
    for k in range(len(weights)):
        total += weights[k] * features[k]
    return total


@helper
def _advance(weights: Floats, decay: Floats) -> None:
    weights[0] += weights[1]
    for k in range(len(weights)):
        weights[k] *= decay[k]


@helper
def _update(
    mean: Floats, covariance: Floats, gain: Floats, errors: Floats, features: Floats, spread: Floats, value: float
) -> None:
    for k in range(len(gain)):
        gain[k] = 0
    if np.isnan(value):
        return
    error, variance = value - _dot(mean, features), 1 + _dot(spread, features)
    if not variance > 0.5:  # rounding has broken the covariance; keep the mean and the variances' sizes
        _begin_again(covariance, len(mean))
        return
    size = abs(error) / np.sqrt(variance)
    if errors[SEEN] > SETTLING_ROWS and errors[USUAL] > 0:
        if lasting_shift(errors[RUN:], error / np.sqrt(variance), errors[USUAL]):
            _follow_shift(mean, covariance, errors, error, value)
            return
        variance *= max(1.0, size / (HUBER * errors[USUAL]))
        size = min(size, 8 * errors[USUAL])
    errors[SEEN] += 1
    errors[USUAL] += (size - errors[USUAL]) / min(errors[SEEN], ERROR_MEMORY)
    step, root = error / variance, np.float32(1 / np.sqrt(variance))
    for k in range(len(mean)):
        mean[k] += spread[k] * step
        gain[k] = spread[k] * root


@helper
def _begin(mean: Floats, covariance: Floats, variance: Floats, value: float) -> None:
    mean[0] = value
    for k in range(len(mean)):
        covariance[row_start(k) + k] = variance[k]


@helper
def _begin_again(covariance: Floats, size: int) -> None:
    for i in range(size):
        for j in range(row_length(i)):
            entry = covariance[row_start(i) + j]
            covariance[row_start(i) + j] = abs(entry) if i == j and np.isfinite(entry) else 0


@helper
def _follow_shift(mean: Floats, covariance: Floats, errors: Floats, error: float, value: float) -> None:
    """Move the level, and doubt both it and the size of every pattern, since a shift may be a change of scale."""
    errors[USUAL] = max(errors[USUAL], abs(error) / 1000)
    ratio = min(abs(error) / max(abs(value - error), abs(value) / 4), 3.0)
    doubt = min((ratio / errors[USUAL]) ** 2, LARGEST_DOUBT**2 / (_dot(mean[2:], mean[2:]) + 1e-300))
    for i in range(2, len(mean)):
        for j in range(2, row_length(i)):
            covariance[row_start(i) + j] += doubt * (mean[i] * mean[j])
    covariance[0] += min(abs(error) / errors[USUAL], LARGEST_DOUBT) ** 2
    mean[0] += error


@subroutine
def _jump(mean: Floats, covariance: Floats, gain: Floats, dynamics: Dynamics, target: int, steps: int) -> None:
    """Let many steps pass at once. At most a tenth of a pattern is lost, so a long outage does not erase it."""
    decay, noise = np.empty_like(gain), np.empty_like(gain)
    for k in range(len(mean)):
        one_step = dynamics.decay[target, k]
        decay[k] = max(one_step**steps, 0.9 if one_step > 0.995 else 0.0)
        noise[k] = min(steps * dynamics.noise[target, k], dynamics.variance[target, k])
        mean[k] *= decay[k]
    propagate(covariance, gain, decay, noise, np.zeros_like(gain), np.empty_like(gain))
    gain[:] = 0
