"""Put a forecast together from a model and a state."""

import numpy as np

from cldssm import trees
from cldssm.arrays import Floats, Ints
from cldssm.combiner import combining
from cldssm.errors import ConflictError
from cldssm.forecast import Component, ControlSource
from cldssm.members import estimates
from cldssm.members.dssm.member import DeepMember
from cldssm.members.filters import bank
from cldssm.members.filters.offer import Offers
from cldssm.members.filters.state import NEGATIVE, SEEN, WHOLE
from cldssm.members.protocol import Future
from cldssm.pipeline.model import Model
from cldssm.pipeline.replay import replay
from cldssm.pipeline.state import State
from cldssm.rows.batch import Rows
from cldssm.time.calendar import Moments

COUNTED_AFTER = 12  # values that were all whole numbers


def chosen_component(model: Model, asked: Component | None, has_context: bool) -> Component:
    trained = model.network.trained
    if asked == "dssm" and not trained:
        raise ConflictError("the network has not learned a task yet; close one first, or leave `component` out")
    return asked or ("dssm" if has_context and trained else "blend")


def control_source(model: Model, controls: Floats) -> ControlSource:
    if not model.settings.controls:
        return "none"
    given = ~np.isnan(controls[:, model.setup.knowable[: controls.shape[1]]])
    return "estimated" if not given.any() else "given" if given.all() else "partial"


def conditioned(model: Model, live: State, context: Rows) -> State:
    """A copy of the live state that has just seen the context, which may come from any time."""
    state = trees.copied(live)
    state.guard.ranges[:] = 0
    state.counters.meters[:] = np.nan
    before_change = model.grid.steps_of(context.keys[-1:]) < state.guard.unit_since
    state.guard.unit[before_change] = state.guard.earlier_unit[before_change]
    arrivals, deep = replay(model, state, context, after=None).arrivals, model.members.get(DeepMember.name)
    if isinstance(deep, DeepMember) and deep.network.trained:
        state.members[deep.name] = deep.started(arrivals)
    return state


def predict(
    model: Model, state: State, steps: Ints, controls: Floats, levels: Floats, component: Component
) -> tuple[Floats, Floats]:
    """The mean (step, target) and quantiles (step, target, level) in the user's units; a counter's are of its rise.

    NaN controls are estimated. A target that never had a value is NaN.
    """
    moments = model.calendar.moments(steps)
    return predict_at(model, state, moments, model.calendar.with_holidays(moments, controls), levels, component)


def predict_at(
    model: Model, state: State, moments: Moments, controls: Floats, levels: Floats, component: Component
) -> tuple[Floats, Floats]:
    """The same, where `controls` has the holiday flag too."""
    unit, floors = state.guard.unit[: len(model.settings.targets)], _floors(model, state)
    filled = completed(model, state, moments, controls)
    if component == "dssm":
        own = state.members[DeepMember.name]
        mean, quantiles = model.network.forecast(own, int(moments.steps[0]), moments.days, filled, levels)
        unknown = np.where(state.bank.traits[:, SEEN], 0, np.nan)
        mean, quantiles = np.maximum(mean, floors) + unknown, np.maximum(quantiles, floors[:, None]) + unknown[:, None]
    else:
        mean, quantiles = combining.read(_knots(model, state, moments, filled, controls), levels, floors)
    if (unit != 1).any():
        mean, quantiles = mean * unit, quantiles * unit[:, None]
    traits = state.bank.traits
    for target in np.flatnonzero((traits[:, WHOLE] == 1) & (traits[:, SEEN] >= COUNTED_AFTER) & (unit == 1)):
        quantiles[:, target] = np.rint(quantiles[:, target]) + 0.0  # the quantiles of a count are counts
    for name, (low, high) in model.settings.bounds.items():
        for values in () if name in model.settings.counters else (mean, quantiles):
            bounded = values[:, model.settings.targets.index(name)]
            bounded.clip(-np.inf if low is None else low, high, out=bounded)
    return mean, quantiles


def completed(model: Model, state: State, moments: Moments, controls: Floats) -> Floats:
    """The future controls in the members' units, with an estimate for each NaN."""
    if not controls.size:
        return controls
    count = len(model.settings.targets)
    controls, missing = controls / state.guard.unit[count:], np.isnan(controls)
    if not missing.any():
        return controls
    guesses = estimates.project(state.estimates, model.cycles.table[0], moments, state.guard.floor[count:])
    return np.where(missing, guesses, controls)


def briefed(model: Model, state: State, moments: Moments, controls: Floats) -> tuple[Offers, combining.Brief]:
    """All that the combiner is told about these steps."""
    jump = 0 if state.last_step is None else int(moments.steps[0]) - state.last_step - 1
    offers, shapes = bank.project(state.bank, model.cycles, moments)
    future = Future(moments, jump, np.ascontiguousarray(shapes.swapaxes(0, 1)), controls)
    predicted = np.full((len(model.names), *future.shapes.shape[:2]), np.nan)
    for name, member in model.members.items():
        if (own := member.project(state.members[name], future)) is not None:
            predicted[model.names.index(name)] = own
    return offers, combining.brief(state.record, model.setup.checks.leads, offers, predicted, jump + 1)


def _knots(model: Model, state: State, moments: Moments, filled: Floats, given: Floats) -> Floats:
    """Where only some controls are given, the two modes are mixed. One missing control may be the one that matters."""
    offers, told = briefed(model, state, moments, filled)

    def knots(mode: int) -> Floats:
        return combining.combine(model.weights, state.record.cards, mode, offers, told, len(filled))

    if model.setup.modes == 1:
        return knots(0)
    share = (~np.isnan(given[:, model.setup.knowable & ~model.setup.certain])).mean(axis=1)[:, None, None] ** 2
    return knots(0) if share.min() == 1 else knots(1) if not share.any() else share * knots(0) + (1 - share) * knots(1)


def _floors(model: Model, state: State) -> Floats:
    """Zero for a target that has never been negative, unless its declared bounds allow that."""
    floors = np.where(state.bank.traits[:, NEGATIVE], -np.inf, 0.0)
    for name, (low, high) in model.settings.bounds.items():
        if min(low or 0, high or 0) < 0 and name not in model.settings.counters:
            floors[model.settings.targets.index(name)] = -np.inf
    return floors
