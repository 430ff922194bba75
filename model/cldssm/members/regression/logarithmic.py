"""The regression on logarithms, in which seasons and controls multiply.

The logarithm is asinh(value / pivot), which also takes zero and negative values. A column's pivot is a small part of
its first value that is not zero.
"""

from dataclasses import replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from cldssm.arrays import Arrays, Floats
from cldssm.compiled.jit import kernel
from cldssm.members.protocol import Arrival, Future, Lesson, Member, Setup
from cldssm.members.regression.design import Design, design_for
from cldssm.members.regression.member import ControlRegression, RegressionState
from cldssm.members.regression.signals import ScalePrior

PIVOT, LARGEST = range(2)
PIVOT_SHARE = 0.05
SHORTEST_STEP_DAYS = 0.01  # about a quarter of an hour
HEADROOM = 1.0  # how far a prediction may lie past the largest logarithm so far


class LogarithmicState(NamedTuple):
    regression: RegressionState
    targets: Floats  # (target, PIVOT or LARGEST)
    controls: Floats


class _OnLogarithms(ControlRegression):
    # Logarithms have no unit, so their scale can be known at once. One that moves misleads a young stream's weights.
    scale_prior = ScalePrior(rows=500, deviation=0.3)

    @cached_property
    def design(self) -> Design:
        return design_for(self.setup.step_days, self.control_count, logarithmic=True)


class LogarithmicRegression(Member):
    name: ClassVar[str] = "regression on logarithms"

    def __init__(self, setup: Setup, inner: _OnLogarithms | None = None) -> None:
        self.setup, self._inner = setup, inner or _OnLogarithms(setup)

    @classmethod
    def suits(cls, setup: Setup) -> bool:
        """Quick metrics come in fleets, and make do with the bank's multiplying filters at a fraction of the cost."""
        return len(setup.knowable) > 0 or setup.step_days > SHORTEST_STEP_DAYS

    def blank_state(self) -> LogarithmicState:
        targets, controls = len(self.setup.settings.targets), len(self.setup.knowable)
        return LogarithmicState(self._inner.blank_state(), np.zeros((targets, 2)), np.zeros((controls, 2)))

    def track(self, state: LogarithmicState, rows: Arrival) -> Floats:
        logged, scales = _logged_rows(state.targets, state.controls, rows)
        return _restored(self._inner.track(state.regression, logged), scales)

    def project(self, state: LogarithmicState, future: Future) -> Floats:
        controls = _logarithms(state.controls.copy(), future.controls[:, None].copy())[0][:, 0]
        predicted = self._inner.project(state.regression, future._replace(controls=controls))
        return np.asarray(_restored(predicted[None], state.targets[None])[0])

    def learn(self, state: LogarithmicState, lesson: Lesson) -> tuple[Self, LogarithmicState]:
        targets, controls = state.targets.copy(), state.controls.copy()
        logged = replace(lesson, arrivals=[_logged_rows(targets, controls, rows)[0] for rows in lesson.arrivals])
        inner, regression = self._inner.learn(state.regression, logged)
        return type(self)(self.setup, inner), state._replace(regression=regression)

    def to_arrays(self) -> Arrays:
        return self._inner.to_arrays()

    def with_arrays(self, arrays: Arrays) -> Self:
        return type(self)(self.setup, self._inner.with_arrays(arrays))


def _logged_rows(targets: Floats, controls: Floats, rows: Arrival) -> tuple[Arrival, Floats]:
    values, scales = _logarithms(targets, rows.targets[:, None].copy())
    logged = _logarithms(controls, rows.controls)[0] if len(controls) else rows.controls
    return rows._replace(targets=values[:, 0], controls=logged), scales


@kernel
def _logarithms(columns: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The logarithms of values (row, lane, column), and what `columns` held before each row. Lane 0 moves them."""
    logged, before = np.empty_like(values), np.empty((len(values), len(columns), 2))
    for row in range(len(values)):
        for column in range(len(columns)):
            own = columns[column]
            before[row, column, PIVOT], before[row, column, LARGEST] = own[PIVOT], own[LARGEST]
            if not own[PIVOT] and abs(values[row, 0, column]) > 1e-150:
                own[PIVOT] = PIVOT_SHARE * abs(values[row, 0, column])
            for lane in range(values.shape[1]):
                logged[row, lane, column] = np.arcsinh(values[row, lane, column] / (own[PIVOT] or np.inf))
            if abs(logged[row, 0, column]) > own[LARGEST]:
                own[LARGEST] = abs(logged[row, 0, column])
    return logged, before


@kernel
def _restored(logged: Floats, scales: Floats) -> Floats:
    """Values (row, lane, target) from their logarithms, in place."""
    for row in range(len(logged)):
        for lane in range(logged.shape[1]):
            for target in range(logged.shape[2]):
                value, limit = logged[row, lane, target], scales[row, target, LARGEST] + HEADROOM
                if not np.isnan(value):
                    logged[row, lane, target] = scales[row, target, PIVOT] * np.sinh(min(max(value, -limit), limit))
    return logged
