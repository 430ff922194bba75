"""A file's cells under their column names, before anything is made of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np
import pandas as pd

from cldssm.arrays import Ints
from cldssm.rows.batch import RowError

Column: TypeAlias = "pd.Series[Any]"


@dataclass
class Grid:
    cells: pd.DataFrame  # stripped text ("" where empty), or typed where the format has types; indexed by line from 1
    format: str
    separator: str | None = None
    unnamed: list[str] = field(default_factory=list)  # columns with an empty header cell
    short_lines: list[int] = field(default_factory=list)  # those with fewer cells than the others
    rejected: list[RowError] = field(default_factory=list)  # `row` is the line
    warnings: list[str] = field(default_factory=list)

    def name_columns(self, header: Sequence[object]) -> None:
        names: list[str] = []
        seen: Counter[str] = Counter()
        for number, cell in enumerate(header, 1):
            name = tidy_name(str(cell))
            if not name or name.startswith(("Unnamed: ", "__index_level_")):  # as pandas saves its index
                name = f"column {number}"
                self.unnamed.append(name)
            first = name
            while name in seen:
                seen[first] += 1
                name = f"{first} ({seen[first]})"
            if name != first:
                self.warnings.append(f"two columns are named {first!r}, so the later one is {name!r}")
            seen[name] += 1
            names.append(name)
        self.cells.columns = pd.Index(names)


def tidy_name(name: str) -> str:
    return " ".join(normalize("NFC", name).replace("\ufeff", "").replace("\u200b", "").split())


def is_text(column: Column) -> bool:
    return isinstance(column.dtype, pd.StringDtype)


def distinct(times: Ints) -> Ints:
    """As `np.unique`, which hashes, and is many times slower on times that are nearly in order."""
    times = np.sort(times)
    return np.compress(np.diff(times, prepend=times[:1] - 1) != 0, times)


def lines_named(lines: Sequence[int]) -> str:
    if len(lines) == 1:
        return f"line {lines[0]}"
    if lines[-1] - lines[0] < 2 * len(lines):
        return f"lines {lines[0]} to {lines[-1]}"
    return f"{len(lines):,} lines, from line {lines[0]}"
