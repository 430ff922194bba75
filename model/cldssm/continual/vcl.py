"""Online variational Bayes with a diagonal Gaussian over the weights (Kurle et al.)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from cldssm.arrays import Arrays, Floats
from cldssm.continual.factors import choose_memory
from cldssm.continual.gaussian import Gaussian
from cldssm.continual.memory import Memory
from cldssm.continual.optimiser import Fit
from cldssm.continual.protocol import Outcome, Sizes
from cldssm.continual.task import Task

if TYPE_CHECKING:
    from torch import Tensor

STEPS_PER_ESTIMATE = 8
ESTIMATE_RATE = 0.3
FINAL_ESTIMATES = 12
TEMPERATURE = 0.1  # a diagonal Gaussian on thousands of weights is too noisy to train under in a few hundred steps


@dataclass(frozen=True)
class VariationalBayes:
    """The weight multiplies the pull towards the last posterior. With 1 and a temperature of 1, this is Bayes' rule."""

    temperature: float = TEMPERATURE  # multiplies the variance of the draws in training
    choose: Callable[[Task, Gaussian, Gaussian], tuple[Gaussian, Memory]] = choose_memory
    default_weight = 4.0

    def blank(self, sizes: Sizes) -> Arrays:
        """`mean` and `precision` sum up the data outside the memory; `deviation` includes the memory."""
        return {name: np.zeros(sizes.weights, np.float32) for name in ("mean", "precision", "deviation")}

    def learn(self, task: Task, weights: Floats, state: Arrays) -> Outcome:
        before = task.prior
        if state["precision"].any():
            before = task.adaptation.apply(Gaussian(state["mean"], state["precision"]), task.prior)
        fit, posterior = _project(task, weights, before, self.temperature)
        rest, memory = self.choose(task, posterior, before) if task.memory_size else (posterior, None)
        arrays = rest._asdict() | {"deviation": posterior.precision**-0.5}
        return Outcome(fit, {name: values.astype(np.float32) for name, values in arrays.items()}, memory)


def _project(task: Task, start: Floats, before: Gaussian, temperature: float) -> tuple[Fit, Gaussian]:
    """Maximise the ELBO, E_q[log p(data | w)] - KL(q || before).

    Adam moves the mean, with reparameterised draws of w. The precision follows its condition for an optimum,
    precision = before + Σ_n -2 ∂/∂Σ E_q[log p(example n | w)], which needs far fewer steps than its gradient would.
    """
    steps, added = count(), _curvature(task, start)

    def offset() -> Floats:
        return task.random.standard_normal(len(start), np.float32) * np.sqrt(temperature / (before.precision + added))

    def loss(mean: Tensor) -> Tensor:
        if next(steps) % STEPS_PER_ESTIMATE == 0:
            added[:] += ESTIMATE_RATE * (_curvature(task, mean.detach().numpy() + offset()) - added)
        return task.loss(mean + mean.new_tensor(offset()))

    def divergence(mean: Tensor) -> Tensor:
        centre, precision = (mean.new_tensor(values) for values in before)
        return (0.5 * task.weight / task.data.observations) * (precision * (mean - centre).square()).sum()

    fit = task.optimiser.minimise(start, loss, divergence)
    final = np.mean([_curvature(task, fit.weights + offset()) for _ in range(FINAL_ESTIMATES)], axis=0)
    return fit, Gaussian(fit.weights, before.precision + final)


def _curvature(task: Task, weights: Floats) -> Floats:
    """The sum over the task's and the memory's examples of their squared gradients, estimated from one batch."""
    size = task.data.example_size

    def squares(examples: Arrays) -> Floats:
        return np.square(size * task.model.likelihood_gradients(weights, examples, task.seed()))

    result: Floats = squares(task.data.draw(task.batch, task.random)).mean(axis=0) * (task.data.observations / size)
    if task.memory.size:
        examples, power = task.memory.sample(task.batch, task.random)
        result += (power[:, None] * squares(examples)).mean(axis=0) * task.memory.size
    return result
