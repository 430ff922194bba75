"""Which learned states a stream keeps, and which of them a rollback returns to."""

import time
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from cldssm.errors import ConflictError
from cldssm_service.errors import NotFoundError
from cldssm_service.streams.record import Job, Record, Span, Version

EMPTY_MODEL_AGE = 4  # times the stream's own, since any learned state is a much better way back


class Undo(NamedTuple):
    target: Version
    span: Span | None  # the rows to take out of the log, beside all that was learned after the target


def with_earlier_rows(record: Record, job: Job, state: str) -> Record:
    """Add the state that has passed those rows of `job` which were there before its request, as a way back."""
    present = record.present
    earlier = Span(present.through, job.undo.after)
    return _extended(
        record, replace(present, state=state, through=earlier.through, timed=job.timed, undo=earlier, back=present.id)
    )


def with_learned(record: Record, job: Job, state: str, published: bool) -> Record:
    """Add the state that has learned `job`. A parked task is learned out of turn, and joins the latest request."""
    version = replace(record.present, task=job.number, state=state, ready=True)
    if published:
        version = replace(version, number=record.last_number + 1)
    if job.in_log:
        back = _before_request(record, job.undo)
        version = replace(version, through=job.through, timed=job.timed, undo=job.undo, back=back)
    return _extended(record, version)


def _extended(record: Record, version: Version) -> Record:
    version = replace(version, id=record.last_id + 1, created_at=time.time())
    return replace(
        without_undone(record),
        lineage=(*record.lineage, version),
        last_id=version.id,
        last_number=max(record.last_number, version.number),
    )


def without_undone(record: Record) -> Record:
    """The versions that were rolled back can no longer be restored."""
    jobs = tuple(replace(job, learned_in=None) if job.undone else job for job in record.jobs)
    return replace(record, undone=(), jobs=jobs)


def _before_request(record: Record, span: Span) -> int:
    """The id of the version from before the request with this span, whose first tasks may be learned already."""
    present = record.present
    return present.back if present.undo and present.undo.after == span.after else present.id


def thinned(record: Record, most: int) -> Record:
    """Keep version 0 and `most` others: the newest, and older ones that lie ever further apart."""
    first, *kept = record.lineage
    while len(kept) > most:
        del kept[_least_missed(kept, most)]
    return replace(record, lineage=(first, *kept))


def _least_missed(versions: list[Version], most: int) -> int:
    """A version in the middle of a request goes first, so that one file's tasks push out no others."""
    for place, (version, following) in enumerate(pairwise(versions)):
        if version.back == following.back:
            return place
    # The ages of the two neighbours say how wide a gap it would leave.
    newest = versions[-1].id
    ages = [EMPTY_MODEL_AGE * newest, *(newest + 1 - version.id for version in versions)]
    return min(range(len(versions) - (most // 2 + 1)), key=lambda place: ages[place] / ages[place + 2])


def undo_of_last_request(record: Record) -> Undo:
    span = record.in_log[-1].undo if record.in_log else record.present.undo
    if span is None:
        raise ConflictError("no task has been closed, so there is nothing to undo; DELETE /rows withdraws open rows")
    wanted = _before_request(record, span)
    for version in record.lineage:
        if version.id == wanted:
            return Undo(version, _whole_upload(record, span))
    raise ConflictError(f"the version before the last close is not kept; name one of {list(restorable(record))}")


def undo_to_version(record: Record, number: int) -> Undo:
    """The request that was being learned goes whole. Later ones keep their rows."""
    kept = restorable(record)
    if number not in kept:
        raise NotFoundError(f"version {number} is not kept; choose one of {list(kept)}")
    target, span = kept[number], record.present.undo
    if target.id > record.present.id:
        return Undo(target, None)
    if target.id == record.present.id:
        span = record.in_log[0].undo if record.in_log else None
    return Undo(target, span and _whole_upload(record, span))


def _whole_upload(record: Record, span: Span) -> Span:
    """An upload's last batches may have closed nothing."""
    spans = [span, *(job.undo for job in record.in_log), *([record.upload.span] if record.upload else [])]
    return Span(span.after, max(other.through for other in spans if other.after == span.after))


def restorable(record: Record) -> dict[int, Version]:
    """By number, the first version that has it."""
    kept: dict[int, Version] = {}
    for version in record.lineage + record.undone:
        kept.setdefault(version.number, version)
    return kept


def restored(record: Record, target: Version) -> Record:
    """The record with `target` as its present version, and each learned job marked by whether that holds it."""
    versions = record.lineage + record.undone
    place = versions.index(target)
    if target.undo:  # what the request brought after it is gone
        target = replace(target, undo=Span(target.undo.after, min(target.undo.through, target.through)))
    jobs = tuple(replace(job, undone=job.learned_in > target.id) if job.learned_in else job for job in record.jobs)
    return replace(record, lineage=(*versions[:place], target), undone=versions[place + 1 :], jobs=jobs)
