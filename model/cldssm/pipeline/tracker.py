"""Keep the live state equal to the snapshot's state run through every stored row."""

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.pipeline.model import Model, Outcome, State
from cldssm.reports import Anomaly, Scores
from cldssm.rows.batch import Rows
from cldssm.rows.stepping import Steps, stepped
from cldssm.storage import trees

ANOMALY_SCORE = 6.0
REMEMBERED_ANOMALIES = 200
CHECKPOINT_LAGS = (128, 1)  # steps before a change; the next change is usually close to the last one


class Tracker:
    """A change to an earlier step is replayed from the latest checkpoint before it."""

    def __init__(self, model: Model, base: State) -> None:
        self.model, self.state = model, trees.copied(base)
        self.anomalies: list[Anomaly] = []
        self._base = base
        self._checkpoints: list[State] = []

    def follow(self, stored: Rows, changed: Rows) -> Scores:
        """Catch up after the rows `changed` were added to, corrected in or removed from `stored`."""
        steps = self.model.grid.steps_of(changed.keys)
        first, last = int(steps[0]), self.state.last_step
        pending = changed if last is None or first > last else self._rewind(stored, first)
        scores = np.full((len(changed), len(self.model.settings.targets)), np.nan)
        expected = scores.copy()
        for chunk in stepped(pending, self.model.grid, self.state.last_step):
            _copy_outcome(chunk, self.model.advance(self.state, chunk), steps, scores, expected)
        return Scores(changed.keys, scores, self._record_anomalies(changed, scores, expected))

    def _rewind(self, stored: Rows, first: int) -> Rows:
        """Bring the state to just before the step `first`, and give the rows from there on."""
        usable = [state for state in self._checkpoints if state.last_step is not None and state.last_step < first]
        self.state, self._checkpoints = trees.copied(usable[-1] if usable else self._base), usable
        rows, steps = self._after(stored, self.state.last_step)
        done = 0
        for lag in CHECKPOINT_LAGS:
            end = int(steps.searchsorted(first - lag, "right"))
            if end > done:
                for chunk in stepped(rows[done:end], self.model.grid, self.state.last_step):
                    self.model.advance(self.state, chunk)
                self._checkpoints = [*self._checkpoints, trees.copied(self.state)][-len(CHECKPOINT_LAGS) :]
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


def _copy_outcome(chunk: Steps, outcome: Outcome, steps: Ints, scores: Floats, expected: Floats) -> None:
    rows = slice(steps.searchsorted(chunk.numbers[0]), steps.searchsorted(chunk.numbers[-1], "right"))
    places = chunk.numbers.searchsorted(steps[rows])
    scores[rows], expected[rows] = outcome.scores[places], outcome.expected[places]
