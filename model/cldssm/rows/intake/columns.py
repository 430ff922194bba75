"""Which columns a first batch brings."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from cldssm.errors import InvalidInputError
from cldssm.limits import MAX_TARGETS
from cldssm.rows.intake.cells import is_missing, is_number
from cldssm.rows.intake.labels import SERIES_COLUMN
from cldssm.rows.intake.shapes import EXAMPLE, LIST_TYPES, SINGLE_TARGET, frame_or_list, positional_names, time_names
from cldssm.rows.intake.wording import shown


def infer_columns(data: Any, controls: Sequence[str] = ()) -> tuple[list[str], list[str]]:
    """Targets and controls for a new stream: every numeric or null column is a target, unless it is in `controls`."""
    rows = frame_or_list(data)
    cells = {name: rows[name] for name in rows.columns} if isinstance(rows, pd.DataFrame) else _cells_by_name(rows)
    if absent := [name for name in controls if name not in cells]:
        raise InvalidInputError(
            f"the control {shown(absent[0])} is in none of the rows, which have {shown(list(cells))}; "
            "check its spelling, or send it as null"
        )
    taken = {*time_names(cells), *controls, SERIES_COLUMN}
    targets = [name for name, column in cells.items() if name not in taken and _holds_numbers(column)]
    if not targets:
        raise InvalidInputError(f"the rows have no numeric column to forecast; send them like {EXAMPLE}")
    if len(targets) > MAX_TARGETS:
        raise InvalidInputError(f"the rows have {len(targets)} targets; split them into streams of up to {MAX_TARGETS}")
    return targets, list(controls)


def _cells_by_name(rows: list[Any]) -> dict[str, Any]:
    cells: dict[str, list[Any]] = {}
    for row in rows:
        if isinstance(row, dict):
            for name, cell in row.items():
                cells.setdefault(str(name), []).append(cell)
    if cells or not rows or isinstance(rows[0], dict):
        return cells
    if isinstance(rows[0], LIST_TYPES):
        return dict.fromkeys(positional_names(len(rows[0])), ())
    return {SINGLE_TARGET: rows}


def _holds_numbers(column: Iterable[Any]) -> bool:
    """Whether it has a number, or nothing but nulls."""
    cells = list(column)
    return any(map(is_number, cells)) or all(is_missing(cell) or str(cell).lower() in ("nan", "null") for cell in cells)
