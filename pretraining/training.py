"""Fit the network to examples by the pinball loss of its knots."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import numpy as np
import torch
from torch import Tensor

from cldssm.arrays import Arrays
from cldssm.members.filters.state import QUANTILE_LEVELS
from pretraining.network import Examples, Network

BATCH, WARM_STEPS = 256, 200
MATRIX_RATE, BIAS_RATE, WEIGHT_DECAY = 2e-3, 3e-3, 0.1
BLUR = 0.15  # of each feature's deviation: noise, so that the network leans less on what only the simulator does
SLICES = 32  # of the examples, of which two are in memory at a time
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


def trained(network: Network, parts: list[Arrays], steps: int, seed: int, pace: float = 1.0) -> Iterator[float]:
    """Train in place, and give each step's loss. `pace` multiplies the learning rates."""
    matrices, biases = ([each for each in network.parameters() if each.ndim == axes] for axes in (2, 1))
    optimisers = [
        torch.optim.Muon(matrices, pace * MATRIX_RATE, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(biases, pace * BIAS_RATE, (0.9, 0.98), weight_decay=0, fused=True),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda step: min((step + 1) / WARM_STEPS, 1, 1.5 * (1 - step / steps)))
        for each in optimisers
    ]
    blur = BLUR * as_batch(parts[0], np.arange(len(parts[0]["truth"]))).trunk.std(0)
    for batch in islice(_batches(parts, np.random.default_rng(seed)), steps):
        loss = loss_of(network, batch._replace(trunk=batch.trunk + blur * torch.randn_like(batch.trunk)))
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        yield loss.item()


def _batches(parts: list[Arrays], random: np.random.Generator) -> Iterator[Examples]:
    """Without end. One slice of every part is shuffled and used up, while the next is read from the disk."""

    def pooled(turn: int) -> Arrays:
        return {
            name: np.concatenate([np.array_split(part[name], SLICES)[turn % SLICES] for part in parts])
            for name in Examples._fields
        }

    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(pooled, 0)
        for turn in count(1):
            pool, coming = coming.result(), reader.submit(pooled, turn)
            order = random.permutation(len(pool["truth"]))
            for rows in np.array_split(order, max(len(order) // BATCH, 1)):
                yield as_batch(pool, rows)
