"""Answer a question from a model and its state."""

from typing import NamedTuple

import numpy as np

from cldssm import limits
from cldssm.arrays import Floats, Ints
from cldssm.errors import InvalidInputError
from cldssm.forecast import Forecast
from cldssm.pipeline import prediction
from cldssm.pipeline.effects import effects
from cldssm.pipeline.model import Model
from cldssm.pipeline.state import State
from cldssm.questions.outlook import USUAL_PATHS, CounterReading, Outlook, path_count
from cldssm.questions.paths import LEVELS, Paths
from cldssm.questions.question import Question
from cldssm.questions.span import period_starts, wanted_steps
from cldssm.rows.batch import Rows
from cldssm.rows.requested import context_rows, future_controls
from cldssm.screen import counters
from cldssm.settings import Settings

_USUAL_EFFECTS = 6  # beside those of the controls


class Standpoint(NamedTuple):
    """What a forecast starts from."""

    model: Model
    state: State
    origin: int  # the key of the last row with a target's value
    timed: bool
    ready: bool  # whether a task has been learned
    planned: Rows | None  # future controls


def answer(standpoint: Standpoint, question: Question) -> Forecast:
    return Inquiry(standpoint, question).answer()


class Inquiry:
    """A question placed on one stream's steps and targets, so that its size is known before it is answered."""

    def __init__(self, standpoint: Standpoint, question: Question, usual_paths: int = USUAL_PATHS) -> None:
        model, state, origin, timed, self._ready, planned = standpoint
        settings, grid = model.settings, model.grid
        if question.context is not None:
            rows = context_rows(question.context, timed, origin + 1, settings)
            state, origin = prediction.conditioned(model, state, rows), int(rows.keys[-1])
        self._model, self._state, self._origin, self._question = model, state, origin, question
        self._targets = _chosen_targets(settings, question)
        self._component = prediction.chosen_component(model, question.component, question.context is not None)
        next_step = int(grid.steps_of(np.array([origin]))[0]) + 1
        horizon = question.horizon or settings.horizon
        self.wanted = wanted_steps(grid, settings.timezone, next_step, question.start, horizon)
        # The steps before `start` are forecast too, so that a step's numbers do not depend on where a question starts.
        self._steps, self._skipped = np.arange(next_step, self.wanted.stop), self.wanted.start - next_step
        self._starts = None
        if question.aggregate:
            self._starts = period_starts(grid, settings.timezone, self._steps[self._skipped :], question.every)
        self._controls = future_controls(question.controls, planned, self._steps, grid, settings, self._skipped)
        self._readings = self._counter_readings() if settings.counters else {}
        draws = self._readings or question.samples or question.aggregate or question.has_threshold
        self._paths = path_count(question, len(self._steps), len(self._targets), usual_paths) if draws else 0

    @property
    def values(self) -> int:
        """About how many numbers the answer holds."""
        question = self._question
        effects = question.explain * (_USUAL_EFFECTS + len(self._model.settings.controls))
        width = 1 + len(question.levels) + 2 * question.has_threshold + effects + (question.samples or 0)
        return len(self.wanted if self._starts is None else self._starts) * len(self._targets) * width

    @property
    def work(self) -> int:
        """About how many microseconds the answer takes."""
        drawn = len(self._targets) * (self._paths + 4 * (self._question.samples or 0))
        predicted = len(self._steps) + self._question.explain * limits.MAX_HORIZON  # effects look over whole cycles
        return 3 * predicted * len(self._model.settings.targets) + len(self._steps) * drawn // 400 + self.values // 8

    def answer(self) -> Forecast:
        model, question, targets, starts = self._model, self._question, self._targets, self._starts
        grid, outlook = model.grid, self._outlook()
        return Forecast(
            targets=[model.settings.targets[target] for target in targets],
            keys=grid.keys_of(self._steps[self._skipped :] if starts is None else self.wanted.start + starts),
            timed=grid.step is not None,
            origin=self._origin if grid.step else int(self._steps[0]) - 1,
            levels=question.levels,
            component=self._component,
            controls=prediction.control_source(model, self._controls[self._skipped :]),
            status="ready" if self._ready else "warming_up",
            timezone=model.settings.timezone if question.times == "local" and grid.step else None,
            steps=None if starts is None else np.diff(starts, append=len(self.wanted)),
            samples=outlook.samples(targets),
            effects=outlook.effects(effects(*self._setting, self._component), targets) if question.explain else None,
            **outlook.summaries(targets),
        )

    @property
    def _setting(self) -> tuple[Model, State, Ints, Floats]:
        return self._model, self._state, self._steps, self._controls

    def _outlook(self) -> Outlook:
        asked, paths = np.array(self._question.levels), None
        levels = np.union1d(asked, LEVELS) if self._paths else asked
        mean, quantiles = prediction.predict(*self._setting, levels, self._component)
        if self._paths:
            tables = quantiles.transpose(1, 0, 2).take(levels.searchsorted(LEVELS), axis=2).astype(float, copy=False)
            paths = Paths(tables, self._state.dependence, int(self._steps[0]))
            quantiles = quantiles[:, :, levels.searchsorted(asked)]
        return Outlook(self._question, mean, quantiles, paths, self._paths, self._readings, self._skipped, self._starts)

    def _counter_readings(self) -> dict[int, CounterReading]:
        settings, readings = self._model.settings, counters.reading_at(self._state.counters, int(self._steps[0]) - 1)
        found = {}
        for target in filter(self._model.is_counter.__getitem__, self._targets):
            low, high = settings.bounds.get(settings.targets[target], (None, None))
            low, high = -np.inf if low is None else low, np.inf if high is None else high
            found[target] = CounterReading(readings[target], low, high)
        return found


def _chosen_targets(settings: Settings, question: Question) -> list[int]:
    if question.target is None:
        return list(range(len(settings.targets)))
    if unknown := [name for name in question.target if name not in settings.targets]:
        known = ", ".join(map(repr, settings.targets))
        raise InvalidInputError(f"there is no target {unknown[0]!r:.210}; the stream has {known:.500}")
    return [settings.targets.index(name) for name in dict.fromkeys(question.target)]
