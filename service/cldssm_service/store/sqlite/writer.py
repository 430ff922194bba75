"""The thread that makes all of one process's writes and checkpoints."""

import asyncio
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar

from cldssm_service.errors import UnavailableError
from cldssm_service.limits import MEBIBYTE
from cldssm_service.store.base import check_format
from cldssm_service.store.sqlite.connections import LOCK_SECONDS, available, connect, transaction
from cldssm_service.store.sqlite.reserve import Reserve
from cldssm_service.store.sqlite.schema import format_of, migrate

Result = TypeVar("Result")

LONGEST_WAL_BYTES = 16 * MEBIBYTE
ERASE_SECONDS = 1
READER_MILLISECONDS = 50  # how long a checkpoint waits for readers
SHRUNK_PAGES_AT_ONCE = 500
FULL = "the data folder's disk is full; free some of it, or delete streams"


class _Write(NamedTuple):
    work: Callable[[sqlite3.Connection], Any]
    adds_data: bool
    erases: bool
    done: Future[Any]


class Writer:
    def __init__(self, path: Path) -> None:
        self._path, self._wal = path, Path(f"{path}-wal")
        self._db, self._lock = connect(path), connect(path.with_suffix(".lock"))
        self._lock.execute("PRAGMA journal_mode = OFF")
        self._reserve = Reserve(path.with_suffix(".reserve"))
        self._waiting: SimpleQueue[_Write | None] = SimpleQueue()
        self._unerased, self._next_erase = False, 0.0
        self._thread = threading.Thread(target=self._run, name="sqlite", daemon=True)
        self._thread.start()

    def prepare(self) -> None:
        """Comes before any write."""
        with self._alone():
            check_format(format_of(self._db), self._path)
            self._db.executescript(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;"
                f"PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = {LONGEST_WAL_BYTES};"
            )
            self._reserve.keep()
            migrate(self._db)
            self._db.executescript("PRAGMA journal_mode = WAL")

    async def write(
        self, work: Callable[[sqlite3.Connection], Result], *, adds_data: bool, erases: bool = False
    ) -> Result:
        done: Future[Result] = Future()
        done.set_running_or_notify_cancel()
        self._waiting.put(_Write(work, adds_data, erases, done))
        return await asyncio.wrap_future(done)

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join()
        self._db.close()
        self._lock.close()

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Keep other processes from writing or checkpointing, by the lock of an empty database.

        Before 3.51.3, a write that begins the log anew during another's checkpoint can be lost (the WAL-reset bug of
        sqlite.org/wal.html). No mode of checkpoint rules that out, since each turns passive if it finds a writer.
        """
        with available():
            self._lock.execute("BEGIN EXCLUSIVE")
            try:
                yield
            finally:
                self._lock.rollback()

    def _run(self) -> None:
        """All the writes that wait share one transaction, and so one flush to disk."""
        while True:
            taken = []
            with suppress(Empty):
                taken.append(self._waiting.get(timeout=ERASE_SECONDS if self._unerased else None))
            taken += [self._waiting.get() for _ in range(self._waiting.qsize())]
            writes = [write for write in taken if write is not None]
            try:
                if taken != [None]:
                    self._flush(writes)
            except Exception as error:
                for write in writes:
                    if not write.done.done():
                        write.done.set_exception(error)
            if len(writes) < len(taken):
                return

    def _flush(self, writes: list[_Write]) -> None:
        with self._alone():
            if self._reserve.keep():
                results = self._commit(writes)
            else:
                writes = _without_additions(writes)
                results = self._commit_while_full(writes)
            if self._unerased and time.monotonic() >= self._next_erase:
                self._erase()
            for write, result in zip(writes, results, strict=True):
                write.done.set_result(result)
            if self._wal.stat().st_size > LONGEST_WAL_BYTES:
                self._checkpoint("PASSIVE")

    def _commit(self, writes: list[_Write]) -> list[Any]:
        try:
            with transaction(self._db, "BEGIN IMMEDIATE") as db:
                results = [write.work(db) for write in writes]
        except UnavailableError:
            self._erase()  # a write that filled the disk has left its pages in the log
            raise
        self._unerased |= any(write.erases for write in writes)
        return results

    def _commit_while_full(self, writes: list[_Write]) -> list[Any]:
        """Freed pages are cut from the file instead of being zeroed, which would take as much room as they hold."""
        self._erase()
        self._db.executescript("PRAGMA secure_delete = FAST")
        try:
            results = self._commit(writes)
        finally:
            self._db.executescript("PRAGMA secure_delete = ON")
        with suppress(sqlite3.OperationalError):
            while self._erase() and self._db.execute("PRAGMA freelist_count").fetchone()[0]:
                self._db.executescript(f"PRAGMA incremental_vacuum({SHRUNK_PAGES_AT_ONCE})")
        return results

    def _erase(self) -> bool:
        """Deleted pages are zeroed, but the log holds their past. False if a reader is in the way for now."""
        self._unerased, self._next_erase = not self._checkpoint("TRUNCATE"), time.monotonic() + ERASE_SECONDS
        return not self._unerased

    def _checkpoint(self, mode: str) -> bool:
        self._db.executescript(f"PRAGMA busy_timeout = {READER_MILLISECONDS}")
        try:
            return not self._db.execute(f"PRAGMA wal_checkpoint({mode})").fetchall()[0][0]
        except sqlite3.OperationalError:
            return False  # what was committed is safe in the log
        finally:
            self._db.executescript(f"PRAGMA busy_timeout = {LOCK_SECONDS * 1000}")


def _without_additions(writes: list[_Write]) -> list[_Write]:
    for write in writes:
        if write.adds_data:
            write.done.set_exception(UnavailableError(FULL))
    return [write for write in writes if not write.adds_data]
