"""What a method, a model and a task's data each provide.

Examples are a dict of arrays that share their first axis. A model's randomness is fixed by `seed`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from cldssm.arrays import Arrays, Floats

if TYPE_CHECKING:
    from torch import Tensor

    from cldssm.continual.memory import Memory
    from cldssm.continual.optimiser import Fit
    from cldssm.continual.task import Task


class Sizes(NamedTuple):
    weights: int
    targets: int = 0
    controls: int = 0


class Outcome(NamedTuple):
    fit: Fit
    state: Arrays  # with an entry "deviation" [weight], forecasts draw their weights around the fitted ones
    memory: Memory | None = None  # None leaves the running memory to a random choice


class Method(Protocol):
    """A way to learn a task without losing the earlier ones. It keeps no state of its own."""

    @property
    def default_weight(self) -> float:
        """Becomes `task.weight`, times the stream's strength."""
        ...

    def blank(self, sizes: Sizes) -> Arrays:
        """The state before the first task. Every later state has the same names, shapes and types."""
        ...

    def learn(self, task: Task, weights: Floats, state: Arrays) -> Outcome:
        """Call `task.fit` with a penalty, and sum up what is to be kept. Changes none of its arguments."""
        ...


class Model(Protocol):
    def log_likelihood(self, weights: Tensor, examples: Arrays, seed: int) -> Tensor:
        """[example], as a mean over each example's values."""
        ...

    def likelihood_gradients(self, weights: Floats, examples: Arrays, seed: int) -> Floats:
        """[example, weight], of `log_likelihood`."""
        ...

    def output_gradients(self, weights: Floats, examples: Arrays, seed: int) -> Floats:
        """[example, weight], of the mean square of the model's outputs."""
        ...


class Data(Protocol):
    @property
    def observations(self) -> int:
        """How many values the task holds."""
        ...

    @property
    def example_size(self) -> int:
        """How many values an example holds."""
        ...

    def draw(self, count: int, random: np.random.Generator) -> Arrays: ...

    def disjoint(self) -> Arrays:
        """Examples that cover the task once."""
        ...
