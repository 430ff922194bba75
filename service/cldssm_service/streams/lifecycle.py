"""Creating, changing, describing and deleting streams."""

import asyncio
from dataclasses import replace

import orjson

from cldssm.rows.batch import concatenate
from cldssm.settings import Settings
from cldssm_service.answers import StreamInfo, StreamList, StreamSummary
from cldssm_service.streams.cache import Streams
from cldssm_service.streams.live import Live
from cldssm_service.streams.record import new_key
from cldssm_service.streams.showing import show_time
from cldssm_service.streams.stored import no_such_stream


async def put_stream(streams: Streams, name: str, settings: Settings) -> bool:
    """Create the stream or change its settings. True if it is new."""

    async def put(live: Live) -> bool:
        if live.stored.is_new:
            await live.append(live.record)
            return True
        await reconfigure(live, settings)
        return False

    async def create() -> Settings:
        return settings

    return await streams.run(name, put, create)


async def reconfigure(live: Live, settings: Settings) -> None:
    old = live.record
    if settings == old.settings:
        return
    forecaster = await asyncio.to_thread(live.forecaster.reconfigured, settings)
    same_controls = settings.controls == old.settings.controls
    record = replace(old, settings=settings, controls=old.controls if same_controls else None)
    blobs = {}
    if old.state is not None:
        blobs[key := new_key()] = forecaster.snapshot()
        record = replace(record, state=key)
    parts = [rows for rows in (*forecaster.sealed, forecaster.open_rows) if rows]
    await live.stored.rewrite(record, concatenate(parts) if parts else None, blobs, keep_tail=False)


async def delete_stream(streams: Streams, name: str) -> None:
    if not await streams.store.delete(name):
        raise no_such_stream(name)
    streams.cache.pop(name, None)


async def describe_stream(streams: Streams, name: str) -> StreamInfo:
    return await streams.run(name, lambda live: asyncio.to_thread(_describe, live))


def _describe(live: Live) -> StreamInfo:
    record, summary = live.record, live.forecaster.summary()
    return StreamInfo(
        **record.settings.model_dump(mode="json")
        | orjson.loads(record.outline())
        | {"step": record.settings.step or summary.step},
        name=live.stored.name,
        rows=summary.rows + record.removed_rows,
        raw_rows=summary.raw_rows + sum(job.rows for job in record.jobs if job.parked),
        state_bytes=summary.state_bytes,
        first_time=show_time(summary.first_key, summary.timed),
        last_time=show_time(summary.last_key, summary.timed),
        open_task={"name": record.open_name, "rows": len(live.forecaster.open_rows)},
        versions=[
            {"version": version.version, "task": version.task, "created_at": None, "last_time": None, "undone": False}
            for version in record.versions
        ],
        faults={"count": record.faults.count, "recent": list(record.faults.recent)},
        performance=live.forecaster.performance(),
    )


async def list_streams(streams: Streams) -> StreamList:
    outlines = sorted((await streams.store.outlines()).items())
    return StreamList(streams=[StreamSummary(name=name, **orjson.loads(outline)) for name, outline in outlines])
