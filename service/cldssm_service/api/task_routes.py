"""Routes for tasks and their jobs."""

import time
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from cldssm_service.answers import Job, JobList
from cldssm_service.api.batches import StreamResult, StreamResults, outcome
from cldssm_service.api.bodies import read_json, streams_of, takes
from cldssm_service.api.replies import reply
from cldssm_service.api.requests import Addressed, BatchWaitQuery, CloseBatch, WaitQuery
from cldssm_service.streams.closing import close_task
from cldssm_service.streams.jobs import await_job, list_jobs, show_job
from cldssm_service.streams.repairs import discard_task, retry_task
from cldssm_service.streams.streams import Streams
from cldssm_service.streams.together import each

router = APIRouter(tags=["tasks"])

OR_PENDING: dict[int | str, dict[str, Any]] = {202: {"model": Job, "description": "The job has not ended yet."}}


@router.post(
    "/tasks/close",
    response_model=Job,
    responses=OR_PENDING,
    openapi_extra=takes(WaitQuery, required=False),
)
async def close(request: Request, query: Annotated[WaitQuery, Query()]) -> Response:
    """Close the open task, so that it is learned and its rows are deleted."""
    streams, asked = streams_of(request), WaitQuery.model_validate(await read_json(request)).joined(query)
    answer = await _awaited(streams, asked.name, await close_task(streams, asked.name), time.monotonic() + asked.wait)
    return reply(answer, _status(answer))


@router.post("/batch/close", response_model=StreamResults[Job], openapi_extra=takes(CloseBatch))
async def close_many(request: Request, query: Annotated[BatchWaitQuery, Query()]) -> Response:
    """Close the open task of many streams. Each succeeds or fails alone."""
    streams, deadline = streams_of(request), time.monotonic() + query.wait

    async def follow(closed: StreamResult[Job]) -> StreamResult[Any]:
        if closed.result is None:
            return closed
        followed = await outcome(closed.stream, _awaited(streams, closed.stream, closed.result, deadline))
        return (
            StreamResult(closed.stream, 202, followed.result)
            if followed.result and followed.result.pending
            else followed
        )

    asked = CloseBatch.model_validate(await read_json(request)).requests
    closes = await each(asked, lambda one: outcome(one.name, close_task(streams, one.name)))
    return reply(StreamResults(await each(closes, follow)))


@router.get("/tasks", response_model=JobList)
async def get_jobs(request: Request, query: Annotated[Addressed, Query()]) -> Response:
    """The recent jobs, oldest first and without their curves."""
    return reply(await list_jobs(streams_of(request), query.name))


@router.get("/tasks/{number}", response_model=Job)
async def get_job(request: Request, number: int, query: Annotated[WaitQuery, Query()]) -> Response:
    """One job, with its training curves."""
    return reply(await await_job(streams_of(request), query.name, number, time.monotonic() + query.wait))


@router.post("/tasks/{number}/retry", response_model=Job, responses=OR_PENDING)
async def retry(request: Request, number: int, query: Annotated[WaitQuery, Query()]) -> Response:
    """Queue a failed task again."""
    await retry_task(streams_of(request), query.name, number)
    answer = await await_job(streams_of(request), query.name, number, time.monotonic() + query.wait)
    return reply(answer, _status(answer))


@router.delete("/tasks/{number}", response_model=Job)
async def discard(request: Request, number: int, query: Annotated[Addressed, Query()]) -> Response:
    """Discard a queued, running or failed task with its rows, instead of learning it."""
    return reply(show_job(await discard_task(streams_of(request), query.name, number)))


async def _awaited(streams: Streams, name: str, closed: Job, deadline: float) -> Job:
    return closed if closed.number is None else await await_job(streams, name, closed.number, deadline)


def _status(answer: Job) -> int:
    return 202 if answer.pending else 200
