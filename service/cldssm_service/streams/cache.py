"""What a process keeps of its streams between requests."""

import time
from collections import OrderedDict
from dataclasses import dataclass
from typing import NamedTuple

from cldssm_service.streams.live import Live
from cldssm_service.streams.stored import Stored

IDLE_SECONDS = 600


class Head(NamedTuple):
    """Enough of a stream to append its next rows without its model."""

    stored: Stored
    last_key: int | None  # None without times


@dataclass(slots=True)
class _Entry:
    live: Live
    weight: int
    used_at: float


class Cache:
    """Models up to a total weight. Of a stream that has to go, which is the one unused for longest, the head stays."""

    def __init__(self, size: int) -> None:
        self.size, self.currsize = size, 0
        self.heads: dict[str, Head] = {}
        self._entries: OrderedDict[str, _Entry] = OrderedDict()

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def get(self, name: str) -> Live | None:
        entry = self._entries.get(name)
        return entry.live if entry else None

    def put(self, live: Live) -> None:
        self.forget(live.stored.name)
        self._entries[live.stored.name] = _Entry(live, live.weight, time.monotonic())
        self.currsize += live.weight
        while self.currsize > self.size and len(self._entries) > 1:
            self._keep_head(next(iter(self._entries.values())).live)

    def offer(self, live: Live) -> None:
        """Keep it unless that costs a stream in use. Streams that take turns would else each push out the next."""
        entry = self._entries.get(live.stored.name)
        if entry and entry.live is live and entry.weight == live.weight:
            entry.used_at = time.monotonic()
            self._entries.move_to_end(live.stored.name)
            return
        oldest = next(iter(self._entries.values()), None)
        has_room = oldest is None or self.currsize + live.weight <= self.size
        if has_room or entry or (oldest and time.monotonic() - oldest.used_at > IDLE_SECONDS):
            self.put(live)
        else:
            self._keep_head(live)

    def forget(self, name: str) -> None:
        self.heads.pop(name, None)
        if entry := self._entries.pop(name, None):
            self.currsize -= entry.weight

    def clear(self) -> None:
        self.heads.clear()
        self._entries.clear()
        self.currsize = 0

    def _keep_head(self, live: Live) -> None:
        self.forget(live.stored.name)
        if live.sound:
            self.heads[live.stored.name] = head_of(live)


def head_of(live: Live) -> Head:
    return Head(live.stored, live.forecaster.last_key if live.timed else None)
