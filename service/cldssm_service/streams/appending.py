"""The short way for a fleet's usual write: the next rows of many streams, in one commit.

It takes only rows that a review would accept as they are. A stream whose model is not in memory takes them too, and
its model follows in the background, so a fleet beyond the cache delays incidents and not writes.
"""

import logging
from collections.abc import Mapping
from contextlib import suppress
from itertools import compress
from math import nan
from typing import NamedTuple

import numpy as np

from cldssm.errors import StateFormatError
from cldssm.limits import MAX_MAGNITUDE
from cldssm.reports import Incident
from cldssm.rows.batch import Rows
from cldssm.rows.clocks import is_ahead
from cldssm_service import metrics
from cldssm_service.offload import INLINE_VALUES
from cldssm_service.store.base import Change, Commit
from cldssm_service.streams.agent_rows import AgentRows
from cldssm_service.streams.cache import Head, head_of
from cldssm_service.streams.closing import close_due, due_ends, now
from cldssm_service.streams.entries import encode_rows
from cldssm_service.streams.ingest import backlog_refusal
from cldssm_service.streams.live import Live
from cldssm_service.streams.record import decode_record
from cldssm_service.streams.stored import StaleError, Stored, decoded
from cldssm_service.streams.streams import Streams
from cldssm_service.streams.together import each

MOST_VALUES = 20_000  # that the models go through on the event loop in one go

log = logging.getLogger(__name__)


class _Append(NamedTuple):
    stored: Stored
    live: Live | None
    rows: Rows
    change: Change


async def append_next_rows(streams: Streams, series: Mapping[str, AgentRows]) -> set[str]:
    """Gives the streams that took their rows this way. For the others nothing has changed."""
    with streams.turns.take_free(series) as free:
        taken, overtaken = await _append(streams, {name: series[name] for name in free})
        if overtaken:  # by a worker or a replica
            await _catch_up(streams, overtaken)
            taken += (await _append(streams, {name: series[name] for name in overtaken}))[0]
    return set(taken)


async def _append(streams: Streams, series: Mapping[str, AgentRows]) -> tuple[list[str], list[str]]:
    """The streams that took their rows, and those that had changed since the process last saw them."""
    appends = _plan(streams, series, await _heads(streams, list(series)))
    commits = [Commit(one.stored.name, one.stored.stamp, one.change) for one in appends]
    done = await streams.store.commit_many(commits) if commits else []
    taken = list(compress(appends, done))
    raised = [(one.live, incidents) for one in taken if (incidents := _follow(streams, one)) and one.live]
    await each(raised, lambda one: one[0].publish(one[1]))
    metrics.ROWS.labels("accepted").inc(sum(len(one.rows) for one in taken))
    lost = [commit.name for commit, is_done in zip(commits, done, strict=True) if not is_done]
    return [one.stored.name for one in taken], lost


async def _catch_up(streams: Streams, names: list[str]) -> None:
    """A model that is far behind, or has been replaced, is left to the background."""
    cached = {name: live for name in names if (live := streams.cache.get(name))}
    readings = await streams.store.read_many({name: live.stored.stamp for name, live in cached.items()})
    behind = set(names)
    for (name, live), reading in zip(cached.items(), readings, strict=True):
        with suppress(StateFormatError, StaleError):
            if reading and sum(map(len, reading.entries)) <= INLINE_VALUES and await live.catch_up(reading):
                behind.remove(name)
    for name in behind:
        streams.cache.forget(name)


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


def _plan(streams: Streams, series: Mapping[str, AgentRows], heads: Mapping[str, Head]) -> list[_Append]:
    appends, clock, backlog, budget = [], now(), streams.config.max_backlog_rows, MOST_VALUES
    for name, head in heads.items():
        rows, live = _next_rows(series[name], head, clock), streams.cache.get(name)
        if rows is None or backlog_refusal(head.stored.record, backlog):
            continue
        if live and live.must_regain(rows):  # for a second row in a step
            continue
        work = live.work_for(rows) if live else 0
        if work <= min(budget, INLINE_VALUES):  # more would hold up the other streams, so it goes to a thread
            budget -= work
            appends.append(_Append(head.stored, live, rows, Change(append=encode_rows(rows))))
    return appends


def _next_rows(series: AgentRows, head: Head, clock: int) -> Rows | None:
    """The rows, if all their values can be used, and they follow the open task in order and not ahead of the clock."""
    record, previous = head.stored.record, head.last_key
    if previous is None or previous <= record.closed_through or record.holds or not series.rows:
        return None
    columns, targets, values = record.settings.columns, len(record.settings.targets), []
    for key, row in series.rows.items():
        cells = [row.get(column, nan) for column in columns]
        usable = [abs(cell) <= MAX_MAGNITUDE for cell in cells]
        if key <= previous or sum(usable) != len(row) or not any(usable[:targets]):
            return None
        values.append(cells)
        previous = key
    return None if is_ahead(previous, clock) else Rows(np.array([*series.rows]), np.array(values, float), timed=True)


def _follow(streams: Streams, append: _Append) -> list[Incident]:
    """Gives the incidents to publish. Closes are put off as well, since those of a fleet fall due together."""
    stored, live = append.stored.after(append.change, append.stored.record), append.live
    if live is None:
        streams.cache.heads[stored.name] = Head(stored, int(append.rows.keys[-1]))
        streams.later(stored.name, close_due)
        return []
    try:
        incidents = live.advance(stored, append.rows).incidents
        if due_ends(live):
            streams.later(stored.name, close_due)
    except Exception:
        log.exception("cannot follow a stream", extra={"stream": stored.name})
        return []
    live.shed()
    streams.cache.offer(live)
    streams.note_signs(live)
    return incidents
