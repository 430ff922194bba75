"""Where a table starts, below whatever titles stand above it."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from cldssm.rows.intake.shapes import SINGLE_TARGET, positional_names
from cldssm_service.tables.header import could_be_header, find_header, mentions_time
from cldssm_service.tables.kinds import JudgedLine, Kind, judge_lines

SAMPLE_ROWS = 400


class Layout(NamedTuple):
    header: list[str] | None
    start: int  # the index of the row after the header, or of the first row of data
    columns: list[Kind]  # of a typical row of data
    clarity: float  # the share of the data's cells that are numbers or times

    @property
    def width(self) -> int:
        return len(self.columns)

    def names(self) -> list[str]:
        if self.header is None:
            return positional_names(self.width) if self.width > 1 else [SINGLE_TARGET]
        return self.header + [""] * (self.width - len(self.header))

    def warnings(self) -> list[str]:
        return [] if self.header else ["the table has no header, so its columns are named by position"]


def find_layout(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> Layout | None:
    """Judge a file by its first rows. None if they hold no number and no time. `wanted` are names in the header."""
    lines = judge_lines(rows)
    data = [line.kinds for line in lines if Kind.NUMBER in line.kinds or Kind.TIME in line.kinds]
    if not data:
        return None
    widths = Counter(map(len, data))
    width = max(widths, key=lambda width: (width * widths[width], width))
    body = [row for row in data if len(row) == width]
    columns = [
        _commonest(column[len(body) // 3 :]) or _commonest(column) or Kind.EMPTY for column in zip(*body, strict=True)
    ]
    filled = [kind for row in body for kind in row if kind is not Kind.EMPTY]
    clarity = 1 - filled.count(Kind.TEXT) / len(filled)
    first = _first_data_row(lines, columns)
    if header := find_header(lines[:first], columns, wanted):
        return Layout(header[1], header[0] + 1, columns, clarity)
    return Layout(None, first, columns, clarity)


def _commonest(column: Sequence[Kind]) -> Kind | None:
    filled = [kind for kind in reversed(column) if kind is not Kind.EMPTY]  # a tie goes to the row below the header
    return Counter(filled).most_common(1)[0][0] if filled else None


def _fits(row: list[Kind], columns: list[Kind]) -> bool:
    pairs = list(zip(row, columns, strict=False))
    if Kind.TIME in columns:
        return (Kind.TIME, Kind.TIME) in pairs and (Kind.TEXT, Kind.TIME) not in pairs
    return pairs.count((Kind.NUMBER, Kind.NUMBER)) > pairs.count((Kind.TEXT, Kind.NUMBER))


def _first_data_row(lines: list[JudgedLine], columns: list[Kind]) -> int:
    """Metadata may pass for data, like the dates of the export, but then a new header follows it."""
    fitting = [index for index, line in enumerate(lines) if _fits(line.kinds, columns)]
    start = 0  # in `fitting`
    for place, (index, following) in enumerate(pairwise(fitting), 1):
        between = lines[index + 1 : following]
        if not any(Kind.TEXT in line.kinds for line in between):
            continue
        headers = [line for line in between if could_be_header(line, columns) and line not in lines[:index]]
        if any(lines[row].kinds == columns for row in fitting[start:place]):
            headed = any(map(mentions_time, headers)) if Kind.TIME in columns else headers and len(columns) > 1
            if place - start > 1 or not headed:
                break
        elif not headers and place - start > 1:
            continue
        start = place
    return fitting[start] if fitting else len(lines)
