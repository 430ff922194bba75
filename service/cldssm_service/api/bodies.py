"""Read request bodies within the limits, and the queries of the busiest routes.

FastAPI's own reading takes `curl -d` for a form. On a query, it spends as long as a forecast does.
"""

import asyncio
import codecs
from typing import Any

from fastapi import Request
from pydantic import BaseModel
from pydantic_core import from_json
from starlette.requests import ClientDisconnect

from cldssm.errors import InvalidInputError
from cldssm_service.errors import TooLargeError
from cldssm_service.limits import MAX_BODY_VALUES, MEBIBYTE
from cldssm_service.streams.streams import Streams
from cldssm_service.unpacking import gunzip

VALUES_PER_CONTAINER = 2  # an empty list or object takes as much memory as two numbers


def streams_of(request: Request) -> Streams:
    streams: Streams = request.app.state.streams
    return streams


async def read_body(request: Request, limit_mb: int | None = None) -> bytes:
    """The unpacked body. Reading stops at the limit, by default that for every body but an import's."""
    limit = (limit_mb or streams_of(request).config.max_body_mb) * MEBIBYTE
    body = await read_packed(request, limit)
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise InvalidInputError(f"Content-Encoding {encoding[:20]!r} is not supported; use gzip, or none")
    if encoding == "gzip":
        body = await asyncio.to_thread(gunzip, body, limit)
        check_size(len(body), limit)
    return body


async def read_packed(request: Request, limit: int) -> bytes:
    """The body as it was sent, whatever its Content-Encoding."""
    check_size(int(request.headers.get("content-length", 0)), limit)
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            check_size(len(body), limit)
    except ClientDisconnect:
        raise InvalidInputError("the body was cut short") from None
    return bytes(body)


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError(f"the body is over the limit of {limit // MEBIBYTE} MiB; send smaller batches")


def parse_json(body: bytes) -> Any:
    """NaN and Infinity pass, so that they cost their row and not the batch. No body is an empty object."""
    if len(body) > MAX_BODY_VALUES:
        containers = body.count(b"[") + body.count(b"{")
        if body.count(b",") + VALUES_PER_CONTAINER * containers > MAX_BODY_VALUES:
            raise TooLargeError(f"the body is over the limit of {MAX_BODY_VALUES:,} values; send smaller batches")
    try:
        return from_json(body.removeprefix(codecs.BOM_UTF8) or b"{}", cache_strings="keys")
    except ValueError as error:
        raise InvalidInputError(
            f'the body is not JSON ({error}); send it like {{"observations": [1.5, 1.7]}}, '
            "or a table with Content-Type: text/csv"
        ) from None


async def read_json(request: Request) -> Any:
    return parse_json(await read_body(request))


def takes(model: type[BaseModel] | None, *raw_types: str, required: bool = True) -> dict[str, Any]:
    """OpenAPI's description of a body that the route reads itself."""
    content: dict[str, Any] = {kind: {"schema": {"type": "string", "format": "binary"}} for kind in raw_types}
    if model is not None:
        schema = model.model_json_schema(ref_template="#/components/schemas/{model}")
        content = {"application/json": {"schema": schema}} | content
    return {"requestBody": {"required": required, "content": content}}


def read_query(request: Request, lists: tuple[str, ...]) -> dict[str, Any]:
    """The keys in `lists` may repeat."""
    query: dict[str, Any] = {}
    for key, value in request.query_params.multi_items():
        query[key] = [*query.get(key, ()), value] if key in lists else value
    return query


def asks(model: type[BaseModel], *more: dict[str, Any]) -> dict[str, Any]:
    """OpenAPI's description of a query that the route reads itself."""
    keys = model.model_json_schema()["properties"]
    return {"parameters": [*({"name": key, "in": "query", "schema": schema} for key, schema in keys.items()), *more]}


def share_definitions(openapi: dict[str, Any]) -> None:
    """Move the definitions that `takes` left inside bodies to where its references point."""
    operations = [operation for path in openapi["paths"].values() for operation in path.values()]
    for operation in operations:
        for content in operation.get("requestBody", {}).get("content", {}).values():
            openapi["components"]["schemas"].update(content["schema"].pop("$defs", {}))
