"""Times on a local clock to UTC, across the hours that daylight saving repeats and skips."""

from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from cldssm.arrays import Flags, Ints
from cldssm.time.durations import DAY
from cldssm.time.stamps import EPOCH, MICROSECOND, NO_TIME, Stamps

_FEW_ROWS = 48  # up to here a loop is quicker than a call to pandas


class _Repeated(NamedTuple):
    """A row whose local time happened twice."""

    row: int
    early: int
    late: int


def to_utc(stamps: Stamps, timezone: str, latest: int | None, warnings: list[str]) -> tuple[Ints, dict[int, str]]:
    """The instants, and by row why any of them cannot be told."""
    times = stamps.micros
    if timezone == "UTC" or not np.count_nonzero(stamps.local):
        return times, {}
    zone = ZoneInfo(timezone)
    rows = np.flatnonzero(stamps.local & (times != NO_TIME))
    if len(rows) > _FEW_ROWS:
        rows = _convert_plain_times(times, rows, zone)
    repeated, skipped = [], []
    for row in rows.tolist():
        wall = int(times[row])
        moment = EPOCH + wall * MICROSECOND
        early, late = (wall - zone.utcoffset(m) // MICROSECOND for m in (moment, moment.replace(fold=1)))  # type: ignore[operator]
        # A skipped 02:30 is the instant of 03:30. One microsecond apart, neither replaces the other.
        times[row] = early + (late < early)
        if late < early:
            skipped.append(moment)
        elif early < late:
            repeated.append(_Repeated(row, early, late))
    if skipped:
        warnings.append(
            f"the clocks in {timezone} skipped {skipped[0]}, so times in that hour were read on the clock from before "
            "the change; if your clock ignores daylight saving, send offsets or use a fixed zone"
        )
    cause = (
        f"this local time happened twice in {timezone}, and the order of the rows does not tell which is meant; "
        "send it with its offset, like 2024-10-27T02:30:00+01:00"
    )
    unplaced = [hour for hour in _by_hour(repeated) if not _place(hour, times, latest)]
    return times, {entry.row: cause for hour in unplaced for entry in hour}


def _convert_plain_times(times: Ints, rows: Ints, zone: ZoneInfo) -> Ints:
    """Convert in place, and return the rows that lie in a repeated or a skipped hour."""
    local = pd.DatetimeIndex(times[rows].view("M8[us]")).tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    plain: Flags = np.asarray(local.notna())
    times[rows[plain]] = local[plain].astype(np.int64)
    return rows[~plain]


def _by_hour(repeated: list[_Repeated]) -> list[list[_Repeated]]:
    """The rows of each change of the clock, in the order given."""
    hours: list[list[_Repeated]] = []
    for entry in sorted(repeated, key=lambda entry: entry.early):
        if not hours or entry.early - hours[-1][0].early > DAY:
            hours.append([])
        hours[-1].append(entry)
    return [sorted(hour) for hour in hours]


def _place(hour: list[_Repeated], times: Ints, latest: int | None) -> bool:
    """Move the rows of the second pass to their later instant, if their order tells which they are."""
    first, last = hour[0].row, hour[-1].row
    before, after = _time_at(times, first - 1), _time_at(times, last + 1)
    middle = hour[0].early
    if (before is not None and before > middle) or (after is not None and after < middle):  # newest first
        hour, before, after, latest = hour[::-1], after, before, None
    in_order = (before is None or before < middle) and (after is None or after > middle)
    together = np.count_nonzero(times[first : last + 1] != NO_TIME) == len(hour)
    if in_order and together and _in_pairs(hour):
        hour = hour[::2] + hour[1::2]
        turn: int | None = len(hour) // 2
    else:
        turn = _turn(hour, before, after, latest) if in_order and together else None
    for entry in [] if turn is None else hour[turn:]:
        times[entry.row] = entry.late
    return turn is not None


def _time_at(times: Ints, row: int) -> int | None:
    return int(times[row]) if 0 <= row < len(times) and times[row] != NO_TIME else None


def _in_pairs(hour: list[_Repeated]) -> bool:
    """Each time twice running, as in hourly rows and in rows that were sorted by their local time."""
    firsts = [entry.early for entry in hour[::2]]
    return firsts == [entry.early for entry in hour[1::2]] and firsts == sorted(set(firsts))


def _turn(hour: list[_Repeated], before: int | None, after: int | None, latest: int | None) -> int | None:
    """How many of the hour's rows came before the clock went back, or None if nothing tells."""
    turns = [index for index, (a, b) in enumerate(pairwise(hour), 1) if b.early < a.early]
    if turns:
        return turns[0] if len(turns) == 1 else None
    if before is not None or (latest is not None and latest < hour[0].early):
        return len(hour)
    if after is not None:
        return 0
    if latest is None or _is_retry_of_first_pass(hour, latest):
        return len(hour)
    return 0 if latest <= hour[-1].late else None


def _is_retry_of_first_pass(hour: list[_Repeated], latest: int) -> bool:
    """The rows end where the stream does, and as a second pass they would not follow on from it."""
    first = hour[0]
    shift = first.late - first.early
    if len(hour) == 1:
        return latest == first.early and first.early % shift != 0  # on the hour, it is the next hourly row
    return latest == hour[-1].early and first.late - latest > 1.5 * (hour[1].early - first.early)
