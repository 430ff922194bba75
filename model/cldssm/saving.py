"""A stream as bytes: its learned state alone, that with its log, or a checkpoint of its live state."""

import zlib
from dataclasses import replace
from typing import Any

from cldssm import trees
from cldssm.arrays import Arrays
from cldssm.errors import StateFormatError
from cldssm.follower import Follower
from cldssm.pipeline.tracker import Tracker
from cldssm.reports import Anomaly
from cldssm.rows.batch import Rows
from cldssm.rows.holds import Hold, Holds
from cldssm.rows.log import Past, RowLog
from cldssm.storage import archive, snapshot
from cldssm.storage.snapshot import Snapshot


def snapshot_bytes(follower: Follower, through: int | None) -> bytes:
    saved, log = follower.saved, follower.log
    rows = log.rows[: 0 if through is None else log.rows.through(through)]
    if not rows or (rows.timed and follower.grid.step is None):  # a lone time has no step for a state to keep
        return archive.pack(*_encoded(saved, log.past))
    tracker = Tracker(saved.model, saved.state)
    tracker.follow(rows, rows)
    return archive.pack(*_encoded(replace(saved, state=tracker.state), log.past.including(rows)))


def stream_parts(follower: Follower, holds: Holds) -> tuple[dict[str, Any], Arrays]:
    log = follower.log
    header, arrays = _encoded(follower.saved, log.past)
    header["log"] = {"timed": log.rows.timed, "boundaries": log.boundaries, "holds": holds}
    return header, arrays | {"log.keys": log.rows.keys, "log.values": log.rows.values}


def stream_bytes(follower: Follower, holds: Holds) -> bytes:
    return archive.pack(*stream_parts(follower, holds))


def read(content: bytes, method: Any) -> tuple[Snapshot, RowLog, Holds]:
    header, arrays = archive.unpack(content)
    if "panel" in header:
        raise StateFormatError("this file holds a panel; open it with Panel.load")
    saved, past = snapshot.decode(header, arrays, method)
    log = RowLog(saved.model.settings, replace(past, borrowed_origin=header.get("like")))
    if "log" not in header:
        return saved, log, ()
    log.add(Rows(arrays["log.keys"], arrays["log.values"], header["log"]["timed"]))
    log.boundaries = header["log"]["boundaries"]
    return saved, log, tuple(Hold(*hold) for hold in header["log"].get("holds", ()))


def checkpoint_bytes(follower: Follower) -> bytes:
    tracker, count = follower.tracker, len(follower.rows)
    header = {"rows": count, "digest": _digest(follower, count), "anomalies": tracker.anomalies}
    return archive.pack(header, trees.flattened(tracker.state, "state"))


def resume(follower: Follower, checkpoint: bytes) -> None:
    header, arrays = archive.unpack(checkpoint)
    if header["digest"] == _digest(follower, header["rows"]):
        tracker = Tracker(follower.saved.model, follower.saved.state)
        tracker.state = trees.refilled(tracker.state, arrays, "state")
        tracker.anomalies = [Anomaly(*anomaly) for anomaly in header["anomalies"]]
        follower.resume(tracker, header["rows"])


def _encoded(saved: Snapshot, past: Past) -> tuple[dict[str, Any], Arrays]:
    header, arrays = snapshot.encode(saved, past)
    return header | {"like": past.borrowed_origin}, arrays


def _digest(follower: Follower, count: int) -> int:
    """Of the first followed rows, and of what else decides the state that they lead to."""
    rows, saved = follower.rows[:count], follower.saved
    about = repr((follower.grid, saved.tasks, follower.log.past.last_key)) + saved.model.settings.model_dump_json()
    return zlib.crc32(about.encode() + rows.keys.tobytes() + rows.values.tobytes())
