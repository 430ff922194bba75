"""Online variational Bayes with a diagonal Gaussian over the weights (Kurle et al.)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cldssm.arrays import Arrays, Floats
from cldssm.continual.factors import choose_memory
from cldssm.continual.gaussian import Gaussian
from cldssm.continual.optimiser import Fit
from cldssm.continual.protocol import Outcome, Sizes
from cldssm.continual.task import Task

if TYPE_CHECKING:
    from torch import Tensor

FIRST_DEVIATION = 0.02
LOG_GAIN = 3.0  # lets Adam move a deviation by orders of magnitude within one task


class VariationalBayes:
    """The weight multiplies the KL term: 1 is Bayes' rule, and less counts each observation for more."""

    default_weight = 0.1

    def blank(self, sizes: Sizes) -> Arrays:
        """`mean` and `precision` sum up the data outside the memory; `deviation` includes the memory."""
        return {name: np.zeros(sizes.weights, np.float32) for name in ("mean", "precision", "deviation")}

    def learn(self, task: Task, weights: Floats, state: Arrays) -> Outcome:
        before, deviation = task.prior, np.full_like(weights, FIRST_DEVIATION)
        if state["precision"].any():
            before = task.adaptation.apply(Gaussian(state["mean"], state["precision"]), task.prior)
            deviation = state["deviation"]
        fit, deviation = _project(task, weights, deviation, before)
        rest, memory = Gaussian(fit.weights, deviation**-2), None
        if task.memory_size:
            rest, memory = choose_memory(task, rest, before)
        arrays = rest._asdict() | {"deviation": deviation}
        return Outcome(fit, {name: values.astype(np.float32) for name, values in arrays.items()}, memory)


def _project(task: Task, mean: Floats, deviation: Floats, before: Gaussian) -> tuple[Fit, Floats]:
    """Maximise the ELBO, E_q[log p(data | w)] - KL(q || before), with reparameterised draws of w."""
    size, scale = len(mean), 0.5 * task.weight / task.data.observations

    def loss(parameters: Tensor) -> Tensor:
        noise = parameters.new_tensor(task.random.standard_normal(size, np.float32))
        return task.loss(parameters[:size] + (LOG_GAIN * parameters[size:]).exp() * noise)

    def divergence(parameters: Tensor) -> Tensor:
        centre, precision = (parameters.new_tensor(values) for values in before)
        ratio = (2 * LOG_GAIN * parameters[size:]).exp() * precision
        return scale * (precision * (parameters[:size] - centre).square() + ratio - 1 - ratio.log()).sum()

    fit = task.optimiser.minimise(np.concatenate([mean, np.log(deviation) / LOG_GAIN]), loss, divergence)
    return Fit(fit.weights[:size], fit.path[:size], fit.curves), np.exp(LOG_GAIN * fit.weights[size:])
