"""Within a process, one operation at a time works on a stream."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

from cldssm_service.errors import UnavailableError
from cldssm_service.streams.stored import Result, retrying


class _Line:
    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.outage: UnavailableError | None = None


class Turns:
    def __init__(self) -> None:
        self._lines: WeakValueDictionary[str, _Line] = WeakValueDictionary()
        self._in_bulk: dict[str, asyncio.Event] = {}

    async def take(self, name: str, attempt: Callable[[], Awaitable[Result]]) -> Result:
        """Those in line when the store fails are refused at once, or each would wait out its own timeout."""
        line = self._lines.setdefault(name, _Line())
        earlier = line.outage
        async with line.lock:
            if line.outage is not earlier:
                raise UnavailableError(str(line.outage))
            if released := self._in_bulk.get(name):
                await released.wait()
            try:
                return await retrying(attempt)
            except UnavailableError as error:
                line.outage = error
                raise

    @contextmanager
    def take_free(self, names: Iterable[str]) -> Iterator[list[str]]:
        """Hold, all at once, those of the streams that nobody works on or waits for."""
        free = [name for name in names if name not in self._lines and name not in self._in_bulk]
        released = asyncio.Event()
        self._in_bulk.update(dict.fromkeys(free, released))
        try:
            yield free
        finally:
            for name in free:
                del self._in_bulk[name]
            released.set()
