"""Fit the network to examples by the pinball loss of its knots."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from cldssm.arrays import Arrays
from cldssm.members.filters.state import QUANTILE_LEVELS
from pretraining.network import Examples, Network

BATCH, LEARNING_RATE, WEIGHT_DECAY, WARM_STEPS = 128, 3e-3, 0.1, 200
LEVELS = torch.tensor(QUANTILE_LEVELS, dtype=torch.float32)
LARGE_LOSS, OWN = 8.0, 0.7
EMPHASIS = torch.nn.functional.normalize((LEVELS * (1 - LEVELS)) ** -0.5, p=1, dim=0)  # or the tails would learn slowly
SCORES = (LEVELS - 0.5).sign() / (len(LEVELS) - 1)


def as_batch(examples: Arrays, rows: np.ndarray | slice = slice(None)) -> Examples:
    tensors = (torch.from_numpy(examples[name][rows]) for name in Examples._fields)
    return Examples(*(tensor if tensor.dtype == torch.bool else tensor.float() for tensor in tensors))


def loss_of(network: Network, batch: Examples) -> Tensor:
    """Each origin counts alike, however hard it is: its loss is in units that do not depend on its outcome.

    A knot below the floor counts as lying on it, and is drawn back up a little so that it can learn again.
    """
    knots, floor = network(batch), batch.floor[..., None]
    sunk = (floor - knots).relu()
    miss = batch.truth[..., None] - knots - sunk
    losses = (torch.maximum(LEVELS * miss, (LEVELS - 1) * miss) + 0.003 * sunk.clamp(max=5)) @ EMPHASIS * batch.weight
    width = ((knots + sunk) @ SCORES * batch.weight).detach().mean(-1, keepdim=True)
    return (LARGE_LOSS * torch.log1p(losses / (OWN * width + 1 - OWN) / LARGE_LOSS)).mean()


def trained(network: Network, examples: Arrays, steps: int, seed: int) -> Iterator[float]:
    """Train in place, and give each step's loss."""
    random, count = np.random.default_rng(seed), len(examples["truth"])
    optimiser = torch.optim.AdamW(
        network.parameters(), LEARNING_RATE, (0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / WARM_STEPS, 1, 1.5 * (1 - step / steps))
    )
    for _ in range(steps):
        loss = loss_of(network, as_batch(examples, random.integers(count, size=BATCH)))
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimiser.step()
        schedule.step()
        yield loss.item()
