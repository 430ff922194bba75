"""The short way for a fleet's usual write: the next rows of many streams, in one commit.

It takes only rows that a review would accept as they are. A stream whose model is not in memory takes them too, and
its model follows in the background, so a fleet beyond the cache delays incidents and not writes.
"""

import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cldssm.errors import StateFormatError
from cldssm.limits import MAX_MAGNITUDE
from cldssm.rows.batch import Rows
from cldssm.rows.clocks import is_ahead
from cldssm_service import metrics
from cldssm_service.offload import INLINE_VALUES
from cldssm_service.store.base import Change, Commit
from cldssm_service.streams.cache import Streams
from cldssm_service.streams.closing import close_due, due_ends, now
from cldssm_service.streams.entries import encode_rows
from cldssm_service.streams.ingest import backlog_refusal
from cldssm_service.streams.live import Live
from cldssm_service.streams.memory import Head, head_of
from cldssm_service.streams.record import decode_record
from cldssm_service.streams.series import Series
from cldssm_service.streams.stored import Stored, decoded

log = logging.getLogger(__name__)


class _Append(NamedTuple):
    stored: Stored
    live: Live | None
    rows: Rows
    change: Change


async def append_next_rows(streams: Streams, series: Mapping[str, Series]) -> set[str]:
    """Gives the streams that took their rows this way. For the others nothing has changed."""
    with streams.turns.take_free(series) as free:
        appends = _plan(streams, {name: series[name] for name in free}, await _heads(streams, free))
        commits = [Commit(one.stored.name, one.stored.stamp, one.change) for one in appends]
        done = await streams.store.commit_many(commits) if commits else []
        taken = [one for one, is_done in zip(appends, done, strict=True) if is_done]
        for one in taken:
            await _follow(streams, one)
    metrics.ROWS.labels("accepted").inc(sum(len(one.rows) for one in taken))
    return {one.stored.name for one in taken}


async def _heads(streams: Streams, names: list[str]) -> dict[str, Head]:
    """What the process knows may be out of date, but then the commit fails."""
    cache, heads, unknown = streams.cache, {}, []
    for name in names:
        if (live := cache.get(name)) and live.sound:
            heads[name] = head_of(live)
        elif head := cache.heads.get(name):
            heads[name] = head
        elif not live:
            unknown.append(name)
    readings = await streams.store.read_many(dict.fromkeys(unknown)) if unknown else []
    for name, reading in zip(unknown, readings, strict=True):
        if reading and reading.record:
            with suppress(StateFormatError):  # the long way names the fault
                stored = Stored(streams.store, name, reading.stamp, decode_record(reading.record))
                rows = await decoded(reading.entries)
                heads[name] = Head(stored, int(rows.keys[-1]) if rows and rows.timed else None)
    return heads


def _plan(streams: Streams, series: Mapping[str, Series], heads: Mapping[str, Head]) -> list[_Append]:
    appends, clock, backlog = [], now(), streams.config.max_backlog_rows
    for name, head in heads.items():
        rows, live = _next_rows(series[name], head, clock), streams.cache.get(name)
        if rows is None or backlog_refusal(head.stored.record, backlog):
            continue
        if live is None or live.work_for(rows) <= INLINE_VALUES:  # more would hold up the other streams
            appends.append(_Append(head.stored, live, rows, Change(append=encode_rows(rows))))
    return appends


def _next_rows(series: Series, head: Head, clock: int) -> Rows | None:
    """The rows, if they are whole, follow the open task in order and are not ahead of the clock."""
    record, previous = head.stored.record, head.last_key
    if previous is None or previous <= record.closed_through or record.holds or not series.rows:
        return None
    columns, values = record.settings.columns, []
    for key, row in series.rows.items():
        cells = [row.get(column, np.nan) for column in columns]
        if key <= previous or len(row) != len(cells) or not sum(map(abs, cells)) <= MAX_MAGNITUDE:
            return None
        values.append(cells)
        previous = key
    return None if is_ahead(previous, clock) else Rows(np.array([*series.rows]), np.array(values, float), timed=True)


async def _follow(streams: Streams, append: _Append) -> None:
    """Closes are put off as well, since those of a fleet fall due together."""
    stored, live = append.stored.after(append.change, append.stored.record), append.live
    if live is None:
        streams.cache.heads[stored.name] = Head(stored, int(append.rows.keys[-1]))
        streams.later(stored.name, close_due)
        return
    try:
        await live.follow(stored, append.rows)
        streams.cache.offer(live)
        streams.note_signs(live)
        if due_ends(live):
            streams.later(stored.name, close_due)
    except Exception:
        log.exception("cannot follow a stream", extra={"stream": stored.name})
