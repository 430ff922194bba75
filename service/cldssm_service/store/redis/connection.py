"""One way to talk to a single server and to a cluster, with Redis's errors as ours."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib.resources import files
from itertools import chain
from typing import Any, NamedTuple, Self

from redis.asyncio import Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import NoScriptError, OutOfMemoryError, ReadOnlyError, RedisClusterException, RedisError

from cldssm_service.errors import UnavailableError

Command = Sequence[Any]
Call = tuple[Sequence[Any], Sequence[Any]]  # a script's keys and arguments

CONNECTIONS = 32  # to each server
WAIT_SECONDS = 3  # for a turn, a connection or a reply
STREAMS_PER_CALL = 500  # a script holds up the server's other clients


class Script(NamedTuple):
    source: str
    digest: str

    @classmethod
    def load(cls, name: str, flags: str = "") -> Self:
        """Without `allow-oom` or `no-writes`, a full server refuses the whole script before it begins."""
        source = f"#!lua flags={flags}\n" + (files(__package__) / "lua" / f"{name}.lua").read_text()
        return cls(source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest())


class Connection:
    def __init__(self, url: str) -> None:
        # No retries: after a lost reply, a second try would take our own write for a rival's.
        options: dict[str, Any] = {
            "socket_connect_timeout": WAIT_SECONDS,
            "socket_timeout": WAIT_SECONDS,
            "retry": Retry(NoBackoff(), 0),
        }
        self._clustered = "+cluster://" in url
        kind: Any = RedisCluster if self._clustered else Redis
        self._redis = kind.from_url(url.replace("+cluster", "", 1), **options)
        # A burst would open a connection for each caller, and opening hundreds at once outlasts their timeouts.
        self._turns = asyncio.Semaphore(CONNECTIONS)

    async def close(self) -> None:
        await self._redis.aclose()

    @asynccontextmanager
    async def client(self) -> AsyncIterator[Any]:
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                await self._turns.acquire()
        except TimeoutError as error:
            raise UnavailableError("Redis cannot be used (every connection is busy); retry shortly") from error
        try:
            yield self._redis
        except OutOfMemoryError as error:
            raise UnavailableError("Redis is full; raise its maxmemory, or delete streams") from error
        except (RedisError, RedisClusterException, OSError) as error:
            if isinstance(error, ReadOnlyError) and not self._clustered:
                # After a failover, only a new connection finds the new primary. A cluster's client looks by itself.
                await self._redis.connection_pool.disconnect()
            raise UnavailableError(f"Redis cannot be used ({error}); retry shortly") from error
        finally:
            self._turns.release()

    async def send(self, commands: Sequence[Command]) -> list[Any]:
        """Their replies, in one round trip."""
        async with self.client():
            return _checked(await self._replies(commands))

    async def run(self, script: Script, keys: Sequence[Any], arguments: Sequence[Any] = ()) -> Any:
        return (await self._evaluate(script, [(keys, arguments)]))[0]

    async def run_for_streams(self, script: Script, calls: Sequence[Call]) -> list[Any]:
        """Run a script that takes any number of streams. In a cluster, each lies in a slot of its own."""
        size = 1 if self._clustered else STREAMS_PER_CALL
        groups = [calls[start : start + size] for start in range(0, len(calls), size)]
        joined = [([*chain(*(call[0] for call in group))], [*chain(*(call[1] for call in group))]) for group in groups]
        return list(chain.from_iterable(await self._evaluate(script, joined)))

    async def on_every_primary(self, command: str) -> list[Any]:
        """Raises Redis's own errors."""
        if not self._clustered:
            return [await self._redis.execute_command(command)]
        await self._redis.initialize()
        return [await self._redis.execute_command(command, target_nodes=node) for node in self._redis.get_primaries()]

    async def _evaluate(self, script: Script, calls: Sequence[Call]) -> list[Any]:
        commands = [("EVALSHA", script.digest, len(keys), *keys, *arguments) for keys, arguments in calls]
        async with self.client():
            replies = await self._replies(commands)
            unknown = [place for place, reply in enumerate(replies) if isinstance(reply, NoScriptError)]
            again = await self._replies([("EVAL", script.source, *commands[place][2:]) for place in unknown])
            for place, reply in zip(unknown, again, strict=True):
                replies[place] = reply
            return _checked(replies)

    async def _replies(self, commands: Sequence[Command]) -> list[Any]:
        if not commands:
            return []
        pipeline = self._redis.pipeline(transaction=False)
        for command in commands:
            pipeline.execute_command(*command)
        return list(await pipeline.execute(raise_on_error=False))


def _checked(replies: list[Any]) -> list[Any]:
    for reply in replies:
        if isinstance(reply, Exception):
            raise reply
    return replies
