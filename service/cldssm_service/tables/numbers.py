"""Columns of text to numbers, under either decimal mark."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from cldssm.arrays import Flags, Floats
from cldssm.errors import InvalidInputError
from cldssm_service.tables.grid import Column, Grid, is_text
from cldssm_service.tables.options import TableOptions

MISSING_WORDS = frozenset(
    {"", "-", "--", "---", "–", "—", ".", "..", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "\\n"}
    | {"<na>", "(null)", "missing", "undefined", "unavailable", "unknown", "no data", "#n/a", "#nv", "#div/0!"}
    | {"#value!", "#num!", "#ref!", "#null!"}
)
_TRUTH = {"true": "1", "false": "0", "yes": "1", "no": "0", "on": "1", "off": "0", "wahr": "1", "falsch": "0"}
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
    return cell.lower() in _TRUTH or _DRESSED.fullmatch(cell) is not None


def holds_numbers(column: Column, missing: Sequence[str]) -> bool:
    """Whether most of what it holds are numbers."""
    if not is_text(column):
        return column.dtype.kind in "biuf" and bool(column.notna().any())
    filled = column[~_is_missing(column, missing)]
    sample = filled.iloc[:: len(filled) // 200 + 1].tolist()
    return bool(sample) and 2 * sum(len(cell) < 400 and looks_like_number(cell) for cell in sample) >= len(sample)


def read_numbers(grid: Grid, names: list[str], numeric: list[str], options: TableOptions) -> dict[str, Numbers]:
    """Read the columns in `names`. The table's other `numeric` columns help to settle the decimal mark."""
    numbers = {}
    texts = [grid.cells[name] for name in numeric if is_text(grid.cells[name])]
    table_mark = cache(lambda: _evident_mark(cell for column in texts for cell in _marked(column)))
    points_only = grid.separator in (",", None) and not any(text.str.contains(",", regex=False).any() for text in texts)
    codes = _plain(pd.Series(options.missing, dtype="str").str.replace(",", "."), ".")
    for name in names:
        column = grid.cells[name]
        if is_text(column):
            mark = options.decimal or ("." if points_only else _decimal_mark(column, grid.separator, table_mark))
            numbers[name] = _parse(column.mask(_is_missing(column, options.missing)), mark)
        else:
            numbers[name] = Numbers(
                column.to_numpy(np.float64, na_value=np.nan, copy=True), np.zeros(len(column), bool)
            )
        numbers[name].values[np.isin(numbers[name].values, codes)] = np.nan
    return numbers


def _is_missing(column: Column, missing: Sequence[str]) -> Column:
    return column.str.lower().isin(MISSING_WORDS | {word.strip().lower() for word in missing})


def _parse(cells: Column, mark: str) -> Numbers:
    values = _cast(cells) if mark == "." else None
    if values is None:
        values = _plain(cells, mark)
        rest = np.isnan(values) & cells.notna().to_numpy()
        if rest.any():
            dressed = _without_stray_units(cells[rest], int(cells.count()))
            values[rest] = _plain(_undressed(dressed), mark)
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
    return cells.str.normalize("NFKC").str.lower().replace(_TRUTH)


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
