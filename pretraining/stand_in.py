"""A stand-in for the deep model, which is too slow to train on every simulated series.

It joins at some row, and its quality is drawn at random and may change. So the network learns to weigh a member that
it does not know by that member's errors alone.
"""

from typing import ClassVar

import numpy as np

from cldssm.arrays import Floats
from cldssm.members.protocol import Arrival, Future, Member
from pretraining.simulator.parts import World


class StandIn(Member):
    """Its state is its prediction for each step of the series, which is the same from every origin."""

    name: ClassVar[str] = "stand-in"

    def blank_state(self) -> None:
        return None

    def track(self, state: Floats | None, rows: Arrival) -> Floats | None:
        return None if state is None else state[rows.moments.steps, None, None].repeat(rows.leads.shape[1], axis=1)

    def project(self, state: Floats | None, future: Future) -> Floats | None:
        return None if state is None else state[future.moments.steps, None]


def predictions(random: np.random.Generator, values: Floats, season: float, horizon: int) -> Floats:
    """The mean of some earlier cycles, moved part of the way to the truth, with slow errors of its own."""
    world, lag = World(random, np.zeros(len(values)), 1), max(round(season), 1)
    filled, steps = np.nan_to_num(values, nan=np.nanmean(values)), np.arange(len(values))
    lags = lag * (-(-horizon // lag) + np.arange(random.integers(1, 8)))
    plain = filled[np.maximum(steps - lags[:, None], 0)].mean(axis=0)
    insight = random.uniform(0, 1) if world.chance(0.7) else 1.0
    errors = (
        np.abs(filled - plain).mean()
        * world.between(0.05, 1.5)
        * (world.wander(world.between(1, 100)) + 0.3 * world.noise())
    )
    if world.chance(0.3):
        errors *= np.exp(world.spells(len(values) * world.between(0.05, 0.5), 2))
    joined = steps >= len(values) * random.uniform(0, 0.6)
    return np.where(joined, plain + insight * (filled - plain) + errors, np.nan)
