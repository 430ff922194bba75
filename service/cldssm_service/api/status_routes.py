"""Routes for those who run the service."""

from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from cldssm_service import metrics
from cldssm_service.answers import StreamSummary
from cldssm_service.api.bodies import streams_of
from cldssm_service.errors import UnavailableError
from cldssm_service.streams.listing import list_streams

router = APIRouter(tags=["operations"])


@dataclass
class Health:
    status: Literal["ok"] = "ok"


@router.get("/health")
async def health(request: Request) -> Health:
    """200 if the store takes writes, else 503."""
    await streams_of(request).store.ping()
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(request: Request) -> Response:
    """Prometheus metrics. They are served also while the store is away."""
    streams = streams_of(request)
    metrics.CACHED_STREAMS.set(len(streams.cache))
    metrics.CACHE_BYTES.set(streams.cache.currsize)
    try:
        _count_tasks((await list_streams(streams)).streams)
        metrics.STORE_UP.set(1)
    except UnavailableError:
        metrics.STORE_UP.set(0)
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


def _count_tasks(outlines: list[StreamSummary]) -> None:
    metrics.STREAMS.set(len(outlines))
    metrics.TASKS.labels("pending").set(sum(outline.pending_tasks for outline in outlines))
    metrics.TASKS.labels("failed").set(sum(outline.failed_tasks for outline in outlines))
