"""The rows that are no data: empty ones, notes, and those whose time cannot be read."""

import re
from typing import Any

import numpy as np
import pandas as pd

from cldssm.arrays import Flags
from cldssm.errors import InvalidInputError
from cldssm.rows.batch import RowError
from cldssm.rows.intake.wording import shown
from cldssm.time.parsing import as_text
from cldssm.time.stamps import NO_TIME, Stamps
from cldssm_service.tables.options import TableOptions
from cldssm_service.tables.raw import RawTable, is_text, lines_named, tidy_name, too_many
from cldssm_service.tables.time_column import joined_text, read_stamps

_DATA = r"^[^a-z]*[0-9]|^(?:true|false|yes|no|on|off|nan|null|n/?a)$"
_BEGINS_AS_DATE = "^[0-9]+[-/.][0-9]"
_TOTAL = re.compile(r"(grand |sub)?(total|totaal|totale|sum|summe|gesamt|average|avg|mean)s?:?", re.IGNORECASE)


def drop_empty(raw: RawTable) -> None:
    cells = raw.cells
    filled = pd.DataFrame({name: cells[name].ne("") if is_text(cells[name]) else cells[name].notna() for name in cells})
    rows = filled.any(axis=1)
    if not rows.any():
        raise InvalidInputError("the table has no rows")
    if cells.shape[1] == 1 or raw.format in ("Parquet", "JSON"):
        rows[:] = _first_to_last(rows)  # here an empty row is a missing value
    raw.cells = cells.loc[rows, [name for name in cells.columns if name not in raw.unnamed or filled[name].any()]]


def keep_data_rows(raw: RawTable, time: list[str], options: TableOptions) -> Stamps | None:
    """Leave only the data in the table, and return its times."""
    stamps = _keep_rows_with_times(raw, time, options) if time else None
    if stamps is None:
        _drop_notes(raw)
    if short := raw.cells.index.intersection(raw.short_lines).tolist():
        raw.warnings.append(f"{lines_named(short)}: fewer cells than columns, so the last columns count as missing")
    return stamps


def _keep_rows_with_times(raw: RawTable, time: list[str], options: TableOptions) -> Stamps:
    """Rows without a time are notes above or below the data. Among it, they are titles if they hold only words."""
    stamps = read_stamps(raw.cells, time, options)
    timed = stamps.micros != NO_TIME
    if timed.all():
        return stamps
    cells, text = raw.cells[~timed], joined_text(raw.cells[~timed], time)
    inside = _first_to_last(timed)[~timed]
    comments, torn = text.str.startswith("#").to_numpy(bool), text.str.contains(_BEGINS_AS_DATE).to_numpy(bool)
    titles = inside & ~comments & ~torn & ((text == " ".join(time)).to_numpy() | ~_holds_data(cells.drop(columns=time)))
    faulty = (inside | torn) & ~comments & ~titles
    _check_headers(cells[titles & (text == " ".join(time)) & ~cells.duplicated()])
    raw.titles = cells.index[titles].tolist()
    if not timed.any() or too_many(int(faulty.sum()), len(timed)):
        example = text[faulty] if faulty.any() else text
        order = {None: "", True: " with the day first", False: " with the month first"}[options.day_first]
        raise InvalidInputError(
            f"{shown(example.iloc[0])} in column {' + '.join(map(shown, time))} on line {example.index[0]} is not a "
            f"time{order}; name the right column with --time, or its spelling with --time-format, like '%d.%m.%Y %H:%M'"
        )
    for line, cell in zip(cells.index[faulty], text[faulty], strict=True):
        raw.rejected.append(RowError(line, time[0], f"{shown(cell)} is not a time" if cell else "the row has no time"))
    if not faulty.all():
        raw.warnings.append(f"{lines_named(cells.index[~faulty].tolist())}: skipped as notes, since there is no time")
    raw.cells = raw.cells[timed]
    return Stamps(stamps.micros[timed], stamps.local[timed], stamps.spelling)


def _drop_notes(raw: RawTable) -> None:
    """Without times, the data runs from the first row with a number to the last, unless that is labelled as a total."""
    cells = raw.cells
    if not all(is_text(cells[name]) for name in cells):
        return
    if (again := cells.eq(list(cells.columns)).all(axis=1)).any():
        raise InvalidInputError(
            f"line {again.idxmax()} repeats the header, and no times tell whether the block below it goes on from the "
            "one above; name the time with --time, or remove that line, or save each block in a file of its own"
        )
    data = _holds_data(cells)
    data[-1] &= not any(map(_TOTAL.fullmatch, cells.iloc[-1]))
    kept = _first_to_last(data)
    if kept.any() and not kept.all():
        raw.warnings.append(f"{lines_named(cells.index[~kept].tolist())}: skipped as notes or totals")
        raw.cells = cells[kept]


def _holds_data(cells: pd.DataFrame) -> Flags:
    """By row, whether any cell is more than words."""
    data = np.zeros(len(cells), bool)
    for name in cells.columns:
        data |= as_text(cells[name]).str.contains(_DATA, case=False).to_numpy(bool)
    return data


def _check_headers(headers: pd.DataFrame) -> None:
    """Files that were joined repeat their header. One with other names begins another table."""
    for name in headers.columns:
        for line, cell in zip(headers.index, as_text(headers[name]), strict=True):
            if not name.lower().startswith(tidy_name(cell).lower()):
                raise InvalidInputError(
                    f"line {line} begins another table, with {shown(cell)} in the place of {shown(name)}; "
                    "save each table in a file of its own"
                )


def _first_to_last(flags: Any) -> Flags:
    """Everything from the first flag that is set to the last."""
    return np.asarray(np.maximum.accumulate(np.asarray(flags)) & np.maximum.accumulate(np.asarray(flags)[::-1])[::-1])
