"""A file's cells under their column names, before anything is made of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from unicodedata import normalize

import pandas as pd

from cldssm.errors import InvalidInputError
from cldssm.rows.batch import RowError
from cldssm.rows.intake.wording import did_you_mean, listed, shown
from cldssm.time.parsing import Column

_MOST_FAULTY = 0.2
_FEW_ROWS = 5


@dataclass
class RawTable:
    cells: pd.DataFrame  # stripped text ("" where empty), or typed where the format has types; indexed by line from 1
    format: str
    separator: str | None = None
    unnamed: list[str] = field(default_factory=list)  # columns with an empty header cell
    short_lines: list[int] = field(default_factory=list)  # those with fewer cells than the others
    titles: list[int] = field(default_factory=list)  # the lines of text that divide the rows into blocks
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

    def find(self, names: Sequence[str], option: str) -> list[str]:
        """The columns that a user means, whatever the spacing and, where that is clear, the case."""
        found, columns = [], list(self.cells.columns)
        for name in map(tidy_name, names):
            matches = [name] if name in columns else [column for column in columns if column.lower() == name.lower()]
            if len(matches) != 1:
                hint = did_you_mean(name, columns)
                raise InvalidInputError(
                    f"{option} {shown(name)} is not a column{hint}; the columns are {listed(columns, 40)}"
                )
            found += matches
        return list(dict.fromkeys(found))


def tidy_name(name: str) -> str:
    return " ".join(normalize("NFC", name).replace("\ufeff", "").replace("\u200b", "").split())


def is_text(column: Column) -> bool:
    return isinstance(column.dtype, pd.StringDtype)


def too_many(faulty: int, rows: int) -> bool:
    """So many faults mean that the file is misunderstood, not that its rows are bad."""
    return faulty > max(_FEW_ROWS, _MOST_FAULTY * rows)


def lines_named(lines: Sequence[int]) -> str:
    if len(lines) == 1:
        return f"line {lines[0]}"
    if lines[-1] - lines[0] < 2 * len(lines):
        return f"lines {lines[0]} to {lines[-1]}"
    return f"{len(lines):,} lines, from line {lines[0]}"
