"""Synaptic intelligence."""

import numpy as np

from cldssm.arrays import Floats
from cldssm.continual.optimiser import Fit
from cldssm.continual.quadratic import QuadraticMethod
from cldssm.continual.task import Task

DAMPING = 0.01


class SynapticIntelligence(QuadraticMethod):
    default_weight = 5.0

    def importance(self, task: Task, start: Floats, fit: Fit) -> Floats:
        """ω / (Δ² + ε). A weight that moved against the loss gets zero: a negative penalty would push it away."""
        return np.maximum(fit.path, 0) / ((fit.weights - start) ** 2 + DAMPING)
