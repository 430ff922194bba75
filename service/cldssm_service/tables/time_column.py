"""Which columns hold the time, and what they say."""

import re
from collections.abc import Callable
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from cldssm.arrays import Ints
from cldssm.errors import InvalidInputError
from cldssm.settings import TIME_NAMES
from cldssm.time.durations import DAY
from cldssm.time.parsing import DATE_DIGITS, DECIMAL, EXCEL_DAYS, Column, as_text, read_times
from cldssm.time.spellings import looks_like_clock, looks_like_date
from cldssm.time.stamps import NO_TIME, Stamps, distinct
from cldssm_service.tables.options import TableOptions
from cldssm_service.tables.raw import is_text

_TIME_WORDS = "timestamp|date.?time|date|time|epoch|unix|datum|zeit|zeitstempel|fecha|tijd|period|month|year|day|week"
_TIME_NAME = re.compile(rf"_?(?:{_TIME_WORDS})(?:[ _]*[(\[].*|[ _]?(?:utc|local|m?s|ns|stamp|time))?")
_INTERVAL_END = re.compile(r"(?<![a-z])(end|to|until|stop|ende|bis|tot|fin)(?![a-z])")
_PARTS = ("year|yyyy", "month|mo", "day|dy|dd", "hour|hr|hh", "minute")
_HOUR_NAMES = ("time", "hour", "hr", "hh", "hour ending", "heure", "stunde", "hora", "uur")
_RANGE = r"(\d\d?:\d\d)(?::00)?-(\d\d?:\d\d)(?::00)?$"
_MONTH_JUMP = 20 * DAY
_CLOCK_SIZES = (EXCEL_DAYS, *((10**digits, 3 * 10**digits) for digits in (9, 12, 15, 18)))
_SAMPLE_CELLS = 50
_FEW_CELLS = 10


def time_name_rank(name: str) -> int:
    """2 for a name of the time, 1 for one that mentions it, else 0."""
    name = name.strip().lower()[:80]
    return 2 if name in TIME_NAMES or _TIME_NAME.fullmatch(name) else int(re.search(_TIME_WORDS, name) is not None)


def choose_time_columns(cells: pd.DataFrame) -> list[str]:
    """A date, and its hour where that stands apart. Nothing if the rows have no times."""
    ranked = sorted(cells.columns, key=lambda name: (bool(_INTERVAL_END.search(name.lower())), -time_name_rank(name)))
    dated = [name for name in ranked if _holds_dates(cells[name])]
    if dated:
        date = next((name for name in dated if _has_hours(cells[name])), None)
        if date is not None and (time_name_rank(date) or date == dated[0]):
            return [date]
        return [dated[0], *_hour_columns(cells, dated[0], [name for name in ranked if name not in dated])[:1]]
    parts = (next((name for name in ranked if re.fullmatch(part, name.lower())), "") for part in _PARTS)
    if leading := list(takewhile(bool, parts)):
        return leading
    counters = ("month", "day", "week", "period")  # without a year, these number the rows or are features
    named = [name for name in ranked if time_name_rank(name) == 2 and name.lower() not in counters]
    return named[:1] or [name for name in cells.columns[:1] if cells.shape[1] > 1 and _ticks_like_a_clock(cells[name])]


def _hour_columns(cells: pd.DataFrame, date: str, others: list[str]) -> list[str]:
    """Where each row has a date of its own, a column like `sunrise` or `hours` is data, not the time."""
    needed = len(cells) < _FEW_CELLS or bool(cells[date].duplicated().any())
    clocks = [name for name in others if is_text(cells[name]) and _mostly(cells[name], looks_like_clock)]
    named = [name for name in others if name.lower() in _HOUR_NAMES or (name in clocks and time_name_rank(name))]
    unnamed = [name for name in clocks if ":" in _sample(cells[name])[0]]
    return [name for name in named if name in clocks] + (unnamed + named if needed else [])


def _ticks_like_a_clock(column: Column) -> bool:
    """Numbers that rise by a fixed step, and are of the size of Excel's days or of Unix times."""
    numbers = pd.to_numeric(as_text(column.iloc[:_SAMPLE_CELLS]).str.replace(",", "."), errors="coerce").to_numpy(float)
    if len(numbers) < _FEW_CELLS or not any(np.all((low <= numbers) & (numbers < high)) for low, high in _CLOCK_SIZES):
        return False
    gaps = np.diff(numbers)
    return bool(np.mean(np.abs(gaps - np.median(gaps)) < 0.01 * np.median(gaps)) > 0.9)


def _sample(column: Column) -> list[str]:
    cells = as_text(column.iloc[:: len(column) // _SAMPLE_CELLS + 1])
    return cells[cells != ""].tolist()


def _mostly(column: Column, test: Callable[[str], Any]) -> bool:
    sample = _sample(column)
    return bool(sample) and 2 * sum(bool(test(cell)) for cell in sample) >= len(sample)


def _holds_dates(column: Column) -> bool:
    if column.dtype.kind == "M":
        return True
    if _mostly(column, re.compile(DECIMAL).fullmatch):
        numbers = [cell for cell in _sample(column) if re.fullmatch(DECIMAL, cell)]
        enough = len(set(numbers)) > _FEW_CELLS or time_name_rank(str(column.name)) > 0
        return enough and all(len(cell) >= 8 and DATE_DIGITS.fullmatch(cell) for cell in numbers)
    dotted_clock = all(map(looks_like_clock, sample := _sample(column))) and not all(map(looks_like_date, sample))
    return _mostly(column, looks_like_date) and not dotted_clock


def _has_hours(column: Column) -> bool:
    return any(re.search(r"\d:\d\d", re.sub(r"00?:00(:00)?", "", cell)) for cell in _sample(column))


def joined_text(cells: pd.DataFrame, names: list[str]) -> Column:
    text = as_text(cells[names[0]])
    for name in names[1:]:
        date = text.str.replace(r"[ T]00?:00(:00)?$", "", regex=True)
        clock = as_text(cells[name]).str.replace(r"^(1899-12-3[01]|1900-01-01)[ T]", "", regex=True)  # Excel's day 0
        text = (date + " " + clock).str.strip()
    return text


def read_stamps(cells: pd.DataFrame, names: list[str], options: TableOptions) -> Stamps:
    column = cells[names[0]] if len(names) == 1 else joined_text(cells, names)
    if options.time_format and column.dtype.kind != "M":
        stamps = read_times(_by_pattern(as_text(column), options.time_format))._replace(spelling=options.time_format)
    else:
        stamps = read_times(_without_ends(column), partial(_choose_order, options.day_first))
    if re.search(r"(?<![a-z])(utc|gmt)(?! ?[-+a-z])", " ".join(names).lower()):
        stamps.local[:] = False
    return stamps


def _by_pattern(text: Column, pattern: str) -> Column:
    try:
        return pd.to_datetime(text, format=pattern, errors="coerce", utc="%z" in pattern)
    except (ValueError, re.error) as error:
        raise InvalidInputError(f"--time-format {pattern!r} is no strptime pattern: {error}") from None


def _without_ends(column: Column) -> Column:
    """In 00:00-01:00, 01:00-02:00, ... the second time ends an interval. An offset would not move with the clock."""
    ranges = {found.groups() for cell in as_text(column.iloc[:_SAMPLE_CELLS]) if (found := re.search(_RANGE, cell))}
    in_step = len({start for start, _ in ranges}) == len({end for _, end in ranges}) == len(ranges) > 2
    return column.str.replace(_RANGE, r"\1", regex=True) if in_step else column


def _choose_order(day_first: bool | None, readings: dict[str, Ints], cells: Column) -> str:
    """The order that reads the most cells or, among several, the only one that leaves no months out."""
    if day_first is not None:
        return "day first" if day_first else "month first"
    faults = {order: int((micros == NO_TIME).sum()) for order, micros in readings.items()}
    likely = [order for order in readings if faults[order] <= min(faults.values()) + len(cells) // 100]
    likely = [order for order in likely if not _jumps(readings[order])] or likely
    likely = [order for order in likely if faults[order] == min(faults[other] for other in likely)]
    differs = np.flatnonzero(np.any([readings[order] != readings[likely[0]] for order in likely], axis=0))
    if len(differs):
        remedy = " (or --time-format '%y-%m-%d' if the year is first)" if "year first" in likely else ""
        raise InvalidInputError(
            f"the date {cells.iloc[differs[0]]!r} on line {cells.index[differs[0]]} can be read {' or '.join(likely)}; "
            f"say which with --day-first or --month-first{remedy}"
        )
    return likely[0]


def _jumps(micros: Ints) -> bool:
    gaps = np.diff(distinct(micros[micros != NO_TIME]))
    return len(gaps) > 1 and bool(gaps.max() > max(_MONTH_JUMP, 1.5 * float(np.median(gaps))))
