"""The feed of incidents. The model finds them; the store keeps them as they were first raised."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from heapq import nlargest
from typing import NamedTuple

import orjson
from pydantic import TypeAdapter

from cldssm.reports import Incident
from cldssm_service import answers, limits
from cldssm_service.errors import NotFoundError
from cldssm_service.store.base import Change, FeedEntry, Store
from cldssm_service.streams.names import matcher
from cldssm_service.streams.record import Span
from cldssm_service.streams.showing import show_times
from cldssm_service.streams.stored import StaleError, Stored, retrying

Changes = dict[str, bytes | None]


class Published(NamedTuple):
    key: int
    last_key: int
    target: str
    value: float
    expected: float | None
    score: float | None
    timed: bool

    @classmethod
    def of(cls, found: Incident, timed: bool) -> "Published":
        return cls(found.key, found.last_key, found.target, found.value, found.expected, found.score, timed)

    @classmethod
    def decode(cls, value: bytes) -> "Published":
        return cls(*orjson.loads(value))

    @property
    def name(self) -> str:
        return f"{self.key}:{self.target}"

    def encode(self) -> bytes:
        return orjson.dumps(tuple(self), option=orjson.OPT_SERIALIZE_NUMPY)


_ALL = TypeAdapter(list[Published])


def encode_all(incidents: list[Published]) -> bytes:
    return _ALL.dump_json(incidents)


def decode_all(data: bytes) -> Changes:
    return {one.name: one.encode() for one in _ALL.validate_json(data)}


async def published_of(store: Store, name: str) -> list[Published]:
    feed = await store.incidents(None, limits.KEPT_INCIDENTS, name)
    return [Published.decode(entry.value) for entry in feed.incidents]


async def publish(stored: Stored, found: Sequence[Incident], timed: bool, replayed: bool) -> None:
    """Add new incidents to the feed, and extend those that it holds.

    `replayed` rows may have been judged before, under another model, so they add only what is newer than the feed.
    """
    known = await published_of(stored.store, stored.name)
    newest = max((old.key for old in known), default=None) if replayed else None
    changes: Changes = {}
    for incident in found:
        old = next((old for old in known if _overlap(old, incident)), None)
        if old is None and (newest is None or incident.key >= newest):
            new = Published.of(incident, timed)
            changes[new.name] = new.encode()
        elif old is not None and incident.last_key > old.last_key:
            changes[old.name] = old._replace(last_key=incident.last_key).encode()
    if changes:
        await retrying(lambda: _commit(stored, changes))


def _overlap(old: Published, incident: Incident) -> bool:
    return old.target == incident.target and old.key <= incident.last_key and incident.key <= old.last_key


async def _commit(judged: Stored, changes: Changes) -> None:
    """A job may have written the record meanwhile. If rows were taken back, the next load judges what is left."""
    change = Change(incidents=changes, any_length=True)
    if await judged.store.commit(judged.name, judged.stamp, change):
        return
    with suppress(NotFoundError):
        now = await Stored.read(judged.store, judged.name)
        same_rows = (now.stamp.id, now.record.removals) == (judged.stamp.id, judged.record.removals)
        if same_rows and not await now.store.commit(now.name, now.stamp, change):
            raise StaleError


async def withdrawn_incidents(stored: Stored, spans: Sequence[Span]) -> Changes:
    known = await published_of(stored.store, stored.name)
    return {old.name: None for old in known if any(span.after < old.key <= span.through for span in spans)}


async def list_incidents(store: Store, after: str | None, name: str | None, glob: str | None) -> answers.IncidentList:
    feed = await store.incidents(after, limits.MAX_LISTED_INCIDENTS, name, matcher(glob) if glob else None)
    return answers.IncidentList(incidents=list(map(_show, feed.incidents)), next=feed.next)


async def newest_incidents(store: Store, count: int, name: str | None, glob: str | None) -> answers.IncidentList:
    """Those with the latest times, which history may have raised in any order."""
    newest: list[FeedEntry] = []
    after, matches = None, matcher(glob) if glob else None
    while (feed := await store.incidents(after, limits.MAX_LISTED_INCIDENTS, name, matches)).incidents:
        newest, after = nlargest(count, newest + feed.incidents, lambda one: int(one.key.partition(":")[0])), feed.next
        await asyncio.sleep(0)
    return answers.IncidentList(incidents=list(map(_show, newest)), next=feed.next)


def _show(entry: FeedEntry) -> answers.Incident:
    one = Published.decode(entry.value)
    time, last_time = show_times([one.key], one.timed) + show_times([one.last_key], one.timed)
    return answers.Incident(
        stream=entry.stream,
        target=one.target,
        time=time,
        last_time=last_time,
        value=one.value,
        expected=one.expected,
        score=one.score,
    )
