"""Routes that add and withdraw rows."""

import hashlib
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from cldssm_service.answers import IngestReport, Withdrawal
from cldssm_service.api.batches import StreamResults, outcome
from cldssm_service.api.bodies import asks, parse_json, read_body, read_query, streams_of, takes
from cldssm_service.api.replies import reply
from cldssm_service.api.requests import CsvQuery, IngestBatch, IngestBody, IngestQuery, NoQuery, WithdrawQuery
from cldssm_service.api.uploads import options_of, read_upload
from cldssm_service.streams.ingest import Ingest, ingest
from cldssm_service.streams.receipts import Idempotency
from cldssm_service.streams.repairs import withdraw_rows
from cldssm_service.streams.together import each
from cldssm_service.tables.series import content_digest

router = APIRouter(tags=["rows"])

IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "For a day, a repeat with the same key adds nothing. Rows with times need none.",
    "schema": {"type": "string"},
}
REPEATABLE = ("time", "target", "control", "counter", "missing")


@router.post(
    "/ingest",
    response_model=IngestReport | StreamResults[IngestReport],
    openapi_extra=takes(IngestBody, "text/csv") | asks(CsvQuery, IDEMPOTENCY_KEY),
)
async def add_rows(request: Request) -> Response:
    """Add rows, and create the stream if need be. The file options in the query are for a `text/csv` body."""
    query, content = read_query(request, REPEATABLE), await read_body(request)
    if request.headers.get("content-type", "").lower().startswith("text/csv"):
        return await _add_table(request, content, CsvQuery.model_validate(query))
    body = IngestBody.model_validate(parse_json(content)).joined(IngestQuery.model_validate(query))
    (single,) = _with_keys(request, content, [_ingest_of(body)])
    return reply(await ingest(streams_of(request), single))


@router.post(
    "/batch/ingest",
    response_model=StreamResults[IngestReport],
    openapi_extra=takes(IngestBatch) | {"parameters": [IDEMPOTENCY_KEY]},
)
async def add_rows_to_many(request: Request, query: NoQuery) -> Response:
    """Add rows to many streams. Each succeeds or fails alone."""
    content = await read_body(request)
    batch = IngestBatch.model_validate(parse_json(content))
    return reply(await _ingest_many(request, _with_keys(request, content, list(map(_ingest_of, batch.requests)))))


@router.delete("/rows", response_model=Withdrawal)
async def withdraw(request: Request, query: Annotated[WithdrawQuery, Query()]) -> Response:
    """Withdraw rows of the open task, from `first` to `last` inclusive."""
    return reply(await withdraw_rows(streams_of(request), query.name, query.first, query.last))


async def _add_table(request: Request, content: bytes, query: CsvQuery) -> Response:
    streams = streams_of(request)
    is_long, ingests = await read_upload(streams, content, query)
    ingests = _with_keys(request, content, ingests)
    return reply(await (_ingest_many(request, ingests) if is_long else ingest(streams, ingests[0])))


async def _ingest_many(request: Request, ingests: list[Ingest]) -> StreamResults[IngestReport]:
    streams = streams_of(request)
    return StreamResults(await each(ingests, lambda one: outcome(one.stream, ingest(streams, one))))


def _ingest_of(body: IngestBody) -> Ingest:
    settings = {} if body.controls is None else {"controls": body.controls}
    return Ingest(body.name, body.observations, settings=settings, **options_of(body))


def _with_keys(request: Request, content: bytes, ingests: list[Ingest]) -> list[Ingest]:
    """Each part of a request gets a key of its own, since two may go to one stream."""
    key = request.headers.get("idempotency-key")
    if not key:
        return [_known_by_content(one) for one in ingests]
    stem, fingerprint = hashlib.sha256(key.encode()).hexdigest()[:32], hashlib.sha256(content).digest()
    return [replace(one, idempotency=Idempotency(f"{stem}.{n}", fingerprint)) for n, one in enumerate(ingests)]


def _known_by_content(one: Ingest) -> Ingest:
    """Only its values tell that a table without times was sent before."""
    digest = None if isinstance(one.observations, list) else content_digest(one.observations)
    return replace(one, idempotency=Idempotency(digest.hex()[:32], digest, implied=True)) if digest else one
