"""The ways back: withdraw rows, discard or retry a task, restore an earlier model."""

import asyncio
from dataclasses import replace

from cldssm.errors import ConflictError, InvalidInputError
from cldssm.rows.batch import Rows
from cldssm.rows.intake import read_rows
from cldssm_service.answers import Withdrawal
from cldssm_service.errors import NotFoundError
from cldssm_service.streams.cache import Streams
from cldssm_service.streams.live import Live
from cldssm_service.streams.record import Job, Record, Version, new_key
from cldssm_service.streams.stored import Stored, retrying

SPARE_LOG_ROWS = 4096


def without(log: Rows | None, first: int, last: int) -> Rows | None:
    """The log less the rows from `first` to `last`."""
    return log and log[(log.keys < first) | (log.keys > last)]


async def withdraw_rows(streams: Streams, name: str, first: str | None, last: str | None) -> Withdrawal:
    """Remove the open task's rows between two times, either of which may be absent."""

    async def attempt() -> int:
        stored, log = await Stored.read_with_log(streams.store, name)
        if not log:
            return 0
        record = stored.record
        lowest = max([job.through + 1 for job in record.jobs if job.in_log], default=int(log.keys[0]))
        low = lowest if first is None else max(lowest, _key(first, log.timed, record))
        kept = without(log, low, int(log.keys[-1]) if last is None else _key(last, log.timed, record))
        if count := len(log) - len(kept or ()):
            await stored.rewrite(replace(record, removed_rows=record.removed_rows + count), kept, keep_tail=False)
        return count

    return Withdrawal(stream=name, withdrawn=await retrying(attempt))


def _key(text: str, timed: bool, record: Record) -> int:
    if not timed:
        if not (text.isdecimal() and len(text) < 19):
            raise InvalidInputError(f"this stream has no times; give a step number like 12, not {text!r}")
        return int(text)
    batch = read_rows([{"time": text}], record.settings.columns, record.settings.timezone)
    if batch.times is None or not len(batch.times):
        raise InvalidInputError(f"{text!r} is not a time; write it like 2024-01-31T12:00:00Z")
    return int(batch.times[0])


async def compact_log(live: Live) -> None:
    """Corrections of the same rows would otherwise make the log grow without end."""
    if live.logged > 2 * live.forecaster.summary().raw_rows + SPARE_LOG_ROWS:
        stored, log = await Stored.read_with_log(live.stored.store, live.stored.name)
        await stored.rewrite(stored.record, log, keep_tail=True)


async def discard_task(streams: Streams, name: str, number: int) -> Job:
    async def attempt() -> Job:
        stored, log = await Stored.read_with_log(streams.store, name)
        job = stored.record.job(number)
        if job.discarded:
            return job
        if job.status == "done":
            raise ConflictError(f"task {number} is already learned; undo it with POST /streams/{{name}}/rollback")
        discarded = replace(job, status="done", discarded=True, parked=None, reserved_until=0.0)
        record = stored.record.with_job(discarded)
        if job.in_log:
            record = replace(record, removed_rows=record.removed_rows + job.rows)
            await stored.rewrite(record, without(log, job.first, job.through), keep_tail=True)
        else:
            await stored.update(record)
        return discarded

    return await retrying(attempt)


async def retry_task(streams: Streams, name: str, number: int) -> None:
    async def attempt() -> None:
        stored = await Stored.read(streams.store, name)
        job = stored.record.job(number)
        if job.status == "done":
            raise ConflictError(f"task {number} is done, and its rows are gone; only a failed task can be retried")
        if job.status == "failed":
            await stored.update(stored.record.with_job(replace(job, status="queued", failures=0, deaths=0)))

    await retrying(attempt)


async def roll_back(streams: Streams, name: str, number: int | None) -> None:
    """Restore a kept version: by default, the one before the present."""

    async def restore(live: Live) -> None:
        version, key = _version(live.record, number), new_key()
        state = await asyncio.to_thread(live.forecaster.rolled_back, await live.stored.blob(version.state))
        record = replace(live.record, state=key, model_version=version.version, epoch=live.record.epoch + 1)
        await live.stored.update(record, {key: state})

    await streams.run(name, restore)


def _version(record: Record, number: int | None) -> Version:
    kept = {version.version: version for version in record.versions}
    if number is None:
        number = max((other for other in kept if other < record.model_version), default=None)
        if number is None:
            raise ConflictError(f"no version before {record.model_version} is kept; to start anew, delete the stream")
    if number not in kept:
        raise NotFoundError(f"version {number} is not kept; choose one of {list(kept)}")
    return kept[number]
