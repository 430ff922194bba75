"""What a close does: find cycles, let each member learn from the task, and go through its rows again."""

from dataclasses import replace

import numpy as np

from cldssm import trees
from cldssm.members.dssm.member import DeepMember
from cldssm.members.filters.cycles import FIRST_BIN
from cldssm.members.protocol import Lesson, Progress
from cldssm.pipeline.model import Model
from cldssm.pipeline.performance import shares
from cldssm.pipeline.replay import replay
from cldssm.pipeline.state import State
from cldssm.reports import TaskReport
from cldssm.rows.batch import Rows
from cldssm.time.cycles import refreshed_periods

__all__ = ["Progress", "learn_task", "relearn_task"]


def learn_task(
    model: Model, base: State, task: Rows, progress: Progress | None, train: bool
) -> tuple[Model, State, TaskReport]:
    """The model after this task, and the state at its end. Neither `model` nor `base` changes."""
    lived = trees.copied(base)
    arrivals, trace = replay(model, lived, task, base.last_step)
    if not train:
        return model, lived._replace(trace=trace), TaskReport(len(task), False, "the task was passed without training")
    steps = np.concatenate([rows.moments.steps for rows in arrivals])
    periods, new_cycles = refreshed_periods(model.setup.periods, steps, np.concatenate([a.targets for a in arrivals]))
    model, start, earned = model.reconfigured(periods=periods), trees.copied(base), shares(model, lived)
    evidence = lived
    if new_cycles:
        for cycle in new_cycles:
            _forget_cycle(model, start, cycle)
        evidence = trees.copied(start)
        arrivals = replay(model, evidence, task, base.last_step).arrivals
    lesson = Lesson(arrivals, len(task), new_cycles, earned, progress)
    learned = {name: member.learn(start.members[name], lesson) for name, member in model.members.items()}
    model = replace(model, members={name: member for name, (member, _) in learned.items()})
    states = {}
    for name, (member, state) in learned.items():
        for rows in arrivals:
            member.track(state, rows)
        states[name] = member.resumed(state, lesson)
    # The new members have seen these rows, so the combiner keeps the errors that the old ones made on them. Incidents
    # stay as they were raised.
    state = evidence._replace(members=states, watch=lived.watch, trace=trace)
    return model, state, lesson.report or TaskReport(len(task), False, "the stream goes without the network")


def relearn_task(model: Model, base: State, task: Rows, progress: Progress | None) -> tuple[Model, State, TaskReport]:
    """Train only the network, on rows that the state has already passed."""
    name, old = DeepMember.name, model.members.get(DeepMember.name)
    if not isinstance(old, DeepMember):
        return model, base, TaskReport(len(task), False, "the stream goes without the network")
    lesson = Lesson(replay(model, model.blank_state(), task, after=None).arrivals, len(task), [], {}, progress)
    member, _ = old.learn(base.members[name], lesson)
    assert lesson.report
    if lesson.report.published:
        base = base._replace(members=base.members | {name: member.started(lesson.arrivals)})
    return replace(model, members=model.members | {name: member}), base, lesson.report


def _forget_cycle(model: Model, state: State, cycle: int) -> None:
    first, end = model.cycles.table[cycle : cycle + 2, FIRST_BIN].astype(int)
    state.bank.bins[:, first:end] = state.bank.seasonal[:, cycle] = 0
    if cycle == 0:
        state.estimates.profiles[:] = np.nan
