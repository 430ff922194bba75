"""The baseline: carry on from the last weights, and protect nothing."""

from cldssm.arrays import Arrays, Floats
from cldssm.continual.protocol import Outcome, Sizes
from cldssm.continual.task import Task


class FineTuning:
    default_weight = 0.0

    def blank(self, sizes: Sizes) -> Arrays:
        return {}

    def learn(self, task: Task, weights: Floats, state: Arrays) -> Outcome:
        return Outcome(task.fit(weights), state)
