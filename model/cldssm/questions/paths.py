"""Paths: correlated normal scores, each turned into a value by its own step's quantiles (a Gaussian copula)."""

import zlib
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from cldssm.arrays import Floats, Ints
from cldssm.combiner.dependence import Dependence
from cldssm.compiled.jit import helper, kernel, subroutine
from cldssm.questions.correlation import PARTS, PERSISTENCE, POWER, RENEWAL, fitted_variances

# A step's distribution is its quantiles at these normal scores, joined by straight lines.
WIDEST_SCORE, SCORES_PER_UNIT = 4, 5
SCORES = np.linspace(-WIDEST_SCORE, WIDEST_SCORE, 2 * WIDEST_SCORE * SCORES_PER_UNIT + 1)
LEVELS = np.array([NormalDist().cdf(score) for score in SCORES])
MAX_SUMMARY_PATHS = 20_000
_BLOCK = 256  # paths; a fixed distance between the parts lets one vectorised loop advance them all
_POOL = 2**18
_STRIDE = 162_013  # odd, and the golden section of the pool, so that the steps' places lie far apart
_INDEPENDENT_ERRORS = 4  # the prior on the correlation between targets, as a number of errors


@dataclass(frozen=True)
class Paths:
    quantiles: Floats  # (target, step, LEVELS), from the first step after the origin
    dependence: Dependence
    first_step: int

    def alone(self, target: int, count: int) -> Floats:
        """(step, path) of one target. Each step takes its noise from its own place in a pool that is drawn once."""
        places = (self._seed(target) + _STRIDE * np.arange(self.quantiles.shape[1])) % _POOL
        return self._drawn(target, _pool(), places, count)

    def together(self, targets: list[int], count: int) -> list[Floats]:
        """(step, path) for each of these targets, with noise that is correlated as their errors are."""
        steps = self.quantiles.shape[1]
        products = self.dependence.products[np.ix_(targets, targets)] + _INDEPENDENT_ERRORS * np.eye(len(targets))
        mixing = np.linalg.cholesky(products) / np.sqrt(products.diagonal())[:, None]
        noise = np.random.default_rng(self._seed(*targets)).standard_normal((len(targets), steps * count), np.float32)
        mixed = zip(targets, mixing.astype(np.float32) @ noise, strict=True)
        return [self._drawn(target, own, np.arange(steps) * count, count) for target, own in mixed]

    def are_whole(self, target: int) -> bool:
        """Whether the target is forecast as a count, so that nothing lies between its quantiles."""
        return bool((self.quantiles[target] == np.rint(self.quantiles[target])).all())

    def _drawn(self, target: int, noise: Floats, places: Ints, count: int) -> Floats:
        quantiles = self.quantiles[target]
        spread = quantiles[:, -2 * SCORES_PER_UNIT - 1] - quantiles[:, 2 * SCORES_PER_UNIT]
        variances = fitted_variances(self.dependence.pairs[target], spread)
        values = _draw(variances, quantiles, noise, places, count)
        return np.rint(values, out=values) if self.are_whole(target) else values

    def _seed(self, *targets: int) -> int:
        """From the forecast itself, so that a request repeats and two streams do not share their draws."""
        nearest = self.quantiles[list(targets), 0].tobytes()
        return zlib.crc32(nearest + repr((self.first_step, targets)).encode())


@cache
def _pool() -> Floats:
    noise = np.random.default_rng(0).standard_normal(_POOL + MAX_SUMMARY_PATHS, np.float32)
    return np.asarray((noise - noise.mean()) / noise.std())


@subroutine
def _innovations(variances: Floats, steps: int) -> tuple[Floats, Floats, Floats]:
    """The parts as a Kalman filter would follow them, so that one random number a step drives them all.

    With the parts' expected values x and unit noise e, a step's score is loadings . x + surprise * e, and then
    x becomes persistence * (x + gains * e).
    """
    loadings, gains = np.empty((steps, PARTS), np.float32), np.empty((steps, PARTS), np.float32)
    surprises, unknown = np.empty(steps, np.float32), np.zeros((PARTS, PARTS))
    total, loading, gain = np.empty(PARTS), np.empty(PARTS), np.empty(PARTS)
    for i in range(PARTS):
        unknown[i, i] = total[i] = variances[i]
    for step in range(steps):
        whole = surprise = 0.0
        for i in range(PARTS):
            loading[i] = step + 1.0 if POWER[i] else 1.0
            whole += loading[i] ** 2 * total[i]
        for i in range(PARTS):
            gain[i] = 0
            for j in range(PARTS):
                gain[i] += unknown[i, j] * loading[j]
            surprise += gain[i] * loading[i]
        surprises[step] = np.sqrt(surprise / whole)
        for i in range(PARTS):
            loadings[step, i], gains[step, i] = loading[i] / np.sqrt(whole), gain[i] / np.sqrt(surprise)
            for j in range(PARTS):
                unknown[i, j] = (unknown[i, j] - gain[i] * gain[j] / surprise) * PERSISTENCE[i] * PERSISTENCE[j]
            unknown[i, i] += RENEWAL[i] * variances[i]
            total[i] = PERSISTENCE[i] ** 2 * total[i] + RENEWAL[i] * variances[i]
    return loadings, gains, surprises


@kernel
def _draw(variances: Floats, quantiles: Floats, noise: Floats, places: Ints, count: int) -> Floats:
    """(step, path). A step's noise is `count` numbers of `noise`, from its place on."""
    loadings, gains, surprises = _innovations(variances, len(places))
    values, parts = np.empty((len(places), count)), np.zeros((-(-count // _BLOCK), PARTS * _BLOCK), np.float32)
    scores, below = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.uint32)
    for step in range(len(places)):
        for block in range(len(parts)):
            first, end = block * _BLOCK, min((block + 1) * _BLOCK, count)
            own = noise[places[step] + first : places[step] + end]
            _advance(parts[block], loadings[step], gains[step], surprises[step], own, scores)
            _look_up(quantiles[step], scores, below, values[step, first:end])
    return values


@helper
def _advance(parts: Floats, loadings: Floats, gains: Floats, surprise: float, noise: Floats, scores: Floats) -> None:
    for path in range(len(noise)):
        shock = noise[path]
        score = surprise * shock
        for part in range(1, PARTS):  # white noise leaves nothing to expect
            expected = parts[part * _BLOCK + path]
            score += loadings[part] * expected
            parts[part * _BLOCK + path] = np.float32(PERSISTENCE[part]) * (expected + gains[part] * shock)
        scores[path] = score


@helper
def _look_up(quantiles: Floats, scores: Floats, below: NDArray[np.uint32], values: Floats) -> None:
    """In two loops, since only the first can be vectorised. `below` is room to work in."""
    for path in range(len(values)):
        place = (scores[path] + np.float32(WIDEST_SCORE)) * np.float32(SCORES_PER_UNIT)
        place = min(place, np.float32(len(SCORES) - 1.0001)) if place > 0 else np.float32(0)
        below[path], values[path] = np.int32(place), place - np.float32(np.int32(place))
    for path in range(len(values)):
        low = quantiles[below[path]]
        values[path] = low + values[path] * (quantiles[below[path] + np.uint32(1)] - low)
