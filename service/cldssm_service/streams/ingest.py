"""Adding rows to a stream."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from cldssm.errors import ConflictError, InvalidInputError
from cldssm.rows.batch import Batch, RowError, Rows
from cldssm.rows.intake import infer_columns
from cldssm.rows.review import Review
from cldssm.settings import Settings
from cldssm.time.durations import Duration
from cldssm_service import answers, limits, metrics
from cldssm_service.answers import IngestReport, UnusedRow
from cldssm_service.errors import BacklogFullError
from cldssm_service.offload import offload
from cldssm_service.store.base import Receipt
from cldssm_service.streams.cache import Streams, with_defaults
from cldssm_service.streams.closing import close_due, close_task, cut
from cldssm_service.streams.jobs import show_closed
from cldssm_service.streams.live import Live
from cldssm_service.streams.record import Job, Record
from cldssm_service.streams.repairs import compact_log
from cldssm_service.streams.showing import show_anomalies

SHOWN_CAUSES = 3

_ANSWER = TypeAdapter(IngestReport)


class Idempotency(NamedTuple):
    key: str
    fingerprint: bytes  # of the request, at a fixed length


class Remarks(NamedTuple):
    """What the table reader adds to the answer."""

    rejected: Sequence[RowError] = ()
    warnings: Sequence[str] = ()
    notes: dict[str, Any] | None = None


@dataclass(frozen=True)
class Ingest:
    stream: str
    observations: list[Any] | pd.DataFrame  # a frame's index gives the rows' numbers
    task: str | None = None
    close: bool = False
    settings: dict[str, Any] = field(default_factory=dict)  # for a new stream; an existing one must agree
    remarks: Remarks = field(default_factory=Remarks)
    idempotency: Idempotency | None = None


class _Appended(NamedTuple):
    answer: IngestReport
    close_through: int | None  # for a close that the request asks for
    close_is_due: bool
    receipted: bytes | None  # the answer as its receipt has it


async def ingest(streams: Streams, request: Ingest) -> IngestReport:
    """The rows are one commit. The closes that follow are others, which a retry makes up for after a crash."""
    name = request.stream
    answer, through, close_is_due, receipted = await streams.run(
        name, lambda live: _append(streams, live, request), lambda: _first_settings(streams, request)
    )
    if close_is_due and (job := await close_due(streams, name)):
        answer.closed = show_closed(job)
    if through is not None:
        answer.closed = show_closed(await close_task(streams, name, through))
    if answer.updated:
        await streams.run(name, compact_log)
    if (receipt := _receipt(request, answer)) and receipt.value != receipted:
        await streams.run(name, lambda live: live.stored.append(live.record, receipt=receipt))
    return answer


async def _first_settings(streams: Streams, request: Ingest) -> Settings:
    given = request.settings
    if "targets" not in given:
        named = given.get("controls", streams.config.stream_defaults.get("controls", ()))
        targets, controls = await asyncio.to_thread(infer_columns, request.observations, named)
        given = given | {"targets": targets, "controls": controls}
    return with_defaults(streams.config, given)


async def _append(streams: Streams, live: Live, request: Ingest) -> _Appended:
    if earlier := await _earlier_answer(live, request):
        return earlier
    forecaster, was_new = live.forecaster, live.stored.is_new
    _check_agreement(request, forecaster.settings)
    size = live.values_in(len(request.observations))
    batch = await offload(size, lambda: forecaster.read(request.observations))
    review = await offload(size, lambda: forecaster.review(batch, now=time.time_ns() // 1000))
    record, closed = _retagged(live, request.task, review.rows)
    answer = _answer(request, review, record)
    answer.closed = show_closed(closed) if closed else None
    answer.created = forecaster.settings.model_dump(mode="json") if was_new else None
    receipt = _receipt(request, answer)
    if review.rows:
        _check_backlog(live.record, streams.config.max_backlog_rows)
    if review.rows or receipt or was_new:
        anomalies = await live.append(record, review.rows, receipt)
        answer.anomalies = show_anomalies(anomalies, review.rows.timed)
    metrics.count_rows(answer)
    through = _close_through(live, batch) if request.close else None
    return _Appended(answer, through, forecaster.close_due() is not None, receipt and receipt.value)


def _close_through(live: Live, batch: Batch) -> int | None:
    """A retry of an old batch must not close the rows that came after its own close."""
    open_keys = live.forecaster.open_rows.keys
    if batch.times is not None and len(batch.times) and len(open_keys) and batch.times.max() < open_keys[0]:
        return int(batch.times.max())
    return live.last_key


def _check_agreement(request: Ingest, settings: Settings) -> None:
    """Refuse what the request says about the stream, if the stream would silently do otherwise."""
    given = request.settings
    differing = {
        "controls": not set(given.get("controls", ())) <= set(settings.controls),
        "timezone": given.get("timezone", settings.timezone) != settings.timezone,
        "step": "step" in given and settings.step and Duration.parse(given["step"]) != Duration.parse(settings.step),
    }
    for key, differs in differing.items():
        if differs:
            raise ConflictError(
                f"the stream has {key} {getattr(settings, key)!r}, not {given[key]!r}; "
                "leave that out, or change the stream with PUT /streams/{name}"
            )


def _retagged(live: Live, tag: str | None, rows: Rows) -> tuple[Record, Job | answers.Job | None]:
    """Rows that are newer than the open task and carry another tag first close it."""
    record = live.record
    if tag is None or tag == record.open_name or not rows:
        return record, None
    open_keys = live.forecaster.open_rows.keys
    if not len(open_keys):
        return replace(record, open_name=tag), None
    if rows.keys[-1] <= open_keys[-1]:
        return record, None
    closed = cut(record, np.union1d(open_keys, rows.keys), rows.timed, int(open_keys[-1]))
    return replace(record.with_job(closed) if isinstance(closed, Job) else record, open_name=tag), closed


def _answer(request: Ingest, review: Review, record: Record) -> IngestReport:
    errors, remarks = review.errors[: limits.MAX_REPORTED_ROWS], request.remarks
    if isinstance(request.observations, pd.DataFrame):
        errors = [error._replace(row=int(request.observations.index[error.row])) for error in errors]
        errors = sorted([*errors, *remarks.rejected], key=lambda error: error.row)[: limits.MAX_REPORTED_ROWS]
    counts = (review.accepted, review.updated, review.duplicate, review.late)
    faults = [UnusedRow(row=int(row), column=column, cause=cause) for row, column, cause in errors]
    rejected = review.rejected + len(remarks.rejected)
    warnings = [*remarks.warnings, *review.warnings]
    answer = IngestReport(
        stream=request.stream,
        accepted=review.accepted,
        updated=review.updated,
        duplicate=review.duplicate,
        late=review.late,
        rejected=rejected,
        errors=faults,
        warnings=warnings,
        task=record.open_name,
        notes=remarks.notes,
    )
    if rejected and not any(counts):
        metrics.count_rows(answer)
        raise nothing_usable(errors)
    return answer


def nothing_usable(errors: Sequence[RowError]) -> InvalidInputError:
    causes = [
        f"row {row}{'' if column is None else f', column {column!r}'}: {cause}"
        for row, column, cause in errors[:SHOWN_CAUSES]
    ]
    return InvalidInputError(f"no row could be used. {'. '.join(causes)}")


def _check_backlog(record: Record, max_rows: int) -> None:
    held = record.held
    if len(held) >= limits.MAX_HELD_TASKS or sum(job.rows for job in held if job.pending) >= max_rows:
        raise BacklogFullError(
            f"{len(held)} tasks with {sum(job.rows for job in held):,} rows wait to be learned, which is the limit; "
            "retry once a worker has caught up, and see GET /tasks for failed tasks to retry or discard"
        )


def _receipt(request: Ingest, answer: IngestReport) -> Receipt | None:
    if request.idempotency is None:
        return None
    key, fingerprint = request.idempotency
    return Receipt(key, fingerprint + _ANSWER.dump_json(answer), limits.RECEIPT_SECONDS)


async def _earlier_answer(live: Live, request: Ingest) -> _Appended | None:
    if request.idempotency is None:
        return None
    key, fingerprint = request.idempotency
    receipt = await live.stored.store.receipt(request.stream, live.stored.stamp.id, key)
    if receipt is None:
        return None
    if not receipt.startswith(fingerprint):
        raise InvalidInputError("this Idempotency-Key was used for another request; give each batch a key of its own")
    answer = _ANSWER.validate_json(receipt.removeprefix(fingerprint))
    unclosed = request.close and (answer.closed is None or answer.closed.name != answer.task)
    return _Appended(answer, live.last_key if unclosed else None, False, receipt)
