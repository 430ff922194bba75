"""The one parser of times, for records, frames and files alike."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from cldssm.arrays import Floats, Ints
from cldssm.time.durations import SECOND
from cldssm.time.spellings import ChooseOrder, read_spelled
from cldssm.time.stamps import EPOCH, FIRST_YEAR, LAST_YEAR, MICROSECOND, NO_TIME, Stamps

Column: TypeAlias = "pd.Series[Any]"

ISO, UNIX, EXCEL, DIGITS = "ISO 8601", "Unix time", "Excel day numbers", "dates as numbers"
DECIMAL = r"[-+]?[0-9]+(?:[.,][0-9]*)?(?:[eE][-+]?[0-9]+)?"
# 2024, 202403 or 20240301. With an hour, only from 1900 on, since 1701011200 is a Unix time of today.
DATE_DIGITS = re.compile(
    r"(?:1[6-9]|2[01])\d\d(?:(?:0[1-9]|1[0-2])(?:[0-3]\d)?)?"
    r"|(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d[0-2]\d(?:[0-5]\d){0,2}"
)
EXCEL_DAYS = (20_000, 80_000)  # the years 1954 to 2119

_EXCEL_EPOCH = 25_569  # 1970-01-01
_UTC_EPOCH = EPOCH.replace(tzinfo=UTC)
_EARLIEST, _LATEST = ((datetime(year, 1, 1) - EPOCH) // MICROSECOND for year in (FIRST_YEAR, LAST_YEAR + 1))
# Seconds, milliseconds, microseconds, nanoseconds: each takes over where the one before would pass the year 5000.
_UNIX_LIMITS, _UNIX_MICROS = np.array([1e11, 1e14, 1e17]), np.array([1e6, 1e3, 1, 1e-3])
_FEW_CELLS = 12  # up to here a loop is quicker than a call to Arrow


def read_times(cells: "list[Any] | Column", choose_order: ChooseOrder | None = None) -> Stamps:
    """Dates like 01/02/2024 are read only with `choose_order`, since a few rows cannot tell the day from the month."""
    if isinstance(cells, list):
        stamps = _read_list(cells)
    elif cells.dtype.kind == "M" or isinstance(cells.dtype, pd.PeriodDtype):
        return _read_timestamps(cells)
    elif cells.dtype.kind in "iuf":
        stamps = _read_numbers(cells.to_numpy(np.float64, na_value=np.nan))
    else:
        stamps = _read_iso(cells) if isinstance(cells.dtype, pd.StringDtype) else _read_list(cells.tolist())
    return stamps or _read_text(as_text(cells), choose_order)


def read_unix(cells: "list[Any] | Column") -> Ints:
    """The cells as Unix times, whatever else their digits may spell."""
    return _from_unix(_numbers_in(as_text(cells)))


def as_text(cells: "list[Any] | Column") -> Column:
    """With nothing for a missing cell, and whole numbers without a fraction."""
    column = pd.Series(cells, dtype=object) if isinstance(cells, list) else cells
    if isinstance(column.dtype, pd.StringDtype):
        return column.fillna("")
    return column.astype("str").fillna("").str.replace(r"\.0$", "", regex=True)


def _read_list(cells: list[Any]) -> Stamps | None:
    """The quick ways, for cells that are all of one plain kind."""
    kinds = set(map(type, cells))
    try:
        if kinds == {str} and cells[0][4:5] == "-":
            return _read_iso(cells) if len(cells) > _FEW_CELLS else _read_moments(map(_from_iso, cells))
        if kinds <= {int, float} or (kinds == {str} and all(map(str.isdecimal, cells))):
            return _read_numbers(np.array(cells, np.float64))
        return _read_moments(cells) if kinds <= {datetime, pd.Timestamp} else None
    except (ValueError, OverflowError):
        return None


def _from_iso(cell: str) -> datetime:
    return datetime.fromisoformat(cell if cell[4:5] == "-" else "")  # it would take 1701011200000 for a date


def _read_moments(moments: Iterable[datetime]) -> Stamps:
    micros, local = [], []
    for moment in moments:
        since_epoch = (moment - (_UTC_EPOCH if moment.tzinfo else EPOCH)) // MICROSECOND
        micros.append(since_epoch if _EARLIEST <= since_epoch < _LATEST else NO_TIME)
        local.append(not moment.tzinfo)
    return Stamps(np.array(micros, np.int64), np.array(local, bool), ISO)


def _read_timestamps(cells: Column) -> Stamps:
    index = pd.DatetimeIndex(cells if cells.dtype.kind == "M" else cells.dt.to_timestamp()).as_unit("us")
    return Stamps(_in_range(index.astype(np.int64).to_numpy()), np.full(len(index), index.tz is None), "timestamps")


def _read_iso(cells: "list[str] | Column") -> Stamps | None:
    text = pa.array(cells, pa.large_string())
    for zone in (None, "UTC"):  # Arrow wants an offset in every cell or in none
        try:
            text[:1].cast(pa.timestamp("us", zone))  # it also words an error for every cell, which is slow
            micros = text.cast(pa.timestamp("us", zone)).cast(pa.int64())
        except pa.ArrowInvalid:
            continue
        micros = micros.fill_null(NO_TIME) if micros.null_count else micros
        return Stamps(_in_range(np.asarray(micros)), np.full(len(text), zone is None), ISO)
    return None


def _read_text(text: Column, choose_order: ChooseOrder | None) -> Stamps:
    numbers = _numbers_in(text)
    counted = ~np.isnan(numbers)
    if 2 * counted.sum() < text.ne("").sum():
        counted &= numbers >= 1e7  # among written dates, a small number is a count or a torn cell
    stamps = _read_numbers(np.where(counted, numbers, np.nan))
    if counted.all():
        return stamps
    written = read_spelled(text[~counted], choose_order)
    stamps.micros[~counted], stamps.local[~counted] = written.micros, written.local
    return stamps if counted.sum() > np.sum(written.micros != NO_TIME) else stamps._replace(spelling=written.spelling)


def _numbers_in(text: Column) -> Floats:
    text = text.str.strip()
    digits = text.where(text.str.fullmatch(DECIMAL)).str.replace(",", ".")
    return np.array(pa.array(digits).cast(pa.float64()), np.float64)


def _read_numbers(numbers: Floats) -> Stamps:
    """Dates if the digits of nearly all spell one, else Excel's days if all are of their size, else Unix times."""
    given = numbers[numbers == numbers]
    first, last = (given.item(0), given.item(-1)) if len(given) else (0, 0)
    if DATE_DIGITS.fullmatch(f"{first:.15g}") or DATE_DIGITS.fullmatch(f"{last:.15g}"):
        digits = as_text(pd.Series(numbers))
        if digits.str.fullmatch(DATE_DIGITS.pattern).sum() >= 0.99 * len(given):
            return read_spelled(digits)._replace(spelling=DIGITS)
    if EXCEL_DAYS[0] <= first <= EXCEL_DAYS[1] and np.all(given == given.clip(*EXCEL_DAYS)):
        seconds = np.rint((numbers - _EXCEL_EPOCH) * 86_400)
        return Stamps(_in_range(seconds * SECOND), np.ones(len(numbers), bool), EXCEL)
    return Stamps(_from_unix(numbers), np.zeros(len(numbers), bool), UNIX)


def _from_unix(numbers: Floats) -> Ints:
    return _in_range(np.rint(numbers * _UNIX_MICROS[_UNIX_LIMITS.searchsorted(np.abs(numbers), "right")]))


def _in_range(micros: Ints | Floats) -> Ints:
    inside = (micros >= _EARLIEST) & (micros < _LATEST)
    return (micros if np.count_nonzero(inside) == len(inside) else np.where(inside, micros, NO_TIME)).astype(np.int64)
