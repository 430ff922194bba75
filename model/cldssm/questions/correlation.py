"""A model of how a forecast's errors are correlated across its leads, and its fit to one target.

The error at lead h is a weighted sum of independent parts: white noise, disturbances that fade at four speeds, a random
walk, an error in the level and an error in the slope. Each part is h^power * x(h), where

    x(h) = persistence * x(h - 1) + noise,    var(noise) = renewal,    var(x(0)) = 1 - renewal.

The parts' variances are the most probable ones, given a prior, the errors of the stream's trials, and the way
in which the forecast's own spread grows. That growth tells a random walk from white noise before any error is known.
"""

import numpy as np

from cldssm.arrays import Floats
from cldssm.combiner.dependence import LAG, LEAD, PAIRS, PRODUCT, SQUARE
from cldssm.compiled.jit import helper, kernel, subroutine

# The parts, in order: white noise; fading in 2, 8, 32 and 128 steps; the walk; the level; the slope.
PERSISTENCE = np.array([0.0, *np.exp(-1 / np.array([2, 8, 32, 128])), 1.0, 1.0, 1.0])
RENEWAL = np.array([1.0, 1, 1, 1, 1, 1, 0, 0])
POWER = np.array([0, 0, 0, 0, 0, 0, 0, 1])
PARTS = len(POWER)
PRIOR_VARIANCES = np.array([1, 0.1, 0.02, 0.003, 0.0005, 0.0002, 0.01, 1e-6])  # medians
PRIOR_DEVIATION = 2.5  # of their logarithms
PAIR_WEIGHT = 0.3  # pairs of errors from one forecast say much the same, so each counts as a fraction
SPREAD_WEIGHT = 20.0  # the precision of the logarithm of the forecast's variance, in one octave of leads
_SWEEPS = 12
_CLOSEST = 0.9999  # correlation
_TINY = 1e-300


@kernel
def fitted_variances(pairs: Floats, spread: Floats) -> Floats:
    """The variance of each part, from one target's `Dependence.pairs` and the spread of its forecast at each lead."""
    seen, shapes = _pair_evidence(pairs)
    growth, growth_shapes = _spread_evidence(spread)
    variances = PRIOR_VARIANCES.copy()
    moments, modelled = np.zeros((3, len(seen))), np.zeros(len(growth))
    for part in range(PARTS):
        _add_part(moments, modelled, shapes[part], growth_shapes[part], variances[part])
    for _ in range(_SWEEPS):
        for part in range(PARTS):
            # A step of Fisher scoring on the logarithm of this part's variance.
            variance, precision = variances[part], PRIOR_DEVIATION**-2
            slope, curve = _pair_scores(seen, moments, shapes[part], variance)
            spread_slope, spread_curve = _spread_scores(growth, modelled, growth_shapes[part], variance)
            slope = PAIR_WEIGHT * slope + SPREAD_WEIGHT * spread_slope
            curve = PAIR_WEIGHT * curve + SPREAD_WEIGHT * spread_curve
            step = (slope - precision * np.log(variance / PRIOR_VARIANCES[part])) / (curve + precision)
            variances[part] *= np.exp(min(max(step, -1.5), 1.5))
            _add_part(moments, modelled, shapes[part], growth_shapes[part], variances[part] - variance)
    return variances


@helper
def _variance_at(part: int, lead: float) -> float:
    """Of x, for a part of unit weight."""
    kept = PERSISTENCE[part] ** 2
    renewed = lead if kept == 1 else (1 - kept**lead) / (1 - kept)
    return float(renewed if RENEWAL[part] else 1.0)


@subroutine
def _pair_evidence(pairs: Floats) -> tuple[Floats, Floats]:
    """The bins' counts and correlations (bin, 2), and each part's two variances and covariance there (part, 3, bin)."""
    bins = pairs.reshape(-1, pairs.shape[-1])
    seen, shapes, count = np.empty((len(bins), 2)), np.empty((PARTS, 3, len(bins))), 0
    for sums in bins:
        if sums[PAIRS] < 0.5 or sums[SQUARE] <= 0:
            continue
        early, lag = float(sums[LEAD] / sums[PAIRS]), float(sums[LAG] / sums[PAIRS])
        seen[count, 0], seen[count, 1] = sums[PAIRS], min(sums[PRODUCT] / sums[SQUARE], _CLOSEST)
        for part in range(PARTS):
            first, second, variance = early ** POWER[part], (early + lag) ** POWER[part], _variance_at(part, early)
            shapes[part, 0, count] = first * first * variance
            shapes[part, 1, count] = second * second * _variance_at(part, early + lag)
            shapes[part, 2, count] = first * second * variance * PERSISTENCE[part] ** lag
        count += 1
    return seen[:count], shapes


@subroutine
def _spread_evidence(spread: Floats) -> tuple[Floats, Floats]:
    """The logarithm of the mean variance in each octave of leads, and each part's variance there (part, octave)."""
    growth, shapes, count, first = np.empty(64), np.empty((PARTS, 64)), 0, 1
    while first <= len(spread):
        last, total = min(2 * first - 1, len(spread)), 0.0
        for lead in range(first, last + 1):
            total += spread[lead - 1] ** 2
        if total > _TINY:
            growth[count], middle = np.log(total / (last - first + 1)), (first + last) / 2
            for part in range(PARTS):
                shapes[part, count] = middle ** (2 * POWER[part]) * _variance_at(part, middle)
            count += 1
        first *= 2
    return growth[:count], shapes


@helper
def _add_part(moments: Floats, modelled: Floats, shape: Floats, growth_shape: Floats, variance: float) -> None:
    for moment in range(3):
        for k in range(moments.shape[1]):
            moments[moment, k] += variance * shape[moment, k]
    for k in range(len(modelled)):
        modelled[k] += variance * growth_shape[k]


@helper
def _pair_scores(seen: Floats, moments: Floats, shape: Floats, variance: float) -> tuple[float, float]:
    """Gradient and information of the likelihood of normal pairs: log(1 - rho^2) / 2 - log(1 - r rho) for each."""
    slope = curve = 0.0
    for k in range(len(seen)):
        scale = 1 / np.sqrt(moments[0, k] * moments[1, k])
        rho = min(moments[2, k] * scale, _CLOSEST)
        change = shape[2, k] * scale - rho / 2 * (shape[0, k] / moments[0, k] + shape[1, k] / moments[1, k])
        change *= variance / (1 - rho * rho)
        slope += seen[k, 0] * change * (seen[k, 1] - rho) / (1 - seen[k, 1] * rho)
        curve += seen[k, 0] * change * change
    return slope, curve


@helper
def _spread_scores(growth: Floats, modelled: Floats, shape: Floats, variance: float) -> tuple[float, float]:
    """The same for least squares on the logarithms, whose common level is free."""
    misses = shares = products = squares = 0.0
    for k in range(len(growth)):
        miss, share = growth[k] - np.log(modelled[k]), variance * shape[k] / modelled[k]
        misses, shares = misses + miss, shares + share
        products, squares = products + miss * share, squares + share * share
    count = max(len(growth), 1)
    return products - misses * shares / count, squares - shares * shares / count
