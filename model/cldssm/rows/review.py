"""Decide what a batch would do to a stream, without doing it."""

from dataclasses import dataclass, field

import numpy as np

from cldssm.arrays import Flags, Floats, Ints
from cldssm.rows import clocks
from cldssm.rows.batch import Batch, RowError, Rows, concatenate
from cldssm.rows.holds import Holds
from cldssm.rows.log import RowLog
from cldssm.settings import Settings
from cldssm.time.grid import Grid, format_time


@dataclass
class Review:
    """What a batch would do. `rows` holds the new and the corrected rows, merged and whole."""

    rows: Rows
    accepted: int = 0
    updated: int = 0
    duplicate: int = 0
    late: int = 0
    rejected: int = 0
    errors: list[RowError] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    holds: Holds = ()  # the stream's, once these rows are taken
    starts_anew: bool = False  # the earlier rows were misdated, and `rows` blanks them

    def reject(self, positions: Ints, cause: str) -> None:
        self.rejected += len(positions)
        self.errors += [RowError(position, "time", cause) for position in positions.tolist()]


def review_batch(batch: Batch, log: RowLog, grid: Grid, settings: Settings, now: int | None) -> Review:
    timed, latest = batch.times is not None, log.last_key
    rows = Rows(batch.positions if batch.times is None else batch.times, batch.values, timed)
    review = Review(rows, rejected=len(batch.errors), errors=[*batch.errors], warnings=[*batch.warnings])
    if not len(rows):
        review.rows = log.rows[:0]
    elif (latest is not None or log.past.borrowed_origin is not None) and timed != log.rows.timed:
        needs = "has no times; leave the time out" if timed else "has times; give every row a time"
        review.reject(batch.positions, f"this stream {needs}, or use another stream")
        review.rows = log.rows[:0]
    elif not timed:
        latest = log.past.borrowed_origin if latest is None else latest
        first = 0 if latest is None else latest + 1
        review.rows, review.accepted = Rows(np.arange(first, first + len(rows)), rows.values, timed), len(rows)
    elif _is_next(rows, log, now):
        review.accepted = 1
    else:
        _review_timed(review, batch.positions, log, grid, settings, now)
    if review.errors:
        review.errors.sort(key=lambda error: error.row)
    return review


def _is_next(rows: Rows, log: RowLog, now: int | None) -> bool:
    """The usual live row: alone, after every open row, and not ahead of the clock."""
    if len(rows) > 1 or (last := log.last_key) is None or last == log.closed_through:
        return False
    key = int(rows.keys[0])
    return last < key and not clocks.is_ahead(key, now)


def _review_timed(
    review: Review, positions: Ints, log: RowLog, grid: Grid, settings: Settings, now: int | None
) -> None:
    rows, misdated = review.rows, log.rows[:0]
    if (rows.keys[1:] < rows.keys[:-1]).any():
        order = rows.keys.argsort(kind="stable")
        rows, positions = rows[order], positions[order]
    if now is not None:
        misdated = clocks.misdated_start(rows, log, grid, now)
        if clocks.is_ahead(int(rows.keys[-1]), now):
            wrong = clocks.leaping(rows, log.targets, None if misdated else log.origin, grid, now)
            review.reject(positions[wrong], clocks.LEAP_CAUSE)
            rows, positions = rows[~wrong], positions[~wrong]
    if (start := _end_of_closed(rows.keys, log, grid)) > 0:
        _count_closed(review, log.received(rows[:start]), positions[:start], log, settings)
        rows = rows[start:]
    review.rows = rows
    if len(rows):
        _merge(review, rows, log.open_rows)
    if misdated:
        review.starts_anew = True
        review.warnings.append(clocks.withdrawal_warning(misdated))
        blanked = Rows(misdated.keys, np.full_like(misdated.values, np.nan), timed=True)
        review.rows = concatenate([blanked, review.rows])


def _end_of_closed(keys: Ints, log: RowLog, grid: Grid) -> int:
    """A closed task reaches to the end of its last step."""
    if log.closed_through is None or not len(keys):
        return 0
    steps = grid.steps_of(np.concatenate([[log.closed_through], keys]))
    return int(steps[1:].searchsorted(steps[0], "right"))


def _count_closed(review: Review, received: Flags, positions: Ints, log: RowLog, settings: Settings) -> None:
    late = positions[~received].tolist()
    cause = (
        f"the time lies in or before a closed task (through the step of {format_time(log.closed_through or 0)}), "
        "which only a rollback opens again. A close on request takes every row"
    )
    if settings.auto_close:
        cause += f", and an automatic one all but the last {settings.lateness or 'few steps (`lateness`)'}"
    review.duplicate += int(received.sum())
    review.late += len(late)
    review.errors += [RowError(position, "time", cause) for position in late]


def _merge(review: Review, rows: Rows, stored: Rows) -> None:
    """Rows are sorted, and those with one time are in the order sent."""
    keys = rows.keys
    repeats = keys[1:] == keys[:-1]
    if not repeats.any() and not (len(stored) and keys[0] <= stored.keys[-1]):
        review.rows, review.accepted = rows, len(rows)
        return
    leading = np.concatenate([[True], ~repeats])
    merged = rows[leading]
    changed = ~np.isin(merged.keys, stored.keys[stored.through(int(keys[0]) - 1) :])
    merged.values[~changed] = stored.values[stored.keys.searchsorted(merged.keys[~changed])]
    review.accepted = int(changed.sum())
    slots = np.cumsum(leading) - 1
    conflicts = []
    for row in np.flatnonzero(~(leading & changed[slots])):
        if _overwrite(merged.values[slots[row]], rows.values[row]):
            changed[slots[row]] = True
            review.updated += 1
            conflicts += [] if leading[row] else [int(keys[row])]
        else:
            review.duplicate += 1
    review.rows = merged[changed]
    if conflicts:
        review.warnings.append(
            f"{len(conflicts)} row(s) repeat a time of this batch with other values, "
            f"first {format_time(conflicts[0])}; the later values were kept"
        )


def _overwrite(old: Floats, new: Floats) -> bool:
    differs = (new != old) & ~np.isnan(new)
    old[differs] = new[differs]
    return bool(differs.any())
