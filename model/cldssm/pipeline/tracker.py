"""Keep the live state equal to the snapshot's state run through every stored row."""

from collections import deque
from functools import cached_property

import numpy as np

from cldssm import trees
from cldssm.arrays import Floats, Ints
from cldssm.pipeline.model import Model, Passage
from cldssm.pipeline.replay import passages
from cldssm.pipeline.siblings import is_adopting
from cldssm.pipeline.state import State, Trace
from cldssm.reports import Anomaly, Incident, Scores
from cldssm.rows.batch import Rows
from cldssm.rows.stepping import Steps
from cldssm.screen.incidents import newest

ANOMALY_SCORE = 6.0
REMEMBERED_ANOMALIES = 200
CHECKPOINT_LAGS = (128, 1)  # steps before a change; the next change is usually close to the last one


class Tracker:
    """A change to an earlier step is replayed from the latest checkpoint before it."""

    def __init__(self, model: Model, base: State) -> None:
        self.model, self.state = model, base.copied()
        self.anomalies: list[Anomaly] = []
        self._incidents: list[Incident] | None = None
        self._base: State | None = base
        self._checkpoints: list[State] = []

    def follow(self, stored: Rows, changed: Rows) -> Scores:
        """Catch up after the rows `changed` were added to, corrected in or removed from `stored`."""
        grid = self.model.grid
        first, last = grid.step_of(changed.keys.item(0)), self.state.last_step
        steps = np.array([first]) if len(changed.keys) == 1 else grid.steps_of(changed.keys)
        if len(steps) == 1 and first - 1 == last and not is_adopting(self.state):  # a live row, which must be cheap
            passage = self.model.advance(self.state, Steps(steps, changed.values))
            scores, expected, eventful = passage.scores, passage.expected, passage.eventful
            if not eventful and not any(score > ANOMALY_SCORE for score in scores[0].tolist()):
                return Scores(changed.keys, scores, [])
        else:
            pending = changed if last is None or first > last else self._rewind(stored, first)
            scores, expected, eventful = self._pass(pending, steps)
            eventful |= pending is not changed
        touched = []
        if eventful:
            self._incidents, since = None, grid.keys_of(steps[:1])[0]
            touched = [incident for incident in self.incidents if incident.last_key >= since]
        return Scores(changed.keys, scores, self._record_anomalies(changed, scores, expected), touched)

    @property
    def incidents(self) -> list[Incident]:
        """The stream's newest, oldest first. It stays the same list until one is raised, extended or closed."""
        if self._incidents is None:
            self._incidents = newest(self.state.watch, self.model.grid, self.model.settings.targets)
        return self._incidents

    @property
    def nbytes(self) -> int:
        """Of the live state and its checkpoints, without the trace that they share with the base."""
        return (1 + len(self._checkpoints)) * self._state_bytes

    @cached_property
    def _state_bytes(self) -> int:
        return trees.nbytes(_without_trace(self.state))

    def forget_checkpoints(self) -> None:
        self._checkpoints = []

    def rest_on(self, base: State | None) -> None:
        """Without a base it can only go forward. The trace belongs to the base, and comes and goes with it."""
        self._base = base
        self.state = _without_trace(self.state) if base is None else self.state._replace(trace=base.trace)

    def _pass(self, rows: Rows, steps: Ints) -> tuple[Floats, Floats, bool]:
        """Take the rows. Gives the scores and forecasts at `steps`, and whether an incident changed."""
        scores, expected = np.empty((2, len(steps), len(self.model.settings.targets)))
        eventful = False
        for chunk, passage in passages(self.model, self.state, rows, self.state.last_step):
            _copy_scores(chunk, passage, steps, scores, expected)
            eventful |= passage.eventful
        return scores, expected, eventful

    def _rewind(self, stored: Rows, first: int) -> Rows:
        """Bring the state to just before the step `first`, and give the rows from there on."""
        assert self._base is not None
        usable = [state for state in self._checkpoints if state.last_step is not None and state.last_step < first]
        self.state, self._checkpoints = (usable[-1] if usable else self._base).copied(), usable
        rows, steps = self._after(stored, self.state.last_step)
        done = 0
        for lag in CHECKPOINT_LAGS:
            end = int(steps.searchsorted(first - lag, "right"))
            if end > done:
                deque(passages(self.model, self.state, rows[done:end], self.state.last_step), maxlen=0)
                self._checkpoints = [*self._checkpoints, self.state.copied()][-len(CHECKPOINT_LAGS) :]
                done = end
        return rows[done:]

    def _after(self, stored: Rows, step: int | None) -> tuple[Rows, Ints]:
        grid = self.model.grid
        if step is None:
            return stored, grid.steps_of(stored.keys)
        nearly = stored[stored.through(int(grid.keys_of(np.array([step - 1]))[0])) :] if grid.step else stored
        steps = grid.steps_of(nearly.keys)
        start = int(steps.searchsorted(step, "right"))
        return nearly[start:], steps[start:]

    def _record_anomalies(self, changed: Rows, scores: Floats, expected: Floats) -> list[Anomaly]:
        names = self.model.settings.targets
        found = [
            Anomaly(int(changed.keys[i]), names[j], *(float(a[i, j]) for a in (changed.values, expected, scores)))
            for i, j in zip(*np.nonzero(scores > ANOMALY_SCORE), strict=True)
            if not np.isnan(changed.values[i, j])
        ]
        if self.anomalies and changed.keys[0] <= self.anomalies[-1].key:
            keys = set(changed.keys.tolist())
            self.anomalies = [anomaly for anomaly in self.anomalies if anomaly.key not in keys]
        if found:
            self.anomalies = sorted(self.anomalies + found)[-REMEMBERED_ANOMALIES:]
        return found


def _without_trace(state: State) -> State:
    return state._replace(trace=Trace(state.trace.steps[:0].copy(), state.trace.fit[:0].copy()))


def _copy_scores(chunk: Steps, passage: Passage, steps: Ints, scores: Floats, expected: Floats) -> None:
    rows = slice(steps.searchsorted(chunk.numbers[0]), steps.searchsorted(chunk.numbers[-1], "right"))
    places = chunk.numbers.searchsorted(steps[rows])
    scores[rows], expected[rows] = passage.scores[places], passage.expected[places]
