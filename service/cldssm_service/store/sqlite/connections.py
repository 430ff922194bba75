"""Connections and transactions, with SQLite's errors as ours."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cldssm_service.errors import UnavailableError

FILE_NAME = "cldssm.sqlite"
LOCK_SECONDS = 10


def connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=LOCK_SECONDS, isolation_level=None, check_same_thread=False)


@contextmanager
def available() -> Iterator[None]:
    try:
        yield
    except (sqlite3.OperationalError, OSError) as error:
        raise UnavailableError(f"the data folder cannot be used ({error}); check its disk, then retry") from error


@contextmanager
def transaction(db: sqlite3.Connection, begin: str = "BEGIN") -> Iterator[sqlite3.Connection]:
    with available(), db:
        db.execute(begin)
        yield db
