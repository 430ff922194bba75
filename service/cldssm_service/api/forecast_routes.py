"""Routes that forecast."""

import asyncio
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import ConfigDict, Field

from cldssm.questions.question import Question, QuestionKeys
from cldssm_service import limits
from cldssm_service.answers.forecasts import ControlsReport, ForecastAnswer
from cldssm_service.api.batches import StreamResults, outcome
from cldssm_service.api.bodies import asks, read_json, read_query, streams_of, takes
from cldssm_service.api.replies import reply
from cldssm_service.api.requests import Addressed, ControlsBody, NoQuery, RowList, Strict
from cldssm_service.spreadsheet import as_csv, forecast_table
from cldssm_service.streams.forecasts import Allowance, forecast, store_controls
from cldssm_service.streams.together import each

router = APIRouter(tags=["forecasts"])

OR_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}


class Asking(Addressed, QuestionKeys):
    def question(self) -> Question:
        return Question.of(**{key: getattr(self, key) for key in self.model_fields_set - {"stream", "format"}})


class ForecastQuery(Asking):
    format: Literal["json", "csv"] = "json"


class ForecastRequest(Asking):
    controls: RowList | None = Field(None, description="One row for each future step, by time or by position.")
    context: RowList | None = Field(None, description="Rows to forecast from, in place of the live state.")


class ForecastBody(ForecastRequest, ForecastQuery):
    model_config = ConfigDict(json_schema_extra={"examples": [{"horizon": 200, "level": [80, 95]}]})


class ForecastBatch(Strict):
    requests: list[ForecastRequest] = Field(max_length=limits.MAX_BATCH_STREAMS)


@router.get("/forecast", response_model=ForecastAnswer, responses=OR_CSV, openapi_extra=asks(ForecastQuery))
async def get_forecast(request: Request) -> Response:
    """Forecast from the live state. Future controls come from `POST /controls`, or are estimated."""
    return await _answer(request, _query(request))


@router.post(
    "/forecast",
    response_model=ForecastAnswer,
    responses=OR_CSV,
    openapi_extra=takes(ForecastBody, required=False) | asks(ForecastQuery),
)
async def post_forecast(request: Request) -> Response:
    """Forecast with given future controls, or from a context in place of the live state."""
    return await _answer(request, ForecastBody.model_validate(await read_json(request)).joined(_query(request)))


@router.post("/batch/forecast", response_model=StreamResults[ForecastAnswer], openapi_extra=takes(ForecastBatch))
async def forecast_many(request: Request, query: NoQuery) -> Response:
    """Forecast many streams. Each succeeds or fails alone."""
    streams, allowance = streams_of(request), Allowance()
    asked = ForecastBatch.model_validate(await read_json(request)).requests
    results = await each(asked, lambda one: outcome(one.name, forecast(streams, one.name, one.question(), allowance)))
    return reply(StreamResults(results))


@router.post("/controls", response_model=ControlsReport, openapi_extra=takes(ControlsBody))
async def post_controls(request: Request, query: Annotated[Addressed, Query()]) -> Response:
    """Store future controls, for forecasts that give none."""
    body = ControlsBody.model_validate(await read_json(request)).joined(query)
    return reply(await store_controls(streams_of(request), body.name, body.controls))


def _query(request: Request) -> ForecastQuery:
    return ForecastQuery.model_validate(read_query(request, lists=("quantiles", "level", "target")))


async def _answer(request: Request, asked: ForecastQuery) -> Response:
    answer = await forecast(streams_of(request), asked.name, asked.question(), Allowance())
    if asked.format == "json":
        return reply(answer)
    return Response(await asyncio.to_thread(lambda: as_csv(forecast_table(answer))), media_type="text/csv")
