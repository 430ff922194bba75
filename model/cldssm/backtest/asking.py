"""Ask a `Forecaster` about steps of the whole table's grid."""

from typing import Any

import numpy as np
import pandas as pd

from cldssm.backtest.scores import DECILES, Predictions
from cldssm.errors import InvalidInputError
from cldssm.forecast import Component, Forecast
from cldssm.forecaster import Forecaster
from cldssm.rows.batch import Rows
from cldssm.time.grid import Grid


class Asker:
    """`rows` are the whole table, if its controls are known in advance."""

    def __init__(self, forecaster: Forecaster, grid: Grid, rows: Rows | None, component: Component | None) -> None:
        self._forecaster, self._grid, self._rows, self._component = forecaster, grid, rows, component
        self._row_steps = grid.steps_of(rows.keys) if rows else np.empty(0, np.int64)

    def each_step(self, first: int, last: int) -> Predictions:
        forecast = self._forecast(first, last)
        # An early forecast may rest on too few rows to know the step that the rest of the table shows.
        if not np.array_equal(self._grid.steps_of(forecast.keys), np.arange(first, last + 1)):
            raise InvalidInputError("the first rows show another step than the later ones; give the step")
        return Predictions(forecast.mean, forecast.quantiles)

    def each_period(self, first: int, last: int, aggregate: str, every: str | int | None, kept: slice) -> Predictions:
        forecast = self._forecast(first, last, aggregate=aggregate, every=every)
        return Predictions(forecast.mean[kept], forecast.quantiles[kept])

    def _forecast(self, first: int, last: int, **question: Any) -> Forecast:
        key, step = int(self._grid.keys_of(np.array([first]))[0]), self._grid.step
        # Half a step early, since the rows so far may show a slightly different phase than the whole table.
        start = pd.Timestamp(key - step.length // 2, unit="us", tz="UTC") if step else key
        question |= {"start": start, "controls": self._controls(last), "component": self._component}
        return self._forecaster.forecast(int(last - first + 1), DECILES.tolist(), **question)

    def _controls(self, last: int) -> pd.DataFrame | None:
        if self._rows is None:
            return None
        origin = self._grid.steps_of(np.array([self._forecaster.origin]))[0]
        future = self._rows[slice(*self._row_steps.searchsorted([origin, last], "right"))]
        settings = self._forecaster.settings
        frame = pd.DataFrame(future.values[:, len(settings.targets) :], columns=settings.controls)
        return frame.assign(time=pd.to_datetime(future.keys, unit="us", utc=True) if future.timed else future.keys)
