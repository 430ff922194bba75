"""Decide what a batch would do to a stream, without doing it."""

from dataclasses import dataclass, field

import numpy as np

from cldssm.arrays import Flags, Floats, Ints
from cldssm.rows.batch import Batch, RowError, Rows
from cldssm.rows.log import RowLog
from cldssm.time.durations import DAY
from cldssm.time.grid import Grid, format_time

CLOCK_SLACK = DAY
LONGEST_LEAP = 100 * DAY  # past the previous row, for a row that also lies past the clock
LONGEST_LEAP_STEPS = 5


@dataclass
class Review:
    """The verdict on a batch. `rows` holds the new and the corrected rows, merged and whole."""

    rows: Rows
    accepted: int = 0
    updated: int = 0
    duplicate: int = 0
    late: int = 0
    rejected: int = 0
    errors: list[RowError] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def reject(self, positions: Ints, cause: str) -> None:
        self.rejected += len(positions)
        self.errors += [RowError(position, "time", cause) for position in positions.tolist()]


def review_batch(batch: Batch, log: RowLog, grid: Grid, now: int | None) -> Review:
    timed, latest = batch.times is not None, log.last_key
    verdict = Review(log.rows[:0], rejected=len(batch.errors), errors=[*batch.errors], warnings=[*batch.warnings])
    if not len(batch.values):
        return verdict
    if latest is not None and timed != log.rows.timed:
        needs = "has no times; leave the time out" if timed else "has times; give every row a time"
        verdict.reject(batch.positions, f"this stream {needs}, or use another stream")
    elif batch.times is None:
        first = 0 if latest is None else latest + 1
        verdict.rows = Rows(np.arange(first, first + len(batch.values)), batch.values, timed=False)
        verdict.accepted = len(batch.values)
    else:
        _review_timed(verdict, Rows(batch.times, batch.values, timed=True), batch.positions, log, grid, now)
    verdict.errors.sort(key=lambda error: error.row)
    return verdict


def _review_timed(verdict: Review, rows: Rows, positions: Ints, log: RowLog, grid: Grid, now: int | None) -> None:
    if len(rows) > 1 and (rows.keys[1:] < rows.keys[:-1]).any():
        order = rows.keys.argsort(kind="stable")
        rows, positions = rows[order], positions[order]
    if now is not None and rows.keys[-1] > now + CLOCK_SLACK:
        end = _end_of_plausible(rows.keys, log.last_key, grid, now)
        verdict.reject(positions[end:], "the time lies far past both the previous row and the clock; check its year")
        rows, positions = rows[:end], positions[:end]
    if (start := _end_of_closed(rows.keys, log, grid)) > 0:
        _count_closed(verdict, log.received(rows[:start]), positions[:start], log)
        rows = rows[start:]
    if len(rows):
        _merge(verdict, rows, log.open_rows)


def _end_of_plausible(keys: Ints, latest: int | None, grid: Grid, now: int) -> int:
    step = grid.step.length if grid.step else int(np.median(np.diff(keys))) if len(keys) > 2 else 0
    previous = np.concatenate([keys[:1] if latest is None else [latest], keys[:-1]])
    leap = keys - (previous if latest is None else np.maximum(previous, latest))
    mistyped = (keys > now + CLOCK_SLACK) & (leap > max(LONGEST_LEAP, LONGEST_LEAP_STEPS * step))
    return int(mistyped.argmax()) if mistyped.any() else len(keys)


def _end_of_closed(keys: Ints, log: RowLog, grid: Grid) -> int:
    """A closed task reaches to the end of its last step."""
    if log.closed_through is None or not len(keys):
        return 0
    steps = grid.steps_of(np.concatenate([[log.closed_through], keys]))
    return int(steps[1:].searchsorted(steps[0], "right"))


def _count_closed(verdict: Review, received: Flags, positions: Ints, log: RowLog) -> None:
    late = positions[~received].tolist()
    cause = (
        f"the time lies in a closed task (through the step of {format_time(log.closed_through or 0)}); "
        "set `lateness` to keep more of the tail open"
    )
    verdict.duplicate += int(received.sum())
    verdict.late += len(late)
    verdict.errors += [RowError(position, "time", cause) for position in late]


def _merge(verdict: Review, rows: Rows, stored: Rows) -> None:
    """Rows are sorted, and those with one time are in the order sent."""
    keys = rows.keys
    repeats = keys[1:] == keys[:-1]
    if not repeats.any() and not (len(stored) and keys[0] <= stored.keys[-1]):
        verdict.rows, verdict.accepted = rows, len(rows)
        return
    leading = np.concatenate([[True], ~repeats])
    merged = rows[leading]
    changed = ~np.isin(merged.keys, stored.keys[stored.through(int(keys[0]) - 1) :])
    merged.values[~changed] = stored.values[stored.keys.searchsorted(merged.keys[~changed])]
    verdict.accepted = int(changed.sum())
    slots = np.cumsum(leading) - 1
    conflicts = []
    for row in np.flatnonzero(~(leading & changed[slots])):
        if _overwrite(merged.values[slots[row]], rows.values[row]):
            changed[slots[row]] = True
            verdict.updated += 1
            conflicts += [] if leading[row] else [int(keys[row])]
        else:
            verdict.duplicate += 1
    verdict.rows = merged[changed]
    if conflicts:
        verdict.warnings.append(
            f"{len(conflicts)} row(s) repeat a time of this batch with other values, "
            f"first {format_time(conflicts[0])}; the later values were kept"
        )


def _overwrite(old: Floats, new: Floats) -> bool:
    differs = (new != old) & ~np.isnan(new)
    old[differs] = new[differs]
    return bool(differs.any())
