"""What a file adds to plain numbers: either decimal mark, thousands separators, units and currencies."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from cldssm.arrays import Flags, Floats
from cldssm.errors import InvalidInputError
from cldssm.rows.batch import RowError
from cldssm.rows.intake.cells import MISSING_WORDS, TRUTH_WORDS, to_number
from cldssm.rows.intake.wording import shown
from cldssm.time.parsing import Column
from cldssm_service.tables.options import TableOptions
from cldssm_service.tables.raw import RawTable, is_text, too_many

MISSING_CODE = re.compile(r"-?9{3,}(?:\.9+)?|-99(?:\.9+)?|-[1-9]0{2,}|-32768|32767|65535")
_GAP = "[ '\u00a0\u202f\u2009\u2019]"  # between thousands
_EXPONENT = "(?:[eE][-+]?[0-9]+)?"
_NUMBER = {
    mark: rf"[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:[{group}]|{_GAP})[0-9]{{3}})+{lakhs})(?:[{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+){_EXPONENT}"
    for mark, group, lakhs in ((".", ",", "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"), (",", ".", ""))
}
_EITHER = f"(?:{_NUMBER['.']}|{_NUMBER[',']})"
_CURRENCY = "[$€£¥₹]"
_UNIT = rf"(?:{_CURRENCY}|%|[°A-Za-zµ][A-Za-z/²³%]{{0,5}})"
_SPACE = "[ \u00a0\u202f]*"
_DRESSED = re.compile(rf"""[-−('="]*(?:{_CURRENCY}{_SPACE})?{_EITHER}(?:{_SPACE}{_UNIT})?[-)"]?""")  # noqa: RUF001
_EVIDENCE_CELLS = 1000
_MANY_CELLS = 10


class Numbers(NamedTuple):
    values: Floats  # NaN where missing or faulty
    faulty: Flags


def looks_like_number(cell: str) -> bool:
    return cell.lower() in TRUTH_WORDS or _DRESSED.fullmatch(cell) is not None


class NumberReader:
    """Reads each column at most once, and only when asked, so that text in a left-out column does no harm."""

    def __init__(self, raw: RawTable, columns: list[str], options: TableOptions) -> None:
        self._raw, self._options, self.columns = raw, options, columns
        self._missing = MISSING_WORDS | {word.strip().lower() for word in options.missing}
        self._read: dict[str, Numbers] = {}
        self.numeric = [name for name in columns if self._holds_numbers(raw.cells[name])]

    def of(self, name: str) -> Numbers:
        if name not in self._read:
            column = self._raw.cells[name]
            if is_text(column):
                numbers = _parse(self._given(column), self._mark(column))
            else:
                numbers = Numbers(column.to_numpy(np.float64, na_value=np.nan, copy=True), np.zeros(len(column), bool))
            codes = [to_number(code.replace(",", ".")) for code in self._options.missing]
            numbers.values[np.isin(numbers.values, np.array(codes, np.float64))] = np.nan
            self._read[name] = numbers
        return self._read[name]

    def frame(self, names: list[str]) -> pd.DataFrame:
        """The columns in use. Their faulty cells reject their rows."""
        for name in names:
            self._reject(self._raw.cells[name][self.of(name).faulty])
        codes = {_missing_code(self.of(name).values): name for name in reversed(names)}
        self._raw.warnings += [
            f"{code} recurs in column {name!r}, far from its other values; if it means missing, add --missing {code}"
            for code, name in codes.items()
            if code is not None
        ]
        return pd.DataFrame({name: self.of(name).values for name in names}, self._raw.cells.index)

    def _reject(self, cells: Column) -> None:
        name = str(cells.name)
        if too_many(len(cells), len(self._raw.cells)):
            raise InvalidInputError(
                f"{len(cells):,} cells of column {name!r} are not numbers, like {shown(cells.iloc[0])} on line "
                f"{cells.index[0]}; if that stands for a missing value give it as --missing, or else check --decimal"
            )
        for line, cell in zip(cells.index, cells, strict=True):
            self._raw.rejected.append(
                RowError(line, name, f"{shown(cell)} is not a number; correct it, or give --missing")
            )

    def _given(self, column: Column) -> Column:
        return column.mask(column.str.lower().isin(self._missing))

    def _holds_numbers(self, column: Column) -> bool:
        """Whether most of what it holds are numbers."""
        if not is_text(column):
            return column.dtype.kind in "biuf" and bool(column.notna().any())
        filled = self._given(column.iloc[:: len(column) // _EVIDENCE_CELLS + 1]).dropna()
        filled = filled if len(filled) >= _MANY_CELLS else self._given(column).dropna()
        sample = filled.iloc[:: len(filled) // 200 + 1].tolist()
        return bool(sample) and 2 * sum(len(cell) < 400 and looks_like_number(cell) for cell in sample) >= len(sample)

    def _mark(self, column: Column) -> str:
        if self._options.decimal or self._has_points_only:
            return self._options.decimal or "."
        return _decimal_mark(column, self._raw.separator, lambda: self._table_mark)

    @cached_property
    def _texts(self) -> list[Column]:
        return [self._raw.cells[name] for name in self.numeric if is_text(self._raw.cells[name])]

    @cached_property
    def _has_points_only(self) -> bool:
        return self._raw.separator in (",", None) and not any(
            text.str.contains(",", regex=False).any() for text in self._texts
        )

    @cached_property
    def _table_mark(self) -> str | None:
        return _evident_mark(cell for column in self._texts for cell in _marked(column))


def _missing_code(values: Floats) -> str | None:
    """A number like -999 that recurs far from all the others, as loggers write for a missing value."""
    values = values[np.isfinite(values)]
    for code in (values.min(), values.max()) if len(values) else ():
        others = values[values != code]
        if MISSING_CODE.fullmatch(f"{code:.10g}") and len(others) < len(values) - 1 and (others / code < 0.5).all():
            return f"{code:.10g}"
    return None


def _parse(cells: Column, mark: str) -> Numbers:
    values = _cast(cells) if mark == "." else None
    if values is None:
        values = _plain(cells, mark)
        rest = np.isnan(values) & cells.notna().to_numpy()
        if rest.any():
            dressed = _without_stray_units(cells[rest], int(cells.count()))
            values[rest] = np.fmax(_plain(_undressed(dressed), mark), dressed.str.lower().map(TRUTH_WORDS))
    return Numbers(values, np.isnan(values) & cells.notna().to_numpy())


def _cast(cells: Column) -> Floats | None:
    try:
        return np.array(pa.array(cells).cast(pa.float64()).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None


def _plain(cells: Column, mark: str) -> Floats:
    digits = cells.where(cells.str.fullmatch(_NUMBER[mark])).str.replace(f"[^-+0-9eE{mark}]", "", regex=True)
    values = _cast(digits.str.replace(",", "."))
    assert values is not None
    return values


def _undressed(cells: Column) -> Column:
    """Without currency, unit and a spreadsheet's guards, and with an accountant's minus in its usual place."""
    for pattern, plain in (
        (r"""^(?:'|=")|"$""", ""),
        ("\u2212", "-"),
        (r"^\((.*)\)$|^(.*)-$", r"-\1\2"),
        (rf"{_SPACE}{_CURRENCY}{_SPACE}", ""),
        (rf"([0-9]){_SPACE}{_UNIT}$", r"\1"),
    ):
        cells = cells.str.replace(pattern, plain, regex=True)
    return cells.str.normalize("NFKC")


def _without_stray_units(cells: Column, filled: int) -> Column:
    """A unit can be dropped only if it is the column's. Among plain numbers, `5k` is no 5."""
    units = cells.str.extract(rf"^[-(]?({_CURRENCY})|[0-9]{_SPACE}({_UNIT})\)?$").bfill(axis=1)[0].dropna()
    if 2 * len(units) <= filled:
        return cells.mask(cells.index.isin(units.index))
    if len(firsts := units.drop_duplicates().index) > 1:
        examples = " and ".join(f"{cells[line]!r} on line {line}" for line in firsts[:2])
        raise InvalidInputError(f"column {cells.name!r} mixes units: {examples}; export plain numbers in one unit")
    return cells


def _decimal_mark(column: Column, separator: str | None, table_mark: Callable[[], str | None]) -> str:
    marked = _marked(column)
    if not marked:
        return "."
    if mark := _evident_mark(marked):
        return mark
    # Every cell with a mark is like 1.234. Beside cells like 987, that looks more like thousands than a fraction.
    sign = "," if "," in marked[0] else "."
    grouped = len(marked) >= _MANY_CELLS and bool(column.str.fullmatch("-?[1-9][0-9][0-9]").any())
    mark = table_mark() or ("." if sign == "." and separator != ";" else None)
    if mark and not (grouped and mark == sign):
        return mark
    line = column.index[column.str.contains(marked[0], regex=False)][0]
    raise InvalidInputError(
        f"{marked[0]!r} in column {column.name!r} on line {line} may be a fraction or thousands; "
        "name the decimal mark with --decimal . or --decimal ,"
    )


def _marked(column: Column) -> list[str]:
    """The first numbers that hold a point or a comma."""
    for cells in (column.iloc[: 2 * _EVIDENCE_CELLS], column):
        cells = cells[cells.str.contains("[.,][0-9]")].iloc[:_EVIDENCE_CELLS]
        if len(cells) == _EVIDENCE_CELLS or len(column) <= 2 * _EVIDENCE_CELLS:
            break
    cells = _undressed(cells)
    return cells[cells.str.fullmatch(_EITHER)].tolist()


def _evident_mark(cells: Iterable[str]) -> str | None:
    """The mark under which more of the cells are numbers."""
    point, comma = (re.compile(_NUMBER[mark]).fullmatch for mark in ".,")
    lead = sum(bool(point(cell)) - bool(comma(cell)) for cell in cells)
    return None if lead == 0 else "." if lead > 0 else ","
