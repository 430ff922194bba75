"""Tell the rows of a sender whose clock is wrong. Only a target's value is suspect: controls may be known ahead."""

import numpy as np

from cldssm.arrays import Flags, Ints
from cldssm.rows.batch import Rows
from cldssm.rows.log import RowLog
from cldssm.time.durations import DAY
from cldssm.time.grid import Grid, format_time

CLOCK_SLACK = DAY  # covers every time zone
LONGEST_LEAP_STEPS = 5
LEAP_CAUSE = "the time lies far past both the previous row and the clock; check its year, and the sender's clock"


def is_ahead(key: int, now: int | None) -> bool:
    return now is not None and key > now + CLOCK_SLACK


def leaping(rows: Rows, targets: int, origin: int | None, grid: Grid, now: int) -> Flags:
    """Which of these sorted rows lie ahead of the clock, and got there by a leap.

    A stream that is already ahead, such as a simulation, may leap by as much as it leads.
    """
    valued = rows.with_target(targets)
    keys = rows.keys[valued]
    previous = np.concatenate([keys[:1] if origin is None else [origin], keys])[: len(keys)]
    previous = np.maximum.accumulate(previous)
    leaps = (keys > now + CLOCK_SLACK) & (keys - previous > np.maximum(_longest_leap(keys, grid), previous - now))
    return valued & (rows.keys >= keys[leaps.argmax()]) if leaps.any() else np.zeros(len(rows), bool)


def misdated_start(rows: Rows, log: RowLog, grid: Grid, now: int) -> Rows:
    """The stream's rows so far, if all lie ahead of the clock and these sorted rows now come a leap before them.

    A first row has no previous one to leap from, so only later rows can show it wrong.
    """
    if log.closed_through is not None or log.origin is None or not is_ahead(log.origin, now):
        return log.rows[:0]
    stored = log.rows[log.rows.with_target(log.targets)]
    first, keys = int(stored.keys[0]), rows.keys[rows.with_target(log.targets)]
    earlier = keys[keys < first]
    wrong = len(earlier) and is_ahead(first, now) and not is_ahead(int(earlier[0]), now)
    return stored if wrong and first - earlier[-1] > _longest_leap(keys, grid) else stored[:0]


def withdrawal_warning(misdated: Rows) -> str:
    return (
        f"the stream's first {len(misdated)} row(s), from {format_time(int(misdated.keys[0]))}, lie far past both "
        "the clock and these rows, so their values were withdrawn; send them again with the right times"
    )


def _longest_leap(keys: Ints, grid: Grid) -> int:
    step = grid.step.length if grid.step else np.quantile(np.diff(keys), 0.5, method="lower") if len(keys) > 2 else 0
    return max(CLOCK_SLACK, LONGEST_LEAP_STEPS * int(step))
