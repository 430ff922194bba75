"""Fit the structural members' cycles, variances and time scales to a closing task."""

import numpy as np

from cldssm.combiner.lanes import LANES
from cldssm.members.dssm.series import Series
from cldssm.members.regression.kalman import Signals
from cldssm.members.regression.tuning import Sample, tune
from cldssm.pipeline.members import DRIVEN, PLAIN
from cldssm.pipeline.model import Model, State
from cldssm.rows.batch import Rows
from cldssm.rows.stepping import stepped
from cldssm.storage import trees
from cldssm.time.cycles import refreshed_periods

TUNING_STEPS = 4096


def retuned(model: Model, base: State, task: Rows, series: Series) -> tuple[Model, State]:
    """The model with new cycles and tuning, and a copy of `base` that fits it."""
    periods, replaced = refreshed_periods(model.members.periods, series.steps, series.targets)
    model, state = model.with_members(periods=periods), trees.copied(base)
    regressions = {PLAIN: state.members.plain, DRIVEN: state.members.driven}
    for cycle in replaced:
        state.members.baselines.forget_cycle(periods, cycle)
        state.members.estimates.forget_cycle(periods, cycle)
        for member, regression in regressions.items():
            model.members.design(member).forget_cycle(regression, cycle)
    sample = _sample(model, trees.copied(state), task)
    tuning = model.members.tuning.copy()
    for member, regression in regressions.items():
        signals = (
            sample.signals
            if member == DRIVEN
            else sample.signals._replace(controls=sample.signals.controls[..., :0].copy())
        )
        if len(regression.mean):
            design = model.members.design(member)
            tuning[member] = tune(design, tuning[member], regression, sample._replace(signals=signals), model.bands)
    return model.with_members(tuning=tuning), state


def _sample(model: Model, state: State, task: Rows) -> Sample:
    """What the regressions see of the task's first steps, along the lanes with true controls."""
    parts, length = [], 0
    for chunk in stepped(task, model.grid, state.last_step):
        _, _, arrival, tracked = model.advance(state, chunk)
        calendar, shapes, controls = tracked.signals
        parts.append((calendar, shapes, controls[:, :LANES], arrival.leads, arrival.jumps, arrival.targets))
        if (length := length + len(calendar)) >= TUNING_STEPS:
            break
    calendar, shapes, controls, leads, jumps, values = map(np.concatenate, zip(*parts, strict=True))
    return Sample(Signals(calendar, shapes, controls), leads, jumps, values)
