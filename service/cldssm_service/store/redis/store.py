"""The store's methods on Redis."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from redis.exceptions import AuthenticationError, NoPermissionError, OutOfMemoryError, ResponseError

from cldssm.storage.archive import FORMAT_VERSION
from cldssm_service.errors import StartupError
from cldssm_service.store.base import Commit, Feed, NameFilter, Reading, Stamp, Store, check_format, position_of
from cldssm_service.store.redis import feed
from cldssm_service.store.redis.commits import commit_many
from cldssm_service.store.redis.connection import Connection, Script
from cldssm_service.store.redis.keys import FORMAT, INDEX, PINGED, SCRUBBED, keys_of

OLDEST_MAJOR_VERSION = 7
NO_ENTRIES = -1
NO_STAMP = Stamp("", 0, 0)

_READ = Script.load("read", "no-writes")
_DELETE = Script.load("delete", "allow-oom")

log = logging.getLogger(__name__)


class RedisStore(Store):
    def __init__(self, url: str) -> None:
        self._redis = Connection(url)

    async def check(self) -> None:
        async with self._redis.client() as client:
            try:
                check_format(int(await client.get(FORMAT) or 0), "this Redis")
                for node in await self._node_info():
                    _check_node(node)
                with suppress(OutOfMemoryError):  # a full server is freed through a running service
                    await client.set(FORMAT, FORMAT_VERSION)
            except AuthenticationError as error:
                raise StartupError(f"Redis refused the URL's user or password: {error}") from error
            except NoPermissionError as error:
                raise StartupError(f"the Redis user lacks a right ({error}); the manual gives an ACL") from error

    async def _node_info(self) -> list[dict[str, Any]]:
        """A managed Redis may say little or nothing."""
        try:
            return await self._redis.on_every_primary("INFO")
        except ResponseError:
            return [{}]

    async def ping(self) -> None:
        async with self._redis.client() as client:
            await client.set(PINGED, "", ex=1)

    async def close(self) -> None:
        await self._redis.close()

    async def read_many(self, known: Mapping[str, Stamp | None]) -> list[Reading | None]:
        calls = [(keys_of(name)[:2], stamp or NO_STAMP) for name, stamp in known.items()]
        return [_reading(*found) if found else None for found in await self._redis.run_for_streams(_READ, calls)]

    async def record(self, name: str) -> tuple[Stamp, bytes] | None:
        reading = await self.read(name, NO_STAMP._replace(length=NO_ENTRIES))
        return (reading.stamp, reading.record) if reading and reading.record else None

    async def blobs(self, wanted: Sequence[tuple[str, str, str]]) -> list[bytes | None]:
        return await self._redis.send([("HGET", keys_of(name).head, f"{of}:{key}") for name, of, key in wanted])

    async def receipt(self, name: str, stream_id: str, key: str) -> bytes | None:
        found: list[bytes | None] = await self._redis.send([("HGET", keys_of(name).receipts, f"{stream_id}:{key}")])
        return found[0]

    async def commit_many(self, commits: Sequence[Commit]) -> list[bool]:
        return await commit_many(self._redis, commits)

    async def delete(self, name: str) -> bool:
        stream_id, incidents = await self._redis.run(_DELETE, keys_of(name))
        if stream_id:
            await self._redis.send([("ZREM", INDEX, f"{stream_id.decode()} {name}")])
            await feed.tell(self._redis, [("remove", feed.Pointer(name, field.decode())) for field in incidents])
        return bool(stream_id)

    async def count(self) -> int:
        async with self._redis.client() as client:
            return int(await client.zcard(INDEX))

    async def outlines(self) -> dict[str, bytes]:
        names = await self._names(lowest_score=0)
        outlines = await self._redis.send([("HGET", keys_of(name).head, "outline") for name in names])
        return {name: outline for name, outline in zip(names, outlines, strict=True) if outline}

    async def busy(self) -> list[str]:
        return await self._names(lowest_score=1)

    async def _names(self, lowest_score: int) -> list[str]:
        async with self._redis.client() as client:
            members = await client.zrangebyscore(INDEX, lowest_score, "+inf")
        return [member.decode().partition(" ")[2] for member in members]

    async def incidents(
        self, after: str | None, limit: int, name: str | None = None, matches: NameFilter | None = None
    ) -> Feed:
        return await feed.read(self._redis, position_of(after), limit, name, matches)

    async def scrub(self, every: float) -> None:
        """Deleted values stay in the append-only file until it is rewritten."""
        await feed.recover(self._redis)
        async with self._redis.client() as client:
            with suppress(OutOfMemoryError):  # a rewrite needs memory
                if await client.set(SCRUBBED, "", nx=True, px=round(every * 1000)):
                    await self._rewrite_files()

    async def _rewrite_files(self) -> None:
        try:
            if any(node.get("aof_enabled") for node in await self._node_info()):
                await self._redis.on_every_primary("BGREWRITEAOF")
        except ResponseError as error:
            log.warning("Redis did not rewrite its append-only file", extra={"cause": str(error)})


def _reading(stream_id: bytes, revision: bytes, length: int, record: bytes, entries: list[bytes]) -> Reading:
    return Reading(Stamp(stream_id.decode(), int(revision), length), record or None, entries)


def _check_node(info: dict[str, Any]) -> None:
    version, policy = str(info.get("redis_version", OLDEST_MAJOR_VERSION)), info.get("maxmemory_policy")
    if int(version.partition(".")[0]) < OLDEST_MAJOR_VERSION:
        raise StartupError(f"Redis {version} is too old; use Redis or Valkey {OLDEST_MAJOR_VERSION} or later")
    if policy is None:
        log.warning("Redis does not say whether it evicts keys; see that its maxmemory-policy is noeviction")
    elif policy != "noeviction":
        raise StartupError(f"Redis may evict streams (maxmemory-policy is {policy}); set maxmemory-policy noeviction")
    if info.get("aof_enabled") == 0:
        log.warning("Redis will lose recent rows if it crashes; set appendonly yes and appendfsync always")
