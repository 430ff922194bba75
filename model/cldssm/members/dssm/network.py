"""The deep state-space model as a torch module, and its likelihood. Only training imports this."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cldssm.arrays import Arrays, Floats
from cldssm.continual.sequences import Prediction
from cldssm.members.dssm.architecture import Architecture
from cldssm.members.dssm.passes import Mapper, Pass, in_turn
from cldssm.settings.network import TrainingSettings

DEGREES_OF_FREEDOM = 5.0


class _Filter(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weights: Tensor, run: Callable[[Floats], Pass]) -> tuple[Tensor, ...]:
        context.result = run(weights.detach().numpy())
        return tuple(map(torch.from_numpy, context.result.outputs()))

    @staticmethod
    def backward(context: Any, *d_outputs: Tensor) -> tuple[Tensor, None]:
        gradients = context.result.gradients(*(d_output.numpy() for d_output in d_outputs))
        return torch.from_numpy(gradients.sum(axis=0)), None


class Network(torch.nn.Module):
    """Encoder, recognition network and ensemble Kalman filter, as a differentiable function of one flat vector."""

    def __init__(self, shape: Architecture, training: TrainingSettings, mapper: Mapper = in_turn) -> None:
        super().__init__()
        self.shape, self.settings, self.mapper = shape, training, mapper
        self.step_days = shape.step_days

    def forward(self, weights: Tensor, windows: Arrays, seed: int) -> Prediction:
        apply: Callable[..., tuple[Tensor, ...]] = _Filter.apply
        return Prediction(*apply(weights, lambda values: self._run(values, windows, seed)))

    def predict(self, weights: Floats, windows: Arrays, seed: int) -> Prediction:
        """The forward pass with frozen weights."""
        return Prediction(*map(torch.from_numpy, self._run(weights, windows, seed).outputs()))

    def log_likelihood(self, weights: Tensor, examples: Arrays, seed: int) -> Tensor:
        return self._bound(self(weights, examples, seed), examples)

    def likelihood_gradients(self, weights: Floats, examples: Arrays, seed: int) -> Floats:
        return self._gradients(weights, examples, seed, lambda prediction: self._bound(prediction, examples))

    def output_gradients(self, weights: Floats, examples: Arrays, seed: int) -> Floats:
        return self._gradients(weights, examples, seed, lambda prediction: prediction.mean.square().mean((1, 2)))

    def _run(self, weights: Floats, windows: Arrays, seed: int) -> Pass:
        return Pass(self.shape, weights, windows, self.settings.members, seed, self.mapper)

    def _gradients(self, weights: Floats, windows: Arrays, seed: int, value: Callable[[Prediction], Tensor]) -> Floats:
        """The kernels keep each window's gradient in a lane of its own, so one pass gives them all."""
        result = self._run(weights, windows, seed)
        outputs = [torch.from_numpy(output).requires_grad_() for output in result.outputs()]
        d_outputs = torch.autograd.grad(value(Prediction(*outputs)).sum(), outputs, materialize_grads=True)
        return result.gradients(*(d_output.numpy() for d_output in d_outputs))

    def _bound(self, prediction: Prediction, windows: Arrays) -> Tensor:
        """Each window's sum of log p(x_t | x_<t), less the KL term, per value of a full window."""
        missing = np.isnan(windows["targets"])
        targets, present = torch.from_numpy(np.where(missing, 0, windows["targets"])), torch.from_numpy(~missing)
        surprise = (targets - prediction.mean).square() / prediction.variance
        if self.settings.likelihood == "student":
            surprise = (DEGREES_OF_FREEDOM + 1) * torch.log1p(surprise / DEGREES_OF_FREEDOM)
        misfit = ((surprise + prediction.variance.log()) * present).sum((1, 2))
        return (-0.5 * misfit - prediction.divergence) / math.prod(missing.shape[1:])


@contextmanager
def single_threaded_torch() -> Iterator[None]:
    """Torch's threads would only compete with the kernels'. Gradients work even inside a caller's `no_grad`."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(threads)
