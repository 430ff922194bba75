"""The ways back: withdraw rows, discard or retry a task, undo what was closed."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from cldssm.errors import ConflictError, InvalidInputError
from cldssm.rows.batch import Rows
from cldssm.rows.closing import OPEN_TAIL_STEPS
from cldssm.rows.holds import SHORTEST_HOLD, Hold, Holds
from cldssm.rows.intake import read_rows
from cldssm_service.answers import Withdrawal
from cldssm_service.streams import lineage
from cldssm_service.streams.entries import without
from cldssm_service.streams.incidents import withdrawn_incidents
from cldssm_service.streams.migration import BEFORE_ALL
from cldssm_service.streams.receipts import with_removal
from cldssm_service.streams.record import Job, Record, Span
from cldssm_service.streams.stored import Result, Stored, retrying
from cldssm_service.streams.streams import Streams


async def withdraw_rows(streams: Streams, name: str, first: str | None, last: str | None) -> Withdrawal:
    """Remove the open task's rows between two times, either of which may be absent."""

    async def attempt() -> int:
        stored, log = await Stored.read_with_log(streams.store, name)
        if not log:
            return 0
        record, after = stored.record, stored.record.closed_through
        span = Span(
            after if first is None else max(after, _key(first, log.timed, record) - 1),
            int(log.keys[-1]) if last is None else _key(last, log.timed, record),
        )
        if count := len(log) - len(without(log, span) or ()):
            await _take_back(stored, replace(record, other_rows=record.other_rows + count), log, span)
        return count

    return Withdrawal(stream=name, withdrawn=await _repair(streams, name, attempt))


def _key(text: str, timed: bool, record: Record) -> int:
    if not timed:
        if not (text.isdecimal() and len(text) < 19):
            raise InvalidInputError(f"this stream has no times; give a step number like 12, not {text!r}")
        return int(text)
    batch = read_rows([{"time": text}], record.settings.columns, record.settings.timezone)
    if batch.times is None or not len(batch.times):
        raise InvalidInputError(f"{text!r} is not a time; write it like 2024-01-31T12:00:00Z")
    return int(batch.times[0])


async def discard_task(streams: Streams, name: str, number: int) -> Job:
    """No learned state holds a task that is not done, so without its rows the stream is as if it had never come."""

    async def attempt() -> Job:
        stored, log = await Stored.read_with_log(streams.store, name)
        job = stored.record.job(number)
        if job.discarded:
            return job
        if job.undone:
            raise ConflictError(f"task {number} was rolled back, so nothing of it is left to discard")
        if job.status == "done":
            raise ConflictError(f"task {number} is already learned; undo it with POST /streams/{{name}}/rollback")
        record = _without_job(stored.record, replace(job, discarded=True))
        await _take_back(stored, record, log, job.span)
        return record.job(number)

    return await _repair(streams, name, attempt)


def _without_job(record: Record, job: Job) -> Record:
    ended = replace(job, status="done", progress=0.0, parked=None, reserved_until=0.0)
    return replace(record.with_job(ended), other_rows=record.other_rows - (job.rows if job.parked else 0))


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
    """Restore the version `number`, or by default undo the last request that closed tasks."""

    async def attempt() -> None:
        stored, log = await Stored.read_with_log(streams.store, name)
        old = stored.record
        undo = lineage.undo_of_last_request(old) if number is None else lineage.undo_to_version(old, number)
        record = lineage.restored(old, undo.target)
        if undo.span is not None:
            record = _without_tasks(record, undo.span.after if number is None else undo.target.through)
            learned = [Span(undo.target.through, old.present.through)] if undo.target is not old.present else []
            await _take_back(stored, record, log, undo.span, *learned)
        elif undo.target is not old.present:
            if log and log.keys[0] <= undo.target.through:
                raise ConflictError(f"version {number} holds times that have new rows; withdraw or undo those first")
            await stored.rewrite(record, log, keep_tail=False)

    await _repair(streams, name, attempt)


def _without_tasks(record: Record, after: int) -> Record:
    """Undo the closes after a key that are not learned yet, so that the times before them are open."""
    for job in record.held:
        if job.through > after and (job.in_log or job.undo.after == after):
            record = _without_job(record, replace(job, undone=True))
    return replace(record, upload=None)


async def _take_back(stored: Stored, record: Record, log: Rows | None, span: Span, *learned: Span) -> None:
    """Commit `record` without the rows of `span`. Their incidents go too, and sending them again is no repeat."""
    spans = (span, *learned)
    incidents = await withdrawn_incidents(stored, spans)
    # Rows that arrive meanwhile come after a closed task, but may belong among the open ones.
    keep_tail = record.jobs != stored.record.jobs or bool(learned)
    left = without(log, span)
    record = replace(with_removal(record, spans), holds=_holds_for_hole(record, left, spans))
    await stored.rewrite(record, left, incidents=incidents, keep_tail=keep_tail)


def _holds_for_hole(record: Record, log: Rows | None, spans: Sequence[Span]) -> Holds:
    """If rows stay beyond those taken back, automatic closes wait a while for the hole to be filled."""
    after = max(record.closed_through, min(span.after for span in spans))
    if not log or not log.timed or not (later := log[log.through(after) :]):
        return ()
    tail = later.keys[-OPEN_TAIL_STEPS:]
    patience = int(tail[-1] - tail[0]) * OPEN_TAIL_STEPS // len(tail)
    start = int(later.keys[0]) if after == BEFORE_ALL else after
    return (Hold(start, int(later.keys[-1]) + max(patience, SHORTEST_HOLD)),)


async def _repair(streams: Streams, name: str, attempt: Callable[[], Awaitable[Result]]) -> Result:
    """A repair needs no model, so it also works on a stream whose model cannot be loaded."""
    result = await streams.turns.take(name, attempt)
    streams.later(name)
    return result
