"""Dates and clock times as people write them."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cldssm.arrays import Flags, Ints
from cldssm.time.durations import DAY, HOUR, MINUTE, SECOND
from cldssm.time.stamps import FIRST_YEAR, LAST_YEAR, NO_TIME, Stamps

ChooseOrder = Callable[[dict[str, Ints], "pd.Series[str]"], str]  # from the cells' times in each order, and the cells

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
_LONGEST = 80
_FEW_CELLS = 50  # up to here, Python's patterns are quicker than compiling Arrow's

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
_CLOCK = _HOUR + _ZONE
_UNTIL = r"(?:(?: (?:-|to|until|bis|tot|à|a) | ?[–~] ?)\d.*|/\d{4}-.*)?"  # an interval is read as its start
_THEN_CLOCK = rf"\.?(?:(?:[t_:,-]| +|, | at | - ){_CLOCK})?{_UNTIL}"
_FORMS = {
    "year-month-day": rf"(?P<year>\d{{4}})(?:{_SEP}|年)(?P<month>\d\d?)(?:{_SEP}|月)(?P<day>\d\d?)日?{_THEN_CLOCK}",
    "either order": rf"(?P<first>\d\d?){_SEP}(?P<middle>0?[1-9]|[12]\d|3[01]){_SEP}{_YEAR}{_THEN_CLOCK}",
    "day, month's name, year": rf"{_DAY}[-/. ]*(?:de )?{_NAME}[-/., ]*(?:de )?{_YEAR}{_THEN_CLOCK}",
    "month's name, day, year": rf"{_NAME}{_SEP}{_DAY}[-/., ]+{_YEAR}{_THEN_CLOCK}",
    "year, month's name, day": rf"(?P<year>\d{{4}}){_SEP}{_NAME}(?:{_SEP}{_DAY}{_THEN_CLOCK})?",
    "YYYYMMDD": rf"{_CENTURY}(?P<month>\d\d)(?P<day>\d\d)(?:[t_: -]?{_CLOCK})?",
    "year, week": rf"{_CENTURY}[- ]?w(?P<week>\d\d?)(?:-?(?P<day>[1-7]){_THEN_CLOCK})?",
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
_ANY_DATE = re.compile(re.sub(r"\?P<\w+>", "?:", "|".join(_PATTERNS.values())))
_CLOCK_ALONE = re.compile(rf"(?=\d\d?[:.h]\d\d|\d\d? ?[ap]m){_CLOCK}{_UNTIL}")


def looks_like_clock(cell: str) -> bool:
    return _CLOCK_ALONE.fullmatch(_spaced(cell)) is not None


def looks_like_date(cell: str) -> bool:
    return _ANY_DATE.match(_spaced(cell)) is not None


def _spaced(cell: str) -> str:
    return " ".join(cell[:_LONGEST].lower().split())


def read_spelled(cells: "pd.Series[str]", choose_order: ChooseOrder | None = None) -> Stamps:
    """Each cell is read in the first form that fits it, but day and month keep one order throughout."""
    places, _ = pd.factorize(cells)  # a long table repeats its times, and each is read once
    cells = cells.iloc[np.unique(places, return_index=True)[1]]
    text = cells.str.lower().str.replace("[ \t\u00a0\u202f]{2,}|[\t\u00a0\u202f]", " ", regex=True).str.strip()
    micros, local = np.full(len(text), NO_TIME), np.zeros(len(text), bool)
    unread, counts = np.arange(len(text)), {}
    for label, pattern in _PATTERNS.items():
        if label in _WITHOUT_DAYS and 2 * len(unread) <= len(text):  # among days, 2024-01 is a torn cell
            break
        if len(unread) <= _FEW_CELLS and not any(re.match(pattern, cell[:_LONGEST]) for cell in text.array[unread]):
            continue
        parts = _Parts(text.iloc[unread], pattern)
        rows, unread = unread[parts.matched], unread[~parts.matched]
        if "first" not in parts:
            micros[rows] = _combine(parts, parts.each("year", _year), parts.month(), parts.number("day", 1))
        elif choose_order and len(rows):
            readings = _in_each_order(parts)
            label = choose_order(readings, cells.iloc[rows])
            micros[rows] = readings[label]
        local[rows], counts[label] = ~(parts.given("zone") | parts.given("sign")), len(rows)
    return Stamps(micros[places], local[places], max(counts, key=counts.__getitem__, default="unknown"))


class _Parts:
    """What a pattern's groups hold in each of the cells that it matches."""

    def __init__(self, text: "pd.Series[str]", pattern: str) -> None:
        found = pc.extract_regex(pa.chunked_array(pa.array(text)), pattern).combine_chunks()
        self.matched: Flags = np.asarray(found.is_valid())
        found = found.drop_null()
        self._groups = {field.name: found.field(field.name) for field in found.type}
        self._empty = pa.repeat("", len(found))

    def __contains__(self, group: str) -> bool:
        return group in self._groups

    def text(self, group: str) -> Any:
        return self._groups.get(group, self._empty)

    def given(self, group: str) -> Flags:
        return np.asarray(pc.binary_length(self.text(group))) > 0

    def each(self, group: str, meaning: Callable[[str], int]) -> Ints:
        """A group holds few different texts, so the meaning of each is worked out once."""
        coded = self.text(group).dictionary_encode()
        return np.array([meaning(text) for text in coded.dictionary.to_pylist()], np.int64).take(
            np.asarray(coded.indices)
        )

    def number(self, group: str, default: int = 0) -> Ints:
        return self.each(group, lambda digits: int(digits or default))

    def month(self) -> Ints:
        if "name" in self:
            return self.each(
                "name", lambda name: next(n for n, start in enumerate(_MONTHS, 1) if re.match(start, name))
            )
        return 3 * self.number("quarter") - 2 if "quarter" in self else self.number("month", 1)


def _year(digits: str) -> int:
    century = 0 if len(digits) > 2 else 2000 if int(digits) < _CENTURY_PIVOT else 1900
    return century + int(digits)


def _in_each_order(parts: _Parts) -> dict[str, Ints]:
    first, middle, last, year = *map(parts.number, ("first", "middle", "year")), parts.each("year", _year)
    orders = {"day first": (year, middle, first), "month first": (year, first, middle)}
    if last.max() < 100:
        orders["year first"] = (parts.each("first", _year), middle, last)
    return {order: _combine(parts, *fields) for order, fields in orders.items()}


def _combine(parts: _Parts, year: Ints, month: Ints, day: Ints) -> Ints:
    months = (12 * (year - 1970) + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1)
    valid = (days.astype("M8[M]") == months) & (month >= 1) & (month <= 12) & (year >= FIRST_YEAR) & (year <= LAST_YEAR)
    if "week" in parts:  # the first is the one with the 4th of January
        week = parts.number("week")
        one_day = np.timedelta64(1, "D")
        days = np.busday_offset(months.astype("M8[D]") + 3 * one_day, week - 1, "backward", "Mon") + (day - 1) * one_day
        valid &= (week >= 1) & (week <= 53)
    hour, minute, second, twelve = *map(parts.number, ("hour", "minute", "second")), parts.given("half")
    offset = parts.number("hours") * HOUR + parts.number("minutes") * MINUTE
    valid &= (hour <= np.where(twelve, 12, 24)) & (minute < 60) & (second <= 60) & (offset < DAY)
    hour = np.where(twelve, hour % 12 + parts.each("half", lambda half: 12 * (half == "p")), hour)
    offset *= parts.each("sign", lambda sign: -1 if sign == "-" else 1)
    offset += parts.each("zone", lambda zone: _ZONE_HOURS.get(zone, 0)) * HOUR
    fraction = parts.each("fraction", lambda digits: int(digits.ljust(6, "0")[:6]))
    micros = days.astype(np.int64) * DAY + hour * HOUR + minute * MINUTE + second * SECOND + fraction - offset
    return np.where(valid, micros, NO_TIME)
