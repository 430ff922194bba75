"""The Redis store, for one server or a cluster.

A stream's keys share a hash tag, so one script changes them atomically. The index of streams lies in another slot,
so it is written before a commit: a crash may leave a spare entry in it, but never a missing one.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any, NamedTuple
from urllib.parse import quote

from redis.asyncio import BlockingConnectionPool, Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import AuthenticationError, RedisClusterException, RedisError, ResponseError

from cldssm_service.errors import StartupError, UnavailableError
from cldssm_service.store.base import Change, Reading, Receipt, Stamp

# Members are "id name". The score is the revision for which work was last announced, or 0.
INDEX = "cldssm:streams"
SCRUBBED = "cldssm:scrubbed"
PINGED = "cldssm:pinged"
OLDEST_MAJOR_VERSION = 7
CONNECTIONS = 64
CONNECT_SECONDS = 1
REPLY_SECONDS = 3
NO_ENTRIES = -1
NO_STAMP = Stamp("", 0, 0)

log = logging.getLogger(__name__)


class Keys(NamedTuple):
    head: str  # a hash: id, revision, record, outline and the blobs
    log: str
    receipts: str
    expiries: str

    @classmethod
    def of(cls, name: str) -> "Keys":
        tag = quote(name, safe="")
        return cls(*(f"cldssm:{{{tag}}}:{part}" for part in cls._fields))


class RedisStore:
    def __init__(self, url: str) -> None:
        self._redis = _client(url)
        self._read, self._commit, self._delete, self._rest = (
            self._redis.register_script((files(__package__) / "lua" / f"{script}.lua").read_text())
            for script in ("read", "commit", "delete", "rest")
        )

    async def check(self) -> None:
        with _available():
            try:
                for node in await self._on_every_primary("INFO"):
                    _check_node(node)
            except AuthenticationError as error:
                raise StartupError(f"Redis refused the URL's user or password: {error}") from error

    async def ping(self) -> None:
        with _available():
            await self._redis.set(PINGED, "", ex=1)

    async def close(self) -> None:
        await self._redis.aclose()

    async def read(self, name: str, known: Stamp | None = None) -> Reading | None:
        known = known or NO_STAMP
        return await self._read_from(name, known, known.length)

    async def record(self, name: str) -> tuple[Stamp, bytes] | None:
        reading = await self._read_from(name, NO_STAMP, NO_ENTRIES)
        return (reading.stamp, reading.record) if reading and reading.record else None

    async def _read_from(self, name: str, known: Stamp, first_entry: int) -> Reading | None:
        with _available():
            found = await self._read(Keys.of(name)[:2], (known.id, known.revision, first_entry))
        if not found:
            return None
        stream_id, revision, length, record, entries = found
        return Reading(Stamp(stream_id.decode(), int(revision), length), record or None, entries)

    async def blob(self, name: str, stream_id: str, key: str) -> bytes | None:
        return await self._field(Keys.of(name).head, f"{stream_id}:{key}")

    async def receipt(self, name: str, stream_id: str, key: str) -> bytes | None:
        return await self._field(Keys.of(name).receipts, f"{stream_id}:{key}")

    async def _field(self, key: str, field: str) -> bytes | None:
        with _available():
            value: bytes | None = await self._redis.hget(key, field)
        return value

    async def commit(self, name: str, expected: Stamp, change: Change) -> bool:
        member, revision, new = f"{expected.id} {name}", expected.revision + 1, expected.revision == 0
        with _available():
            if new or change.busy:
                await self._redis.zadd(INDEX, {member: revision if change.busy else 0}, xx=not new, gt=True)
            done = bool(await self._commit(Keys.of(name), _arguments(expected, change)))
            if new and not done:
                await self._redis.zrem(INDEX, member)
            elif done and not new and change.record is not None and not change.busy:
                await self._rest([INDEX], (member, revision))
        return done

    async def delete(self, name: str) -> bool:
        with _available():
            stream_id = await self._delete(Keys.of(name))
            if stream_id:
                await self._redis.zrem(INDEX, f"{stream_id.decode()} {name}")
        return bool(stream_id)

    async def count(self) -> int:
        with _available():
            return int(await self._redis.zcard(INDEX))

    async def outlines(self) -> dict[str, bytes]:
        names = await self._names(lowest_score=0)
        with _available():
            pipeline = self._redis.pipeline(transaction=False)
            for name in names:
                pipeline.hget(Keys.of(name).head, "outline")
            outlines = await pipeline.execute()
        return {name: outline for name, outline in zip(names, outlines, strict=True) if outline}

    async def busy(self) -> list[str]:
        return await self._names(lowest_score=1)

    async def _names(self, lowest_score: int) -> list[str]:
        with _available():
            members = await self._redis.zrangebyscore(INDEX, lowest_score, "+inf")
        return [member.decode().partition(" ")[2] for member in members]

    async def scrub(self, every: float) -> None:
        """Deleted values stay in the append-only file until it is rewritten."""
        with _available():
            if not await self._redis.set(SCRUBBED, "", nx=True, px=round(every * 1000)):
                return
            try:
                if any(node["aof_enabled"] for node in await self._on_every_primary("INFO")):
                    await self._on_every_primary("BGREWRITEAOF")
            except ResponseError as error:
                log.warning("Redis did not rewrite its append-only file", extra={"cause": str(error)})

    async def _on_every_primary(self, command: str) -> list[Any]:
        if not isinstance(self._redis, RedisCluster):
            return [await self._redis.execute_command(command)]
        await self._redis.initialize()
        return [await self._redis.execute_command(command, target_nodes=node) for node in self._redis.get_primaries()]


def _client(url: str) -> Any:
    # No retries: after a lost reply, a second try would take our own write for a rival's.
    options: dict[str, Any] = {
        "socket_connect_timeout": CONNECT_SECONDS,
        "socket_timeout": REPLY_SECONDS,
        "retry": Retry(NoBackoff(), 0),
    }
    if "+cluster://" in url:
        return RedisCluster.from_url(url.replace("+cluster", "", 1), max_connections=2**16, **options)
    pool = BlockingConnectionPool.from_url(url, max_connections=CONNECTIONS, timeout=REPLY_SECONDS, **options)
    return Redis.from_pool(pool)


@contextmanager
def _available() -> Iterator[None]:
    try:
        yield
    except (RedisError, RedisClusterException, OSError) as error:
        raise UnavailableError(f"Redis cannot be used ({error}); retry shortly") from error


def _check_node(info: dict[str, Any]) -> None:
    version, policy = str(info["redis_version"]), info["maxmemory_policy"]
    if int(version.partition(".")[0]) < OLDEST_MAJOR_VERSION:
        raise StartupError(f"Redis {version} is too old; use Redis or Valkey {OLDEST_MAJOR_VERSION} or later")
    if policy != "noeviction":
        raise StartupError(f"Redis may evict streams (maxmemory-policy is {policy}); set maxmemory-policy noeviction")
    if not info.get("aof_enabled"):
        log.warning("Redis will lose recent rows if it crashes; set appendonly yes and appendfsync always")


def _arguments(expected: Stamp, change: Change) -> list[bytes | str | int]:
    """In the order that commit.lua reads them."""
    receipt = change.receipt or Receipt("", b"", 0)
    arguments: list[bytes | str | int] = [expected.id, expected.revision, "" if change.any_length else expected.length]
    arguments += [change.record or b"", change.outline, change.append or b"", change.trim, change.prepend or b""]
    arguments += [receipt.key and f"{expected.id}:{receipt.key}", receipt.value, round(receipt.seconds * 1000)]
    for key, value in (dict.fromkeys(change.drop, b"") | dict(change.put)).items():
        arguments += [f"{expected.id}:{key}", value]
    return arguments
