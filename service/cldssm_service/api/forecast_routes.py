"""Routes that forecast."""

from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Query, Request, Response

from cldssm_service.api.batches import Outcomes, each, outcome
from cldssm_service.api.bodies import asks, read_json, read_query, streams_of, takes
from cldssm_service.api.replies import reply
from cldssm_service.api.requests import Addressed, ControlsBody, ForecastBatch, ForecastBody, ForecastQuery, NoQuery
from cldssm_service.offload import offload
from cldssm_service.spreadsheet import forecast_csv
from cldssm_service.streams.answers import ControlsAnswer, ForecastAnswer
from cldssm_service.streams.forecasts import Allowance, forecast, store_controls

router = APIRouter(tags=["forecasts"])

OR_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}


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


@router.post("/batch/forecast", response_model=Outcomes[ForecastAnswer], openapi_extra=takes(ForecastBatch))
async def forecast_many(request: Request, query: NoQuery) -> Response:
    """Forecast many streams. Each succeeds or fails alone."""
    streams, allowance = streams_of(request), Allowance()
    asked = ForecastBatch.model_validate(await read_json(request)).requests
    results = await each(asked, lambda one: outcome(one.name, forecast(streams, one.name, one.question(), allowance)))
    return reply(Outcomes(results))


@router.post("/controls", response_model=ControlsAnswer, openapi_extra=takes(ControlsBody))
async def post_controls(request: Request, query: Annotated[Addressed, Query()]) -> Response:
    """Store future controls, for forecasts that give none."""
    body = ControlsBody.model_validate(await read_json(request)).joined(query)
    return reply(await store_controls(streams_of(request), body.name, body.controls))


def _query(request: Request) -> ForecastQuery:
    return ForecastQuery.model_validate(read_query(request, lists=("quantiles", "level")))


async def _answer(request: Request, asked: ForecastQuery) -> Response:
    answer = await forecast(streams_of(request), asked.name, asked.question(), Allowance())
    as_json = reply(answer)
    if asked.format == "json":
        return as_json
    text = await offload(len(as_json.body), lambda: forecast_csv(orjson.loads(as_json.body)))
    return Response(text, media_type="text/csv")
