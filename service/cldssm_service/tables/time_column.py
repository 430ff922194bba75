"""Which columns hold the time, and what they say."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from cldssm.errors import InvalidInputError
from cldssm.settings import TIME_NAMES
from cldssm.time.durations import SECOND
from cldssm.time.parsing import NO_TIME, read_iso_column, read_time_column
from cldssm_service.tables.dates import Dates, looks_like_clock, looks_like_date, read_dates
from cldssm_service.tables.grid import Column, is_text
from cldssm_service.tables.options import TableOptions

_TIME_WORDS = "timestamp|date.?time|date|time|epoch|unix|datum|zeit|zeitstempel|fecha|tijd|period|month|year|day|week"
_TIME_NAME = re.compile(rf"_?(?:{_TIME_WORDS})(?:[ _]*[(\[].*|[ _]?(?:utc|local|m?s|ns|stamp|time))?")
_INTERVAL_END = re.compile(r"(?<![a-z])(end|to|until|stop|ende|bis|tot|fin)(?![a-z])")
_PARTS = ("year", "month", "day", "hour", "minute")
_HOUR_NAMES = ("time", "hour", "hr", "hh", "hour ending", "heure", "stunde", "hora", "uur")
_DECIMAL = r"[-+]?[0-9]+(?:[.,][0-9]*)?(?:[eE][-+]?[0-9]+)?"
_COMPACT = r"(?:1[6-9]|2[01])\d\d(?:(?:0[1-9]|1[0-2])(?:[0-3]\d(?:[0-2]\d(?:[0-5]\d){0,2})?)?)?"
_EXCEL_DAYS = (20_000, 80_000)  # the years 1954 to 2119
_EXCEL_EPOCH = 25_569  # 1970-01-01
_CLOCK_SIZES = (_EXCEL_DAYS, *((10**digits, 3 * 10**digits) for digits in (9, 12, 15, 18)))
_SAMPLE_CELLS = 50
_FEW_CELLS = 10


def time_name_rank(name: str) -> int:
    """2 for a name of the time, 1 for one that mentions it, else 0."""
    name = name.strip().lower()[:80]
    return 2 if name in TIME_NAMES or _TIME_NAME.fullmatch(name) else int(re.search(_TIME_WORDS, name) is not None)


def choose_time_columns(cells: pd.DataFrame) -> list[str]:
    """A date, and its hour where that stands apart. Nothing if the rows have no times."""
    ranked = sorted(cells.columns, key=lambda name: (bool(_INTERVAL_END.search(name.lower())), -time_name_rank(name)))
    by_lower = {name.lower(): name for name in ranked}
    dated = [name for name in ranked if _holds_dates(cells[name])]
    if dated:
        date = next((name for name in dated if _has_hours(cells[name])), None)
        if date is not None and (time_name_rank(date) or date == dated[0]):
            return [date]
        return [dated[0], *_hour_columns(cells, dated[0], [name for name in ranked if name not in dated])[:1]]
    if "year" in by_lower:
        count = next((index for index, part in enumerate(_PARTS) if part not in by_lower), len(_PARTS))
        return [by_lower[part] for part in _PARTS[:count]]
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
    if _mostly(column, re.compile(_DECIMAL).fullmatch):
        numbers = [cell for cell in _sample(column) if re.fullmatch(_DECIMAL, cell)]
        enough = len(set(numbers)) > _FEW_CELLS or time_name_rank(str(column.name)) > 0
        return enough and all(len(cell) >= 8 and re.fullmatch(_COMPACT, cell) for cell in numbers)
    dotted_clock = all(map(looks_like_clock, sample := _sample(column))) and not all(map(looks_like_date, sample))
    return _mostly(column, looks_like_date) and not dotted_clock


def _has_hours(column: Column) -> bool:
    return any(re.search(r"\d:\d\d", re.sub(r"00?:00(:00)?", "", cell)) for cell in _sample(column))


def as_text(column: Column) -> Column:
    return column if is_text(column) else column.astype("str").fillna("").str.replace(r"\.0$", "", regex=True)


def joined_text(cells: pd.DataFrame, names: list[str]) -> Column:
    text = as_text(cells[names[0]])
    for name in names[1:]:
        date = text.str.replace(r"[ T]00?:00(:00)?$", "", regex=True)
        clock = as_text(cells[name]).str.replace(r"^(1899-12-3[01]|1900-01-01)[ T]", "", regex=True)  # Excel's day 0
        text = (date + " " + clock).str.strip()
    return text


def read_times(cells: pd.DataFrame, names: list[str], options: TableOptions) -> Dates:
    if len(names) == 1 and cells[names[0]].dtype.kind == "M":
        dates = _from_timestamps(cells[names[0]], "timestamps")
    else:
        dates = _from_text(joined_text(cells, names), options)
    if re.search(r"(?<![a-z])(utc|gmt)(?! ?[-+a-z])", " ".join(names).lower()):
        dates.absolute[:] = True
    return dates


def _from_timestamps(column: Column, spelling: str) -> Dates:
    index = pd.DatetimeIndex(column).as_unit("us")
    return Dates(index.astype(np.int64).to_numpy(copy=True), np.full(len(index), index.tz is not None), spelling)


def _from_text(text: Column, options: TableOptions) -> Dates:
    if pattern := options.time_format:
        try:
            return _from_timestamps(pd.to_datetime(text, format=pattern, errors="coerce", utc="%z" in pattern), pattern)
        except (ValueError, re.error) as error:
            raise InvalidInputError(f"--time-format {pattern!r} is no strptime pattern: {error}") from None
    if _mostly(text, re.compile(_DECIMAL).fullmatch):
        numbers = text.where(text.str.fullmatch(_DECIMAL)).str.replace(",", ".")
        text = numbers.str.replace(r"\.0*$", "", regex=True).fillna(text)
        if text[numbers.notna()].str.fullmatch(_COMPACT).mean() < 0.99:
            return _from_numbers(numbers)
    elif stamps := read_iso_column(text):
        return Dates(stamps.micros, np.full(len(text), not len(stamps.local)), "ISO 8601")
    return read_dates(text, options.day_first)


def _from_numbers(text: Column) -> Dates:
    numbers, given = text.dropna().astype(np.float64), text.notna().to_numpy()
    micros = np.full(len(text), NO_TIME)
    if numbers.between(*_EXCEL_DAYS).all():
        micros[given] = ((numbers - _EXCEL_EPOCH) * 86_400).round().astype(np.int64) * SECOND
        return Dates(micros, np.zeros(len(text), bool), "Excel day numbers")
    if stamps := read_time_column(numbers, "time", {}):
        micros[given] = stamps.micros
    return Dates(micros, np.ones(len(text), bool), "Unix time")
