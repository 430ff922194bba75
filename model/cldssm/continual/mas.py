"""Memory aware synapses."""

from cldssm.arrays import Floats
from cldssm.continual.optimiser import Fit
from cldssm.continual.quadratic import QuadraticMethod
from cldssm.continual.task import Task


class MemoryAwareSynapses(QuadraticMethod):
    default_weight = 30.0

    def importance(self, task: Task, start: Floats, fit: Fit) -> Floats:
        """How much the outputs depend on a weight. Each example's gradient loses its sign before the mean is taken."""
        return task.average(lambda examples, seed: abs(task.model.output_gradients(fit.weights, examples, seed)))
