"""The streams of one store, as one process works on them."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache

from cldssm import Forecaster
from cldssm.errors import ConflictError
from cldssm.settings import Settings
from cldssm_service.config import ServerConfig
from cldssm_service.errors import NotFoundError, UnavailableError
from cldssm_service.limits import MEBIBYTE
from cldssm_service.store.base import Store
from cldssm_service.streams.live import Live
from cldssm_service.streams.record import Record
from cldssm_service.streams.stored import Stored, retrying

Result = TypeVar("Result")


class _Turns:
    """The requests for one stream."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._outage: UnavailableError | None = None

    async def take(self, attempt: Callable[[], Awaitable[Result]]) -> Result:
        """Those in line when the store fails are refused at once, or each would wait out its own timeout."""
        earlier = self._outage
        async with self._lock:
            if self._outage is not earlier:
                raise UnavailableError(str(self._outage))
            try:
                return await retrying(attempt)
            except UnavailableError as error:
                self._outage = error
                raise


class Streams:
    """Runs one operation at a time on each stream, and keeps the most recently used in memory."""

    def __init__(self, store: Store, config: ServerConfig) -> None:
        self.store, self.config = store, config
        size = config.cache_mb * MEBIBYTE
        self.cache: LRUCache[str, Live] = LRUCache(size, getsizeof=lambda live: min(live.weight, size))
        self.stopping = False
        self._turns: WeakValueDictionary[str, _Turns] = WeakValueDictionary()

    async def run(
        self,
        name: str,
        operation: Callable[[Live], Awaitable[Result]],
        create: Callable[[], Awaitable[Settings]] | None = None,
    ) -> Result:
        """Run `operation` on the stream's present state, again if it meets a rival.

        With `create`, an unknown stream is made from its settings, and is stored once the operation commits.
        """

        async def attempt() -> Result:
            live = await self._present(name, create)
            try:
                return await operation(live)
            finally:
                if not live.stored.is_new:
                    self.cache[name] = live

        return await self._turns.setdefault(name, _Turns()).take(attempt)

    async def check_room(self) -> None:
        if await self.store.count() >= self.config.max_streams:
            raise ConflictError(
                f"the server holds its limit of {self.config.max_streams:,} streams; "
                "delete one, or raise CLDSSM_MAX_STREAMS"
            )

    async def _present(self, name: str, create: Callable[[], Awaitable[Settings]] | None) -> Live:
        live = self.cache.get(name)
        if live is not None and await live.catch_up():
            return live
        self.cache.pop(name, None)
        try:
            live = self.cache[name] = await Live.load(self.store, name)
        except NotFoundError:
            if create is None:
                raise
            settings = await create()
            await self.check_room()
            return Live(Stored.new(self.store, name, Record(settings)), await asyncio.to_thread(Forecaster, settings))
        return live


def with_defaults(config: ServerConfig, given: dict[str, Any]) -> Settings:
    """The server's default settings, under those given."""
    return Settings.model_validate(_merged(config.stream_defaults, given))


def _merged(defaults: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    both = [key for key, value in given.items() if isinstance(value, dict) and isinstance(defaults.get(key), dict)]
    return defaults | given | {key: _merged(defaults[key], given[key]) for key in both}
