"""Let the methods work on any torch module and likelihood. Importing this imports torch."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cldssm.arrays import Arrays, Floats


@dataclass(frozen=True)
class Table:
    """Independent examples, each with an `input` and a `label`."""

    examples: Arrays
    example_size = 1

    @property
    def observations(self) -> int:
        return len(self.examples["label"])

    def draw(self, count: int, random: np.random.Generator) -> Arrays:
        chosen = random.permutation(self.observations)[:count]
        return {name: values[chosen] for name, values in self.examples.items()}

    def disjoint(self) -> Arrays:
        return self.examples


@dataclass(frozen=True)
class Supervised:
    """A module whose parameters are read from a flat vector, in the order of `parameters()`."""

    module: torch.nn.Module
    likelihood: Callable[[Tensor, Tensor], Tensor]  # log p(label | output) [example], from outputs and labels

    def first_weights(self) -> Floats:
        return torch.nn.utils.parameters_to_vector(self.module.parameters()).detach().numpy()

    def outputs(self, weights: Tensor, inputs: Tensor) -> Tensor:
        named = dict(self.module.named_parameters())
        pieces = weights.split([parameter.numel() for parameter in named.values()])
        parameters = {name: piece.view_as(named[name]) for name, piece in zip(named, pieces, strict=True)}
        outputs: Tensor = torch.func.functional_call(self.module, parameters, (inputs,))
        return outputs

    def log_likelihood(self, weights: Tensor, examples: Arrays, seed: int) -> Tensor:
        return self._log_likelihood(weights, torch.from_numpy(examples["input"]), torch.from_numpy(examples["label"]))

    def likelihood_gradients(self, weights: Floats, examples: Arrays, seed: int) -> Floats:
        return _gradients(self._log_likelihood, weights, examples)

    def output_gradients(self, weights: Floats, examples: Arrays, seed: int) -> Floats:
        return _gradients(lambda moved, inputs, _: self.outputs(moved, inputs).square(), weights, examples)

    def _log_likelihood(self, weights: Tensor, inputs: Tensor, labels: Tensor) -> Tensor:
        return self.likelihood(self.outputs(weights, inputs), labels)


def _gradients(measure: Callable[[Tensor, Tensor, Tensor], Tensor], weights: Floats, examples: Arrays) -> Floats:
    """Give each example a copy of the weights, so that one backward pass keeps their gradients apart."""
    inputs, labels = (torch.from_numpy(examples[name])[:, None] for name in ("input", "label"))
    copies = torch.from_numpy(weights).repeat(len(inputs), 1).requires_grad_()
    values = torch.vmap(measure)(copies, inputs, labels)
    return torch.autograd.grad(values.flatten(1).mean(1).sum(), copies)[0].numpy()
