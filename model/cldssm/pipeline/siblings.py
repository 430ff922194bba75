"""Start a stream from another's state, and bring it to its own level.

The members go on working at the sibling's level. Over the new stream's first values its unit is set to their size
over that of their forecasts, so all that was learned of shapes and controls carries over in proportion.
"""

import numpy as np

from cldssm import trees
from cldssm.combiner.one_step import DRIFT_STEP, USUAL
from cldssm.members.filters.state import LAST_STEP
from cldssm.pipeline.model import Model
from cldssm.pipeline.state import State
from cldssm.rows.stepping import Steps

REMAINING, OWN, EXPECTED = range(3)  # of `State.adoption`: values still to wait for, and sums of sizes so far
ADOPTION_VALUES = 8
ALL_ZERO = 1e-4  # of the sibling's level: that of a stream whose values have all been zero


def borrowed(model: Model, sibling: State) -> State:
    """What the sibling learned, without its place in time, its readings and its incidents."""
    state, blank = trees.copied(sibling), model.blank_state()
    state.guard.ranges[:], state.guard.earlier_unit[:] = 0, state.guard.unit
    state.bank.traits[:, LAST_STEP] = np.inf
    state.one_step.volatility[:, DRIFT_STEP] = -np.inf
    blank.adoption[:, REMAINING] = ADOPTION_VALUES
    fresh = ("lanes", "counters", "adoption", "trials", "watch", "trace")
    return state._replace(**{field: getattr(blank, field) for field in fresh})


def is_adopting(state: State) -> bool:
    return any(state.adoption[:, REMAINING].tolist())


def adopt(model: Model, state: State, step: Steps) -> None:
    """Set the units by one more step, which the state has not taken yet."""
    tried, count = model.advance(trees.copied(state), step), len(state.adoption)
    unit, sums = state.guard.unit[:count], state.adoption
    value = tried.values[0] * unit
    expected = (tried.expected[0] - step.values[0, :count] + value) / unit  # of a counter, its rise
    counted = (sums[:, REMAINING] > 0) & ~np.isnan(value)
    sums[counted] += np.column_stack([-np.ones(count), abs(value), abs(np.nan_to_num(expected))])[counted]
    for target in np.flatnonzero(counted & (sums[:, EXPECTED] > 0)):
        start, seen = state.guard.earlier_unit[target], ADOPTION_VALUES - sums[target, REMAINING]
        ratio = sums[target, OWN] / sums[target, EXPECTED] or start * ALL_ZERO
        # A ratio that the sibling's usual errors could explain is mostly noise.
        signal = np.log(ratio / start) ** 2
        noise = seen * (state.one_step.volatility[target, USUAL] / sums[target, EXPECTED]) ** 2
        unit[target] = start * (ratio / start) ** (signal / (signal + noise + 1e-300))
    state.guard.ranges[:count] = 0
