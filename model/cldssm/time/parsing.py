"""Time cells to microseconds since 1970, UTC."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from cldssm.arrays import Ints
from cldssm.rows.intake.cells import Rejections, is_missing, reject, shown

NO_TIME = np.iinfo(np.int64).min  # numpy's NaT
EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)
FIRST_YEAR, LAST_YEAR = 1000, 2999

_UTC_EPOCH = EPOCH.replace(tzinfo=UTC)
_EARLIEST = (datetime(FIRST_YEAR, 1, 1) - EPOCH) // MICROSECOND
_LATEST = (datetime(LAST_YEAR + 1, 1, 1) - EPOCH) // MICROSECOND
# Each unit takes over where the one before would pass the year 5000: (size limit, nanoseconds per unit).
_UNIX_UNITS = ((1e11, 10**9), (1e14, 10**6), (1e17, 10**3), (np.inf, 1))
_NUMBER = re.compile(r"[-+]?\d{1,30}(\.\d*)?([eE][-+]?\d{1,2})?", re.ASCII)
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_MONTH = re.compile(r"\d{4}-\d\d", re.ASCII)
_REMEDY = "write it in ISO 8601, like 2024-03-01T12:00:00Z, or as Unix seconds"


class Stamps(NamedTuple):
    """Times as they were written. The rows in `local` had no offset, and hold what the local clock showed."""

    micros: Ints  # NO_TIME where a row has none
    local: Sequence[int] | Ints


def read_time_cells(cells: Sequence[Any], column: str, rejections: Rejections) -> Stamps | None:
    """None if no row has a time. Otherwise a row without one is rejected."""
    if all(map(is_missing, cells)):
        return None
    micros, local = [], []
    dates_as_numbers = all(map(_is_date_as_number, cells))
    for row, cell in enumerate(cells):
        try:
            moment = datetime.fromisoformat(cell) if type(cell) is str and cell[4:5] == "-" else _moment(cell)
        except ValueError:
            moment = _moment(cell)
        if moment is None or dates_as_numbers:
            micros.append(NO_TIME)
            reject(rejections, row, column, _cause(cell))
        elif not FIRST_YEAR <= moment.year <= LAST_YEAR:
            micros.append(NO_TIME)
            reject(rejections, row, column, f"{shown(cell)} lies outside the years {FIRST_YEAR} to {LAST_YEAR}")
        elif moment.tzinfo is None:
            micros.append((moment - EPOCH) // MICROSECOND)
            local.append(row)
        else:
            micros.append((moment - _UTC_EPOCH) // MICROSECOND)
    return Stamps(np.array(micros, np.int64), local)


def read_time_column(cells: "pd.Series[Any]", column: str, rejections: Rejections) -> Stamps | None:
    """As `read_time_cells`, but all at once where the column is clean."""
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.to_timestamp()
    stamps = _whole_column(cells) if len(cells) and not cells.hasnans else None
    if stamps is not None and stamps.micros.min() >= _EARLIEST and stamps.micros.max() < _LATEST:
        return stamps
    return read_time_cells(cells.tolist(), column, rejections)


def _whole_column(cells: "pd.Series[Any]") -> Stamps | None:
    if isinstance(cells.dtype, pd.StringDtype):
        return read_iso_column(cells)
    if cells.dtype.kind == "M":
        index = pd.DatetimeIndex(cells).as_unit("us")
        return Stamps(index.astype(np.int64).to_numpy(copy=True), np.arange(0 if index.tz else len(index)))
    if cells.dtype.kind in "if" and not _is_date_as_number(cells.iloc[0]):
        numbers = cells.to_numpy(np.int64 if cells.dtype.kind == "i" else np.float64)
        sizes = np.abs(numbers.astype(np.float64))
        if sizes.max() < 2**63 and (nanos := _nanos_per_unit(sizes.max())) == _nanos_per_unit(sizes.min()):
            return Stamps(np.round(_to_micros(numbers, nanos)).astype(np.int64), [])
    return None


def read_iso_column(cells: "pd.Series[str]") -> Stamps | None:
    for zone in (None, "UTC"):  # Arrow wants an offset in every cell or in none
        try:
            micros = pa.array(cells).cast(pa.timestamp("us", zone)).cast(pa.int64())
        except pa.ArrowInvalid:
            continue
        return Stamps(np.array(micros), np.arange(0 if zone else len(cells)))
    return None


def _moment(cell: Any) -> datetime | None:
    try:
        if isinstance(cell, str):
            return _from_text(cell.strip())
        if is_missing(cell) or isinstance(cell, bool):
            return None
        if isinstance(cell, int | float | np.integer | np.floating):
            return _from_unix(cell.item() if isinstance(cell, np.generic) else cell)
        if isinstance(cell, pd.Timestamp | np.datetime64):
            cell = pd.Timestamp(cell).to_pydatetime(warn=False)
    except (ValueError, OverflowError):
        return None
    if isinstance(cell, datetime):
        return cell
    return datetime(cell.year, cell.month, cell.day) if isinstance(cell, date) else None


def _from_text(text: str) -> datetime:
    if _NUMBER.fullmatch(text) and not _COMPACT_DATE.fullmatch(text):
        return _from_unix(int(text) if text.isdigit() else float(text))
    return datetime.fromisoformat(f"{text}-01" if _MONTH.fullmatch(text) else text.upper())


def _from_unix(number: float) -> datetime:
    return _UTC_EPOCH + timedelta(microseconds=round(_to_micros(number, _nanos_per_unit(abs(number)))))


def _nanos_per_unit(size: float) -> int:
    return next((nanos for limit, nanos in _UNIX_UNITS if size < limit), 1)


def _to_micros(number: Any, nanos_per_unit: int) -> Any:
    return number // 1000 if nanos_per_unit == 1 else number * (nanos_per_unit // 1000)


def _is_date_as_number(cell: object) -> bool:
    return isinstance(cell, int | np.integer) and 0 < int(cell) < 10**8 and bool(_COMPACT_DATE.fullmatch(str(cell)))


def _cause(cell: object) -> str:
    if is_missing(cell):
        return "the row has no time, though others in its batch do; give every row a time, or none"
    if _is_date_as_number(cell):
        return f"{cell} may be a date or Unix seconds; write it in ISO 8601, like 2024-03-01"
    return f"{shown(cell)} is not a time; {_REMEDY}"
