"""Looking at jobs, and waiting for them."""

import asyncio
import time

import orjson

from cldssm_service import answers
from cldssm_service.streams.record import Job
from cldssm_service.streams.showing import show_time
from cldssm_service.streams.stored import Stored, no_such_stream, retrying
from cldssm_service.streams.streams import Streams

POLL_SECONDS = 0.05


def show_job(job: Job) -> answers.Job:
    return answers.Job(
        number=job.number,
        name=job.name,
        rows=job.rows,
        status=job.status,
        progress=job.progress,
        published=job.published,
        model_version=job.model_version,
        error=job.error,
        reason=job.reason,
        discarded=job.discarded,
        undone=job.undone,
        attempts=job.attempts,
        seconds=job.seconds,
        first_time=show_time(job.first, job.timed),
        last_time=show_time(job.through, job.timed),
    )


async def list_jobs(streams: Streams, name: str) -> answers.JobList:
    stored = await Stored.read(streams.store, name)
    return answers.JobList(stream=name, tasks=[show_job(job) for job in stored.record.jobs])


async def await_job(streams: Streams, name: str, number: int, deadline: float) -> answers.Job:
    """The job with its curves, once it has ended or `time.monotonic()` has passed the deadline."""
    first_seen = None

    async def look() -> answers.Job:
        nonlocal first_seen
        stored = await Stored.read(streams.store, name)
        first_seen = first_seen or stored.stamp.id
        if stored.stamp.id != first_seen:
            raise no_such_stream(name)
        job = stored.record.job(number)
        answer = show_job(job)
        answer.curves = orjson.loads(await stored.blob(job.curves)) if job.curves else None
        return answer

    while (answer := await retrying(look)).pending and time.monotonic() < deadline and not streams.stopping:
        await asyncio.sleep(POLL_SECONDS)
    return answer
