"""Feed rows to a `Forecaster` in time order, and ask it for forecasts on the way."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cldssm.arrays import Ints
from cldssm.backtest.baselines import best_season, repeat_season
from cldssm.backtest.observed import Observed
from cldssm.backtest.scores import DECILES, LAST_VALUE, MODEL, SEASONAL_NAIVE, Backtest, Predictions
from cldssm.errors import InvalidInputError
from cldssm.forecast import Component, Forecast
from cldssm.forecaster import Forecaster
from cldssm.rows.batch import Rows
from cldssm.rows.stepping import averaged
from cldssm.settings import Settings
from cldssm.time.grid import Grid
from cldssm.time.inference import infer_grid

ORIGINS = 56
MAX_TRAININGS = 12
MAX_FORECAST_VALUES = 20_000_000  # origins × horizon × targets; each takes about 300 bytes
_WARM_UP_SHARE = 0.25
_FEWEST_STEPS = 8
_FEED_ROWS = 256  # a close filters the rows after its boundary again, so they are kept few


def backtest(
    data: Any,
    settings: Settings,
    *,
    origins: int | Sequence[int] = ORIGINS,
    closes: Sequence[int] | None = None,
    future_controls: bool = False,
    component: Component | None = None,
    season: int | None = None,
    max_trainings: int | None = MAX_TRAININGS,
    progress: Callable[[float], None] | None = None,
) -> Backtest:
    """Forecast `settings.horizon` steps from each origin, having seen only the rows before it.

    `origins` and `closes` are the numbers of rows after which a forecast is made and a task is closed. By default the
    origins are spread over the last three quarters, and tasks close as in the service. Of those tasks, `max_trainings`
    train the network: the first ones, then evenly spaced ones. `season` is seasonal naive's, in steps.
    """
    forecaster = Forecaster(settings if closes is None else settings.model_copy(update={"auto_close": False}))
    review = forecaster.review(forecaster.read(data), now=time.time_ns() // 1000)
    rows, horizon, targets = review.rows, settings.horizon, len(settings.targets)
    if not len(rows):
        raise InvalidInputError(f"no row can be used{''.join(f': {error.cause}' for error in review.errors[:1])}")
    grid = infer_grid(rows, settings)
    steps = grid.steps_of(rows.keys)
    observed = Observed(grid, *averaged(steps, rows.values[:, :targets]))
    counts = _origins(origins, steps, horizon, targets)
    last_seen = steps[counts - 1]
    truth = observed.at(last_seen[:, None] + np.arange(1, horizon + 1))
    if np.isnan(truth).all():
        raise InvalidInputError("the targets have no values after any origin, so there is nothing to score")

    replay = _Replay(forecaster, rows[: counts[-1]], None if closes is not None else max_trainings, progress)
    future_controls = future_controls and bool(set(settings.controls) - set(settings.past_controls))
    forecasts = []
    for count in sorted({*counts.tolist(), *(close for close in closes or () if close <= counts[-1])}):
        replay.advance(count, close=closes is not None and count in closes)
        if count in counts:
            future = rows[count : steps.searchsorted(steps[count - 1] + horizon, "right")]
            controls = _controls(future, settings) if future_controls else None
            forecasts.append(forecaster.forecast(horizon, DECILES.tolist(), controls=controls, component=component))
            _check_alignment(forecasts[-1], grid, int(steps[count - 1]))

    predictions = {
        MODEL: Predictions(np.array([f.mean for f in forecasts]), np.array([f.quantiles for f in forecasts]))
    }
    if season := season or best_season(observed, int(last_seen[0]), horizon):
        predictions[SEASONAL_NAIVE] = repeat_season(observed, last_seen, horizon, season)
    predictions[LAST_VALUE] = repeat_season(observed, last_seen, horizon, 1)
    unused = [f"{len(review.errors):,} rows were not used: {error.cause}" for error in review.errors[:1]]
    return Backtest(
        targets=settings.targets,
        observed=observed,
        origins=last_seen,
        truth=truth,
        predictions=predictions,
        season=season,
        future_controls=future_controls,
        boundaries=grid.steps_of(np.array(replay.boundaries, np.int64)).tolist(),
        tasks_trained=replay.trained,
        warnings=review.warnings + unused,
    )


class _Replay:
    """What the service and its worker do with a stream, one after the other."""

    def __init__(
        self, forecaster: Forecaster, rows: Rows, max_trainings: int | None, progress: Callable[[float], None] | None
    ) -> None:
        self._forecaster, self._rows, self._max_trainings, self._progress = forecaster, rows, max_trainings, progress
        self._sent = 0
        self.boundaries: list[int] = []
        self.trained = 0

    def advance(self, count: int, close: bool) -> None:
        while self._sent < count:
            end = min(self._sent + _FEED_ROWS, count)
            self._forecaster.apply(self._rows[self._sent : end])
            self._sent = end
            while (due := self._forecaster.close_due()) is not None and self._close(due):
                pass
            if self._progress:
                self._progress(self._sent / len(self._rows))
        if close:
            self._close(None)

    def _close(self, through: int | None) -> bool:
        task = self._forecaster.seal(through)
        if task is None:
            return False
        # Half of the trainings are free from the start, and the other half become so as the rows go by.
        share = (1 + self._sent / len(self._rows)) / 2
        train = self._max_trainings is None or self.trained + 1 <= self._max_trainings * share
        self._forecaster.learn(train=train)
        self.trained += train
        self.boundaries.append(int(task.keys[-1]))
        return True


def _origins(origins: int | Sequence[int], steps: Ints, horizon: int, targets: int) -> Ints:
    """Row counts, each moved to the end of its step, so that no step is both seen and scored."""
    if (origins if isinstance(origins, int) else len(origins)) * horizon * targets > MAX_FORECAST_VALUES:
        raise InvalidInputError(
            f"origins × horizon × targets must be at most {MAX_FORECAST_VALUES:,}; choose fewer of one of them"
        )
    counts = _spread(origins, steps, horizon) if isinstance(origins, int) else np.array(origins, np.int64)
    if not len(counts) or counts.min() < 1 or counts.max() >= len(steps):
        raise InvalidInputError(f"give at least one origin, and each as a number of rows from 1 to {len(steps) - 1}")
    return np.unique(steps.searchsorted(steps[counts - 1], "right"))


def _spread(count: int, steps: Ints, horizon: int) -> Ints:
    """One at random in each of equal spans, because an even stride could fall in step with a season."""
    first = max(_FEWEST_STEPS, int(_WARM_UP_SHARE * len(steps)))
    last = int(steps.searchsorted(steps[-1] - horizon, "right"))
    if last < first:
        room = int(steps[-1] - steps[first - 1]) if first < len(steps) else 0
        remedy = f"choose a horizon of at most {room}" if room else f"it needs over {_FEWEST_STEPS} steps"
        raise InvalidInputError(f"{len(steps):,} rows are too few for a backtest {horizon} steps ahead; {remedy}")
    edges = np.unique(np.linspace(first, last + 1, max(count, 0) + 1).astype(np.int64))
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])


def _controls(future: Rows, settings: Settings) -> pd.DataFrame:
    frame = pd.DataFrame(future.values[:, len(settings.targets) :], columns=settings.controls)
    return frame.assign(time=pd.to_datetime(future.keys, unit="us", utc=True)) if future.timed else frame


def _check_alignment(forecast: Forecast, grid: Grid, origin: int) -> None:
    """An early forecast may rest on too few rows to know the step that the rest of the table shows."""
    if not np.array_equal(grid.steps_of(forecast.keys), origin + np.arange(1, len(forecast.keys) + 1)):
        raise InvalidInputError("the first rows show another step than the later ones; give the step")
