"""Closing a task, which only marks a boundary in the log."""

from dataclasses import replace

import numpy as np

from cldssm.arrays import Ints
from cldssm.limits import MIN_TASK_ROWS
from cldssm_service import answers, limits
from cldssm_service.streams.cache import Streams
from cldssm_service.streams.jobs import show_closed
from cldssm_service.streams.live import Live
from cldssm_service.streams.record import Job, Record


def cut(record: Record, open_keys: Ints, timed: bool, through: int) -> Job | answers.Job | None:
    """What becomes of the open rows up to `through` if they are closed. None if there are none."""
    rows = int(np.searchsorted(open_keys, through, "right"))
    if rows < MIN_TASK_ROWS:
        return _deferred(record, rows) if rows else None
    return Job(record.tasks_closed + 1, record.open_name, rows, timed, int(open_keys[0]), through)


def _deferred(record: Record, rows: int) -> answers.Job:
    return answers.Job(name=record.open_name, rows=rows, rows_needed=MIN_TASK_ROWS - rows, status="deferred")


async def close_task(streams: Streams, name: str, through: int | None = None) -> answers.Job:
    """Close the open task, as far as `through` if that is given. With nothing to close, give the latest job."""

    async def close(live: Live) -> answers.Job:
        rows, record = live.forecaster.open_rows, live.record
        last = through if through is not None or not rows else int(rows.keys[-1])
        closed = None if last is None else cut(record, rows.keys, rows.timed, last)
        if isinstance(closed, Job):
            still_open = record.open_name if closed.rows < len(rows) else None
            await live.append(replace(record.with_job(closed), open_name=still_open))
        return show_closed(closed or (record.jobs[-1] if record.jobs else _deferred(record, 0)))

    return await streams.run(name, close)


async def close_due(streams: Streams, name: str) -> Job | None:
    """Make every automatic close that is due, and give the last job."""
    latest = None

    async def close_next(live: Live) -> Job | None:
        through = live.forecaster.close_due()
        if through is None or len(live.record.held) >= limits.MAX_HELD_TASKS:
            return None
        rows = live.forecaster.open_rows
        closed = cut(live.record, rows.keys, rows.timed, through)
        if not isinstance(closed, Job):
            return None
        await live.append(live.record.with_job(closed))
        return closed

    while job := await streams.run(name, close_next):
        latest = job
    return latest
