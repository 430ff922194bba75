"""Where a table starts, below whatever titles stand above it."""

from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from cldssm.rows.intake.shapes import SINGLE_TARGET, positional_names
from cldssm_service.tables.dates import looks_like_time
from cldssm_service.tables.numbers import MISSING_WORDS, looks_like_number
from cldssm_service.tables.time_column import time_name_rank

SAMPLE_ROWS = 400
_SAMPLE_CELLS = 20_000
_LONGEST_VALUE = 80


class Kind(Enum):
    EMPTY = auto()
    NUMBER = auto()
    TIME = auto()
    TEXT = auto()


class Layout(NamedTuple):
    header: list[str] | None
    start: int  # the index of the row after the header, or of the first row of data
    width: int  # of a typical row of data
    clarity: float  # the share of the data's cells that are numbers or times
    timed: bool

    def names(self) -> list[str]:
        if self.header is None:
            return positional_names(self.width) if self.width > 1 else [SINGLE_TARGET]
        return self.header + [""] * (self.width - len(self.header))

    def warnings(self) -> list[str]:
        return [] if self.header else ["the table has no header, so its columns are named by position"]


def find_layout(rows: Sequence[Sequence[str]]) -> Layout | None:
    """Judge a file by its first rows. None if they hold no number and no time."""
    kinds = _kinds(rows)
    data = [row for row in kinds if Kind.NUMBER in row or Kind.TIME in row]
    if not data:
        return None
    widths = Counter(len(row) for row in data)
    width = max(widths, key=lambda width: (width * widths[width], width))
    body = [row for row in data if len(row) == width]
    columns = [_commonest([row[index] for row in body]) for index in range(width)]
    first = _first_data_row(kinds, columns)
    header = _header_row(rows[:first], kinds, columns)
    filled = [kind for row in body for kind in row if kind is not Kind.EMPTY]
    clarity = 1 - filled.count(Kind.TEXT) / len(filled)
    if header is None:
        return Layout(None, first, width, clarity, Kind.TIME in columns)
    names = [cell.strip() for cell in rows[header]]
    names[0] = names[0].removeprefix("# ")  # as NumPy writes a header
    return Layout(names, header + 1, width, clarity, Kind.TIME in columns)


def _kinds(rows: Sequence[Sequence[str]]) -> list[list[Kind]]:
    kinds, cells = [], 0
    for row in rows:
        kinds.append([_kind(cell.strip()) for cell in row])
        if (cells := cells + len(row)) > _SAMPLE_CELLS:
            break
    return kinds


def _kind(cell: str) -> Kind:
    if len(cell) > _LONGEST_VALUE:
        return Kind.TEXT
    if cell.lower() in MISSING_WORDS:
        return Kind.EMPTY
    if looks_like_number(cell):
        return Kind.NUMBER
    return Kind.TIME if looks_like_time(cell) else Kind.TEXT


def _commonest(column: list[Kind]) -> Kind:
    filled = [kind for kind in reversed(column) if kind is not Kind.EMPTY]  # a tie goes to the row below the header
    return Counter(filled).most_common(1)[0][0] if filled else Kind.EMPTY


def _fits(row: list[Kind], columns: list[Kind]) -> bool:
    pairs = list(zip(row, columns, strict=False))
    if Kind.TIME in columns:
        return (Kind.TIME, Kind.TIME) in pairs and (Kind.TEXT, Kind.TIME) not in pairs
    return pairs.count((Kind.NUMBER, Kind.NUMBER)) > pairs.count((Kind.TEXT, Kind.NUMBER))


def _first_data_row(kinds: list[list[Kind]], columns: list[Kind]) -> int:
    """A title may pass for data, like the date of the export, but then a header follows it."""
    fitting = [index for index, row in enumerate(kinds) if _fits(row, columns)]
    for index, following in zip(fitting, fitting[1:], strict=False):  # noqa: RUF007
        if not any(Kind.TEXT in row for row in kinds[index + 1 : following]):
            return index
    return fitting[-1] if fitting else len(kinds)


def _header_row(above: Sequence[Sequence[str]], kinds: list[list[Kind]], columns: list[Kind]) -> int | None:
    """Of the rows above the data, the one that names the most columns."""
    used = len(columns) - columns.count(Kind.EMPTY)
    ranks = {}
    for index, row in enumerate(above):
        filled = sum(bool(cell.strip()) for cell in row)
        texts = kinds[index].count(Kind.TEXT)
        if texts and (2 * filled > used or (filled == used - 1 and len(row) >= len(columns))):
            units = sum(cell.strip().startswith(("(", "[")) for cell in row)
            ranks[index] = (min(filled, used) + min(texts, used) - units, max(map(time_name_rank, row)), index)
    return max(ranks, key=ranks.__getitem__, default=None)
