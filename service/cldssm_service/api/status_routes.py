"""Routes for those who run the service."""

import asyncio
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from cldssm_service import metrics
from cldssm_service.api.bodies import streams_of
from cldssm_service.errors import UnavailableError
from cldssm_service.streams.record import decode_record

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
        await asyncio.to_thread(_count_tasks, await streams.store.records())
        metrics.STORE_UP.set(1)
    except UnavailableError:
        metrics.STORE_UP.set(0)
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


def _count_tasks(records: dict[str, bytes]) -> None:
    statuses = Counter(job.status for data in records.values() for job in decode_record(data).held)
    metrics.STREAMS.set(len(records))
    for status in ("queued", "running", "failed"):
        metrics.TASKS.labels(status).set(statuses[status])
