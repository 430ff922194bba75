"""The one parser of numbers, for records, frames and files alike. A cell that is no usable number rejects its row."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cldssm.arrays import Floats
from cldssm.limits import MAX_MAGNITUDE
from cldssm.rows.batch import RowError
from cldssm.rows.intake.wording import shown

Rejections = dict[int, RowError]  # by row, so that each row keeps its first cause

MISSING_WORDS = frozenset(
    {"", "-", "--", "---", "–", "—", ".", "..", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "\\n"}
    | {"<na>", "(null)", "missing", "undefined", "unavailable", "unknown", "no data", "#n/a", "#nv", "#div/0!"}
    | {"#value!", "#num!", "#ref!", "#null!"}
)
TRUTH_WORDS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "on": 1.0, "off": 0.0, "wahr": 1.0, "falsch": 0.0}

_WORDS = dict.fromkeys(MISSING_WORDS, math.nan) | TRUTH_WORDS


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


def is_number(cell: Any) -> bool:
    """Of the words, only true and false count, since a "no" or an "on" may as well be a label."""
    if isinstance(cell, str) and cell.strip().lower() in _WORDS:
        return cell.strip().lower() in ("true", "false")
    number = to_number(cell)
    return number is not None and not math.isnan(number)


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
