"""The deep model as a member: it offers a candidate once it has learned a task, and a close trains it."""

from typing import ClassVar, Self

import numpy as np

from cldssm import limits
from cldssm.arrays import Arrays, Floats
from cldssm.members.dssm.model import DeepModel, NetworkState
from cldssm.members.dssm.series import Series
from cldssm.members.protocol import Arrival, Future, Lesson, Member, Setup
from cldssm.reports import TaskReport
from cldssm.time.lanes import LANES

TOLERANCE = 0.05  # of the old network's loss


class DeepMember(Member):
    name: ClassVar[str] = "network"

    def __init__(self, setup: Setup, network: DeepModel | None = None) -> None:
        self.setup = setup
        self.network = network or DeepModel(setup.settings, len(setup.knowable), setup.step_days, setup.method)

    def blank_state(self) -> NetworkState:
        return self.network.blank_state(self.setup.modes * LANES)

    def track(self, state: NetworkState, rows: Arrival) -> Floats | None:
        if not self.network.trained:
            return None
        restart = np.concatenate([rows.leads == 1] * self.setup.modes, axis=1)
        return self.network.track(state, *rows.moments[:2], rows.targets, _known(rows.controls), restart)

    def project(self, state: NetworkState, future: Future) -> Floats | None:
        return self.network.project(state, future.moments.days, future.controls) if self.network.trained else None

    def learn(self, state: NetworkState, lesson: Lesson) -> tuple[Self, NetworkState]:
        series = _series(lesson.arrivals)
        network, lesson.report = _trained(self.network, series, lesson)
        member = type(self)(self.setup, network)
        return member, network.start(series[:1], self.setup.modes * LANES) if network.trained else state

    def resumed(self, state: NetworkState, lesson: Lesson) -> NetworkState:
        if lesson.report and lesson.report.published:
            state.lanes[:] = np.nan  # it has seen past their origins, so they must not be scored
        return state

    def started(self, context: list[Arrival]) -> NetworkState:
        """The state after these rows alone, wherever they lie in time."""
        return self.network.start(_series(context), self.setup.modes * LANES)

    def to_arrays(self) -> Arrays:
        return self.network.to_arrays()

    def with_arrays(self, arrays: Arrays) -> Self:
        return type(self)(self.setup, self.network.with_arrays(arrays))

    def reconfigured(self, setup: Setup) -> Self:
        return type(self)(setup, self.network.reconfigured(setup.settings))


def _series(arrivals: list[Arrival]) -> Series:
    parts = ((*rows.moments[:2], rows.targets, _known(rows.controls[:, 0])) for rows in arrivals)
    return Series(*map(np.concatenate, zip(*parts, strict=True)))


def _known(controls: Floats) -> Floats:
    """A control that has never had a value counts as zero."""
    return np.where(np.isnan(controls), 0.0, controls)


def _trained(old: DeepModel, series: Series, lesson: Lesson) -> tuple[DeepModel, TaskReport]:
    """The new network if it passes the check before publishing, which looks only at this task; else the old one."""
    rows = lesson.rows
    if (~np.isnan(series.targets)).any(axis=1).sum() < limits.MIN_TASK_ROWS // 2:
        return old, TaskReport(rows, False, "too few steps of the task have a value to train on")
    try:
        new, curves = old.learn(series, lesson.progress, lesson.shares.get(DeepMember.name))
    except FloatingPointError as error:  # another try would diverge in the same way
        return old, TaskReport(rows, False, str(error))
    loss = new.score(series)
    if not np.isfinite(loss):
        return old, TaskReport(rows, False, "the new network's forecasts are not finite", curves)
    if old.trained and loss > (old_loss := old.score(series)) + TOLERANCE * max(abs(old_loss), 1):
        reason = f"the new network's loss on this task is {loss:.3g}, against {old_loss:.3g} for the one in use"
        return old, TaskReport(rows, False, reason, curves)
    return new, TaskReport(rows, True, None, curves)
