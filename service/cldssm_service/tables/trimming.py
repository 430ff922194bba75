"""The rows that are no data: empty ones, notes, and those whose time cannot be read."""

import re
from typing import Any

import numpy as np
import pandas as pd

from cldssm.arrays import Flags
from cldssm.errors import InvalidInputError
from cldssm.rows.batch import RowError
from cldssm.rows.intake.cells import shown
from cldssm.time.parsing import NO_TIME
from cldssm_service.tables import checks
from cldssm_service.tables.dates import Dates
from cldssm_service.tables.grid import Grid, is_text, lines_named
from cldssm_service.tables.options import TableOptions
from cldssm_service.tables.time_column import joined_text, read_times

_DATA = r"^[^a-z]*[0-9]|^(?:true|false|nan|null|n/?a)$"
_BEGINS_AS_DATE = "^[0-9]+[-/.][0-9]"
_TOTAL = re.compile(r"(grand |sub)?(total|totaal|totale|sum|summe|gesamt|average|avg|mean)s?:?", re.IGNORECASE)


def drop_empty(grid: Grid) -> None:
    cells = grid.cells
    filled = pd.DataFrame({name: cells[name].ne("") if is_text(cells[name]) else cells[name].notna() for name in cells})
    rows = filled.any(axis=1)
    if not rows.any():
        raise InvalidInputError("the table has no rows")
    if cells.shape[1] == 1 or grid.format in ("Parquet", "JSON"):
        rows[:] = _first_to_last(rows)  # here an empty row is a missing value
    grid.cells = cells.loc[rows, [name for name in cells.columns if name not in grid.unnamed or filled[name].any()]]


def keep_data_rows(grid: Grid, time: list[str], options: TableOptions) -> Dates | None:
    """Leave only the data in the grid, and return its times."""
    dates = _keep_rows_with_times(grid, time, options) if time else None
    if dates is None:
        _drop_notes(grid)
    if short := grid.cells.index.intersection(grid.short_lines).tolist():
        grid.warnings.append(f"{lines_named(short)}: fewer cells than columns, so the last columns count as missing")
    return dates


def _keep_rows_with_times(grid: Grid, time: list[str], options: TableOptions) -> Dates:
    """Rows without a time are notes above or below the data, and faults among it."""
    dates = read_times(grid.cells, time, options)
    timed = dates.micros != NO_TIME
    if timed.all():
        return dates
    cells, text = grid.cells[~timed], joined_text(grid.cells[~timed], time)
    inside = _first_to_last(timed)[~timed]
    remarks = text.str.startswith("#") | (text == " ".join(time))  # files that were joined repeat their header
    faulty = (inside | text.str.contains(_BEGINS_AS_DATE).to_numpy(bool)) & ~remarks.to_numpy(bool)
    if not timed.any() or checks.too_many(int(faulty.sum()), len(timed)):
        example = text[faulty] if faulty.any() else text
        order = {None: "", True: " with the day first", False: " with the month first"}[options.day_first]
        raise InvalidInputError(
            f"{shown(example.iloc[0])} in column {' + '.join(map(shown, time))} on line {example.index[0]} is not a "
            f"time{order}; name the right column with --time, or its spelling with --time-format, like '%d.%m.%Y %H:%M'"
        )
    for line, cell in zip(cells.index[faulty], text[faulty], strict=True):
        grid.rejected.append(RowError(line, time[0], f"{shown(cell)} is not a time" if cell else "the row has no time"))
    if not faulty.all():
        grid.warnings.append(f"{lines_named(cells.index[~faulty].tolist())}: skipped as notes, since there is no time")
    grid.cells = grid.cells[timed]
    return Dates(dates.micros[timed], dates.absolute[timed], dates.spelling)


def _drop_notes(grid: Grid) -> None:
    """Without times, the data runs from the first row with a number to the last, unless that is labelled as a total."""
    cells = grid.cells
    if not all(is_text(cells[name]) for name in cells):
        return
    data = pd.DataFrame({name: cells[name].str.contains(_DATA, case=False) for name in cells}).any(axis=1)
    data.iloc[-1] &= not any(map(_TOTAL.fullmatch, cells.iloc[-1]))
    kept = _first_to_last(data)
    if kept.any() and not kept.all():
        grid.warnings.append(f"{lines_named(cells.index[~kept].tolist())}: skipped as notes or totals")
        grid.cells = cells[kept]


def _first_to_last(flags: Any) -> Flags:
    """Everything from the first flag that is set to the last."""
    return np.asarray(np.maximum.accumulate(np.asarray(flags)) & np.maximum.accumulate(np.asarray(flags)[::-1])[::-1])
