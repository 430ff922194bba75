"""Forecasts, and the future controls that they use."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cldssm.errors import ConflictError, InvalidInputError
from cldssm.forecast import Forecast
from cldssm.rows.batch import Batch, Rows
from cldssm.rows.intake import read_rows
from cldssm.time.durations import SECOND
from cldssm_service import limits
from cldssm_service.offload import offload
from cldssm_service.streams.answers import (
    ControlsAnswer,
    ForecastAnswer,
    RowFault,
    TargetForecast,
    show_time,
    show_times,
)
from cldssm_service.streams.cache import Streams
from cldssm_service.streams.entries import encode_rows
from cldssm_service.streams.ingest import nothing_usable
from cldssm_service.streams.live import Live
from cldssm_service.streams.record import new_key

USUAL_QUANTILES = 3
REMEMBERED_VALUES = 4000


@dataclass(frozen=True)
class Question:
    """The arguments of `Forecaster.forecast`. None leaves the choice to the stream."""

    horizon: int | None = None
    quantiles: list[float] | None = None
    level: list[float] | None = None
    component: str | None = None
    controls: list[Any] | None = None
    context: list[Any] | None = None

    def values(self, live: Live) -> int:
        """How many numbers the answer has, at most."""
        settings = live.record.settings
        quantiles = len(self.quantiles or ()) + 3 * len(self.level or ()) or USUAL_QUANTILES
        return (self.horizon or settings.horizon) * len(settings.targets) * (quantiles + 1)


@dataclass
class Allowance:
    """How many more numbers one HTTP answer may hold."""

    values: int = limits.MAX_FORECAST_VALUES

    def take(self, values: int) -> None:
        if values > self.values:
            raise InvalidInputError(
                f"the answer would hold over {limits.MAX_FORECAST_VALUES:,} numbers, which is the limit; "
                "ask for a shorter horizon, fewer quantiles or fewer streams"
            )
        self.values -= values


async def forecast(streams: Streams, name: str, question: Question, allowance: Allowance) -> ForecastAnswer:
    async def answer(live: Live) -> ForecastAnswer:
        planned = await live.planned_controls()
        values = question.values(live)
        allowance.take(values)
        work = values // 2 + live.values_in(len(question.context or ()) + len(question.controls or ()))
        return await offload(work, lambda: _show(live, _forecast(live, question, planned)))

    return await streams.run(name, answer)


def _forecast(live: Live, question: Question, planned: Rows | None) -> Forecast:
    if live.last_forecast and live.last_forecast[0] == question:
        return live.last_forecast[1]
    asked: dict[str, Any] = vars(question) | {"horizon": question.horizon or live.record.settings.horizon}
    result = live.forecaster.forecast(**asked, planned=planned)
    if question.controls is None and question.context is None and question.values(live) <= REMEMBERED_VALUES:
        live.last_forecast = question, result
    return result


def _show(live: Live, result: Forecast) -> ForecastAnswer:
    levels = [str(float(level)) for level in result.levels]
    means, quantiles = result.mean.T.copy(), result.quantiles.transpose(1, 2, 0).copy()
    series = zip(result.targets, means, quantiles, strict=True)
    origin = result.origin if result.timed else live.last_key or 0
    return ForecastAnswer(
        stream=live.stored.name,
        model_version=live.record.model_version,
        status=result.status,
        component=result.component,
        controls=result.controls,
        pending_tasks=len(live.record.pending),
        origin=show_time(result.origin, result.timed),
        age_seconds=round(time.time() - origin / SECOND, 3) if live.timed else None,
        time=show_times(result.keys, result.timed),
        forecast={name: TargetForecast(mean, dict(zip(levels, rest, strict=True))) for name, mean, rest in series},
    )


async def store_controls(streams: Streams, name: str, rows: list[Any]) -> ControlsAnswer:
    async def store(live: Live) -> ControlsAnswer:
        settings, last = live.record.settings, live.last_key
        if not settings.controls:
            raise ConflictError("the stream has no controls; declare them with PUT /streams/{name}")
        batch = await offload(
            live.values_in(len(rows)), lambda: read_rows(rows, settings.controls, settings.timezone, last)
        )
        if batch.errors and not len(batch.values):
            raise nothing_usable(batch.errors)
        planned = _merged(await live.planned_controls(), batch, last)
        key = new_key()
        await live.stored.update(replace(live.record, controls=key), {key: encode_rows(planned)})
        errors = [RowFault(*error) for error in batch.errors[: limits.MAX_REPORTED_ROWS]]
        return ControlsAnswer(name, len(batch.values), len(batch.errors), len(planned), errors, batch.warnings)

    return await streams.run(name, store)


def _merged(stored: Rows | None, batch: Batch, last: int | None) -> Rows:
    """The rows after `last`, where the batch's non-null values replace the stored ones."""
    if batch.times is None:
        raise InvalidInputError(
            'stored controls need times, like {"controls": [{"time": "2024-01-31T12:00:00Z", "temperature": 6.5}]}; '
            "without times, send them with POST /forecast"
        )
    times = batch.times if stored is None else np.concatenate([stored.keys, batch.times])
    given = batch.values if stored is None else np.concatenate([stored.values, batch.values])
    keys, places = np.unique(times, return_inverse=True)
    values = np.full((len(keys), given.shape[1]), np.nan)
    rows, columns = np.nonzero(~np.isnan(given))
    values[places[rows], columns] = given[rows, columns]
    planned = Rows(keys, values, timed=True)
    planned = planned if last is None else planned[keys > last]
    if len(planned) > limits.MAX_PLANNED_ROWS:
        raise InvalidInputError(f"at most {limits.MAX_PLANNED_ROWS:,} future rows are stored; send the nearer ones")
    return planned
