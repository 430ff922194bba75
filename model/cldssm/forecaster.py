"""The library's entry point."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from cldssm import limits
from cldssm.errors import ConflictError, InvalidInputError
from cldssm.forecast import Component, Forecast, check_horizon, quantile_levels
from cldssm.pipeline import prediction
from cldssm.pipeline.learning import Progress, learn_task, relearn_task
from cldssm.pipeline.performance import performance
from cldssm.pipeline.tracker import Tracker
from cldssm.reports import History, Receipt, Scores, Summary, TaskReport
from cldssm.rows.batch import Batch, Rows
from cldssm.rows.closing import due_boundary
from cldssm.rows.intake import read_rows
from cldssm.rows.log import Past, RowLog
from cldssm.rows.requested import context_rows, future_controls
from cldssm.rows.review import Review, review_batch
from cldssm.settings import Settings
from cldssm.storage import archive, snapshot
from cldssm.storage.snapshot import Snapshot
from cldssm.time.grid import Grid
from cldssm.time.inference import SAMPLE_ROWS, infer_grid


class Forecaster:
    """One stream's model. It forecasts from the first row on, and is for one thread at a time.

    The keywords are those of `Settings`. `method` may also be an object that follows `cldssm.continual.Method`.
    """

    def __init__(self, settings: Settings | None = None, /, **keywords: Any) -> None:
        self._own_method = None if isinstance(keywords.get("method", ""), str) else keywords.pop("method")
        try:
            settings = settings or Settings(**keywords)
        except ValidationError as error:
            causes = "; ".join(f"{'.'.join(map(str, e['loc'])) or 'settings'}: {e['msg']}" for e in error.errors())
            raise InvalidInputError(causes) from None
        self._log = RowLog(len(settings.columns), Past.empty())
        self._start_from(Snapshot.blank(settings, Grid(), self._own_method))

    @property
    def settings(self) -> Settings:
        return self._snapshot.model.settings

    @property
    def open_rows(self) -> Rows:
        return self._log.open_rows

    @property
    def sealed(self) -> list[Rows]:
        """The tasks that are closed but not yet learned, oldest first."""
        return self._log.sealed

    def observe(self, data: Any) -> Receipt:
        """Take rows: a DataFrame, a Series, records, lists or numbers. A faulty row does not stop the others."""
        verdict = self.review(self.read(data), now=time.time_ns() // 1000)
        scores = self.apply(verdict.rows)
        counts = {key: value for key, value in vars(verdict).items() if key != "rows"}
        return Receipt(**counts, anomalies=scores.anomalies, scores=scores.scores)

    def consolidate(self, progress: Progress | None = None) -> TaskReport | None:
        """Close the open task, learn it and drop its rows. With fewer than eight, they are carried on instead."""
        self.seal()
        reports = [self.learn(progress) for _ in self.sealed]
        return reports[-1] if reports else None

    def forecast(
        self,
        horizon: int = 200,
        quantiles: Sequence[float] | None = None,
        level: Sequence[float] | None = None,
        controls: Any = None,
        context: Any = None,
        component: Component | None = None,
        planned: Rows | None = None,
    ) -> Forecast:
        """Forecast from the last row, or from the rows of `context`. Future controls not given are estimated."""
        check_horizon(horizon)
        levels = quantile_levels(quantiles, level)
        model, state, origin = self._snapshot.model, self._tracker.state, self._log.last_key
        if origin is None:
            raise ConflictError("there is nothing to forecast from; send at least one row first")
        if context is not None:
            rows = context_rows(context, self._log.rows.timed, origin + 1, self.settings)
            state, origin = prediction.conditioned(model, state, rows), int(rows.keys[-1])
        component = prediction.chosen_component(model, component, has_context=context is not None)
        # After a rollback or a discarded task, the state ends before the last row.
        steps = int(model.grid.steps_of(np.array([origin]))[0]) + np.arange(1, horizon + 1)
        future = future_controls(controls, planned, steps, model.grid, self.settings)
        mean, spread = prediction.predict(model, state, steps, future, np.array(levels), component)
        return Forecast(
            targets=self.settings.targets,
            keys=model.grid.keys_of(steps),
            timed=model.grid.step is not None,
            origin=origin if model.grid.step else int(steps[0]) - 1,
            mean=mean,
            levels=levels,
            quantiles=spread,
            component=component,
            controls=prediction.control_source(model, future),
            status="ready" if self._snapshot.tasks else "warming_up",
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the learned state and the rows that are not learned yet. An old file is replaced atomically."""
        header, arrays = snapshot.encode(self._snapshot, self._log.past)
        rows = self._log.rows
        log = {"timed": rows.timed, "boundaries": self._log.boundaries}
        archive.write(Path(path), header | {"log": log}, arrays | {"log.keys": rows.keys, "log.values": rows.values})

    @classmethod
    def load(cls, path: str | os.PathLike[str], method: Any = None) -> Self:
        """Read what `save` wrote. A stream with a method of your own needs that object again."""
        return cls.restore(Path(path).read_bytes(), method)

    # The same in small steps, for a caller that keeps the log itself.

    def read(self, data: Any) -> Batch:
        latest = self._log.last_key if self._log.rows.timed else None
        return read_rows(data, self.settings.columns, self.settings.timezone, latest)

    def review(self, batch: Batch, now: int | None = None) -> Review:
        """What the batch would do. `now` is the clock in microseconds, against which mistyped years are found."""
        return review_batch(batch, self._log, self._snapshot.model.grid, now)

    def apply(self, rows: Rows) -> Scores:
        """Take reviewed rows. Any split of the same rows leaves the same state."""
        if not len(rows):
            return Scores(rows.keys, rows.values[:, : len(self.settings.targets)], [])
        self._log.add(rows)
        return self._follow(rows)

    def close_due(self) -> int | None:
        """The key through which the service would now close the open task."""
        return due_boundary(self._log, self._snapshot.model.grid, self.settings, self._tracker.state.drift_step)

    def seal(self, through: int | None = None) -> Rows | None:
        """End a task at the key `through`, or at the last row. Gives its rows, or None if they are too few."""
        task = self.open_rows if through is None else self.open_rows[: self.open_rows.through(through)]
        if len(task) < limits.MIN_TASK_ROWS:
            return None
        self._log.boundaries.append(int(task.keys[-1]))
        if self._grid() != self._snapshot.model.grid:
            self._start_from(self._snapshot)
        return task

    def learn(self, progress: Progress | None = None, train: bool = True) -> TaskReport:
        """Consolidate the oldest sealed task. Without `train` the network stays as it is."""
        if not self._log.boundaries:
            raise ConflictError("no task is waiting to be learned; seal one first")
        task = self.sealed[0]
        model, state, report = learn_task(self._snapshot.model, self._snapshot.state, task, progress, train)
        self._log.release_oldest()
        self._start_from(self._snapshot.after_task(model, state, int(task.keys[-1])))
        return report

    def relearn(self, task: Rows, progress: Progress | None = None) -> TaskReport:
        """Train the network on an earlier task that was passed without training."""
        old = self._snapshot
        model, state, report = relearn_task(old.model, old.state, task, progress)
        self._start_from(Snapshot(model, state, old.tasks, old.boundaries))
        return report

    def snapshot(self) -> bytes:
        """The state at the last learned boundary, without any row."""
        return archive.pack(*snapshot.encode(self._snapshot, self._log.past))

    @classmethod
    def restore(cls, content: bytes, method: Any = None) -> Self:
        header, arrays = archive.unpack(content)
        saved, past = snapshot.decode(header, arrays, method)
        row_log = RowLog(len(saved.model.settings.columns), past)
        if "log" in header:
            row_log.add(Rows(arrays["log.keys"], arrays["log.values"], header["log"]["timed"]))
            row_log.boundaries = header["log"]["boundaries"]
        return cls._assembled(saved, row_log, method)

    def rolled_back(self, older: bytes) -> bytes:
        """A snapshot with an older one's model and state. The tasks since then stay closed, as a gap."""
        saved, _ = snapshot.decode(*archive.unpack(older), self._own_method)
        if not saved.tasks:
            saved = Snapshot.blank(self.settings, self._snapshot.model.grid, self._own_method)
        return archive.pack(*snapshot.encode(saved.reconfigured(self.settings), self._log.past))

    def reconfigured(self, settings: Settings) -> Self:
        """A copy with other settings. Until a task is closed, anything may change."""
        if self._log.closed_through is not None:
            snapshot.check_change(self.settings, settings, self._snapshot.model.grid)
        row_log = self._log.with_columns(self.settings.columns, settings.columns)
        if self._snapshot.tasks:
            return self._assembled(self._snapshot.reconfigured(settings), row_log, self._own_method)
        return self._assembled(Snapshot.blank(settings, Grid(), self._own_method), row_log, self._own_method)

    def summary(self) -> Summary:
        past, rows, model = self._log.past, self._log.rows, self._snapshot.model
        return Summary(
            step=str(model.grid.step) if model.grid.step else self.settings.step,
            timed=rows.timed,
            rows=past.rows + len(rows),
            raw_rows=len(rows) + model.members.network.raw_rows,
            first_key=int(rows.keys[0]) if len(rows) and not past.rows else past.first_key,
            last_key=self._log.last_key,
            tasks_learned=self._snapshot.tasks,
            state_bytes=past.checksums.nbytes + sum(array.nbytes for array in self._snapshot.arrays().values()),
        )

    def performance(self) -> dict[str, Any]:
        """Live out-of-sample error, skill, coverage and blend weights, by target and horizon band."""
        return performance(self._snapshot.model, self._tracker.state)

    def history(self) -> History:
        steps, fit = self._snapshot.state.trace
        drawn = ~np.isnan(fit).all(axis=1)
        keys = self._snapshot.model.grid.keys_of(steps[drawn])
        boundaries = [*self._snapshot.boundaries, *self._log.boundaries]
        return History(keys, fit[drawn], self._log.rows, self._tracker.anomalies, boundaries)

    @classmethod
    def _assembled(cls, saved: Snapshot, row_log: RowLog, method: Any) -> Self:
        forecaster = cls.__new__(cls)
        forecaster._own_method, forecaster._log = method, row_log
        forecaster._start_from(saved)
        return forecaster

    def _start_from(self, saved: Snapshot) -> Scores | None:
        """Rebuild the live state from a snapshot and every stored row."""
        self._snapshot = saved
        if (grid := self._grid()) != saved.model.grid:
            self._snapshot = Snapshot.blank(self.settings, grid, self._own_method)
        self._tracker = Tracker(self._snapshot.model, self._snapshot.state)
        rows = self._log.rows
        return self._tracker.follow(rows, rows) if len(rows) else None

    def _grid(self) -> Grid:
        """Until a task is learned, the grid is a function of the first task's earliest rows."""
        if self._snapshot.tasks or (self._log.past.rows and not len(self._log.rows)):
            return self._snapshot.model.grid
        return infer_grid((self.sealed or [self.open_rows])[0], self.settings)

    def _follow(self, changed: Rows) -> Scores:
        stored = self._log.rows
        early = len(stored) <= SAMPLE_ROWS or changed.keys[0] <= stored.keys[SAMPLE_ROWS - 1]
        if not (early and self._grid() != self._snapshot.model.grid and (every := self._start_from(self._snapshot))):
            return self._tracker.follow(stored, changed)
        keys = set(changed.keys.tolist())
        anomalies = [anomaly for anomaly in every.anomalies if anomaly.key in keys]
        return Scores(changed.keys, every.scores[stored.keys.searchsorted(changed.keys)], anomalies)
