"""Feed rows to a `Forecaster` in time order, and ask it for forecasts on the way."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.backtest.aggregates import aggregated, whole_periods
from cldssm.backtest.asking import Asker
from cldssm.backtest.baselines import best_season, step_baselines
from cldssm.backtest.observed import Observed
from cldssm.backtest.origins import chosen_ranges
from cldssm.backtest.schedule import Schedule, StepRanges
from cldssm.backtest.scores import MODEL, Backtest, Predictions
from cldssm.errors import InvalidInputError
from cldssm.forecast import Component
from cldssm.forecaster import Forecaster
from cldssm.questions.question import Question
from cldssm.rows.batch import Rows
from cldssm.rows.inference import infer_grid
from cldssm.rows.stepping import averaged
from cldssm.settings import Settings

ORIGINS = 56
MAX_TRAININGS = 12


def backtest(
    data: Any,
    settings: Settings,
    *,
    origins: int | Sequence[int] = ORIGINS,
    stride: int | None = None,
    schedule: Schedule | None = None,
    aggregate: str | Sequence[str] = (),
    every: str | int | None = None,
    closes: Sequence[int] | None = None,
    future_controls: bool = False,
    component: Component | None = None,
    season: int | None = None,
    max_trainings: int | None = MAX_TRAININGS,
    progress: Callable[[float], None] | None = None,
) -> Backtest:
    """Forecast `settings.horizon` steps from each origin, having seen only the rows before it.

    `origins` and `closes` are the numbers of rows after which a forecast is made and a task is closed. A count of
    origins is spread over the last three quarters, or with `stride` lies that many steps apart at the end. By default
    tasks close as in the service, and `max_trainings` of them train the network: the first ones, then evenly spaced
    ones. `season` is seasonal naive's, in steps.
    """
    kinds = list(dict.fromkeys([aggregate] if isinstance(aggregate, str) else aggregate))
    every = Question.of(aggregate=next(iter(kinds), None), every=every).every  # checked, and in one spelling
    rows, observed, warnings = _read(data, settings)
    row_steps = observed.grid.steps_of(rows.keys)
    ranges = chosen_ranges(observed, row_steps, origins, stride, settings.horizon, schedule or Schedule())
    periods = whole_periods(ranges, observed.grid, every) if kinds else []
    steps = ranges.origin[:, None] + np.arange(1, ranges.reach + 1)
    truth = _truth(observed, ranges, steps)

    changes = {"horizon": ranges.reach} | ({} if closes is None else {"auto_close": False})
    forecaster = Forecaster(Settings.of(**dict(settings) | changes))
    counts = row_steps.searchsorted(ranges.origin, "right").tolist()
    replay = _Replay(forecaster, rows[: counts[-1]], closes or (), None if closes else max_trainings, progress)
    future_controls = future_controls and bool(set(settings.controls) - set(settings.past_controls))
    asker = Asker(forecaster, observed.grid, rows if future_controls else None, component)
    forecasts, aggregates = [], []
    for index, count in enumerate(counts):
        replay.advance(count)
        first, last = ranges.first[index], ranges.last[index]
        forecasts.append(asker.each_step(steps[index, 0], steps[index, -1]))
        aggregates.append({kind: asker.each_period(first, last, kind, every, periods[index].entries) for kind in kinds})

    season = season or best_season(observed, int(ranges.origin[0]), ranges.reach)
    result = Backtest(
        targets=settings.targets,
        observed=observed,
        origins=ranges.origin,
        steps=steps,
        scored_steps=int(np.median(ranges.last - ranges.first)) + 1,
        truth=truth,
        base=(observed.latest(ranges.origin) * observed.is_counter)[:, None],
        predictions={MODEL: Predictions.stacked(forecasts)}
        | step_baselines(observed, ranges.origin, ranges.reach, season),
        season=season,
        future_controls=future_controls,
        boundaries=observed.grid.steps_of(np.array(replay.boundaries, np.int64)).tolist(),
        tasks_trained=replay.trained,
        warnings=warnings,
    )
    scored = {kind: aggregated(result, periods, kind, [one[kind] for one in aggregates]) for kind in kinds}
    if any(np.isnan(one.truth).all() for one in scored.values()):
        return replace(result, warnings=[*warnings, "no aggregate is scored, since each period has a missing value"])
    return replace(result, aggregates=scored)


def _read(data: Any, settings: Settings) -> tuple[Rows, Observed, list[str]]:
    reader = Forecaster(settings)
    review = reader.review(reader.read(data), now=time.time_ns() // 1000)
    rows = review.rows
    unused = [f"{len(review.errors):,} rows were not used: {error.cause}" for error in review.errors[:1]]
    if np.isnan(rows.values[:, : len(settings.targets)]).all():
        raise InvalidInputError("; ".join(["no row has a value of a target", *unused, *review.warnings[:1]]))
    grid = infer_grid(rows, settings)
    steps, values = averaged(grid.steps_of(rows.keys), rows.values[:, : len(settings.targets)])
    valued = ~np.isnan(values).all(axis=1)
    is_counter = np.isin(settings.targets, settings.counters)
    return rows, Observed(grid, steps[valued], values[valued], is_counter), review.warnings + unused


def _truth(observed: Observed, ranges: StepRanges, steps: Ints) -> Floats:
    """A target is not scored before its first value, since nothing can forecast it."""
    asked = (steps >= ranges.first[:, None]) & (steps <= ranges.last[:, None])
    begun = ranges.origin[:, None] >= observed.steps[np.isnan(observed.values).argmin(axis=0)]
    truth = np.where(asked[:, :, None] & begun[:, None], observed.at(steps), np.nan)
    if np.isnan(truth).all():
        raise InvalidInputError("the targets have no values after any origin, so there is nothing to score")
    return truth


class _Replay:
    """Hands over the rows, and keeps count of the tasks that they close."""

    def __init__(
        self,
        forecaster: Forecaster,
        rows: Rows,
        closes: Sequence[int],
        max_trainings: int | None,
        progress: Callable[[float], None] | None,
    ) -> None:
        self._forecaster, self._rows, self._closes = forecaster, rows, set(closes)
        self._max_trainings, self._progress = max_trainings, progress
        self._sent = 0
        self.boundaries: list[int] = []
        self.trained = 0

    def advance(self, count: int) -> None:
        for end in sorted(end for end in {*self._closes, count} if self._sent < end <= count):
            tasks = self._forecaster.follow(self._rows[self._sent : end], train=self._trains).tasks
            if end in self._closes and (task := self._forecaster.consolidate()):
                tasks, self.trained = [*tasks, task], self.trained + 1
            self.boundaries += [task.last_key for task in tasks if task.last_key is not None]
            self._sent = end
        if self._progress:
            self._progress(count / len(self._rows))

    def _trains(self) -> bool:
        """Half of the trainings are free from the start, and the other half become so as the rows go by."""
        share = (1 + self._rows.through(self._forecaster.origin or 0) / len(self._rows)) / 2
        trains = self._max_trainings is None or self.trained + 1 <= self._max_trainings * share
        self.trained += trains
        return trains
