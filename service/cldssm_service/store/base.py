"""What a store offers: read streams, and commit changes unless a rival came first. It never looks inside bytes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cldssm.errors import InvalidInputError
from cldssm.storage.archive import FORMAT_VERSION
from cldssm_service.errors import StartupError

LONGEST_CURSOR = 18


class Stamp(NamedTuple):
    """Names one state of a stream."""

    id: str  # random, so that a deleted stream's leftovers cannot reach its successor
    revision: int  # counts the writes of the record; 0 before the stream is stored
    length: int  # entries in the log


class Reading(NamedTuple):
    """A stream at one instant, less what the reader already knows."""

    stamp: Stamp
    record: bytes | None  # None if it is the known one
    entries: list[bytes]


class KeptAnswer(NamedTuple):
    """A value that is stored with a change, and expires."""

    key: str
    value: bytes
    seconds: float


@dataclass(frozen=True, slots=True)
class Change:
    """Writes that happen together or not at all. `trim`, `prepend` and `busy` need a `record`."""

    record: bytes | None = None
    outline: bytes | None = None  # the little that a list of all streams needs
    append: bytes | None = None
    trim: int = 0  # entries to remove from the head of the log
    prepend: bytes | None = None  # takes the place of the trimmed entries
    put: Mapping[str, bytes] = field(default_factory=dict)  # blobs
    drop: Sequence[str] = ()
    receipt: KeptAnswer | None = None
    # A new key joins the end of the feed, a known one is replaced in its place, and None removes it.
    incidents: Mapping[str, bytes | None] = field(default_factory=dict)
    busy: bool = False  # whether the new record has work for a worker
    any_length: bool = False  # commit even if entries were appended meanwhile

    def after(self, stamp: Stamp) -> Stamp:
        """The stamp that this change leads to."""
        added = (self.append is not None) + (self.prepend is not None)
        return Stamp(stamp.id, stamp.revision + (self.record is not None), stamp.length + added - self.trim)


class Commit(NamedTuple):
    name: str
    expected: Stamp  # revision 0 expects that the name is free
    change: Change

    @property
    def adds_data(self) -> bool:
        """A full store refuses these. It takes the others, since learning, discarding and withdrawing free room."""
        return self.expected.revision == 0 or self.change.record is None or self.change.append is not None


class FeedEntry(NamedTuple):
    stream: str
    key: str
    value: bytes


class Feed(NamedTuple):
    incidents: list[FeedEntry]
    next: str


NameFilter = Callable[[str], bool]


class Store(ABC):
    """Every method raises `UnavailableError` while the store cannot be used."""

    @abstractmethod
    async def check(self) -> None:
        """Prepare the store, or raise `StartupError` if it could lose data."""

    @abstractmethod
    async def ping(self) -> None:
        """Fail unless the store can take rows."""

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def read_many(self, known: Mapping[str, Stamp | None]) -> list[Reading | None]:
        """Each stream's record and whole log; or, given a stamp, only what is past its revision and its length."""

    async def read(self, name: str, known: Stamp | None = None) -> Reading | None:
        return (await self.read_many({name: known}))[0]

    @abstractmethod
    async def record(self, name: str) -> tuple[Stamp, bytes] | None:
        """The record without the log."""

    @abstractmethod
    async def blobs(self, wanted: Sequence[tuple[str, str, str]]) -> list[bytes | None]:
        """By the stream's name, its id and the blob's key."""

    async def blob(self, name: str, stream_id: str, key: str) -> bytes | None:
        return (await self.blobs([(name, stream_id, key)]))[0]

    @abstractmethod
    async def receipt(self, name: str, stream_id: str, key: str) -> bytes | None: ...

    @abstractmethod
    async def commit_many(self, commits: Sequence[Commit]) -> list[bool]:
        """Write durably to each stream that is as expected, and say which were. A stream may be named once."""

    async def commit(self, name: str, expected: Stamp, change: Change) -> bool:
        return (await self.commit_many([Commit(name, expected, change)]))[0]

    @abstractmethod
    async def delete(self, name: str) -> bool: ...

    @abstractmethod
    async def count(self) -> int: ...

    @abstractmethod
    async def outlines(self) -> dict[str, bytes]:
        """Every stream's outline, by name."""

    @abstractmethod
    async def busy(self) -> list[str]:
        """The streams that have work for a worker. After a crash it may name more, but never fewer."""

    @abstractmethod
    async def incidents(
        self, after: str | None, limit: int, name: str | None = None, matches: NameFilter | None = None
    ) -> Feed:
        """Incidents in the order in which they were raised, from a cursor on. A stream keeps `KEPT_INCIDENTS`."""

    @abstractmethod
    async def scrub(self, every: float) -> None:
        """Erase deleted data from the disk, unless that was done in the last `every` seconds."""


def position_of(cursor: str | None) -> int:
    """Positions in the feed follow the clock, so that a cursor still holds after a backup is restored."""
    if cursor and not (cursor.isascii() and cursor.isdecimal() and len(cursor) <= LONGEST_CURSOR):
        raise InvalidInputError(f"{cursor[:40]!r} is not a cursor; pass the `next` of an earlier answer as `after`")
    return int(cursor or 0)


def check_format(found: int, where: object) -> None:
    if found > FORMAT_VERSION:
        raise StartupError(f"{where} was written by a newer release (format {found}); upgrade cldssm")
