"""The streams of one store, as one process works on them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice

from cldssm.errors import CldssmError, ConflictError, ShedError
from cldssm_service.config import ServerConfig
from cldssm_service.errors import NotFoundError, UnavailableError
from cldssm_service.limits import MEBIBYTE
from cldssm_service.store.base import Store
from cldssm_service.streams.cache import Cache
from cldssm_service.streams.live import Live
from cldssm_service.streams.signs import Signs
from cldssm_service.streams.stored import Result, StaleError, Stored
from cldssm_service.streams.turns import Turns

Operation = Callable[[Live], Awaitable[Result]]

AT_ONCE = 250  # streams in one call to the store, between which other requests get their turn
VISITED_AT_ONCE = 50
SIGNS_SECONDS = 5.0
RETRY_SECONDS = 1.0

log = logging.getLogger(__name__)


class Streams:
    """Runs one operation at a time on each stream, and keeps the most recently used in memory."""

    def __init__(self, store: Store, config: ServerConfig) -> None:
        self.store, self.config = store, config
        self.cache, self.turns = Cache(config.cache_mb * MEBIBYTE), Turns()
        self.stopping = False
        self.unsaved_signs: dict[str, tuple[Stored, Signs]] = {}
        self.put_off: dict[str, Operation[object] | None] = {}
        self._saving: asyncio.Task[None] | None = None
        self._working: asyncio.Task[None] | None = None

    async def run(
        self,
        name: str,
        operation: Operation[Result],
        create: Callable[[], Awaitable[Live]] | None = None,
        *,
        in_passing: bool = False,
    ) -> Result:
        """Run `operation` on the stream's present state, again if it meets a rival.

        An unknown stream comes from `create`, and is stored once the operation commits. An operation `in_passing`
        is one of many, and pushes no stream in use out of the cache.
        """

        async def attempt() -> Result:
            live, known = await self._present(name, create)
            try:
                return await operation(live)
            except ShedError:  # which comes before any write
                await live.regain()
                return await operation(live)
            finally:
                if not live.stored.is_new:
                    live.shed()
                    (self.cache.offer if in_passing else self.cache.put)(live)
                    if live.stored is not known:
                        self.note_signs(live)

        return await self.turns.take(name, attempt)

    async def visit(self, names: Sequence[str], look: Operation[Result]) -> dict[str, Result]:
        """Run `look`, which writes nothing, on many streams. Those that are gone or refuse it are left out."""
        seen: dict[str, Result] = {}
        for start in range(0, len(names), VISITED_AT_ONCE):
            chunk, current = names[start : start + VISITED_AT_ONCE], set()
            with self.turns.take_free(chunk) as free:
                cached = {name: live for name in free if (live := self.cache.get(name)) and live.sound}
                readings = await self.store.read_many({name: live.stored.stamp for name, live in cached.items()})
                for (name, live), reading in zip(cached.items(), readings, strict=True):
                    if reading and reading.stamp == live.stored.stamp:
                        with suppress(StaleError, ShedError), _passing_over():
                            seen[name] = await look(live)
                            current.add(name)
            for name in chunk:
                if name not in current:
                    with _passing_over():
                        seen[name] = await self.run(name, look, in_passing=True)
            await asyncio.sleep(0)
        return seen

    def later(self, name: str, operation: Operation[object] | None = None) -> None:
        """Bring the stream's model up to date in the background, and then run `operation`, which must be repeatable."""
        self.put_off[name] = operation or self.put_off.get(name)
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work_off())

    def note_signs(self, live: Live) -> None:
        if live.sound:
            self.unsaved_signs[live.stored.name] = live.stored, live.signs
            if self._saving is None or self._saving.done():
                self._saving = asyncio.create_task(self._keep_saving_signs())

    def forget(self, name: str) -> None:
        self.cache.forget(name)
        self.unsaved_signs.pop(name, None)

    async def settle(self) -> None:
        """Wait for the work in the background."""
        if self._working is not None:
            await self._working
        await self._save_signs()

    async def close(self) -> None:
        """What was put off is made up for when its stream is next used."""
        with suppress(UnavailableError):
            await self._save_signs()  # first, since it may put off more
        tasks = [task for task in (self._working, self._saving) if task is not None]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def check_room(self) -> None:
        if await self.store.count() >= self.config.max_streams:
            raise ConflictError(
                f"the server holds its limit of {self.config.max_streams:,} streams; "
                "delete one, or raise CLDSSM_MAX_STREAMS"
            )

    async def _present(self, name: str, create: Callable[[], Awaitable[Live]] | None) -> tuple[Live, Stored | None]:
        """The stream, and what the cache knew of it."""
        if live := self.cache.get(name):
            known = live.stored
            if await live.catch_up(await self.store.read(name, known.stamp)):
                return live, known
        self.cache.forget(name)
        try:
            return await Live.load(self.store, name), None
        except NotFoundError:
            if create is None:
                raise
        live = await create()
        await self.check_room()
        return live, None

    async def _work_off(self) -> None:
        """Oldest first. The longer a stream waits, the more of its rows one load serves."""
        while self.put_off:
            name = next(iter(self.put_off))
            operation = self.put_off.pop(name)
            try:
                await self.run(name, operation or self._refresh_signs, in_passing=True)
            except UnavailableError:
                self.later(name, operation)
                await asyncio.sleep(RETRY_SECONDS)
            except NotFoundError:
                self.forget(name)
            except Exception:
                log.exception("cannot follow a stream", extra={"stream": name})
            await asyncio.sleep(0)

    async def _refresh_signs(self, live: Live) -> None:
        self.note_signs(live)

    async def _keep_saving_signs(self) -> None:
        while self.unsaved_signs:
            await asyncio.sleep(SIGNS_SECONDS)
            with suppress(UnavailableError):
                await self._save_signs()

    async def _save_signs(self) -> None:
        names = iter(list(self.unsaved_signs))
        while chunk := list(islice(names, AT_ONCE)):
            noted = {name: self.unsaved_signs[name] for name in chunk if name in self.unsaved_signs}
            saved = await self.store.commit_many([signs.commit(stored) for stored, signs in noted.values()])
            for (name, entry), is_saved in zip(noted.items(), saved, strict=True):
                if self.unsaved_signs.get(name) is entry:
                    del self.unsaved_signs[name]
                    if not is_saved:
                        self.later(name)


@contextmanager
def _passing_over() -> Iterator[None]:
    """One stream's refusal is no reason to fail the others."""
    try:
        yield
    except UnavailableError:
        raise
    except CldssmError as error:
        log.debug("passing over a stream", extra={"cause": str(error)})
