"""Closing tasks, which only marks boundaries in the log."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cldssm.arrays import Ints
from cldssm.limits import MIN_TASK_ROWS
from cldssm_service import answers, limits
from cldssm_service.streams.jobs import show_job
from cldssm_service.streams.live import Live
from cldssm_service.streams.record import Job, Record, Span
from cldssm_service.streams.streams import Streams


def now() -> int:
    """The server's clock, as a key."""
    return time.time_ns() // 1000


def own_span(live: Live, brought: Ints) -> Span:
    """The last stretch of the open task that holds nothing but the keys that a request brought."""
    open_rows, through = live.forecaster.open_rows, int(brought[-1])
    others = np.setdiff1d(open_rows.keys[: open_rows.through(through)], brought, assume_unique=True)
    return Span(int(others[-1]) if len(others) else live.record.closed_through, through)


def with_closes(record: Record, keys: Ints, timed: bool, ends: Sequence[int], own: Span | None = None) -> Record:
    """Close the open rows with these `keys` at each of the `ends`, for a request that brought the rows of `own`.

    To undo the request is to take back its own rows if it closed any of them, and else the tasks that it closed.
    """
    start, after = 0, record.closed_through
    earlier = [end for end in ends if own is None or end <= own.after]
    for end in ends:
        stop = int(keys.searchsorted(end, "right"))
        is_own = own is not None and end > own.after
        undo = Span(own.after, max(own.through, ends[-1])) if own and is_own else Span(after, earlier[-1])
        job = Job(record.tasks_closed + 1, record.open_name, stop - start, timed, int(keys[start]), end, undo)
        record, start = record.with_job(job), stop
    return record


def deferred(record: Record, rows: int) -> answers.Job:
    return answers.Job(name=record.open_name, rows=rows, rows_needed=MIN_TASK_ROWS - rows, status="deferred")


def due_ends(live: Live) -> list[int]:
    """The boundaries of the automatic closes that are due, as far as the stream has room for their jobs."""
    ends = live.forecaster.closes_due(now(), live.record.holds)
    return ends and ends[: max(limits.MAX_HELD_TASKS - len(live.record.held), 0)]


async def close_due(live: Live, own: Span | None = None) -> answers.Job | None:
    """Make the automatic closes that are due, and give the last job."""
    if not (ends := due_ends(live)):
        return None
    rows = live.forecaster.open_rows
    await live.append(with_closes(live.record, rows.keys, rows.timed, ends, own))
    return show_job(live.record.jobs[-1])


async def close_open(live: Live, through: int | None = None, own: Span | None = None) -> answers.Job:
    """Close the open task, no further than `through`. With nothing to close, give the latest job."""
    rows, record, end = live.forecaster.open_rows, live.record, live.forecaster.close_through()
    count = 0 if end is None else rows.through(end if through is None else min(end, through))
    if count < MIN_TASK_ROWS:
        standing = [job for job in record.jobs if not (job.undone or job.discarded)]
        return show_job(standing[-1]) if standing and not count else deferred(record, count)
    closed = with_closes(record, rows.keys, rows.timed, [int(rows.keys[count - 1])], own)
    is_whole = end is not None and count == rows.through(end)
    await live.append(replace(closed, open_name=None) if is_whole else closed)
    return show_job(closed.jobs[-1])


async def close_task(streams: Streams, name: str) -> answers.Job:
    return await streams.run(name, close_open)
