"""Adding rows to a stream."""

import asyncio
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cldssm.errors import ConflictError
from cldssm.limits import MIN_TASK_ROWS
from cldssm.rows.batch import Batch, Rows
from cldssm.rows.intake import infer_columns
from cldssm.rows.review import Review
from cldssm.settings import Settings
from cldssm.time.durations import Duration
from cldssm_service import answers, limits, metrics
from cldssm_service.answers import IngestReport
from cldssm_service.errors import BacklogFullError
from cldssm_service.offload import offload
from cldssm_service.streams import closing, creation
from cldssm_service.streams.jobs import show_job
from cldssm_service.streams.live import Live
from cldssm_service.streams.receipts import Idempotency, Taken, taken_earlier
from cldssm_service.streams.record import Record, Span, Upload
from cldssm_service.streams.reporting import Remarks, as_repeat, nothing_usable, report_of, with_sample
from cldssm_service.streams.showing import show_anomalies
from cldssm_service.streams.streams import Streams

SPARE_LOG_ROWS = 4096


@dataclass(frozen=True)
class Ingest:
    stream: str
    observations: list[Any] | pd.DataFrame  # a table's frame, whose index gives the rows' numbers
    task: str | None = None
    close: bool = False
    settings: dict[str, Any] = field(default_factory=dict)  # for a new stream; an existing one must agree
    suggested: dict[str, Any] = field(default_factory=dict)  # for a new stream, unless a rule says otherwise
    like: str | None = None
    upload: str | None = None
    dry_run: bool = False
    remarks: Remarks = field(default_factory=Remarks)
    idempotency: Idempotency | None = None
    file_options: dict[str, Any] | None = None


class _Appended(NamedTuple):
    taken: Taken
    own: Span | None = None  # its rows, if it may close some
    close_through: int | None = None  # for a close that it asks for
    close_is_due: bool = False
    is_repeat: bool = False


async def ingest(streams: Streams, request: Ingest) -> IngestReport:
    """The rows are one commit. The closes that follow are others, which a retry makes up for after a crash."""
    name = request.stream
    taken, own, through, close_is_due, is_repeat = await streams.run(
        name, lambda live: _append(streams, live, request), lambda: _new_stream(streams, request)
    )
    report, closed = taken.report, taken.report.closed
    if request.dry_run:
        return report
    if close_is_due:
        report.closed = await streams.run(name, lambda live: closing.close_due(live, own)) or closed
    if through is not None:
        try:
            report.closed = await streams.run(name, lambda live: closing.close_open(live, through, own))
        except ConflictError as error:
            report.warnings.append(f"the rows were taken, but their task was not closed: {error}")
    if report.updated:
        await streams.run(name, _compact)
    if report.closed is not closed and not is_repeat and (receipt := taken.receipt(request.idempotency)):
        await streams.run(name, lambda live: live.stored.append(live.record, receipt=receipt))
    return report


async def _new_stream(streams: Streams, request: Ingest) -> Live:
    ruled = creation.ruled_settings(streams.config, request.stream)
    if request.like:
        return await creation.stream_like(streams, request.stream, request.like, request.settings)
    given = creation.merged(request.suggested | ruled, request.settings)
    if "targets" not in given:
        named = given.get("controls", streams.config.stream_defaults.get("controls", ()))
        targets, controls = await asyncio.to_thread(infer_columns, request.observations, named)
        given |= {"targets": targets, "controls": controls}
    return await creation.blank_stream(streams, request.stream, creation.with_defaults(streams.config, given))


async def _append(streams: Streams, live: Live, request: Ingest) -> _Appended:
    if earlier := await taken_earlier(live.stored, request.idempotency):
        return _repeated(live, request, earlier)
    forecaster, was_new = live.forecaster, live.stored.is_new
    _check_agreement(request, forecaster.settings)

    def judge() -> tuple[Batch, Review]:
        batch = forecaster.read(request.observations)
        return batch, forecaster.review(batch, closing.now(), live.record.holds)

    batch, review = await offload(live.values_in(len(request.observations)), judge)
    rows = review.rows
    record, closed = _retagged(live, request.task, rows)
    report = report_of(request.stream, request.observations, request.remarks, review)
    report.task, report.created = record.open_name, forecaster.settings.model_dump(mode="json") if was_new else None
    if request.dry_run or request.file_options is not None:
        with_sample(report, batch, forecaster.settings.columns)
    if not (rows or report.duplicate or report.late) and report.rejected:
        if not request.dry_run:
            metrics.count_rows(report)
        raise nothing_usable(report.errors)
    if rows and (refusal := backlog_refusal(live.record, streams.config.max_backlog_rows)):
        raise refusal
    taken = Taken(report, int(rows.keys[-1]) if rows else None, record.removals)
    if request.dry_run:
        return _Appended(taken)
    report.closed = closed
    record = _noted(record, live, request, review) if rows else record
    if rows or request.idempotency or was_new:
        receipt = taken.receipt(request.idempotency)
        report.anomalies = show_anomalies(await live.append(record, rows, receipt), rows.timed)
    metrics.count_rows(report)
    only_late = report.late and not (rows or report.duplicate)
    through = _close_through(live, batch) if request.close and not only_late else None
    is_due = bool(closing.due_ends(live))
    own = _own_rows(live, request, rows) if is_due or through is not None else None
    return _Appended(taken, own, through, is_due)


def _repeated(live: Live, request: Ingest, earlier: Taken) -> _Appended:
    """The first try may have ended before its closes."""
    report = earlier.report
    unclosed = request.close and (report.closed is None or report.closed.name != report.task)
    through = live.origin if earlier.last_key is None else earlier.last_key
    if request.dry_run or (request.idempotency and request.idempotency.implied):
        earlier = earlier._replace(report=as_repeat(report))
    return _Appended(earlier, close_through=through if unclosed else None, is_repeat=True)


def _noted(record: Record, live: Live, request: Ingest, review: Review) -> Record:
    """The record with what must be remembered of rows that it takes. It is the same object if that is nothing."""
    notes: dict[str, Any] = {"holds": review.holds}
    if request.file_options is not None:
        notes["file_options"] = request.file_options
    if request.upload:
        span = closing.own_span(live, review.rows.keys)
        if record.upload and record.upload.name == request.upload:
            span = Span(min(span.after, record.upload.span.after), max(span.through, record.upload.span.through))
        notes["upload"] = Upload(request.upload, span)
    return record if all(getattr(record, key) == value for key, value in notes.items()) else replace(record, **notes)


def _own_rows(live: Live, request: Ingest, rows: Rows) -> Span | None:
    upload = live.record.upload
    if upload and upload.name == request.upload:
        return upload.span
    return closing.own_span(live, rows.keys) if rows else None


def _close_through(live: Live, batch: Batch) -> int | None:
    """A retry of an old batch must not close the rows that came after its own close."""
    open_keys = live.forecaster.open_rows.keys
    if batch.times is not None and len(batch.times) and len(open_keys) and batch.times.max() < open_keys[0]:
        return int(batch.times.max())
    return live.forecaster.last_key


def _check_agreement(request: Ingest, settings: Settings) -> None:
    """Refuse what the request says about the stream, if the stream would silently do otherwise."""
    if not (given := request.settings):
        return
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


def _retagged(live: Live, tag: str | None, rows: Rows) -> tuple[Record, answers.Job | None]:
    """Rows that are newer than the open task and carry another tag first close it."""
    record = live.record
    if tag is None or tag == record.open_name or not rows:
        return record, None
    try:
        end = live.forecaster.close_through()
    except ConflictError:  # the grid is not clear yet, so the rows are carried on; the review warns of it
        end = None
    if end is None or end <= record.closed_through:
        return replace(record, open_name=tag), None
    if rows.keys[-1] <= end:
        return record, None
    keys = np.union1d(live.forecaster.open_rows.keys, rows.keys)
    if (count := int(keys.searchsorted(end, "right"))) < MIN_TASK_ROWS:
        return replace(record, open_name=tag), closing.deferred(record, count)
    record = closing.with_closes(record, keys, rows.timed, [end])
    return replace(record, open_name=tag), show_job(record.jobs[-1])


def backlog_refusal(record: Record, max_rows: int) -> BacklogFullError | None:
    held = record.held
    if not held or (len(held) < limits.MAX_HELD_TASKS and sum(job.rows for job in held if job.pending) < max_rows):
        return None
    return BacklogFullError(
        f"{len(held)} tasks with {sum(job.rows for job in held):,} rows wait to be learned, which is the limit; "
        "retry once a worker has caught up, and see GET /tasks for failed tasks to retry or discard"
    )


async def _compact(live: Live) -> None:
    """Corrections of the same rows would otherwise make the log grow without end."""
    if live.logged > SPARE_LOG_ROWS and live.logged > 2 * live.forecaster.summary().raw_rows + SPARE_LOG_ROWS:
        await live.compact()
