"""Choose the running memory: keep raw the examples that the posterior's Gaussian factors describe worst."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats
from cldssm.continual.gaussian import Gaussian
from cldssm.continual.memory import Memory
from cldssm.continual.task import EXAMPLES_AT_ONCE, Task

PAIRS_OF_DRAWS = 6
GRADIENTS_AT_ONCE = 2**18  # numbers


class Factors(NamedTuple):
    """Each example's log r(w) = slope · (w - m) - precision · (w - m)² / 2 + constant, around the posterior mean m."""

    slope: Floats  # [example, weight]: E_q[∇ log p]
    precision: Floats  # [example, weight]: -2 ∂/∂Σ E_q[log p], taken as E_q[(∇ log p)²], which is never negative
    score: Floats  # [example]: the standard deviation under q of the residual log p - log r


def gaussian_factors(task: Task, memory: Memory, posterior: Gaussian, seed: int) -> Factors:
    """Estimate the factors from antithetic draws of the weights, which `seed` fixes."""
    import torch

    noise = np.random.default_rng(seed).standard_normal((PAIRS_OF_DRAWS, len(posterior.mean)))
    noise = np.concatenate([noise, -noise]) / np.sqrt(np.square(noise).mean(axis=0))
    offsets = (noise / np.sqrt(posterior.precision)).astype(posterior.mean.dtype)
    power, size = memory.power[:, None], task.data.example_size
    slope = precision = bend = np.zeros((memory.size, len(posterior.mean)))
    values = []
    for offset in offsets:
        weights = posterior.mean + offset
        gradients = task.model.likelihood_gradients(weights, memory.examples, seed) * size
        slope, precision = slope + gradients / len(noise), precision + gradients**2 / len(noise)
        bend = bend - gradients * (offset * posterior.precision / len(noise))  # Price's theorem: noisy, but unbiased
        values.append(task.model.log_likelihood(torch.from_numpy(weights), memory.examples, seed).numpy() * size)
    residual = np.array(values) - offsets @ slope.T + 0.5 * offsets**2 @ bend.T
    return Factors(power * slope, power * precision, memory.power * residual.std(axis=0))


def choose_memory(task: Task, posterior: Gaussian, before: Gaussian) -> tuple[Gaussian, Memory]:
    """The posterior with the kept examples' factors divided out, and those examples."""
    seed, size = task.seed(), max(EXAMPLES_AT_ONCE, GRADIENTS_AT_ONCE // len(posterior.mean))

    def in_pieces(memory: Memory) -> Iterator[Factors]:
        pieces = (memory.select(slice(first, first + size)) for first in range(0, memory.size, size))
        return (gaussian_factors(task, piece, posterior, seed) for piece in pieces)

    candidates = task.candidates()
    scores = np.concatenate([factors.score for factors in in_pieces(candidates)])
    kept = candidates.select(np.argsort(-scores, kind="stable")[: task.memory_size])
    slope, precision = np.sum([[f.slope.sum(axis=0), f.precision.sum(axis=0)] for f in in_pieces(kept)], axis=0)
    return divide(posterior, slope, precision, before), kept


def divide(posterior: Gaussian, slope: Floats, precision: Floats, before: Gaussian) -> Gaussian:
    """q / r. Estimates are noisy, so the precision stays between the posterior's and the one before this task."""
    lowest = np.minimum(before.precision, posterior.precision)
    rest = np.clip(posterior.precision - precision, lowest, posterior.precision)
    return Gaussian(posterior.mean - slope / rest, rest)
