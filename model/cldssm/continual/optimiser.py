"""Adam on one flat vector. It is written out because importing torch.optim takes longer than a small task."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cldssm.arrays import Floats

if TYPE_CHECKING:
    from torch import Tensor

Objective = Callable[["Tensor"], "Tensor"]

MOMENTUM, SQUARES_MOMENTUM, EPSILON = 0.9, 0.99, 1e-8
WARM_UP = 0.05  # of the steps
LARGEST_GRADIENT = 2.0  # relative to the recent norms
CURVE_POINTS = 50


class Fit(NamedTuple):
    weights: Floats
    path: Floats  # each weight's share of the fall in the loss, without the penalty: -Σ gradient · move
    curves: dict[str, list[float]]


@dataclass(frozen=True)
class Adam:
    steps: int
    learning_rate: float
    weight_decay: float = 0.0
    progress: Callable[[float], None] | None = None

    def minimise(self, start: Floats, loss: Objective, penalty: Objective | None, rest: Floats | None = None) -> Fit:
        """Minimise loss + penalty. Weights decay towards `rest` if it is given."""
        weights = start.copy()
        momentum, squares, path = (np.zeros_like(start) for _ in range(3))
        history, usual_norm = np.zeros((self.steps, 2)), math.inf
        for step in range(self.steps):
            history[step, 0], loss_gradient = _evaluate(loss, weights)
            history[step, 1], gradient = _evaluate(penalty, weights)
            norm = math.sqrt(np.square(loss_gradient, dtype=float).sum())
            if not math.isfinite(norm + history[step].sum()):
                raise FloatingPointError("training diverged; lower training.learning_rate or the method's strength")
            if norm > LARGEST_GRADIENT * usual_norm > 0:
                loss_gradient *= LARGEST_GRADIENT * usual_norm / norm
            usual_norm = MOMENTUM * usual_norm + (1 - MOMENTUM) * norm if step else norm
            gradient += loss_gradient
            momentum += (1 - MOMENTUM) * (gradient - momentum)
            squares += (1 - SQUARES_MOMENTUM) * (gradient * gradient - squares)
            correction = math.sqrt(1 - SQUARES_MOMENTUM ** (step + 1)) / (1 - MOMENTUM ** (step + 1))
            move = correction * momentum / (np.sqrt(squares) + EPSILON)
            if rest is not None:
                move += self.weight_decay * (weights - rest)
            move *= -self._rate(step)
            weights += move
            path -= loss_gradient * move
            if self.progress:
                self.progress((step + 1) / self.steps)
        points = np.array([span.mean(axis=0) for span in np.array_split(history, min(CURVE_POINTS, self.steps))])
        return Fit(weights, path, {"loss": points[:, 0].tolist(), "penalty": points[:, 1].tolist()})

    def _rate(self, step: int) -> float:
        """A short ramp up, then a straight line down to zero."""
        return self.learning_rate * min((step + 1) / (WARM_UP * self.steps), 1 - step / self.steps)


def _evaluate(objective: Objective | None, weights: Floats) -> tuple[float, Floats]:
    import torch

    if objective is None:
        return 0.0, np.zeros_like(weights)
    leaf = torch.from_numpy(weights).requires_grad_()
    value = objective(leaf)
    return value.item(), torch.autograd.grad(value, leaf)[0].numpy().copy()
