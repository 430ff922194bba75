"""Reads and writes, within a transaction.

Each step of a statement lets go of the interpreter, and may wait 5 ms to have it back. So what happens for every row
is one statement for many streams.
"""

import time
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from sqlite3 import Connection
from typing import Any

import orjson

from cldssm_service.limits import KEPT_INCIDENTS
from cldssm_service.store.base import Change, Commit, Reading, Stamp

Head = tuple[Stamp, int]  # and the position of the log's first entry

ROWS_PER_STATEMENT = 1000
HEADS = """
SELECT json_group_array(json_array(name, heads.id, revision, length, start))
FROM json_each(?) CROSS JOIN heads ON name = value
"""
RAISE_INCIDENT = """
INSERT INTO incidents VALUES (max(?, coalesce((SELECT seq FROM sqlite_sequence), 0) + 1), ?, ?, ?)
ON CONFLICT (name, key) DO UPDATE SET value = excluded.value
"""
FORGET_INCIDENTS = """
DELETE FROM incidents WHERE position IN
    (SELECT position FROM incidents WHERE name = ? ORDER BY position DESC LIMIT -1 OFFSET ?)
"""


def heads(db: Connection, names: Collection[str]) -> dict[str, Head]:
    found = orjson.loads(db.execute(HEADS, (orjson.dumps(list(names)).decode(),)).fetchone()[0])
    return {name: (Stamp(stream_id, revision, length), start) for name, stream_id, revision, length, start in found}


def record(db: Connection, name: str) -> bytes:
    return bytes(db.execute("SELECT record FROM records WHERE name = ?", (name,)).fetchone()[0])


def read(db: Connection, name: str, head: Head, known: Stamp | None) -> Reading:
    stamp, start = head
    if stamp == known:
        return Reading(stamp, None, [])
    start += known.length if known else 0
    log = db.execute("SELECT entry FROM log WHERE id = ? AND position >= ? ORDER BY position", (stamp.id, start))
    entries = [entry for (entry,) in log]
    return Reading(stamp, None if known and known[:2] == stamp[:2] else record(db, name), entries)


def commit(db: Connection, commits: Sequence[Commit]) -> list[bool]:
    found, won = heads(db, [one.name for one in commits]), []
    rows: dict[str, list[tuple[Any, ...]]] = {"heads": [], "log": [], "outlines": [], "records": []}
    for name, expected, change in commits:
        stamp, start = found.get(name) or (Stamp(expected.id, 0, 0), 0)
        won.append(stamp == expected or (change.any_length and stamp[:2] == expected[:2]))
        if not won[-1]:
            continue
        _write_rare_parts(db, name, (stamp, start), change)
        new_start = start + change.trim - (change.prepend is not None)
        rows["heads"].append((name, *change.after(stamp), new_start))
        if change.prepend is not None:
            rows["log"].append((stamp.id, new_start, change.prepend))
        if change.append is not None:
            rows["log"].append((stamp.id, start + stamp.length, change.append))
        if change.outline is not None or stamp.revision == 0:
            rows["outlines"].append((name, change.outline or b"{}"))
        if change.record is not None:
            rows["records"].append((name, change.busy, change.record))
    for table, table_rows in rows.items():
        _replace(db, table, table_rows)
    return won


def _replace(db: Connection, table: str, rows: Sequence[tuple[Any, ...]]) -> None:
    """In statements of a few sizes, since each size is compiled and kept."""
    done, size = 0, ROWS_PER_STATEMENT
    while done < len(rows):
        while size > len(rows) - done:
            size //= 10
        places = ",".join([f"({','.join('?' * len(rows[0]))})"] * size)
        db.execute(f"REPLACE INTO {table} VALUES {places}", list(chain.from_iterable(rows[done : done + size])))
        done += size


def _write_rare_parts(db: Connection, name: str, head: Head, change: Change) -> None:
    stream_id = head[0].id
    if change.trim:
        db.execute("DELETE FROM log WHERE id = ? AND position < ?", (stream_id, head[1] + change.trim))
    for key in change.drop:
        db.execute("DELETE FROM blobs WHERE id = ? AND key = ?", (stream_id, key))
    for key, value in change.put.items():
        db.execute("REPLACE INTO blobs VALUES (?, ?, ?)", (stream_id, key, value))
    if change.receipt:
        key, value, seconds = change.receipt
        db.execute("REPLACE INTO receipts VALUES (?, ?, ?, ?)", (stream_id, key, time.time() + seconds, value))
    if change.incidents:
        _write_incidents(db, name, change.incidents)


def _write_incidents(db: Connection, name: str, incidents: Mapping[str, bytes | None]) -> None:
    for key, value in incidents.items():
        if value is None:
            db.execute("DELETE FROM incidents WHERE name = ? AND key = ?", (name, key))
        else:
            db.execute(RAISE_INCIDENT, (time.time_ns() // 1000, name, key, value))
    db.execute(FORGET_INCIDENTS, (name, KEPT_INCIDENTS))


def expire_receipts(db: Connection) -> None:
    db.execute("DELETE FROM receipts WHERE expires <= ?", (time.time(),))


def delete(db: Connection, name: str) -> bool:
    for stamp, _ in heads(db, [name]).values():
        for table in ("heads", "records", "outlines", "incidents"):
            db.execute(f"DELETE FROM {table} WHERE name = ?", (name,))
        for table in ("log", "blobs", "receipts"):
            db.execute(f"DELETE FROM {table} WHERE id = ?", (stamp.id,))
        return True
    return False
