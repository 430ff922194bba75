"""The library's entry point."""

import os
import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np

from cldssm import saving
from cldssm.arrays import Floats
from cldssm.errors import ConflictError, InvalidInputError
from cldssm.follower import Follower
from cldssm.forecast import Component, Forecast
from cldssm.likeness import started_like
from cldssm.pipeline.learning import Progress
from cldssm.pipeline.performance import performance
from cldssm.questions.answer import Standpoint, answer
from cldssm.questions.question import Question
from cldssm.reports import Followed, History, Incident, Receipt, Scores, Summary, TaskReport
from cldssm.rows.batch import Rows, overlaid
from cldssm.rows.log import Past, RowLog
from cldssm.settings import Settings
from cldssm.settings.workload import check_workload
from cldssm.stepwise import Stepwise
from cldssm.storage import archive

PIECE_ROWS = 256  # a close follows the rows after its boundary again, so they are kept few


class Forecaster(Stepwise):
    """One stream's model. It forecasts from the first row on, and is for one thread at a time.

    The keywords are those of `Settings`. `method` may also be an object that follows `cldssm.continual.Method`.
    With `like`, it starts from a copy of what that forecaster has learned, and the keywords change its settings.
    """

    def __init__(
        self, settings: Settings | None = None, /, *, like: "Forecaster | None" = None, **keywords: Any
    ) -> None:
        method = None if isinstance(keywords.get("method", ""), str) else keywords.pop("method")
        if like is not None and (method is not None or not isinstance(like, Forecaster)):
            raise InvalidInputError("`like` takes a Forecaster, and a method of your own comes with that")
        if settings is None:
            settings = Settings.of(**keywords if like is None else like.settings.model_dump() | keywords)
        elif keywords or not isinstance(settings, Settings):
            raise InvalidInputError("give either one `Settings` object or its keywords, like Forecaster(targets=['y'])")
        check_workload(settings)
        if like is None:
            super().__init__(Follower(settings, None, RowLog(settings, Past.empty()), method))
        else:
            super().__init__(started_like(like._follower, settings))

    def observe(self, data: Any, learn: bool = False) -> Receipt:
        """Take rows: a DataFrame, a Series, records, lists or numbers. A faulty row does not stop the others.

        With `learn`, tasks close and are learned on the way, as in the service.
        """
        now = time.time_ns() // 1000
        review = self.review(self.read(data), now, self._holds)
        self._holds = review.holds
        scores, tasks = self.follow(review.rows, now) if learn else (self.apply(review.rows), [])
        counts = (review.accepted, review.updated, review.duplicate, review.late, review.rejected)
        return Receipt(
            *counts, review.errors, review.warnings, scores.anomalies, scores.scores, scores.incidents, tasks
        )

    def follow(
        self,
        rows: Rows,
        now: int | None = None,
        train: Callable[[], bool] = lambda: True,
        progress: Progress | None = None,
    ) -> Followed:
        """Apply reviewed rows, and learn each task as it falls due. `train` is asked once for each task."""
        # Rows that fill the past go in at once, before a close could shut them out.
        first = 0 if self.last_key is None else rows.through(self.last_key)
        edges = [0, *range(first + PIECE_ROWS, len(rows), PIECE_ROWS), len(rows)]
        pieces, tasks = [], []
        for start, end in pairwise(edges):
            pieces.append(self.apply(rows[start:end]))
            for key in self.closes_due(now, self._holds):
                self.seal(key)
            tasks += [self.learn(progress, train()) for _ in self.sealed]
        return Followed(Scores.joined(pieces), tasks)

    def consolidate(self, progress: Progress | None = None) -> TaskReport | None:
        """Close the open task, learn it and drop its rows. With fewer than eight, they are carried on instead."""
        self.seal()
        reports = [self.learn(progress) for _ in self.sealed]
        return reports[-1] if reports else None

    def forecast(
        self,
        horizon: int | str | None = None,
        quantiles: Sequence[float] | None = None,
        level: Sequence[float] | None = None,
        controls: Any = None,
        context: Any = None,
        component: Component | None = None,
        planned: Rows | None = None,
        **keys: Any,
    ) -> Forecast:
        """Forecast from the origin, or from the rows of `context`. The other `keys` are those of `Question`."""
        keys |= {"controls": controls, "context": context, "component": component}
        return answer(self.standpoint(planned), Question.of(horizon=horizon, quantiles=quantiles, level=level, **keys))

    def standpoint(self, planned: Rows | None = None) -> Standpoint:
        """What a forecast starts from. Controls that came as rows win over the `planned` ones."""
        follower, log = self._follower, self._log
        origin = next((key for key in (log.origin, log.past.borrowed_origin, log.last_key) if key is not None), None)
        if origin is None:
            raise ConflictError("there is nothing to forecast from; send at least one row first")
        if self.settings.controls and log.last_key is not None and log.last_key > origin:
            ahead = log.rows[log.rows.through(origin) :]
            ahead = Rows(ahead.keys, ahead.values[:, log.targets :], ahead.timed)
            planned = overlaid(planned, ahead) if planned else ahead
        return Standpoint(follower.model, follower.tracker.state, origin, self.timed, bool(follower.tasks), planned)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the learned state and the rows that are not learned yet. An old file is replaced atomically."""
        archive.write(Path(path), *saving.stream_parts(self._follower, self._holds))

    @classmethod
    def load(cls, path: str | os.PathLike[str], method: Any = None) -> Self:
        """Read what `save` wrote. A stream with a method of your own needs that object again."""
        return cls.restore(Path(path).read_bytes(), method)

    def summary(self) -> Summary:
        past, rows, follower = self._log.past, self._log.rows, self._follower
        return Summary(
            step=str(self.grid.step) if self.grid.step else self.settings.step,
            timed=rows.timed,
            rows=past.rows + len(rows),
            raw_rows=len(rows) + follower.model.network.raw_rows,
            first_key=int(rows.keys[0]) if len(rows) and not past.rows else past.first_key,
            last_key=self.last_key if self.origin is None else self.origin,
            tasks_learned=follower.tasks,
            state_bytes=follower.learned_bytes,
        )

    def incidents(self) -> list[Incident]:
        """The stream's newest, oldest first. They are kept through closes."""
        return [*self._follower.tracker.incidents]

    def latest_scores(self) -> Floats:
        """The anomaly score of each target's last value, which is NaN if it has had none."""
        return self._follower.tracker.state.watch.latest_scores

    def performance(self) -> dict[str, Any]:
        """Live out-of-sample error, skill, coverage and the members' weights, by target and band of leads."""
        return performance(self._follower.model, self._follower.tracker.state)

    def history(self) -> History:
        saved = self._follower.saved
        steps, fit = saved.state.trace
        drawn = ~np.isnan(fit).all(axis=1)
        rows = self._log.rows if self.origin is None else self._follower.rows
        boundaries = [*saved.boundaries, *self._log.boundaries]
        return History(self.grid.keys_of(steps[drawn]), fit[drawn], rows, self._follower.tracker.anomalies, boundaries)
