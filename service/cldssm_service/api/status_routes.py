"""Routes for those who run the service."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from cldssm_service import metrics
from cldssm_service.api.bodies import streams_of
from cldssm_service.errors import UnavailableError

router = APIRouter(tags=["operations"])


@dataclass
class Health:
    status: Literal["ok"] = "ok"


@router.get("/health")
async def health(request: Request) -> Health:
    """200 if the store takes rows, else 503."""
    await streams_of(request).store.ping()
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(request: Request) -> Response:
    """Prometheus metrics. They are served also while the store is away."""
    streams = streams_of(request)
    metrics.CACHED_STREAMS.set(len(streams.cache))
    metrics.CACHE_BYTES.set(streams.cache.currsize)
    try:
        _count_tasks((await streams.store.outlines()).values())
        metrics.STORE_UP.set(1)
    except UnavailableError:
        metrics.STORE_UP.set(0)
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


def _count_tasks(encoded: Iterable[bytes]) -> None:
    outlines = list(map(orjson.loads, encoded))
    metrics.STREAMS.set(len(outlines))
    for status in ("pending", "failed"):
        metrics.TASKS.labels(status).set(sum(outline[f"{status}_tasks"] for outline in outlines))
