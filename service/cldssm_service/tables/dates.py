"""Dates and clock times as people write them."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cldssm.arrays import Flags, Ints
from cldssm.errors import InvalidInputError
from cldssm.time.durations import DAY, HOUR, MINUTE, SECOND
from cldssm.time.parsing import FIRST_YEAR, LAST_YEAR, NO_TIME
from cldssm_service.tables.grid import Column, distinct

# How the months begin in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = (
    "jan|jän|ene|gen",
    "feb|fev|fév",
    "mar|mär|mrz|maa|mrt",
    "apr|avr|abr",
    "may|mai|mag|mei",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|aoû|aou|ago",
    "sep|set",
    "oct|okt|ott|out",
    "nov",
    "dec|dez|déc|dic",
)
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "mez": 1, "mesz": 2, "eet": 2}
_ZONE_HOURS |= {"eest": 3, "jst": 9, "aest": 10, "aedt": 11, "est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8}
_ZONE_HOURS |= {"pdt": -7}  # CST, IST and BST each name several zones
_CENTURY_PIVOT = 69  # as strptime: 68 is 2068, and 69 is 1969
_MONTH_JUMP = 20 * DAY

_SEP = "[-/. ]+"
_NAME = f"(?P<name>(?:{'|'.join(_MONTHS)})[a-zéû]*)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_CENTURY = r"(?P<year>(?:1[6-9]|2[01])\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +|(?:mo|di|mi|do|fr|sa|so)\.?,? +)?"
_HOUR = (
    r"(?P<hour>\d\d?)(?:(?:[:.h ]|-)?(?P<minute>\d\d|\d\b)"
    r"(?:[-:. ]?(?P<second>\d\d)(?:[.,:](?P<fraction>\d{1,9}))?)?)??"
    r" ?(?:(?P<half>[ap])\.?m\.?|uhr|h)?"
)
_ZONE = rf" ?(?P<zone>{'|'.join(_ZONE_HOURS)})? ?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?: ?[(\[].*)?"
_CLOCK = rf"{_HOUR}{_ZONE}(?: - .*)?"  # of an interval, its start
_THEN_CLOCK = rf"\.?(?:(?:[t_:,-]| +|, | at | - ){_CLOCK})?"
_FORMS = {
    "year-month-day": rf"(?P<year>\d{{4}})(?:{_SEP}|年)(?P<month>\d\d?)(?:{_SEP}|月)(?P<day>\d\d?)日?{_THEN_CLOCK}",
    "either order": rf"(?P<first>\d\d?){_SEP}(?P<middle>0?[1-9]|[12]\d|3[01]){_SEP}{_YEAR}{_THEN_CLOCK}",
    "day, month's name, year": rf"{_DAY}[-/. ]*(?:de )?{_NAME}[-/., ]*(?:de )?{_YEAR}{_THEN_CLOCK}",
    "month's name, day, year": rf"{_NAME}{_SEP}{_DAY}[-/., ]+{_YEAR}{_THEN_CLOCK}",
    "year, month's name, day": rf"(?P<year>\d{{4}}){_SEP}{_NAME}(?:{_SEP}{_DAY}{_THEN_CLOCK})?",
    "YYYYMMDD": rf"{_CENTURY}(?P<month>\d\d)(?P<day>\d\d)(?:[t_: -]?{_CLOCK})?",
    "year-month": rf"{_CENTURY}(?:[-/ ]|-?m)?(?P<month>\d\d?)",
    "month-year": rf"(?P<month>\d\d?)[-/.]{_CENTURY}",
    "month's name, year": rf"{_NAME}[-/., ]+{_CENTURY}",
    "month's name-year": rf"{_NAME}-(?P<year>\d\d)",
    "year, quarter": rf"{_CENTURY}[- ]?q(?P<quarter>[1-4])",
    "quarter, year": rf"q(?P<quarter>[1-4])[-/ ]{_CENTURY}",
    "year": _CENTURY,
}
_PATTERNS = {label: f"^'?{_WEEKDAY}{form}$" for label, form in _FORMS.items()}
_WITHOUT_DAYS = [label for label, form in _FORMS.items() if "<day>" not in form and "<first>" not in form]
_GROUP_NAME = re.compile(r"\?P<\w+>")
_CLOCK_ALONE = re.compile(rf"(?=\d\d?[:.h]\d\d|\d\d? ?[ap]m){_CLOCK}")


class Dates(NamedTuple):
    micros: Ints  # NO_TIME where a cell is no time; UTC where `absolute`, else the local clock's
    absolute: Flags
    spelling: str


def looks_like_clock(cell: str) -> bool:
    return _CLOCK_ALONE.fullmatch(_spaced(cell)) is not None


def looks_like_date(cell: str) -> bool:
    text = _spaced(cell)
    return any(re.match(pattern, text) for pattern in _PATTERNS.values())


def looks_like_time(cell: str) -> bool:
    return looks_like_date(cell) or looks_like_clock(cell)


def _spaced(cell: str) -> str:
    return " ".join(cell[:80].lower().split())


def read_dates(column: Column, day_first: bool | None) -> Dates:
    """Each cell is read in the first form that fits it, but day and month keep one order throughout."""
    text = column.str.lower().str.replace("[ \t\u00a0\u202f]+", " ", regex=True)
    micros, absolute = np.full(len(text), NO_TIME), np.zeros(len(text), bool)
    unread, counts = np.ones(len(text), bool), {}
    for label, pattern in _PATTERNS.items():
        if not unread.any() or (label in _WITHOUT_DAYS and unread.mean() <= 0.5):  # among days, 2024-01 is a torn cell
            break
        rows = np.flatnonzero(unread)[text[unread].str.contains(_GROUP_NAME.sub("?:", pattern)).to_numpy(bool)]
        if not len(rows):
            continue
        parts = _Parts(text.iloc[rows], pattern)
        if "first" in parts:
            label, micros[rows] = _settle_order(parts, column.iloc[rows], day_first)
        else:
            micros[rows] = _combine(parts, parts.number("year"), parts.month(), parts.number("day", 1))
        absolute[rows], unread[rows], counts[label] = parts.given("zone") | parts.given("sign"), False, len(rows)
    return Dates(micros, absolute, max(counts, key=counts.__getitem__, default="unknown"))


class _Parts:
    """What a pattern's groups hold in each cell."""

    def __init__(self, text: Column, pattern: str) -> None:
        found = pa.chunked_array(pc.extract_regex(pa.chunked_array(pa.array(text)), pattern)).combine_chunks()
        self._groups = {field.name: found.field(field.name) for field in found.type}
        self._empty = pa.repeat("", len(text))

    def __contains__(self, group: str) -> bool:
        return group in self._groups

    def text(self, group: str) -> Column:
        return pd.Series(self._groups.get(group, self._empty), dtype="str")

    def given(self, group: str) -> Flags:
        return self.text(group).ne("").to_numpy(bool)

    def number(self, group: str, default: int = 0) -> Ints:
        return _integers(self.text(group).replace("", str(default)))

    def month(self) -> Ints:
        if "name" in self:
            names = self.text("name")
            return np.select([names.str.match(f"(?:{month})").to_numpy(bool) for month in _MONTHS], list(range(1, 13)))
        return 3 * self.number("quarter") - 2 if "quarter" in self else self.number("month", 1)


def _integers(digits: Column) -> Ints:
    return np.array(pa.array(digits).cast(pa.int64()))


def _combine(parts: _Parts, year: Ints, month: Ints, day: Ints) -> Ints:
    year = np.where(year < 100, year + np.where(year < _CENTURY_PIVOT, 2000, 1900), year)
    months = (12 * (year - 1970) + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1)
    hour, minute, second, half = *map(parts.number, ("hour", "minute", "second")), parts.text("half")
    valid = (days.astype("M8[M]") == months) & (month >= 1) & (month <= 12) & (year >= FIRST_YEAR) & (year <= LAST_YEAR)
    valid &= (hour <= np.where(half != "", 12, 24)) & (minute < 60) & (second <= 60)
    hour = np.where(half != "", hour % 12 + 12 * (half == "p"), hour)
    fraction = _integers(parts.text("fraction").str.pad(6, "right", "0").str.slice(0, 6))
    offset = (parts.number("hours") * HOUR + parts.number("minutes") * MINUTE) * np.where(
        parts.text("sign") == "-", -1, 1
    )
    if parts.given("zone").any():
        offset += parts.text("zone").map(_ZONE_HOURS).fillna(0).to_numpy(np.int64) * HOUR
    micros = days.astype(np.int64) * DAY + hour * HOUR + minute * MINUTE + second * SECOND + fraction - offset
    return np.where(valid, micros, NO_TIME)


def _settle_order(parts: _Parts, cells: Column, day_first: bool | None) -> tuple[str, Ints]:
    """The order that reads the most cells or, among several, the only one that leaves no months out."""
    first, middle, year = map(parts.number, ("first", "middle", "year"))
    orders = {"day first": (year, middle, first), "month first": (year, first, middle)}
    if day_first is not None:
        del orders["month first" if day_first else "day first"]
    elif year.max() < 100:
        orders["year first"] = (first, middle, year)
    readings = {order: _combine(parts, *fields) for order, fields in orders.items()}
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
    return likely[0], readings[likely[0]]


def _jumps(micros: Ints) -> bool:
    gaps = np.diff(distinct(micros[micros != NO_TIME]))
    return len(gaps) > 1 and bool(gaps.max() > max(_MONTH_JUMP, 1.5 * float(np.median(gaps))))
