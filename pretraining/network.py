"""The combiner's network in torch, for training. `cldssm/combiner/network.py` is the one that serves."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cldssm.combiner import evidence as e
from cldssm.combiner import network as n

TRUNK_WIDTH, HEAD_WIDTH, INNER_WIDTH = 160, 64, 64
OUTPUT_SIZES = np.diff(
    [0, n.LEANS, n.REGARDS, n.APART, n.BOLD, n.GAPS, *range(n.SHIFT, n.PAST + 2), n.OUTPUTS]
).tolist()
USUAL_GAPS = torch.tensor(n.USUAL_GAPS, dtype=torch.float32)


class Examples(NamedTuple):
    """Origins, each with some of its leads. Values are in the context's unit, and measured from its reference."""

    trunk: Tensor  # (origin, input)
    findings: Tensor  # (origin, band and finding, candidate)
    inputs: Tensor  # (origin, lead, input), without those that the distances give
    distances: Tensor  # (origin, lead, candidate); zero for an absent one
    absent: Tensor
    bands: Tensor  # (origin, lead, band)
    past: Tensor  # (origin, lead, knot)
    floor: Tensor  # (origin, lead)
    truth: Tensor  # (origin, lead)
    weight: Tensor  # (origin, lead): of the loss; zero where the truth is unknown


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk_in = nn.Linear(n.TRUNK_INPUTS, TRUNK_WIDTH)
        self.trunk_middle = nn.Linear(TRUNK_WIDTH, TRUNK_WIDTH)
        self.trunk_out = nn.Linear(TRUNK_WIDTH, 2 * HEAD_WIDTH + n.LEANS)
        self.head_in = nn.Linear(n.HEAD_INPUTS, HEAD_WIDTH)
        self.head_up = nn.Linear(HEAD_WIDTH, INNER_WIDTH)
        self.head_down = nn.Linear(INNER_WIDTH, HEAD_WIDTH)
        self.head_out = nn.Linear(HEAD_WIDTH, n.OUTPUTS)
        with torch.no_grad():  # it starts as the plain weighting by errors
            self.head_out.weight *= 0.1
            self.head_out.bias.zero_()
            self.head_out.bias[n.REGARDS + e.LONG_RUN] = -4
            self.head_out.bias[n.REGARDS + e.SHORT_RUN] = -1
            self.head_out.bias[n.BOLD] = 2

    def forward(self, batch: Examples) -> Tensor:
        """The knots (origin, lead, knot), not yet floored."""
        trunk = self.trunk_out(self.trunk_middle(self.trunk_in(batch.trunk).relu()).relu())[:, None]
        gain, shift, logits = trunk.split([HEAD_WIDTH, HEAD_WIDTH, n.LEANS], -1)
        near = _squashed(batch.distances / 2)
        boldness = 3 * batch.findings[:, None, e.BOLDNESS] * _squashed(batch.distances.abs() / n.BOLD_REACH)
        inputs = torch.cat([3 * near[..., : n.KNOWN], batch.inputs, boldness.amax(-1, keepdim=True).relu()], -1)
        units = (self.head_in(inputs) * (1 + gain) + shift).relu()
        outputs = self.head_out(units + self.head_down(self.head_up(units).relu()))
        own, leans, regards, apart, bold, gaps, offset, size, disagreement, track_record, proportion, past, _ = (
            outputs.split(OUTPUT_SIZES, -1)
        )

        regarded = (batch.bands[..., None] * regards[..., None, :]).flatten(-2) @ batch.findings
        logits = (own + logits + regarded + apart * near.abs() + bold * boldness).clamp(
            -n.LARGEST_LOGIT, n.LARGEST_LOGIT
        )
        weights = logits.masked_fill(batch.absent, -1e9).softmax(-1)
        centre = (weights * batch.distances).sum(-1, keepdim=True)
        away = (batch.distances - centre).masked_fill(batch.absent, 0)
        lean = (leans.clamp(-4, 4) * _squashed(away[..., : n.KNOWN] / n.LEAN_REACH)).sum(-1, keepdim=True)
        record = (weights * (batch.bands @ batch.findings[:, e.LONG_RUN :: e.FINDINGS])).sum(-1, keepdim=True)
        spread = (1 + _squashed(disagreement)) * (weights * away.abs()).sum(-1, keepdim=True) / 2
        size = (size + track_record * record).clamp(-9, 5).exp() * (1 + spread)

        centre = centre + 0.03 * n.LEAN_REACH * lean
        size = size * (1 + (1 + _squashed(proportion)) / 2 * (centre / (1 - batch.floor[..., None])).clamp(-0.98, 30))
        median = centre + size * offset
        steps = nn.functional.pad((USUAL_GAPS * gaps.clamp(-6, 4).exp()).cumsum(-1), (1, 0))
        knots = median + size * (steps - steps[..., n.MEDIAN, None])
        distance = (median - batch.past[..., n.MEDIAN, None]) / 5
        share = (past - 3).clamp(-n.LARGEST_LOGIT, n.LARGEST_LOGIT).sigmoid() / (1 + distance**2)
        return torch.lerp(knots, batch.past, share)

    @classmethod
    def of(cls, weights: n.Weights) -> "Network":
        network = cls()
        for name, matrix in weights._asdict().items():
            getattr(network, name).load_state_dict(
                {"weight": torch.tensor(matrix[:, :-1]), "bias": torch.tensor(matrix[:, -1])}
            )
        return network

    def exported(self) -> n.Weights:
        layers = (getattr(self, name) for name in n.Weights._fields)
        return n.Weights(
            *(torch.cat([layer.weight, layer.bias[:, None]], 1).detach().numpy().copy() for layer in layers)
        )


def _squashed(values: Tensor) -> Tensor:
    return nn.functional.softsign(values)
