"""The tables, and the steps that bring those of an earlier format up to date."""

import sqlite3

from cldssm.storage.archive import FORMAT_VERSION

# A new file takes every step, so that it cannot differ from a migrated one. A released step never changes.
STEPS = {
    1: """
        CREATE TABLE streams (
            name TEXT PRIMARY KEY, id TEXT, revision INTEGER, busy INTEGER, outline BLOB, record BLOB);
        CREATE TABLE log (id TEXT, position INTEGER, entry BLOB, PRIMARY KEY (id, position)) WITHOUT ROWID;
        CREATE TABLE blobs (id TEXT, key TEXT, value BLOB, PRIMARY KEY (id, key));
        CREATE TABLE receipts (id TEXT, key TEXT, expires REAL, value BLOB, PRIMARY KEY (id, key)) WITHOUT ROWID;
        CREATE INDEX expiring_receipts ON receipts (expires);
    """,
    # Every row reads and writes its stream's head, so the heads lie close together, apart from all that is large.
    2: """
        CREATE TABLE heads (
            name TEXT PRIMARY KEY, id TEXT, revision INTEGER, length INTEGER, start INTEGER) WITHOUT ROWID;
        CREATE TABLE records (name TEXT PRIMARY KEY, busy INTEGER, record BLOB);
        CREATE INDEX busy_records ON records (name) WHERE busy;
        CREATE TABLE outlines (name TEXT PRIMARY KEY, outline BLOB) WITHOUT ROWID;
        CREATE TABLE incidents (
            position INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, key TEXT, value BLOB, UNIQUE (name, key));
        INSERT INTO heads SELECT name, id, revision, count(position), coalesce(min(position), 0)
            FROM streams LEFT JOIN log USING (id) GROUP BY name;
        INSERT INTO records SELECT name, busy, record FROM streams;
        INSERT INTO outlines SELECT name, outline FROM streams;
        DROP TABLE streams;
    """,
}


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def migrate(db: sqlite3.Connection) -> None:
    """Each step is one transaction."""
    if not db.execute("PRAGMA auto_vacuum").fetchone()[0]:
        db.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")  # only then can the file give room back
    for version in range(format_of(db) + 1, FORMAT_VERSION + 1):
        with db:
            db.executescript(f"BEGIN IMMEDIATE; {STEPS[version]} PRAGMA user_version = {version};")
