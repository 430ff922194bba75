"""What a method that works on forecasts, as LwF does, needs beyond `Model` and `Data`.

Examples are then windows of a time series: `days` [window, step], `controls` and `targets` [window, step, column],
and `context` [window], the number of steps that the model reads before it forecasts the rest.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from cldssm.arrays import Arrays, Floats
from cldssm.continual.protocol import Data, Model

if TYPE_CHECKING:
    from torch import Tensor

Alteration = Callable[[Arrays, np.random.Generator], Arrays]


class Prediction(NamedTuple):
    mean: Tensor  # [window, step, target]
    variance: Tensor
    divergence: Tensor  # [window], of the first state from its prior


class SequenceModel(Model, Protocol):
    @property
    def step_days(self) -> float:
        """Zero without times."""
        ...

    def forward(self, weights: Tensor, windows: Arrays, seed: int) -> Prediction: ...

    def predict(self, weights: Floats, windows: Arrays, seed: int) -> Prediction:
        """`forward` with frozen weights."""
        ...


class ScaledRows(Protocol):
    """A task's rows in the model's units."""

    @property
    def days(self) -> Floats: ...

    @property
    def targets(self) -> Floats: ...

    @property
    def controls(self) -> Floats: ...

    def __len__(self) -> int: ...


class SequenceData(Data, Protocol):
    full_context: int  # of a window that no short task has shrunk
    full_length: int

    @property
    def task(self) -> ScaledRows: ...

    def altered(self, alteration: Alteration) -> SequenceData:
        """A copy whose drawn windows also pass through `alteration`."""
        ...
