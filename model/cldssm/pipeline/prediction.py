"""Put a forecast together from a model and a state."""

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.combiner import mixing
from cldssm.combiner.lanes import LANES
from cldssm.errors import ConflictError, InvalidInputError
from cldssm.forecast import Component, ControlSource
from cldssm.pipeline.members import PLAIN
from cldssm.pipeline.model import Model, State
from cldssm.pipeline.replay import replay
from cldssm.rows.batch import Rows
from cldssm.screen import counters
from cldssm.storage import trees
from cldssm.time.calendar import Moments


def chosen_component(model: Model, asked: Component | None, has_context: bool) -> Component:
    trained = model.members.network.trained
    if asked not in (None, "blend", "dssm"):
        raise InvalidInputError(f"component must be 'blend' or 'dssm', not {asked!r:.40}")
    if asked == "dssm" and not trained:
        raise ConflictError("the network has not learned a task yet; close one first, or leave `component` out")
    return asked or ("dssm" if has_context and trained else "blend")


def control_source(model: Model, controls: Floats) -> ControlSource:
    if not model.settings.controls:
        return "none"
    given = ~np.isnan(controls[:, model.members.knowable[: controls.shape[1]]])
    return "estimated" if not given.any() else "given" if given.all() else "partial"


def conditioned(model: Model, live: State, context: Rows) -> State:
    """A copy of the live state that has just seen the context, which may come from any time."""
    state = trees.copied(live)
    state.guard.ranges[:] = 0
    state.counters.meters[:] = np.nan
    before_change = model.grid.steps_of(context.keys[-1:]) < state.guard.unit_since
    state.guard.unit[before_change] = state.guard.earlier_unit[before_change]
    series = replay(model, state, context, after=None).series
    if not model.members.network.trained:
        return state
    started = model.members.network.start(series, model.members.modes * LANES)
    return state._replace(members=state.members._replace(network=started))


def predict(
    model: Model, state: State, steps: Ints, controls: Floats, levels: Floats, component: Component
) -> tuple[Floats, Floats]:
    """The mean (step, target) and quantiles (step, target, level), in the user's units. NaN controls are estimated."""
    count, moments = len(model.settings.targets), model.calendar.moments(steps)
    given = model.calendar.with_holidays(moments, controls) / state.guard.unit[count:]
    completed = model.members.completed(state.members, moments, given, state.guard.floor[count:])
    if component == "dssm":
        network = model.members.network
        mean, quantiles = network.forecast(state.members.network, int(steps[0]), moments.days, completed, levels)
        mean, quantiles = _summed(model, mean), _summed(model, quantiles)
    else:
        mean, quantiles = _blended(model, state, moments, completed, _share_given(model, given), levels)
    unit = state.guard.unit[:count]
    return _bounded(model, state, int(steps[0]) - 1, mean * unit, quantiles * unit[:, None])


def _share_given(model: Model, controls: Floats) -> Floats:
    """How far each step may rely on the blend for true controls. One missing control may be the one that matters."""
    optional = model.members.knowable & ~model.members.certain
    return (~np.isnan(controls[:, optional])).mean(axis=1) ** 2 if optional.any() else np.ones(len(controls))


def _blended(
    model: Model, state: State, moments: Moments, controls: Floats, share_given: Floats, levels: Floats
) -> tuple[Floats, Floats]:
    jump = 0 if state.last_step is None else int(moments.steps[0]) - state.last_step - 1
    members = model.members.project(state.members, moments, controls, jump)
    members[np.isnan(members[:, :, PLAIN]), PLAIN] = 0  # a target that has never had a value
    members, floors = _summed(model, members), _floors(model, state)
    parts = [
        (share, *mixing.project(blend, model.bands, jump + 1, moments.phases, floors, members, levels))
        for blend, share in ((state.given, share_given), (state.estimated, 1 - share_given))
        if share.any()
    ]
    if len(parts) == 1:
        return parts[0][1:]
    (first, mean, quantiles), (second, other_mean, other_quantiles) = parts
    first, second = first[:, None], second[:, None]
    return first * mean + second * other_mean, first[..., None] * quantiles + second[..., None] * other_quantiles


def _floors(model: Model, state: State) -> Floats:
    """Zero for a target that has never been negative, unless its declared bounds allow that."""
    floors = state.guard.floor[: len(model.settings.targets)].copy()
    for name, (low, high) in model.settings.bounds.items():
        if min(low or 0, high or 0) < 0 and name not in model.settings.counters:
            floors[model.settings.targets.index(name)] = -np.inf
    return floors


def _summed(model: Model, rises: Floats) -> Floats:
    """Counters' rises (step, target, ...) as sums since the origin."""
    if model.settings.counters:
        rises[:, model.is_counter] = np.maximum(rises[:, model.is_counter], 0).cumsum(axis=0)
    return rises


def _bounded(model: Model, state: State, origin: int, mean: Floats, quantiles: Floats) -> tuple[Floats, Floats]:
    both = np.concatenate([mean[:, :, None], quantiles], axis=2)
    np.maximum(both, _floors(model, state)[:, None], out=both)
    if model.settings.counters:
        start = counters.reading_at(state.counters, origin)[model.is_counter, None]
        both[:, model.is_counter] = start + np.maximum.accumulate(both[:, model.is_counter], axis=0)
    for name, (low, high) in model.settings.bounds.items():
        own = both[:, model.settings.targets.index(name)]
        own.clip(-np.inf if low is None else low, high, out=own)
    return both[:, :, 0], both[:, :, 1:]
