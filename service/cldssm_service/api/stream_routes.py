"""Routes for streams as a whole."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from cldssm.errors import InvalidInputError
from cldssm_service.answers import History, IncidentList, StreamInfo, StreamList
from cldssm_service.api.bodies import read_body, read_json, streams_of, takes
from cldssm_service.api.replies import reply
from cldssm_service.api.requests import (
    HistoryQuery,
    IncidentsQuery,
    Likeness,
    NoQuery,
    PathName,
    RollbackBody,
    StreamBody,
    StreamsQuery,
)
from cldssm_service.streams.history import history
from cldssm_service.streams.incidents import list_incidents, newest_incidents
from cldssm_service.streams.lifecycle import delete_stream, describe_stream, put_stream
from cldssm_service.streams.listing import list_streams
from cldssm_service.streams.repairs import roll_back
from cldssm_service.streams.transfer import export_stream, import_stream

router = APIRouter(tags=["streams"])

BINARY = "application/octet-stream"


@router.get("/streams", response_model=StreamList)
async def get_streams(request: Request, query: Annotated[StreamsQuery, Query()]) -> Response:
    """The streams, with what is most pressing about each. It loads no model."""
    return reply(await list_streams(streams_of(request), **dict(query)))


@router.get("/anomalies", response_model=IncidentList)
async def get_incidents(request: Request, query: Annotated[IncidentsQuery, Query()]) -> Response:
    """Incidents, in the order in which they were raised."""
    store = streams_of(request).store
    if query.newest:
        return reply(await newest_incidents(store, query.newest, query.stream, query.match))
    return reply(await list_incidents(store, query.after, query.stream, query.match))


@router.put(
    "/streams/{name}",
    response_model=StreamInfo,
    responses={201: {"model": StreamInfo, "description": "The stream is new."}},
    openapi_extra=takes(StreamBody),
)
async def put(request: Request, name: PathName, query: NoQuery) -> Response:
    """Create a stream, or replace its settings."""
    streams, given = streams_of(request), await read_json(request)
    if not isinstance(given, dict):
        raise InvalidInputError('the body must be a JSON object, like {"targets": ["load"]}')
    like = Likeness(like=given.pop("like", None)).like
    is_new = await put_stream(streams, name, given, like)
    return reply(await describe_stream(streams, name), 201 if is_new else 200)


@router.get("/streams/{name}", response_model=StreamInfo)
async def get_stream(request: Request, name: PathName, query: NoQuery) -> Response:
    """A stream's settings, state and live performance."""
    return reply(await describe_stream(streams_of(request), name))


@router.delete("/streams/{name}", status_code=204)
async def delete(request: Request, name: PathName, query: NoQuery) -> None:
    """Remove a stream entirely."""
    await delete_stream(streams_of(request), name)


@router.post("/streams/{name}/rollback", response_model=StreamInfo, openapi_extra=takes(RollbackBody, required=False))
async def rollback(request: Request, name: PathName, query: Annotated[RollbackBody, Query()]) -> Response:
    """Undo the last request that closed tasks, or restore a version. The undone times take rows again."""
    body = RollbackBody.model_validate(await read_json(request))
    await roll_back(streams_of(request), name, query.version if body.version is None else body.version)
    return reply(await describe_stream(streams_of(request), name))


@router.get("/streams/{name}/history", response_model=History)
async def get_history(request: Request, name: PathName, query: Annotated[HistoryQuery, Query()]) -> Response:
    """The model's fit to the learned rows, the rows not yet learned, anomalies and task boundaries."""
    return reply(await history(streams_of(request), name, query.target, query.points))


@router.get("/streams/{name}/export", response_class=Response, responses={200: {"content": {BINARY: {}}}})
async def export(request: Request, name: PathName, query: NoQuery) -> Response:
    """The whole stream as one file."""
    return Response(await export_stream(streams_of(request), name), media_type=BINARY)


@router.post("/streams/{name}/import", response_model=StreamInfo, status_code=201, openapi_extra=takes(None, BINARY))
async def import_(request: Request, name: PathName, query: NoQuery) -> Response:
    """Create a stream from an exported file."""
    streams = streams_of(request)
    await import_stream(streams, name, await read_body(request, streams.config.max_import_mb))
    return reply(await describe_stream(streams, name), 201)
