"""The embedded store: one SQLite file, which several processes may share."""

import asyncio
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from cldssm_service.errors import StartupError, UnavailableError
from cldssm_service.store.base import Change, Reading, Receipt, Stamp

Result = TypeVar("Result")

FILE_NAME = "cldssm.sqlite"
SCHEMA_VERSION = 1
LOCK_SECONDS = 10

SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS streams (
    name TEXT PRIMARY KEY, id TEXT, revision INTEGER, busy INTEGER, outline BLOB, record BLOB);
CREATE INDEX IF NOT EXISTS busy_streams ON streams (name) WHERE busy;
CREATE TABLE IF NOT EXISTS log (id TEXT, position INTEGER, entry BLOB, PRIMARY KEY (id, position)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS blobs (id TEXT, key TEXT, value BLOB, PRIMARY KEY (id, key));
CREATE TABLE IF NOT EXISTS receipts (id TEXT, key TEXT, expires REAL, value BLOB, PRIMARY KEY (id, key)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS expiring_receipts ON receipts (expires);
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""

# A log's positions have no holes, so its two ends give its length and an append writes nothing else.
LOCATE = """
SELECT id, revision,
    coalesce((SELECT min(position) FROM log WHERE log.id = streams.id), 0),
    coalesce((SELECT max(position) FROM log WHERE log.id = streams.id), -1) + 1
FROM streams WHERE name = ?
"""


class _Write(NamedTuple):
    work: Callable[[sqlite3.Connection], Any]
    erase: bool
    done: Future[Any]


class SqliteStore:
    """Reads run on the event loop, since they never wait for a writer. Writes run in a thread of their own."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._reader, self._writer = self._connect(), self._connect()
        except (OSError, sqlite3.Error) as error:
            raise StartupError(f"cannot open {self._path} ({error}); choose another --data-dir") from error
        self._thread = ThreadPoolExecutor(1, "sqlite")
        self._waiting: deque[_Write] = deque()

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path, LOCK_SECONDS, isolation_level=None, check_same_thread=False)

    async def check(self) -> None:
        try:
            with _available():
                self._prepare()
        except sqlite3.DatabaseError as error:
            raise StartupError(f"{self._path} is damaged ({error}); restore it from a backup") from error

    def _prepare(self) -> None:
        (version,) = self._writer.execute("PRAGMA user_version").fetchone()
        if version > SCHEMA_VERSION:
            raise StartupError(f"{self._path} comes from a newer release (format {version}); upgrade cldssm")
        self._writer.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;"
        )
        if version == 0:
            self._writer.executescript(SCHEMA)

    async def ping(self) -> None:
        await self._write(lambda db: None)

    async def close(self) -> None:
        self._thread.shutdown()
        self._reader.close()
        self._writer.close()

    async def read(self, name: str, known: Stamp | None = None) -> Reading | None:
        with _transaction(self._reader, "BEGIN") as db:
            stamp, start = _locate(db, name)
            if stamp is None:
                return None
            if stamp == known:
                return Reading(stamp, None, [])
            start += known.length if known else 0
            log = db.execute(
                "SELECT entry FROM log WHERE id = ? AND position >= ? ORDER BY position", (stamp.id, start)
            )
            entries = [entry for (entry,) in log]
            return Reading(stamp, None if known and known[:2] == stamp[:2] else _record(db, name), entries)

    async def record(self, name: str) -> tuple[Stamp, bytes] | None:
        with _transaction(self._reader, "BEGIN") as db:
            stamp, _ = _locate(db, name)
            return None if stamp is None else (stamp, _record(db, name))

    async def blob(self, name: str, stream_id: str, key: str) -> bytes | None:
        found = self._select("SELECT value FROM blobs WHERE id = ? AND key = ?", stream_id, key)
        return found[0][0] if found else None

    async def receipt(self, name: str, stream_id: str, key: str) -> bytes | None:
        query = "SELECT value FROM receipts WHERE id = ? AND key = ? AND expires > ?"
        found = self._select(query, stream_id, key, time.time())
        return found[0][0] if found else None

    async def count(self) -> int:
        return int(self._select("SELECT count(*) FROM streams")[0][0])

    async def outlines(self) -> dict[str, bytes]:
        return dict(self._select("SELECT name, outline FROM streams"))

    async def busy(self) -> list[str]:
        return [name for (name,) in self._select("SELECT name FROM streams WHERE busy")]

    async def commit(self, name: str, expected: Stamp, change: Change) -> bool:
        return await self._write(lambda db: _commit(db, name, expected, change), erase=bool(change.trim or change.drop))

    async def delete(self, name: str) -> bool:
        return await self._write(lambda db: _delete(db, name), erase=True)

    async def scrub(self, every: float) -> None:
        await self._write(_expire_receipts, erase=True)

    def _select(self, query: str, *parameters: object) -> list[Any]:
        with _available():
            return self._reader.execute(query, parameters).fetchall()

    async def _write(self, work: Callable[[sqlite3.Connection], Result], erase: bool = False) -> Result:
        done: Future[Result] = Future()
        done.set_running_or_notify_cancel()
        self._waiting.append(_Write(work, erase, done))
        self._thread.submit(self._flush)
        return await asyncio.wrap_future(done)

    def _flush(self) -> None:
        """All the writes that wait share one transaction, and so one flush to disk."""
        writes = [self._waiting.popleft() for _ in range(len(self._waiting))]
        if not writes:
            return
        try:
            with _transaction(self._writer, "BEGIN IMMEDIATE") as db:
                results = [write.work(db) for write in writes]
            if any(write.erase for write in writes):
                with _available():  # secure_delete has zeroed the pages, but the write-ahead log holds their past
                    db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        except Exception as error:
            for write in writes:
                write.done.set_exception(error)
        else:
            for write, result in zip(writes, results, strict=True):
                write.done.set_result(result)


@contextmanager
def _available() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise UnavailableError(f"the data folder cannot be used ({error}); check its disk, then retry") from error


@contextmanager
def _transaction(db: sqlite3.Connection, begin: str) -> Iterator[sqlite3.Connection]:
    with _available(), db:
        db.execute(begin)
        yield db


def _locate(db: sqlite3.Connection, name: str) -> tuple[Stamp | None, int]:
    """The stream's stamp, and the position of its log's first entry."""
    found = db.execute(LOCATE, (name,)).fetchone()
    if found is None:
        return None, 0
    stream_id, revision, start, end = found
    return Stamp(stream_id, revision, end - start), start


def _record(db: sqlite3.Connection, name: str) -> bytes:
    return bytes(db.execute("SELECT record FROM streams WHERE name = ?", (name,)).fetchone()[0])


def _commit(db: sqlite3.Connection, name: str, expected: Stamp, change: Change) -> bool:
    found, start = _locate(db, name)
    stamp = found or Stamp(expected.id, 0, 0)
    if stamp[:2] != expected[:2] or not (change.any_length or stamp.length == expected.length):
        return False
    if change.record is not None:
        row = (name, stamp.id, stamp.revision + 1, change.busy, change.outline, change.record)
        db.execute("REPLACE INTO streams VALUES (?, ?, ?, ?, ?, ?)", row)
        db.execute("DELETE FROM log WHERE id = ? AND position < ?", (stamp.id, start + change.trim))
        db.executemany("DELETE FROM blobs WHERE id = ? AND key = ?", [(stamp.id, key) for key in change.drop])
        db.executemany("REPLACE INTO blobs VALUES (?, ?, ?)", [(stamp.id, *blob) for blob in change.put.items()])
    for position, entry in ((start + change.trim - 1, change.prepend), (start + stamp.length, change.append)):
        if entry is not None:
            db.execute("INSERT INTO log VALUES (?, ?, ?)", (stamp.id, position, entry))
    if change.receipt:
        _put_receipt(db, stamp.id, change.receipt)
    return True


def _put_receipt(db: sqlite3.Connection, stream_id: str, receipt: Receipt) -> None:
    row = (stream_id, receipt.key, time.time() + receipt.seconds, receipt.value)
    db.execute("REPLACE INTO receipts VALUES (?, ?, ?, ?)", row)


def _expire_receipts(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM receipts WHERE expires <= ?", (time.time(),))


def _delete(db: sqlite3.Connection, name: str) -> bool:
    stamp, _ = _locate(db, name)
    if stamp is None:
        return False
    db.execute("DELETE FROM streams WHERE name = ?", (name,))
    for table in ("log", "blobs", "receipts"):
        db.execute(f"DELETE FROM {table} WHERE id = ?", (stamp.id,))
    return True
