"""What a close does: find cycles, retune the regressions, train the network and check it."""

from collections.abc import Callable

import numpy as np

from cldssm import limits
from cldssm.combiner.lanes import LANES
from cldssm.members.dssm.model import DeepModel
from cldssm.members.dssm.series import Series
from cldssm.pipeline.model import Model, State
from cldssm.pipeline.replay import replay
from cldssm.pipeline.retuning import retuned
from cldssm.reports import TaskReport
from cldssm.rows.batch import Rows
from cldssm.storage import trees

Progress = Callable[[float], None]
UNTUNED_EVIDENCE = 0.05  # what the errors from before the first tuning still count for
TOLERANCE = 0.05  # of the old network's loss


def learn_task(
    model: Model, base: State, task: Rows, progress: Progress | None, train: bool
) -> tuple[Model, State, TaskReport]:
    """The model after this task, and the state at its end. Neither `model` nor `base` changes."""
    before = trees.copied(base)
    series, trace = replay(model, before, task, base.last_step)
    if not train:
        return model, before._replace(trace=trace), TaskReport(len(task), False, "the task was passed without training")
    network, report = _trained(model.members.network, series, len(task), progress)
    if base.last_step is None:
        base = trees.copied(base)
        base.members.controls.moments[:] = (
            before.members.controls.moments
        )  # so the first rows are not read on a moving scale
        for blend in (before.given, before.estimated):
            blend.record.discount(UNTUNED_EVIDENCE)
    model, state = retuned(model, base, task, series)
    model = model.with_members(network=network)
    state = _restarted(model, state, series[:1])
    replay(model, state, task, base.last_step)
    if report.published:
        state.members.network.lanes[:] = np.nan  # it has seen past their origins, so they must not be scored
    # The new members have seen these rows, so the blend keeps the errors that the old ones made on them.
    return model, state._replace(given=before.given, estimated=before.estimated, trace=trace), report


def relearn_task(model: Model, base: State, task: Rows, progress: Progress | None) -> tuple[Model, State, TaskReport]:
    """Train only the network, on rows that the state has already passed."""
    series = replay(model, model.blank_state(), task, after=None).series
    network, report = _trained(model.members.network, series, len(task), progress)
    model = model.with_members(network=network)
    return model, _restarted(model, base, series) if report.published else base, report


def _trained(old: DeepModel, series: Series, rows: int, progress: Progress | None) -> tuple[DeepModel, TaskReport]:
    """The new network if it passes the check before publishing, which looks only at this task; else the old one."""
    if (~np.isnan(series.targets)).any(axis=1).sum() < limits.MIN_TASK_ROWS // 2:
        return old, TaskReport(rows, False, "too few steps of the task have a value to train on")
    try:
        new, curves = old.learn(series, progress)
    except FloatingPointError as error:  # another try would diverge in the same way
        return old, TaskReport(rows, False, str(error))
    loss = new.score(series)
    if not np.isfinite(loss):
        return old, TaskReport(rows, False, "the new network's forecasts are not finite", curves)
    if old.trained and loss > (old_loss := old.score(series)) + TOLERANCE * max(abs(old_loss), 1):
        reason = f"the new network's loss on this task is {loss:.3g}, against {old_loss:.3g} for the one in use"
        return old, TaskReport(rows, False, reason, curves)
    return new, TaskReport(rows, True, None, curves)


def _restarted(model: Model, state: State, context: Series) -> State:
    if not model.members.network.trained:
        return state
    started = model.members.network.start(context, model.members.modes * LANES)
    return state._replace(members=state.members._replace(network=started))
