"""What a store offers: read a stream, and commit a change unless a rival came first. It never looks inside bytes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol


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


class Receipt(NamedTuple):
    """A value that is stored with a change, and expires."""

    key: str
    value: bytes
    seconds: float


@dataclass(frozen=True)
class Change:
    """Writes that happen together or not at all. Anything beyond `append` and `receipt` needs a `record`."""

    record: bytes | None = None
    outline: bytes = b"{}"  # the little of the record that a list of all streams needs
    append: bytes | None = None
    trim: int = 0  # entries to remove from the head of the log
    prepend: bytes | None = None  # takes the place of the trimmed entries
    put: Mapping[str, bytes] = field(default_factory=dict)  # blobs
    drop: Sequence[str] = ()
    receipt: Receipt | None = None
    busy: bool = False  # whether the new record has work for a worker
    any_length: bool = False  # commit even if entries were appended meanwhile

    def after(self, stamp: Stamp) -> Stamp:
        """The stamp that this change leads to."""
        added = (self.append is not None) + (self.prepend is not None)
        return Stamp(stamp.id, stamp.revision + (self.record is not None), stamp.length + added - self.trim)


class Store(Protocol):
    """Every method raises `UnavailableError` while the store cannot be used."""

    async def check(self) -> None:
        """Prepare the store, or raise `StartupError` if it could lose data."""

    async def ping(self) -> None:
        """Fail unless the store can take writes."""

    async def close(self) -> None: ...

    async def read(self, name: str, known: Stamp | None = None) -> Reading | None:
        """The record and the whole log; or, given `known`, only what is past its revision and its length."""

    async def record(self, name: str) -> tuple[Stamp, bytes] | None:
        """The record without the log."""

    async def blob(self, name: str, stream_id: str, key: str) -> bytes | None: ...

    async def receipt(self, name: str, stream_id: str, key: str) -> bytes | None: ...

    async def commit(self, name: str, expected: Stamp, change: Change) -> bool:
        """Write durably if the stream is at `expected`. Revision 0 expects that the name is free."""

    async def delete(self, name: str) -> bool: ...

    async def count(self) -> int: ...

    async def outlines(self) -> dict[str, bytes]:
        """Every stream's outline, by name."""

    async def busy(self) -> list[str]:
        """The streams that have work for a worker. After a crash it may name more, but never fewer."""

    async def scrub(self, every: float) -> None:
        """Erase deleted data from the disk, unless that was done in the last `every` seconds."""
