"""Reads run on the event loop, since they never wait for a writer. Writes run in a thread of their own."""

import asyncio
import sqlite3
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cldssm_service.errors import StartupError
from cldssm_service.store.base import Commit, Feed, FeedEntry, NameFilter, Reading, Stamp, Store, position_of
from cldssm_service.store.sqlite import queries
from cldssm_service.store.sqlite.connections import FILE_NAME, available, connect, transaction
from cldssm_service.store.sqlite.writer import Writer

INCIDENTS_AT_ONCE = 2000


class SqliteStore(Store):
    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._reader, self._writer = connect(self._path), Writer(self._path)
        except (OSError, sqlite3.Error) as error:
            raise StartupError(f"cannot open {self._path} ({error}); choose another --data-dir") from error

    async def check(self) -> None:
        try:
            self._writer.prepare()
        except sqlite3.DatabaseError as error:
            raise StartupError(f"{self._path} is damaged ({error}); restore it from a backup") from error

    async def ping(self) -> None:
        await self._writer.write(lambda db: None, adds_data=True)

    async def close(self) -> None:
        self._reader.close()
        self._writer.close()

    async def read_many(self, known: Mapping[str, Stamp | None]) -> list[Reading | None]:
        with transaction(self._reader) as db:
            heads = queries.heads(db, known)
            return [
                queries.read(db, name, heads[name], stamp) if name in heads else None for name, stamp in known.items()
            ]

    async def record(self, name: str) -> tuple[Stamp, bytes] | None:
        query = "SELECT id, revision, length, record FROM heads JOIN records USING (name) WHERE name = ?"
        found = self._select(query, name)
        return (Stamp(*found[0][:3]), found[0][3]) if found else None

    async def blobs(self, wanted: Sequence[tuple[str, str, str]]) -> list[bytes | None]:
        return [self._value("SELECT value FROM blobs WHERE id = ? AND key = ?", *place) for _, *place in wanted]

    async def receipt(self, name: str, stream_id: str, key: str) -> bytes | None:
        return self._value(
            "SELECT value FROM receipts WHERE id = ? AND key = ? AND expires > ?", stream_id, key, time.time()
        )

    async def count(self) -> int:
        return int(self._select("SELECT count(*) FROM heads")[0][0])

    async def outlines(self) -> dict[str, bytes]:
        return dict(self._select("SELECT name, outline FROM outlines"))

    async def busy(self) -> list[str]:
        return [name for (name,) in self._select("SELECT name FROM records WHERE busy")]

    async def incidents(
        self, after: str | None, limit: int, name: str | None = None, matches: NameFilter | None = None
    ) -> Feed:
        which = "?2 IS NULL" if name is None else "name = ?2"
        query = f"SELECT position, name, key, value FROM incidents WHERE position > ?1 AND {which} ORDER BY 1 LIMIT ?3"
        position, entries = position_of(after), list[FeedEntry]()
        while page := self._select(query, position, name, INCIDENTS_AT_ONCE):
            for position, *entry in page:
                if matches is None or matches(entry[0]):
                    entries.append(FeedEntry(*entry))
                    if len(entries) == limit:
                        return Feed(entries, str(position))
            await asyncio.sleep(0)
        return Feed(entries, str(position))

    async def commit_many(self, commits: Sequence[Commit]) -> list[bool]:
        return await self._writer.write(
            lambda db: queries.commit(db, commits),
            adds_data=any(commit.adds_data for commit in commits),
            erases=any(change.trim or change.drop for _, _, change in commits),
        )

    async def delete(self, name: str) -> bool:
        return await self._writer.write(lambda db: queries.delete(db, name), adds_data=False, erases=True)

    async def scrub(self, every: float) -> None:
        await self._writer.write(queries.expire_receipts, adds_data=False, erases=True)

    def _select(self, query: str, *parameters: object) -> list[Any]:
        with available():
            return self._reader.execute(query, parameters).fetchall()

    def _value(self, query: str, *parameters: object) -> bytes | None:
        found = self._select(query, *parameters)
        return found[0][0] if found else None
