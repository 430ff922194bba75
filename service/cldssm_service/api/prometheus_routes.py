"""Routes that Prometheus writes to and scrapes."""

import asyncio
import math
import time
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import Field

from cldssm.errors import InvalidInputError
from cldssm.questions.question import Length, Question
from cldssm_service.api.bodies import read_packed, streams_of, takes
from cldssm_service.api.problems import REMOTE_WRITE_PATH
from cldssm_service.api.requests import Strict
from cldssm_service.errors import UnsupportedTypeError
from cldssm_service.limits import MEBIBYTE
from cldssm_service.prometheus.labels import shard_of
from cldssm_service.prometheus.remote_write import parse_write
from cldssm_service.prometheus.scrape import Scrapes
from cldssm_service.streams.listing import matching_names
from cldssm_service.streams.names import LONGEST_NAME
from cldssm_service.streams.telemetry import report_faults, write_series

BODY_TYPES = ("application/x-protobuf", "application/octet-stream")
TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"
SHARE_OF_TIMEOUT = 0.85  # the rest is for sending the answer

router = APIRouter(tags=["prometheus"])


class ScrapeQuery(Strict):
    match: str | None = Field(None, max_length=LONGEST_NAME, description="A pattern for the streams' names.")
    lead: Length | None = Field(None, description="A duration, or steps, after the origin. Default: the horizon.")
    quantiles: str | None = Field(None, description="Default: 0.1,0.5,0.9.")
    above: float | None = None
    below: float | None = None
    shard: int = Field(0, ge=0, description="Only the streams whose `instance` has this `hashmod`.")
    shards: int = Field(1, ge=1, description="The modulus for `shard`.")


@router.post(REMOTE_WRITE_PATH, status_code=204, openapi_extra=takes(None, *BODY_TYPES))
async def remote_write(request: Request) -> None:
    """Prometheus remote write 1.0: one stream for each series. A 400 for invalid series has written the valid ones."""
    streams = streams_of(request)
    _check_protocol(request)
    limit = streams.config.max_body_mb * MEBIBYTE
    found, invalid = await asyncio.to_thread(parse_write, await read_packed(request, limit), limit)
    await write_series(streams, found)
    if invalid:
        report_faults(invalid)
        raise InvalidInputError(f"{len(invalid):,} series are invalid, and the others were written: {invalid[0]}")


def _check_protocol(request: Request) -> None:
    """A 415 tells a sender that prefers a newer protocol, or zstd, to fall back."""
    message = request.headers.get("content-type", "").partition("proto=")[2].strip(' "') or "prometheus.WriteRequest"
    if message != "prometheus.WriteRequest" or request.headers.get("content-encoding", "snappy").lower() != "snappy":
        raise UnsupportedTypeError("send remote write 1.0: a prometheus.WriteRequest, with Content-Encoding: snappy")


@router.get("/metrics/forecasts", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def forecast_metrics(
    request: Request,
    query: Annotated[ScrapeQuery, Query()],
    x_prometheus_scrape_timeout_seconds: Annotated[float, Header(gt=0, include_in_schema=False)] = math.inf,
) -> Response:
    """Forecasts, anomaly scores and open incidents as gauges, with each stream's own labels or tags."""
    deadline = time.monotonic() + SHARE_OF_TIMEOUT * x_prometheus_scrape_timeout_seconds
    if query.shard >= query.shards:
        raise InvalidInputError("`shard` counts from 0, and must be less than `shards`")
    question = Question.of(horizon=query.lead, quantiles=query.quantiles, above=query.above, below=query.below)
    names = await matching_names(streams_of(request), query.match)
    if query.shards > 1:
        names = await asyncio.to_thread(lambda: [name for name in names if shard_of(name, query.shards) == query.shard])
    scrapes: Scrapes = request.app.state.scrapes
    return Response(await scrapes.scrape(query.model_dump_json(), names, question, deadline), media_type=TEXT_FORMAT)
