"""What a forecast's mean is made of, found by asking the whole model what-if questions.

A control's effect is how the mean changes when that control alone leaves its usual value. What remains with all of
them at their usual values is split into a straight level and a profile for each cycle.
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

ROUNDS = 4  # of fitting the level and the profiles in turn
CYCLE_NAMES = {1: "daily cycle", 7: "weekly cycle", 365: "yearly cycle"}


def effects(model: Model, state: State, steps: Ints, controls: Floats, component: Component) -> dict[str, Floats]:
    """Each effect (step, target) in the user's units; a counter's are on its rise."""

    def mean_at(moments: Moments, values: Floats) -> Floats:
        return predict_at(model, state, moments, values, np.array([0.5]), component)[0]

    units, names = state.guard.unit[len(model.settings.targets) :], [*model.settings.controls, "holidays"]
    usual = np.where(model.setup.certain, 0.0, state.estimates.levels[:, LEVEL] * units)
    cycles = dict(sorted(_cycles(model), key=lambda cycle: cycle[1]))
    span = max(len(steps), min(2 * round(max(cycles.values(), default=0)), limits.MAX_HORIZON))
    wide = model.calendar.moments(steps[0] + np.arange(span))
    plain = mean_at(wide._replace(holidays=np.zeros(span, bool)), np.tile(usual, (span, 1)))
    parts = {name: part[: len(steps)] for name, part in _split(plain, wide.positions, cycles).items()}
    moments = model.calendar.moments(steps)
    actual = completed(model, state, moments, model.calendar.with_holidays(moments, controls)) * units
    for k, name in enumerate(names[: len(usual)]):
        holidays = moments.holidays & model.setup.certain[k]
        changed = mean_at(moments._replace(holidays=holidays), np.where(np.arange(len(usual)) == k, actual, usual))
        parts[f"{name} (control)" if name in parts else name] = changed - plain[: len(steps)]
    return parts


def _cycles(model: Model) -> Iterator[tuple[str, float]]:
    for kind, length in model.cycles.table[:, [KIND, LENGTH]].tolist():
        if kind in (BY_CLOCK, BY_DATE):
            yield CYCLE_NAMES[round(length * model.grid.step_days)], length
        elif kind == BY_STEP:
            yield f"cycle of {length:.4g} steps", length


def _split(values: Floats, positions: Ints, cycles: dict[str, float]) -> dict[str, Floats]:
    """The shorter cycles come first, so a weekly one holds only how the days differ."""
    shown = {name: length for name, length in cycles.items() if 2 * round(length) <= len(values)}
    line = np.column_stack([np.ones(len(values)), np.linspace(-1, 1, len(values))])
    profiles = {name: np.zeros_like(values) for name in shown}
    for _ in range(ROUNDS):
        level = line @ (np.linalg.pinv(line) @ (values - sum(profiles.values())))
        rest = values - level
        for name, length in shown.items():
            bins = ((positions + 0.5) / length % 1 * round(length)).astype(int)
            means = (
                np.column_stack([np.bincount(bins, column) for column in rest.T]) / np.bincount(bins).clip(1)[:, None]
            )
            profiles[name] = (means - means.mean(axis=0))[bins]
            rest = rest - profiles[name]
    return {"level": level if shown else values} | profiles
