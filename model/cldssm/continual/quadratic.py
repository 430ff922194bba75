"""The penalty that EWC, MAS and SI share. They differ only in how they measure a weight's importance."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from cldssm.arrays import Arrays, Floats
from cldssm.continual.gaussian import Gaussian
from cldssm.continual.optimiser import Fit
from cldssm.continual.protocol import Outcome, Sizes
from cldssm.continual.task import Task

if TYPE_CHECKING:
    from torch import Tensor


class QuadraticMethod(ABC):
    """weight / 2 · Σ importance (θ - anchor)², where each task counts by its observations."""

    default_weight: float

    @abstractmethod
    def importance(self, task: Task, start: Floats, fit: Fit) -> Floats:
        """[weight], never negative, for the task that took the weights from `start` to `fit.weights`."""

    def blank(self, sizes: Sizes) -> Arrays:
        return {"importance": np.zeros(sizes.weights, np.float32)}

    def learn(self, task: Task, weights: Floats, state: Arrays) -> Outcome:
        anchor, importance = _adapted(task, weights, state["importance"])
        stiffness = importance * (0.5 * task.weight / task.data.observations)

        def penalty(moved: Tensor) -> Tensor:
            return (moved.new_tensor(stiffness) * (moved - moved.new_tensor(anchor)).square()).sum()

        fit = task.fit(weights, penalty if stiffness.any() else None)
        importance = importance + task.data.observations * self.importance(task, weights, fit)
        return Outcome(fit, {"importance": importance.astype(np.float32)})


def _adapted(task: Task, weights: Floats, importance: Floats) -> tuple[Floats, Floats]:
    """Importance is the precision that the data added to the prior's, so forgetting multiplies it by the retention."""
    posterior = Gaussian(weights, task.prior.precision + importance.astype(float))
    anchor, precision = task.adaptation.apply(posterior, task.prior)
    return anchor.astype(weights.dtype), np.clip(precision - task.prior.precision, 0, importance).astype(np.float32)
