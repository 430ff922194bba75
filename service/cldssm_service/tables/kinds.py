"""What the cells of a file's first lines look like."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from cldssm.rows.intake.cells import MISSING_WORDS
from cldssm.time.spellings import looks_like_clock, looks_like_date
from cldssm_service.tables.numbers import looks_like_number

MANY_COLUMNS = 12  # so many, with names in a sequence, are no accident

_SAMPLE_CELLS = 20_000
_LONGEST_VALUE = 80


class Kind(Enum):
    EMPTY = auto()
    NUMBER = auto()
    TIME = auto()
    TEXT = auto()


class JudgedLine(NamedTuple):
    cells: list[str]
    kinds: list[Kind]


def judge_lines(rows: Sequence[Sequence[str]]) -> list[JudgedLine]:
    lines, judged = [], 0
    for row in rows:
        cells = [cell.strip() for cell in row]
        kinds = list(map(kind_of, cells))
        if _counts_up(cells[-MANY_COLUMNS:]) and Kind.TIME not in kinds and kinds[0] is not Kind.NUMBER:
            kinds = [Kind.TEXT] * len(cells)  # a header of years or hours
        lines.append(JudgedLine(cells, kinds))
        if (judged := judged + len(row)) > _SAMPLE_CELLS:
            break
    return lines


def _counts_up(cells: list[str]) -> bool:
    start = int(cells[0]) if cells and re.fullmatch("[0-9]{1,4}", cells[0]) else 0
    return cells == [str(start + place) for place in range(MANY_COLUMNS)]


def kind_of(cell: str) -> Kind:
    if len(cell) > _LONGEST_VALUE:
        return Kind.TEXT
    if cell.lower() in MISSING_WORDS:
        return Kind.EMPTY
    if looks_like_number(cell):
        return Kind.NUMBER
    return Kind.TIME if looks_like_date(cell) or looks_like_clock(cell) else Kind.TEXT
