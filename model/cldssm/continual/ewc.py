"""Online elastic weight consolidation."""

from cldssm.arrays import Floats
from cldssm.continual.optimiser import Fit
from cldssm.continual.quadratic import QuadraticMethod
from cldssm.continual.task import Task


class ElasticWeightConsolidation(QuadraticMethod):
    default_weight = 1.0

    def importance(self, task: Task, start: Floats, fit: Fit) -> Floats:
        """The Fisher information's diagonal. Each example's gradient is squared before the mean is taken."""
        squares = task.average(lambda examples, seed: task.model.likelihood_gradients(fit.weights, examples, seed) ** 2)
        return squares * task.data.example_size
