"""The size and the shape of the blend's errors.

The size is a regression of log absolute errors on signs of uncertainty. The shape is a histogram of the errors in
units of that size, so skew and heavy tails appear where the data has them.
"""

import numpy as np
from scipy.special import stdtr

from cldssm.arrays import Floats
from cldssm.compiled.jit import helper, subroutine

CONSTANT, LAST_ROWS, LAST_DAYS, LAST_FORECASTS, TIME_OF_DAY, DISAGREEMENT, HEIGHT = range(7)
SIGNS = 7
PRIOR_SLOPES = np.array([0.0, 0.15, 0.25, 0.2, 0.6, 0.1, 0.1])
SLOPE_STRENGTH = 40.0  # in forecasts
SIZE_STRENGTH = 2.0
PRIOR_GROWTH = 0.35  # errors grow as this power of the lead until the data say otherwise
FASTEST_GROWTH = 0.6

BINS, BIN_WIDTH, BIN_SCALE = 96, 0.2, 0.4  # equal bins of asinh(error / BIN_SCALE)
EDGES = BIN_SCALE * np.sinh(BIN_WIDTH * (np.arange(BINS + 1) - BINS // 2))
PRIOR_SHAPE = np.diff(stdtr(4, EDGES))
SHAPE_STRENGTH = 30.0
OTHER_BANDS_SHARE = 0.6


@subroutine
def refit_sizes(evidence: Floats, log_centres: Floats, slopes: Floats) -> None:
    """Solve each band's ridge regression into `slopes` (band, sign), drawn towards the band before it."""
    system = np.empty((SIGNS, SIGNS + 1))
    for band in range(len(slopes)):
        for i in range(SIGNS):
            prior, strength = PRIOR_SLOPES[i], SLOPE_STRENGTH
            if band:
                prior = slopes[band - 1, i]
            if i == CONSTANT:
                prior += PRIOR_GROWTH * (log_centres[band] - (log_centres[band - 1] if band else 0.0))
                strength = SIZE_STRENGTH
            for j in range(SIGNS + 1):
                system[i, j] = evidence[band, i, j]
            system[i, i] += strength
            system[i, SIGNS] += strength * prior
        _solve(system, slopes[band])


@helper
def _solve(system: Floats, solution: Floats) -> None:
    """Gaussian elimination of a positive definite system whose last column is the right-hand side."""
    size = len(solution)
    for pivot in range(size):
        for i in range(pivot + 1, size):
            factor = system[i, pivot] / system[pivot, pivot]
            for j in range(pivot, size + 1):
                system[i, j] -= factor * system[pivot, j]
    for i in range(size - 1, -1, -1):
        rest = system[i, size]
        for j in range(i + 1, size):
            rest -= system[i, j] * solution[j]
        solution[i] = rest / system[i, i]


@helper
def log_size(slopes: Floats, signs: Floats, lower: int, blend: float, log_centres: Floats) -> float:
    """Between two bands' centres, interpolated. Past the last, errors go on growing as they did up to it."""
    below = above = 0.0
    for k in range(SIGNS):
        below += slopes[lower, k] * signs[k]
        above += slopes[lower + 1, k] * signs[k]
    if blend <= 1:
        return below + blend * (above - below)
    span = log_centres[lower + 1] - log_centres[lower]
    return float(above + (blend - 1) * min(max(above - below, 0.0), FASTEST_GROWTH * span))


@helper
def bin_of(error: float) -> int:
    return min(max(int(np.arcsinh(np.float32(error / BIN_SCALE)) / BIN_WIDTH + BINS // 2), 0), BINS - 1)


@subroutine
def shape_quantiles(histograms: Floats, levels: Floats, widening: float, out: Floats) -> None:
    """The quantiles (band, level) of the scaled errors at sorted levels, stretched by the exponential of `widening`."""
    mass, stretch = np.empty(BINS), np.exp(widening)
    for band in range(len(histograms)):
        below, above, total = max(band - 1, 0), min(band + 1, len(histograms) - 1), 0.0
        for k in range(BINS):
            neighbours = histograms[below, k] + histograms[above, k]
            mass[k] = SHAPE_STRENGTH * PRIOR_SHAPE[k] + histograms[band, k] + OTHER_BANDS_SHARE * neighbours
            total += mass[k]
        place, passed = 0, 0.0
        for k in range(len(levels)):
            while place < BINS - 1 and passed + mass[place] < levels[k] * total:
                passed += mass[place]
                place += 1
            inside = min(max((levels[k] * total - passed) / mass[place], 0.0), 1.0)
            out[band, k] = stretch * (EDGES[place] + inside * (EDGES[place + 1] - EDGES[place]))
