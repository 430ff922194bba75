"""Whose turn it is among the streams that have work."""

import time
from collections import deque

from cldssm_service.store.base import Store

LISTING_SECONDS_PER_STREAM = 0.001  # listing takes microseconds for each, and so stays a small part of the work


class Line:
    """Each busy stream gets one task learned and joins the line again, so that a long backlog holds up no other.

    Every second turn goes to the stream that became busy last, unless it has had a turn. So a close that somebody
    waits for does not queue behind thousands that fell due together.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._line: deque[str] = deque()
        self._newcomers: dict[str, None] = {}  # in the order of their coming
        self._next_listing, self._newcomers_turn = 0.0, False

    def __len__(self) -> int:
        return len(self._line)

    async def next(self) -> str | None:
        if time.monotonic() >= self._next_listing:
            await self._list()
        if not self._line:
            return None
        self._newcomers_turn = not self._newcomers_turn
        name = next(reversed(self._newcomers)) if self._newcomers and self._newcomers_turn else self._line[0]
        self._newcomers.pop(name, None)
        self._line.remove(name)
        self._line.append(name)
        return name

    async def _list(self) -> None:
        names = await self._store.busy()
        busy, known = set(names), set(self._line)
        new = [name for name in names if name not in known]
        self._line = deque(name for name in (*self._line, *new) if name in busy)
        self._newcomers = {name: None for name in (*self._newcomers, *new) if name in busy}
        self._next_listing = time.monotonic() + LISTING_SECONDS_PER_STREAM * len(names)
