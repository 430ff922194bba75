"""The regressions as members: one on the calendar and the cycles, and one with the controls too."""

import copy
from functools import cached_property
from itertools import accumulate
from typing import ClassVar, NamedTuple, Self

import numpy as np

from cldssm import trees
from cldssm.arrays import Arrays, Floats, Ints
from cldssm.members.protocol import Arrival, Future, Lesson, Member, Setup
from cldssm.members.regression import kalman, signals
from cldssm.members.regression.design import (
    CONTROL_GROUPS,
    GROUPS,
    Design,
    design_for,
    lags_of,
    mean_rates,
    season_days,
)
from cldssm.members.regression.tuning import Sample, tune
from cldssm.time.calendar import Moments
from cldssm.time.lanes import LANES

TUNING_STEPS = 4096


class RegressionState(NamedTuple):
    weights: kalman.Regression
    controls: signals.Controls


class CalendarRegression(Member):
    name: ClassVar[str] = "regression"
    scale_prior = signals.ScalePrior()

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self._tuning: Floats = np.zeros((len(setup.settings.targets), len(GROUPS + CONTROL_GROUPS), 2))

    @property
    def control_count(self) -> int:
        return 0

    @cached_property
    def design(self) -> Design:
        return design_for(self.setup.step_days, self.control_count)

    def blank_state(self) -> RegressionState:
        lanes = LANES * (self.setup.modes if self.control_count else 1)
        return RegressionState(
            kalman.Regression.blank(len(self._tuning), len(self.design.time), lanes),
            signals.Controls.blank(self.control_count, lanes, lags_of(self.setup.step_days), self.scale_prior),
        )

    def track(self, state: RegressionState, rows: Arrival) -> Floats:
        seen, leads, jumps, values = self._sample(state, rows)
        return kalman.track(state.weights, self._dynamics, seen, leads, self.setup.checks.at_lead, jumps, values)

    def project(self, state: RegressionState, future: Future) -> Floats:
        controls: Floats = np.empty((len(future.shapes), 0), np.float32)
        if self.control_count:
            controls = signals.project_controls(state.controls, mean_rates(self.setup.step_days), future.controls)
        seen = kalman.Signals(self._calendar(future.moments), future.shapes[:, None], controls[:, None])
        return kalman.project(state.weights, self._dynamics, seen, future.jump)

    def learn(self, state: RegressionState, lesson: Lesson) -> tuple[Self, RegressionState]:
        for cycle in lesson.new_cycles:
            self.design.forget_cycle(state.weights, cycle)
        if self.control_count and np.isnan(state.controls.moments[:, 1]).all():
            scaled = trees.copied(state)  # so that a first task's early rows are not read on a moving scale
            for rows in lesson.arrivals:
                self._sample(scaled, rows)
            state.controls.moments[:] = scaled.controls.moments
        tuning = tune(self.design, self._tuning, state.weights, self._first_steps(state, lesson), self.setup.checks)
        return self.with_arrays({"tuning": tuning}), state

    def to_arrays(self) -> Arrays:
        return {"tuning": self._tuning}

    def with_arrays(self, arrays: Arrays) -> Self:
        member = copy.copy(self)
        vars(member).pop("_dynamics", None)
        member._tuning = trees.refilled(self._tuning, arrays, "tuning")
        return member

    @cached_property
    def _dynamics(self) -> kalman.Dynamics:
        return self.design.dynamics(self._tuning)

    def _sample(self, state: RegressionState, rows: Arrival) -> Sample:
        """What the filter sees of the rows. It would blame a guessed control's error on the weights, so it waits."""
        leads: Ints = rows.leads
        controls: Floats = np.empty((len(leads), LANES, 0), np.float32)
        values = rows.targets
        if self.control_count:
            leads = np.concatenate([leads] * self.setup.modes, axis=1)
            controls = signals.track_controls(state.controls, mean_rates(self.setup.step_days), leads, rows.controls)
            values = np.where(rows.informed[:, None], values, np.nan)
        return Sample(kalman.Signals(self._calendar(rows.moments), rows.shapes, controls), leads, rows.jumps, values)

    def _first_steps(self, state: RegressionState, lesson: Lesson) -> Sample:
        """The start of the task, along the lanes with true controls."""
        state, parts = trees.copied(state), []
        for rows, end in zip(lesson.arrivals, accumulate(len(rows.leads) for rows in lesson.arrivals), strict=True):
            (calendar, shapes, controls), _, jumps, values = self._sample(state, rows)
            parts.append((calendar, shapes, controls[:, :LANES], rows.leads, jumps, values))
            if end >= TUNING_STEPS:
                break
        calendar, shapes, controls, leads, jumps, values = map(np.concatenate, zip(*parts, strict=True))
        return Sample(kalman.Signals(calendar, shapes, controls), leads, jumps, values)

    def _calendar(self, moments: Moments) -> Floats:
        season = season_days(self.setup.step_days)
        return signals.calendar_terms(self.setup.periods, season, moments.steps, moments.days, moments.holidays)


class ControlRegression(CalendarRegression):
    name: ClassVar[str] = "regression with controls"

    @classmethod
    def suits(cls, setup: Setup) -> bool:
        return len(setup.knowable) > 0

    @property
    def control_count(self) -> int:
        return len(self.setup.knowable)
