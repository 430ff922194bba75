"""Which of the lines above the data names its columns."""

import re
from collections.abc import Collection, Sequence

from cldssm_service.tables.kinds import JudgedLine, Kind, kind_of
from cldssm_service.tables.raw import tidy_name
from cldssm_service.tables.time_column import time_name_rank

_START = re.compile(r"start|begin|from|interval|when|von|vanaf", re.IGNORECASE)
_UNIT_OR_TYPE = re.compile(
    r"[(\[].*|[kMm]?(?:Wh?|V|A|VAr?h?|varh?|Hz|Pa|bar|m|g|l|s)[23²³]?(?:/.{1,4})?|%|°.?|deg.?|hPa|ppm"
    r"|(?i:analog|digital|counter|smp|avg|float\d*|double|int\d*|string)"
)


def could_be_header(line: JudgedLine, columns: list[Kind]) -> bool:
    """It fills most columns, with some names, and holds no time where the data does."""
    used = len(columns) - columns.count(Kind.EMPTY)
    filled = sum(map(bool, line.cells))
    return (
        not {Kind.TEXT, Kind.TIME}.isdisjoint(line.kinds)
        and (Kind.TIME, Kind.TIME) not in zip(line.kinds, columns, strict=False)
        and (2 * filled > used or (filled == used - 1 and len(line.cells) >= len(columns)))
    )


def mentions_time(line: JudgedLine) -> bool:
    return any(time_name_rank(cell) or _START.match(cell) for cell in line.cells)


def find_header(
    above: Sequence[JudgedLine], columns: list[Kind], wanted: Collection[str]
) -> tuple[int, list[str]] | None:
    """Its position and its names: the line that holds the wanted names, or else the one whose cells differ most."""
    candidates = [index for index, line in enumerate(above) if could_be_header(line, columns)]
    if not candidates:
        return None
    wanted = {tidy_name(name).lower() for name in wanted}
    top = _top_of_header(above, candidates, columns)

    def rank(index: int) -> tuple[int, ...]:
        line = above[index]
        held = len(wanted.intersection(tidy_name(cell).lower() for cell in line.cells))
        names = _names(line, columns)
        return held, index >= top, len(names), mentions_time(line), sum(not _is_detail(name) for name in names), index

    best = max(candidates, key=rank)
    names = list(above[best].cells)
    names[0] = names[0].removeprefix("# ")  # as NumPy writes a header
    for at, kind in enumerate(columns[: len(names)]):
        if kind is Kind.TIME and not names[at]:  # of several header lines, only one may name the time
            others = (cell for line in above[top:] for cell in line.cells[at : at + 1])
            names[at] = next(filter(time_name_rank, others), "")
    return best, names


def _top_of_header(above: Sequence[JudgedLine], candidates: list[int], columns: list[Kind]) -> int:
    """Header lines stand together. What an empty line or a line of values parts from them is metadata."""
    complete, needed = False, columns.count(Kind.NUMBER) + columns.count(Kind.TEXT)
    for index, line in reversed(list(enumerate(above))):
        if complete and (not any(line.cells) or Kind.NUMBER in line.kinds or Kind.TIME in line.kinds):
            return index + 1
        complete |= index in candidates and Kind.NUMBER not in line.kinds and len(_names(line, columns)) == needed
    return 0


def _names(line: JudgedLine, columns: list[Kind]) -> set[str]:
    """The different cells that could name a column of values. Beside the time's name, even kWh is one."""
    cells = {cell for cell, kind in zip(line.cells, columns, strict=False) if cell and kind in (Kind.NUMBER, Kind.TEXT)}
    return cells if mentions_time(line) else {cell for cell in cells if not _is_detail(cell)}


def _is_detail(cell: str) -> bool:
    return kind_of(cell) is Kind.NUMBER or _UNIT_OR_TYPE.fullmatch(cell) is not None
