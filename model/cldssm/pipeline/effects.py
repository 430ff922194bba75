"""What a forecast's mean is made of, found by asking the whole model what-if questions.

A control's effect is how the mean changes when that control alone leaves its usual value. What remains with all of
them at their usual values is split into a level and the cycles.
"""

from collections.abc import Iterator

import numpy as np

from cldssm import limits
from cldssm.arrays import Floats, Ints
from cldssm.forecast import Component
from cldssm.members.estimates import LEVEL
from cldssm.members.filters.cycles import BY_CLOCK, BY_DATE, BY_STEP, KIND, LENGTH
from cldssm.pipeline.model import Model
from cldssm.pipeline.prediction import completed, predict_at
from cldssm.pipeline.state import State
from cldssm.time.calendar import Moments

CYCLE_NAMES = {1: "daily cycle", 7: "weekly cycle", 365: "yearly cycle"}


def effects(model: Model, state: State, steps: Ints, controls: Floats, component: Component) -> dict[str, Floats]:
    """Each effect (step, target) in the user's units; a counter's are on its rise."""

    def mean_at(moments: Moments, values: Floats) -> Floats:
        return predict_at(model, state, moments, values, np.array([0.5]), component)[0]

    units, names = state.guard.unit[len(model.settings.targets) :], [*model.settings.controls, "holidays"]
    usual = np.where(model.setup.certain, 0.0, state.estimates.levels[:, LEVEL] * units)
    # A cycle that does not fit twice into the longest forecast stays in the level.
    lengths = sorted((round(length), name) for name, length in _cycles(model))
    cycles = {name: length for length, name in lengths if 1 < length <= limits.MAX_HORIZON // 2}
    span = max(len(steps), 2 * max(cycles.values(), default=0))
    wide = model.calendar.moments(steps[0] + np.arange(span))
    plain = mean_at(wide._replace(holidays=np.zeros(span, bool)), np.tile(usual, (span, 1)))
    parts = {name: part[: len(steps)] for name, part in _split(plain, cycles).items()}
    moments = model.calendar.moments(steps)
    actual = completed(model, state, moments, model.calendar.with_holidays(moments, controls)) * units
    for k, name in enumerate(names[: len(usual)]):
        holidays = moments.holidays & model.setup.certain[k]
        changed = mean_at(moments._replace(holidays=holidays), np.where(np.arange(len(usual)) == k, actual, usual))
        parts[f"{name} (control)" if name in (*parts, "rest") else name] = changed - plain[: len(steps)]
    return parts


def _cycles(model: Model) -> Iterator[tuple[str, float]]:
    for kind, length in model.cycles.table[:, [KIND, LENGTH]].tolist():
        if kind in (BY_CLOCK, BY_DATE):
            yield CYCLE_NAMES[round(length * model.grid.step_days)], length
        elif kind == BY_STEP:
            yield f"cycle of {length:.4g} steps", length


def _split(values: Floats, cycles: dict[str, int]) -> dict[str, Floats]:
    """Each cycle is what a moving average of its length removes. The shorter ones go first, and the level is left."""
    parts = {}
    for name, length in cycles.items():
        smooth = _moving_average(values, length)
        parts[name], values = values - smooth, smooth
    return {"level": values} | parts


def _moving_average(values: Floats, length: int) -> Floats:
    """Centred. Each end is continued by its nearest cycle, moved on by the change between the two nearest."""
    first, last = values[:length], values[-length:]
    before = first + (first - values[length : 2 * length]).mean(axis=0)
    after = last + (last - values[-2 * length : -length]).mean(axis=0)
    sums = np.concatenate([before, values, after]).cumsum(axis=0)
    averages: Floats = (sums[length:] - sums[:-length]) / length
    return averages[(length - 1) // 2 :][: len(values)]
