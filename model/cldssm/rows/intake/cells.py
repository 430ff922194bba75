"""Cells to numbers. A cell that is no usable number rejects its row."""

import math
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cldssm.arrays import Floats
from cldssm.limits import MAX_MAGNITUDE
from cldssm.rows.batch import RowError

Rejections = dict[int, RowError]  # by row, so that each row keeps its first cause

_BRIEF = reprlib.Repr()
_BRIEF.maxlevel, _BRIEF.maxstring, _BRIEF.maxother = 1, 60, 60
_WORDS = {"": math.nan, "null": math.nan, "true": 1.0, "false": 0.0}


def shown(cell: object) -> str:
    """A user's value, short enough for a message."""
    return _BRIEF.repr(cell)


def reject(rejections: Rejections, row: int, column: str | None, cause: str) -> None:
    rejections.setdefault(row, RowError(row, column, cause))


def is_missing(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or cell is pd.NA or cell is pd.NaT or (isinstance(cell, float | np.generic) and cell != cell)


def to_number(cell: Any) -> float | None:
    """NaN for a missing cell, and None for one that is no number."""
    try:
        return float(cell)
    except OverflowError:
        return math.inf
    except (TypeError, ValueError):
        if isinstance(cell, str):
            return _WORDS.get(cell.strip().lower())
        return math.nan if is_missing(cell) else None


def read_cells(cells: Sequence[Any], columns: Sequence[str], rejections: Rejections) -> Floats:
    """Cells in row order to (row, column)."""
    try:
        values = np.fromiter(cells, np.float64, len(cells))
    except (TypeError, ValueError, OverflowError):
        numbers = [to_number(cell) for cell in cells]
        for index, number in enumerate(numbers):
            if number is None:
                row, column = divmod(index, len(columns))
                cause = f"{shown(cells[index])} is not a number; send a number, or null for a missing value"
                reject(rejections, row, columns[column], cause)
        values = np.array(numbers, np.float64)
    return values.reshape(-1, len(columns))


def reject_oversized(values: Floats, columns: Sequence[str], rejections: Rejections) -> None:
    oversized = np.abs(values) > MAX_MAGNITUDE
    if not np.count_nonzero(oversized):
        return
    for row, column in np.argwhere(oversized).tolist():
        value = values[row, column]
        fault = "the value is infinite" if math.isinf(value) else f"{value:g} is too large"
        cause = f"{fault}; send a number within ±{MAX_MAGNITUDE:g}, or null for a missing value"
        reject(rejections, row, columns[column], cause)
