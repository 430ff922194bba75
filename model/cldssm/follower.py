"""Keep the one rule: the live state is the learned state, run through the log as far as the origin's step."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cldssm import trees
from cldssm.errors import ShedError
from cldssm.pipeline.model import Model
from cldssm.pipeline.tracker import Tracker
from cldssm.reports import Scores
from cldssm.rows.batch import Rows, concatenate
from cldssm.rows.inference import SAMPLE_ROWS, infer_grid, sample_size
from cldssm.rows.log import RowLog
from cldssm.settings import Settings
from cldssm.storage.snapshot import Snapshot
from cldssm.time.grid import Grid


class _Remnant(NamedTuple):
    """What is still known of a learned state that was shed."""

    tasks: int
    nbytes: int


class Follower:
    """Chooses the grid, and the rows that the tracker is given. It builds nothing before it is needed."""

    def __init__(self, settings: Settings, saved: Snapshot | None, log: RowLog, method: Any) -> None:
        self.settings, self.log, self.method = settings, log, method
        self.start_from(saved)

    def start_from(self, saved: Snapshot | None) -> None:
        """None stands for the empty model."""
        self._saved, self.grid = saved, Grid() if saved is None else saved.model.grid
        self._tracker: Tracker | None = None
        self._remnant: _Remnant | None = None
        self._sampled: tuple[int, int] | None = None
        self.through: int | None = None  # the key of the last row to follow
        self.settle()

    @property
    def saved(self) -> Snapshot:
        if self._remnant:
            raise ShedError
        if self._saved is None:
            self._saved = Snapshot.blank(self.settings, self.grid, self.method)
        return self._saved

    @property
    def is_shed(self) -> bool:
        return self._remnant is not None

    @property
    def model(self) -> Model:
        return (self._tracker or self.saved).model

    @property
    def tasks(self) -> int:
        return (self._remnant or self.saved).tasks

    @property
    def learned_bytes(self) -> int:
        if self._remnant:
            return self._remnant.nbytes
        return self.log.past.checksums.nbytes + trees.nbytes(self.saved.arrays())

    @property
    def grid_is_fixed(self) -> bool:
        return bool(self.log.past.rows) or self.log.past.borrowed_origin is not None

    @property
    def _grid_is_settled(self) -> bool:
        """Whether no later row can move it."""
        return self.grid_is_fixed or (self._sampled is not None and self._sampled[0] == SAMPLE_ROWS)

    @property
    def rows(self) -> Rows:
        """Those that are followed."""
        rows = self.log.rows
        return rows[: 0 if self.through is None else rows.through(self.through)]

    @property
    def tracker(self) -> Tracker:
        if self._tracker is None:
            self._rebuild()
            assert self._tracker is not None
        return self._tracker

    def add(self, new: Rows) -> Scores:
        """Put rows in the log and follow them."""
        if self._remnant and self.goes_back(new):
            raise ShedError
        last, before = self.log.last_key, self.through
        self.log.add(new)
        appended = last is not None and last == before and new.keys.item(0) > last
        if appended and self._tracker and self.log.origin == new.keys.item(-1) and self._grid_is_settled:
            self.through = self.log.origin
            return self._tracker.follow(self.log.rows, new)
        self._take_stock()
        if self._tracker is None:
            return _scores_of(new, self._rebuild(), self.log.targets)
        followed = self.rows
        reached = followed if before is None else followed[followed.through(before) :]
        changed = concatenate([new[: 0 if self.through is None else new.through(self.through)], reached])
        return _scores_of(new, self._tracker.follow(followed, changed) if changed else None, self.log.targets)

    def goes_back(self, new: Rows) -> bool:
        """Whether the rows begin at a step that the live state has passed."""
        last = self.tracker.state.last_step
        return last is not None and self.grid.step_of(new.keys.item(0)) <= last

    def shed(self) -> None:
        """Keep only what going forward needs. The empty model stays, since streams share it."""
        self.tracker.forget_checkpoints()
        if self.grid_is_fixed:
            self._remnant, self._saved = _Remnant(self.tasks, self.learned_bytes), None
            self.log.past = self.log.past.shed()
            self.tracker.rest_on(None)

    def regain(self, learned: "Follower") -> None:
        self._remnant, self._saved = None, replace(learned.saved, model=self.model)
        self.log.past = learned.log.past
        self.tracker.rest_on(self._saved.state)

    def settle(self) -> None:
        """Catch up after the log was changed by another way than `add`."""
        before = self.through
        self._take_stock()
        if self.through != before:
            self._tracker = None

    def extend(self, rows: Rows) -> None:
        """Put rows in the log, and leave following them for later."""
        if self._remnant:
            raise ShedError
        self.log.add(rows)
        self.start_from(self._saved)

    def resume(self, tracker: Tracker, done: int) -> None:
        """Go on with a tracker that has followed the first `done` rows."""
        self._tracker, rows = tracker, self.rows
        if len(rows) > done:
            tracker.follow(rows, rows[done:])

    def _rebuild(self) -> Scores | None:
        self._tracker, rows = Tracker(self.saved.model, self.saved.state), self.rows
        return self._tracker.follow(rows, rows) if rows else None

    def _take_stock(self) -> None:
        """Find the grid and the last row to follow, and drop a tracker that cannot get there."""
        if not self.grid_is_fixed:
            self._infer_grid()
        before, self.through = self.through, self._last_to_follow()
        if before is not None and (self.through is None or self.through < before):
            self._tracker = None

    def _last_to_follow(self) -> int | None:
        origin, keys = self.log.origin, self.log.rows.keys
        if origin is None or origin == self.log.last_key:
            return origin
        count = self.grid.count_through(keys, self.grid.step_of(origin))
        return int(keys[count - 1]) if count else origin

    def _infer_grid(self) -> None:
        """Until a task is learned, the grid is a function of the first task's earliest rows."""
        log, rows = self.log, self.log.rows
        if log.boundaries:
            count = min(rows.through(log.boundaries[0]), SAMPLE_ROWS)
        else:
            count = sample_size(len(rows) if log.origin is None else rows.through(log.origin))
        if not count or (sampled := (count, int(rows.keys[count - 1]))) == self._sampled:
            return
        self._sampled = sampled
        if (grid := infer_grid(rows[:count], self.settings)) != self.grid:
            self._saved, self.grid, self._tracker = None, grid, None


def _scores_of(new: Rows, found: Scores | None, targets: int) -> Scores:
    """The part of `found` that concerns the new rows. Those past the origin have no scores."""
    scores = np.full((len(new), targets), np.nan)
    if found is None:
        return Scores(new.keys, scores, [])
    count, keys = new.through(int(found.keys[-1])), set(new.keys.tolist())
    scores[:count] = found.scores[found.keys.searchsorted(new.keys[:count])]
    return Scores(new.keys, scores, [anomaly for anomaly in found.anomalies if anomaly.key in keys], found.incidents)
