"""A stream as it was read from the store, and the ways to write it back."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

from cldssm.rows.batch import Rows
from cldssm_service.errors import NotFoundError, UnavailableError
from cldssm_service.offload import offload
from cldssm_service.store.base import Change, KeptAnswer, Stamp, Store
from cldssm_service.streams.entries import decode_log, encode_rows
from cldssm_service.streams.record import Record, decode_record, new_key

Result = TypeVar("Result")
Blobs = Mapping[str, bytes]

CHECKPOINT = "checkpoint"  # the key of a blob that only saves time
CONTENTION_SECONDS = 30
LONGEST_PAUSE_MILLISECONDS = 5
BYTES_PER_VALUE = 64  # of a log, that take as long to decode as the model needs for a value


class StaleError(Exception):
    """The stream has changed since it was read."""


async def retrying(attempt: Callable[[], Awaitable[Result]]) -> Result:
    """Repeat `attempt`, which reads and then writes, until no rival comes between."""
    deadline = time.monotonic() + CONTENTION_SECONDS
    while True:
        try:
            return await attempt()
        except StaleError:
            if time.monotonic() > deadline:
                raise UnavailableError("other writers kept changing the stream; retry shortly") from None
            await asyncio.sleep(secrets.randbelow(LONGEST_PAUSE_MILLISECONDS) / 1000)


async def decoded(entries: list[bytes]) -> Rows | None:
    return await offload(sum(map(len, entries)) // BYTES_PER_VALUE, lambda: decode_log(entries))


def no_such_stream(name: str) -> NotFoundError:
    return NotFoundError(
        f"there is no stream {name!r}; start it by sending rows to POST /ingest, or see GET /streams for the others"
    )


@dataclass(slots=True)
class Stored:
    """Its methods raise `StaleError` if the stream has moved on."""

    store: Store
    name: str
    stamp: Stamp
    record: Record
    unwritten: Blobs = field(default_factory=dict)  # the blobs of a new stream

    @classmethod
    def new(cls, store: Store, name: str, record: Record, blobs: Blobs) -> Self:
        """A stream that its first commit creates."""
        return cls(store, name, Stamp(new_key(), 0, 0), record, blobs)

    @classmethod
    async def read(cls, store: Store, name: str) -> Self:
        found = await store.record(name)
        if found is None:
            raise no_such_stream(name)
        return cls(store, name, found[0], decode_record(found[1]))

    @classmethod
    async def read_with_log(cls, store: Store, name: str) -> tuple[Self, Rows | None]:
        reading = await store.read(name)
        if reading is None or reading.record is None:
            raise no_such_stream(name)
        stored = cls(store, name, reading.stamp, decode_record(reading.record))
        return stored, await decoded(reading.entries)

    @property
    def is_new(self) -> bool:
        return self.stamp.revision == 0

    async def blob(self, key: str) -> bytes:
        value = await self.store.blob(self.name, self.stamp.id, key)
        if value is None:
            raise StaleError
        return value

    async def append(self, record: Record, rows: Rows | None = None, receipt: KeptAnswer | None = None) -> Self:
        """Add rows, or a boundary among them. The record is written only if it is another object."""
        return await self._commit(record, Change(append=encode_rows(rows) if rows else None, receipt=receipt))

    async def update(self, record: Record, put: Blobs | None = None) -> None:
        """Write a record that does not depend on the log."""
        await self._commit(record, Change(put=put or {}, any_length=True))

    async def rewrite(
        self,
        record: Record,
        log: Rows | None,
        put: Blobs | None = None,
        *,
        keep_tail: bool,
        incidents: Mapping[str, bytes | None] | None = None,
    ) -> Self:
        """Replace the log as it was read. With `keep_tail`, rows that were appended since are no obstacle."""
        change = Change(
            trim=self.stamp.length,
            prepend=encode_rows(log) if log else None,
            put=put or {},
            drop=[] if CHECKPOINT in (put or {}) else [CHECKPOINT],
            incidents=incidents or {},
            any_length=keep_tail,
        )
        return await self._commit(replace(record, epoch=record.epoch + 1), change)

    def after(self, change: Change, record: Record) -> Self:
        return type(self)(self.store, self.name, change.after(self.stamp), record)

    async def _commit(self, record: Record, change: Change) -> Self:
        if record is not self.record or self.is_new:
            change = replace(
                change,
                record=record.encode(),
                outline=record.outline(self.stamp.id),
                put={**self.unwritten, **change.put},
                drop=[*change.drop, *(self.record.blobs - record.blobs)],
                busy=bool(record.pending),
            )
        if not await self.store.commit(self.name, self.stamp, change):
            raise StaleError
        return self.after(change, record)
