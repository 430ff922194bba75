"""A stand-in for the deep model, which is too slow to train on every simulated series.

It is a regression with a random tuning and with slow errors of its own, whose size changes now and then, as a deep
model's does at a close. It may cling to the level that it was trained on. Or it may know a part of the truth, which
is likely only where it has controls or where no calendar guides the other members. So the combiner learns to weigh a
member that it does not know by that member's errors.
"""

from typing import ClassVar, NamedTuple

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.members.protocol import Arrival, Future, Member, Setup
from cldssm.members.regression.member import ControlRegression, RegressionState
from pretraining.simulator.parts import World


class Script(NamedTuple):
    """By step, it predicts `regression * (1 - share) + offset`. The offset is NaN until it joins."""

    regression: ControlRegression
    state: RegressionState
    share: float
    offsets: Floats


class StandIn(Member):
    name: ClassVar[str] = "stand-in"

    def blank_state(self) -> None:
        return None

    def track(self, state: Script | None, rows: Arrival) -> Floats | None:
        return state and _played(state, rows.moments.steps, state.regression.track(state.state, rows))

    def project(self, state: Script | None, future: Future) -> Floats | None:
        return state and _played(state, future.moments.steps, state.regression.project(state.state, future))


def _played(script: Script, steps: Ints, predicted: Floats) -> Floats:
    return np.asarray((predicted.T * (1 - script.share) + script.offsets[steps]).T)


def script_for(random: np.random.Generator, setup: Setup, values: Floats) -> Script:
    world, rows, regression = World(random, np.zeros(len(values)), 1), len(values), ControlRegression(setup)
    tuning = regression.to_arrays()["tuning"]
    regression = regression.with_arrays({"tuning": random.normal(0, 0.7, tuning.shape)})
    filled = np.nan_to_num(values, nan=float(np.nanmean(values)))
    usual = np.abs(np.diff(filled)).mean() ** 0.6 * filled.std() ** 0.4
    joins = int(rows * random.uniform(0, 0.7))
    insightful = world.chance(0.4 if len(setup.knowable) or not setup.step_days else 0.06)
    share = (insightful or world.chance(0.5)) * random.uniform(0, 0.95)
    own = filled if insightful else np.full(rows, filled[joins // 2 : joins + 1].mean())
    errors = world.wander(world.between(2, 300)) + world.random.random() * world.cycle(max(setup.periods.length[0], 2))
    errors *= usual * world.between(0.05, 2) * np.exp(0.7 * world.spells(rows * world.between(0.1, 0.5)))
    offsets = share * own + (1 - share * insightful) * errors
    offsets[:joins] = np.nan
    return Script(regression, regression.blank_state(), share, offsets)
