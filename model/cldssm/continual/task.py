"""One task as a method sees it: the data, the model, and the means to fit one to the other."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cldssm.arrays import Arrays, Floats
from cldssm.continual.adaptation import Adaptation
from cldssm.continual.gaussian import Gaussian
from cldssm.continual.memory import NO_MEMORY, Memory
from cldssm.continual.optimiser import Adam, Fit, Objective
from cldssm.continual.protocol import Data, Method, Model, Outcome

if TYPE_CHECKING:
    from torch import Tensor

IMPORTANCE_EXAMPLES = 128
EXAMPLES_AT_ONCE = 32
NO_ADAPTATION = Adaptation()


@dataclass(frozen=True)
class Task:
    model: Model
    data: Data
    prior: Gaussian
    optimiser: Adam
    batch: int
    random: np.random.Generator
    weight: float = 1.0  # of the method's penalty
    adaptation: Adaptation = NO_ADAPTATION
    memory: Memory = NO_MEMORY  # already faded
    memory_size: int = 0

    def seed(self) -> int:
        return int(self.random.integers(2**32))

    def loss(self, weights: Tensor) -> Tensor:
        """The negative log-likelihood of the task and the memory, per observation, on a random batch."""
        loss = -self.model.log_likelihood(weights, self.data.draw(self.batch, self.random), self.seed()).mean()
        if not self.memory.size:
            return loss
        examples, power = self.memory.sample(self.batch, self.random)
        remembered = (self.model.log_likelihood(weights, examples, self.seed()) * weights.new_tensor(power)).mean()
        return loss - remembered * (self.memory.size * self.data.example_size / self.data.observations)

    def fit(self, start: Floats, penalty: Objective | None = None) -> Fit:
        """Minimise `loss` + `penalty`, a function from the weights to a scalar tensor."""
        return self.optimiser.minimise(start, self.loss, penalty, self.prior.mean)

    def average(self, measure: Callable[[Arrays, int], Floats]) -> Floats:
        """The mean of `measure(examples, seed)` [example, weight] over random examples."""
        batches = range(IMPORTANCE_EXAMPLES // EXAMPLES_AT_ONCE)
        means = [measure(self.data.draw(EXAMPLES_AT_ONCE, self.random), self.seed()).mean(axis=0) for _ in batches]
        result: Floats = np.mean(means, axis=0)
        return result

    def candidates(self) -> Memory:
        """What the next memory is chosen from."""
        return self.memory.joined(Memory.of(self.data.disjoint()))

    def learn(self, method: Method, weights: Floats, state: Arrays) -> tuple[Outcome, Memory]:
        """Run a method. Unless it chooses the memory, old examples keep half the places and the rest is random."""
        outcome = method.learn(self, weights, state)
        if outcome.memory is not None or not self.memory_size:
            return outcome, outcome.memory or NO_MEMORY
        new = Memory.of(self.data.disjoint())
        new = new.sample(max(self.memory_size - self.memory.size, -(-self.memory_size // 2)), self.random)
        return outcome, self.memory.sample(self.memory_size - new.size, self.random).joined(new)
