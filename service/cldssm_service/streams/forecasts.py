"""Forecasts, and the future controls that they use."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cldssm.arrays import Ints
from cldssm.errors import ConflictError, InvalidInputError
from cldssm.forecast import Forecast
from cldssm.questions.answer import Inquiry
from cldssm.questions.question import Question
from cldssm.rows.batch import Batch, Rows
from cldssm.rows.intake import read_rows
from cldssm.time.durations import SECOND
from cldssm_service import limits
from cldssm_service.answers import Time, UnusedRow
from cldssm_service.answers.forecasts import ControlsReport, ForecastAnswer
from cldssm_service.offload import offload
from cldssm_service.streams.entries import encode_rows
from cldssm_service.streams.live import Live
from cldssm_service.streams.record import new_key
from cldssm_service.streams.reporting import nothing_usable
from cldssm_service.streams.showing import show_times
from cldssm_service.streams.streams import Streams

REMEMBERED_VALUES = 4000


@dataclass
class Allowance:
    """How many more numbers one HTTP answer may hold."""

    values: int = limits.MAX_FORECAST_VALUES

    def take(self, values: int) -> None:
        if values > self.values:
            raise InvalidInputError(
                f"the answer would hold over {limits.MAX_FORECAST_VALUES:,} numbers, which is the limit; "
                "ask for a shorter horizon, or fewer quantiles, samples or streams"
            )
        self.values -= values


async def forecast(streams: Streams, name: str, question: Question, allowance: Allowance) -> ForecastAnswer:
    async def answer(live: Live) -> ForecastAnswer:
        standpoint = live.forecaster.standpoint(await live.planned_controls())
        rows = len(question.context or ()) + len(question.controls or ())
        inquiry = await offload(live.values_in(rows), lambda: Inquiry(standpoint, question))
        allowance.take(inquiry.values)
        return await offload(inquiry.work, lambda: _show(live, _forecast(live, question, inquiry)))

    return await streams.run(name, answer)


def _forecast(live: Live, question: Question, inquiry: Inquiry) -> Forecast:
    asked = question, inquiry.wanted  # `now` means other steps as time passes
    if live.last_forecast and live.last_forecast[0] == asked:
        return live.last_forecast[1]
    result = inquiry.answer()
    if question.controls is None and question.context is None and inquiry.values <= REMEMBERED_VALUES:
        live.last_forecast = asked, result
    return result


def _show(live: Live, result: Forecast) -> ForecastAnswer:
    origin = result.origin if result.timed else live.origin or 0
    answer = ForecastAnswer(
        stream=live.stored.name,
        model_version=live.record.model_version,
        status=result.status,
        component=result.component,
        controls=result.controls,
        pending_tasks=len(live.record.pending),
        origin=_show_times(np.array([result.origin]), result)[0],
        age_seconds=round(time.time() - origin / SECOND, 3) if live.timed else None,
        time=_show_times(result.keys, result),
        forecast=result.by_target(),
    )
    if result.steps is not None:
        answer["steps"] = result.steps.tolist()
    if result.timezone:
        answer["timezone"] = result.timezone
    return answer


def _show_times(keys: Ints, result: Forecast) -> list[Time]:
    if not result.timezone:
        return show_times(keys, result.timed)
    utc = pd.to_datetime(keys, unit="us", utc=True)
    return [moment.isoformat() for moment in utc.tz_convert(result.timezone).to_pydatetime()]


async def store_controls(streams: Streams, name: str, rows: list[Any]) -> ControlsReport:
    async def store(live: Live) -> ControlsReport:
        settings, last = live.record.settings, live.origin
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
        errors = [
            UnusedRow(row=row, column=column, cause=cause)
            for row, column, cause in batch.errors[: limits.MAX_REPORTED_ROWS]
        ]
        return ControlsReport(
            stream=name,
            accepted=len(batch.values),
            rejected=len(batch.errors),
            stored=len(planned),
            errors=errors,
            warnings=batch.warnings,
        )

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
