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
LARGEST_GRADIENT = 5.0  # relative to the recent norms
FIRST_LIMIT = 20.0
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
        history, clip_loss, clip_sum = np.zeros((self.steps, 2)), _Clipper(), _Clipper()
        for step in range(self.steps):
            with np.errstate(over="ignore", invalid="ignore"):
                history[step, 0], loss_gradient = _evaluate(loss, weights)
                history[step, 1], penalty_gradient = _evaluate(penalty, weights)
            if not np.isfinite(history[step]).all():
                raise FloatingPointError("training diverged; lower training.learning_rate or the method's strength")
            loss_gradient = clip_loss(loss_gradient)
            gradient = clip_sum(loss_gradient + penalty_gradient)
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


class _Clipper:
    """Tames the gradients that explode, or overflow, on their way back through a long window."""

    def __init__(self) -> None:
        self._limit = FIRST_LIMIT

    def __call__(self, gradient: Floats) -> Floats:
        norm = math.sqrt(np.square(gradient, dtype=float).sum())
        if not 0 < norm < math.inf:
            return np.zeros_like(gradient)
        kept = min(norm, self._limit)
        self._limit += (1 - MOMENTUM) * (LARGEST_GRADIENT * kept - self._limit)
        return gradient * (kept / norm)


def _evaluate(objective: Objective | None, weights: Floats) -> tuple[float, Floats]:
    import torch

    if objective is None:
        return 0.0, np.zeros_like(weights)
    leaf = torch.from_numpy(weights).requires_grad_()
    value = objective(leaf)
    return value.item(), torch.autograd.grad(value, leaf)[0].numpy()
