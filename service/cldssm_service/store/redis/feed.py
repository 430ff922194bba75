"""The order of all streams' incidents.

An incident is stored with its stream, in the commit of its rows. The feed lies in another slot and only points at it:
it is announced before the commit and published after. Whoever reads the feed first publishes what a crash left between.
"""

import time
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Literal, NamedTuple, Self

import orjson

from cldssm_service.store.base import Feed, FeedEntry, NameFilter
from cldssm_service.store.redis.connection import Connection, Script
from cldssm_service.store.redis.keys import ANNOUNCED, FEED, LAST_POSITION, incident_key, keys_of

Verb = Literal["announce", "publish", "remove"]

INCIDENTS_AT_ONCE = 2000
ABANDONED_SECONDS = 600  # since its announcement, when no commit can still be under way

_FEED = Script.load("feed", "allow-oom")


class Pointer(NamedTuple):
    stream: str
    field: str

    def encode(self) -> bytes:
        return orjson.dumps(tuple(self))

    @classmethod
    def decode(cls, member: bytes) -> Self:
        return cls(*orjson.loads(member))


async def tell(redis: Connection, news: Iterable[tuple[Verb, Pointer]]) -> None:
    if arguments := list(chain.from_iterable((verb, pointer.encode()) for verb, pointer in news)):
        await redis.run(_FEED, [FEED, ANNOUNCED, LAST_POSITION], arguments)


async def recover(redis: Connection) -> None:
    announced = await _after(redis, ANNOUNCED, 0)
    abandoned, news = (time.time() - ABANDONED_SECONDS) * 1e6, list[tuple[Verb, Pointer]]()
    for (position, pointer), value in zip(announced, await _values(redis, announced), strict=True):
        if value is not None:
            news.append(("publish", pointer))
        elif position < abandoned:
            news.append(("remove", pointer))
    await tell(redis, news)


async def read(redis: Connection, position: int, limit: int, name: str | None, matches: NameFilter | None) -> Feed:
    await recover(redis)
    entries: list[FeedEntry] = []
    while len(entries) < limit and (page := await _page(redis, position, name)):
        wanted = [item for item in page if matches is None or matches(item[1].stream)][: limit - len(entries)]
        position = (wanted if len(wanted) == limit - len(entries) else page)[-1][0]
        for (_, pointer), value in zip(wanted, await _values(redis, wanted), strict=True):
            if value is not None:
                entries.append(FeedEntry(pointer.stream, incident_key(pointer.field), value))
    return Feed(entries, str(position))


async def _page(redis: Connection, position: int, name: str | None) -> list[tuple[int, Pointer]]:
    if name is None:
        return await _after(redis, FEED, position)
    async with redis.client() as client:
        pointers = [Pointer(name, field.decode()) for field in await client.lrange(keys_of(name).incidents, 0, -1)]
        places = await client.zmscore(FEED, [pointer.encode() for pointer in pointers]) if pointers else []
    return sorted((int(at), pointer) for at, pointer in zip(places, pointers, strict=True) if at and at > position)


async def _after(redis: Connection, key: str, position: int) -> list[tuple[int, Pointer]]:
    async with redis.client() as client:
        found = await client.zrangebyscore(key, f"({position}", "+inf", 0, INCIDENTS_AT_ONCE, withscores=True)
    return [(int(at), Pointer.decode(member)) for member, at in found]


async def _values(redis: Connection, placed: Sequence[tuple[int, Pointer]]) -> list[bytes | None]:
    return await redis.send([("HGET", keys_of(pointer.stream).head, pointer.field) for _, pointer in placed])
