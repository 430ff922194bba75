"""Time cells to instants. A cell that is no time rejects its row."""

from typing import Any

import numpy as np

from cldssm.arrays import Ints
from cldssm.rows.intake.cells import Rejections, is_missing, reject
from cldssm.rows.intake.wording import shown
from cldssm.time.durations import DAY
from cldssm.time.local_clock import to_utc
from cldssm.time.parsing import DIGITS, EXCEL, UNIX, Column, read_times, read_unix
from cldssm.time.stamps import FIRST_YEAR, LAST_YEAR, NO_TIME, Stamps
from cldssm.time.zones import to_local


def read_instants(
    cells: "list[Any] | Column", column: str, zone: str, latest: int | None, rejections: Rejections, warnings: list[str]
) -> Ints | None:
    """None if no row has a time. Otherwise a row without one is rejected."""
    if all(map(is_missing, cells)):
        return None
    stamps = read_times(cells)
    if stamps.spelling in (DIGITS, EXCEL) and latest is not None:
        stamps = _nearer_reading(stamps, read_unix(cells), latest, zone)
    if np.count_nonzero(unread := stamps.micros == NO_TIME):
        cells = list(cells)
        for row in np.flatnonzero(unread).tolist():
            reject(rejections, row, column, _cause(cells[row]))
    times, unplaced = to_utc(stamps, zone, latest, warnings)
    for row, cause in unplaced.items():
        reject(rejections, row, column, cause)
    return times


def _nearer_reading(dates: Stamps, unix: Ints, latest: int, zone: str) -> Stamps:
    """A stream that counts seconds goes on doing so where a number, like 2000, also spells a date."""
    on_a_date = to_local(np.array([latest]), zone)[0] % DAY == 0
    if on_a_date or abs(int(dates.micros.max()) - latest) < abs(int(unix.max()) - latest):
        return dates
    return Stamps(unix, np.zeros(len(unix), bool), UNIX)


def _cause(cell: object) -> str:
    if is_missing(cell):
        return "the row has no time, though others in its batch do; give every row a time, or none"
    return (
        f"{shown(cell)} is not a time in the years {FIRST_YEAR} to {LAST_YEAR}; "
        "write it in ISO 8601, like 2024-03-01T12:00:00Z, or as Unix seconds"
    )
