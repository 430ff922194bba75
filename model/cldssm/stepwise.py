"""A stream's model in small steps, for a caller that keeps the log itself, as the service does."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

from cldssm import limits, saving, trees
from cldssm.errors import ConflictError, ShedError
from cldssm.follower import Follower
from cldssm.likeness import step_warnings
from cldssm.pipeline.learning import Progress, learn_task, relearn_task
from cldssm.reports import Scores, TaskReport
from cldssm.rows.batch import Batch, Rows, concatenate
from cldssm.rows.closing import Circumstances, Closing
from cldssm.rows.holds import Holds, holds_after
from cldssm.rows.inference import FEWEST_SPACINGS, SAMPLE_ROWS, infer_grid, step_request
from cldssm.rows.intake import read_rows
from cldssm.rows.log import Past, RowLog
from cldssm.rows.review import Review, review_batch
from cldssm.settings import Settings
from cldssm.storage import snapshot
from cldssm.time.grid import Grid

MEMBER_COPIES = 2  # a member keeps what it has learned also in the form that its kernels take


class Stepwise:
    """Times are microseconds since 1970. `now` is the clock; without it, no time counts as lying in the future."""

    def __init__(self, follower: Follower) -> None:
        self._follower, self._log, self.settings = follower, follower.log, follower.settings
        self._rules = Closing(self.grid, self.settings)
        self._holds: Holds = ()  # those of `observe`; a caller that keeps the log keeps its own

    @property
    def grid(self) -> Grid:
        return self._follower.grid

    @property
    def origin(self) -> int | None:
        """The key of the last row that holds a target's value. Later rows are future controls."""
        return self._log.origin

    @property
    def last_key(self) -> int | None:
        return self._log.last_key

    @property
    def timed(self) -> bool:
        return self._log.rows.timed

    @property
    def open_rows(self) -> Rows:
        return self._log.open_rows

    @property
    def sealed(self) -> list[Rows]:
        """The tasks that are closed but not yet learned, oldest first."""
        return self._log.sealed

    def read(self, data: Any) -> Batch:
        latest = self.origin if self.timed else None
        return read_rows(data, self.settings.columns, self.settings.timezone, latest, targets=self._log.targets)

    def review(self, batch: Batch, now: int | None = None, holds: Holds = ()) -> Review:
        """What the batch would do."""
        review = review_batch(batch, self._log, self.grid, self.settings, now)
        review.holds = () if review.starts_anew else holds
        if batch.times is not None and len(review.rows) and not review.starts_anew:
            descending = len(batch.times) > 1 and bool(batch.times[0] > batch.times[-1])
            closing = self._closing
            if descending and self.grid.step is None:
                closing = Closing(infer_grid(review.rows, self.settings), self.settings)
            review.holds = holds_after(holds, review.rows, descending, self._log, closing.tail_time)
            if self._step_is_guessed and (request := self._step_request(review.rows)):
                review.warnings.append(request)
            if self._log.past.borrowed_origin is not None and not self._log.past.rows:
                review.warnings += step_warnings(self._follower, review.rows)
        return review

    def apply(self, rows: Rows) -> Scores:
        """Take reviewed rows. Any split of the same rows leaves the same state."""
        return self._follower.add(rows) if len(rows) else Scores(rows.keys, rows.values[:, : self._log.targets], [])

    def closes_due(self, now: int | None = None, holds: Holds = ()) -> list[int]:
        """The last keys of the tasks that should now close by themselves, oldest first."""
        drift_step = None if self._log.closed_through is None else self._follower.tracker.state.drift_step
        return self._closing.boundaries(self._log, Circumstances(now, holds, drift_step, self._step_is_guessed))

    def close_through(self) -> int | None:
        """The key through which a close on request goes. It leaves only the future controls open."""
        task = self._follower.rows
        if self._step_is_guessed and (request := step_request(task.keys, infer_grid(task, self.settings))):
            raise ConflictError(request)
        return self._follower.through

    def seal(self, through: int | None = None) -> Rows | None:
        """End a task at the key `through`, or at the origin. Gives its rows, or None if they are too few."""
        through = self.close_through() if through is None else through
        if through is None or len(task := self.open_rows[: self.open_rows.through(through)]) < limits.MIN_TASK_ROWS:
            return None
        if self.is_shed and self.goes_back(None, [int(task.keys[-1])]):
            raise ShedError
        self._log.boundaries.append(int(task.keys[-1]))
        self._follower.settle()
        return task

    def learn(self, progress: Progress | None = None, train: bool = True) -> TaskReport:
        """Consolidate the oldest sealed task. Without `train` the network stays as it is."""
        if not self._log.boundaries:
            raise ConflictError("no task is waiting to be learned; seal one first")
        saved, last_key = self._follower.saved, self._log.boundaries[0]
        model, state, report = learn_task(saved.model, saved.state, self.sealed[0], progress, train)
        self._log.release_oldest()
        self._follower.start_from(saved.after_task(model, state, last_key))
        return replace(report, last_key=last_key)

    def relearn(self, task: Rows, progress: Progress | None = None) -> TaskReport:
        """Train the network on an earlier task that was passed without training."""
        saved = self._follower.saved
        model, state, report = relearn_task(saved.model, saved.state, task, progress)
        self._follower.start_from(replace(saved, model=model, state=state))
        return report

    def snapshot(self, through: int | None = None) -> bytes:
        """The learned state, without any row. With `through`, it has also passed the rows up to there, untrained."""
        return saving.snapshot_bytes(self._follower, through)

    def to_bytes(self) -> bytes:
        """The learned state and the rows that are not learned yet."""
        return saving.stream_bytes(self._follower, self._holds)

    @classmethod
    def restore(cls, content: bytes, method: Any = None) -> Self:
        """Read what `snapshot` or `to_bytes` gave."""
        saved, log, holds = saving.read(content, method)
        return cls._assembled(Follower(saved.model.settings, saved, log, method), holds)

    @classmethod
    def blank(cls, settings: Settings) -> Self:
        """A stored stream that has learned nothing. Its settings are not held to the limits on new ones."""
        return cls._assembled(Follower(settings, None, RowLog(settings, Past.empty()), None), ())

    def checkpoint(self) -> bytes:
        """The live state, which spares `resume` the rows followed so far. It is void once the learned state changes."""
        return saving.checkpoint_bytes(self._follower)

    def resume(self, rows: Rows, checkpoint: bytes | None = None) -> None:
        """Take stored rows without scoring them. A checkpoint is used if the log begins with the rows it followed."""
        if len(rows):
            self._follower.extend(rows)
        if checkpoint is not None:
            saving.resume(self._follower, checkpoint)

    def memory_bytes(self) -> int:
        """About how much its own arrays take. The empty model is shared between streams, and so is left out."""
        follower = self._follower
        size = self._log.nbytes + follower.tracker.nbytes
        if follower.grid_is_fixed:
            own = [member.to_arrays() for member in follower.model.members.values()]
            size += MEMBER_COPIES * sum(map(trees.nbytes, own))
            size += 0 if follower.is_shed else trees.nbytes(follower.saved.state)
        return size

    @property
    def is_shed(self) -> bool:
        return self._follower.is_shed

    def goes_back(self, rows: Rows | None, boundaries: Sequence[int] = ()) -> bool:
        """Whether the live state may have to be built again to apply these rows and seal at these keys."""
        if boundaries and (self.origin is None or boundaries[-1] > self.origin):
            return True
        return rows is not None and len(rows) > 0 and self._follower.goes_back(rows)

    def shed(self) -> None:
        """Halve the memory, for a caller that has stored the `snapshot`.

        It still takes later rows, seals and forecasts. Whatever needs the learned state raises `ShedError`.
        """
        self._follower.shed()

    def regain(self, learned: "Stepwise") -> None:
        """Take back what was shed, from the restored `snapshot`."""
        self._follower.regain(learned._follower)

    def reconfigured(self, settings: Settings) -> Self:
        """A copy with other settings. Until a task is closed, anything may change."""
        fixed, method = self._follower.grid_is_fixed, self._follower.method
        if fixed or self._log.boundaries:
            snapshot.check_change(self.settings, settings, self.grid)
        saved = self._follower.saved.reconfigured(settings) if fixed else None
        return self._assembled(Follower(settings, saved, self._log.reconfigured(settings), method), self._holds)

    @classmethod
    def _assembled(cls, follower: Follower, holds: Holds) -> Self:
        assembled = cls.__new__(cls)
        Stepwise.__init__(assembled, follower)
        assembled._holds = holds
        return assembled

    @property
    def _closing(self) -> Closing:
        if self._rules.grid is not self._follower.grid:
            self._rules = Closing(self.grid, self.settings)
        return self._rules

    @property
    def _step_is_guessed(self) -> bool:
        """Whether the step is inferred, and the next close would fix it."""
        return not (self.settings.step or self._follower.grid_is_fixed or self._log.boundaries)

    def _step_request(self, new: Rows) -> str | None:
        """Whether the grid would be nearly empty with these rows. A lone row on the next step shows that it is not."""
        stored, step = self._log.rows, self.grid.step
        if len(new) == 1 and step and abs(int(new.keys[0]) - int(stored.keys[-1])) < 2 * step.length:
            return None
        if len(stored) + len(new) <= FEWEST_SPACINGS:
            return None
        grid = self.grid
        if len(stored) < SAMPLE_ROWS:
            grid = infer_grid(concatenate([stored, new[:SAMPLE_ROWS]]), self.settings)
        return step_request(concatenate([stored[-SAMPLE_ROWS:], new[-SAMPLE_ROWS:]]).keys, grid)
