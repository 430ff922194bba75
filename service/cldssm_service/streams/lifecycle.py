"""Creating, changing, describing and deleting streams."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Any

import orjson

from cldssm.errors import ConflictError
from cldssm.settings import Settings
from cldssm.settings.workload import check_workload
from cldssm.time.durations import SECOND
from cldssm_service.answers import StreamInfo
from cldssm_service.answers.streams import KeptVersion, Undoable
from cldssm_service.streams import creation, lineage
from cldssm_service.streams.closing import now
from cldssm_service.streams.listing import summary_fields
from cldssm_service.streams.live import Live, stored_rows
from cldssm_service.streams.migration import BEFORE_ALL
from cldssm_service.streams.record import Record, Version
from cldssm_service.streams.showing import show_time
from cldssm_service.streams.signs import skill_of
from cldssm_service.streams.stored import no_such_stream
from cldssm_service.streams.streams import Streams


async def put_stream(streams: Streams, name: str, given: dict[str, Any], like: str | None) -> bool:
    """Create the stream or change its settings. True if it is new. `like` gives an existing stream nothing new."""

    async def put(live: Live) -> bool:
        if live.stored.is_new:
            await live.append(live.record)
            return True
        own = creation.merged(live.record.settings.model_dump(), given)
        await reconfigure(live, Settings.model_validate(own) if like else creation.with_defaults(streams.config, given))
        return False

    async def create() -> Live:
        if like:
            return await creation.stream_like(streams, name, like, given)
        return await creation.blank_stream(streams, name, creation.with_defaults(streams.config, given))

    return await streams.run(name, put, create)


async def reconfigure(live: Live, settings: Settings) -> None:
    """The learned states stay as they are, and take the settings when they are loaded."""
    old = live.record
    if settings == old.settings:
        return
    if any(getattr(settings, key) != getattr(old.settings, key) for key in ("model", "training", "horizon")):
        check_workload(settings)
    forecaster = await asyncio.to_thread(live.forecaster.reconfigured, settings)
    same_controls = settings.controls == old.settings.controls
    record = replace(old, settings=settings, controls=old.controls if same_controls else None)
    if old.closed_through == BEFORE_ALL:  # anything may have changed, so a rolled-back model may not fit
        record = lineage.without_undone(record)
    await live.stored.rewrite(record, stored_rows(forecaster), keep_tail=False)


async def delete_stream(streams: Streams, name: str) -> None:
    if not await streams.store.delete(name):
        raise no_such_stream(name)
    streams.forget(name)


async def describe_stream(streams: Streams, name: str) -> StreamInfo:
    return await streams.run(name, lambda live: asyncio.to_thread(_describe, live))


def _describe(live: Live) -> StreamInfo:
    record, summary, performance = live.record, live.forecaster.summary(), live.forecaster.performance()
    parked = sum(job.rows for job in record.jobs if job.parked)
    signs = live.signs._replace(skill=skill_of(performance))
    return StreamInfo(
        **record.settings.model_dump(mode="json")
        | summary_fields(live.stored.name, orjson.loads(record.outline(live.stored.stamp.id)), signs, now())
        | {"step": record.settings.step or summary.step},
        rows=summary.rows + record.other_rows,
        raw_rows=summary.raw_rows + parked,
        state_bytes=summary.state_bytes,
        first_time=show_time(summary.first_key, summary.timed),
        open_task={"name": record.open_name, "rows": len(live.forecaster.open_rows)},
        versions=[_show_version(record, version) for version in lineage.restorable(record).values() if version.number],
        rollback=_show_undo(live),
        faults={"count": record.faults.count, "recent": list(record.faults.recent)},
        file_options=record.file_options,
        performance=performance,
    )


def _show_version(record: Record, version: Version) -> KeptVersion:
    created_at = version.created_at and show_time(round(version.created_at) * SECOND, timed=True)
    return {
        "version": version.number,
        "task": version.task,
        "created_at": str(created_at) if created_at else None,
        "last_time": _show_key(version.through, version.timed),
        "undone": version in record.undone,
    }


def _show_undo(live: Live) -> Undoable | None:
    with suppress(ConflictError):
        target, span = lineage.undo_of_last_request(live.record)
        standing = [job for job in live.record.jobs if not (job.undone or job.discarded)]
        return span and {
            "version": target.number,
            "tasks": sum(job.through > span.after for job in standing),
            "after": _show_key(span.after, live.timed),
            "last_time": _show_key(span.through, live.timed),
        }
    return None


def _show_key(key: int, timed: bool) -> str | int | None:
    return None if key == BEFORE_ALL else show_time(key, timed)
