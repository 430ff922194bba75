"""Rows in any accepted shape to a `Batch`."""

from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cldssm.arrays import Floats, Ints
from cldssm.rows.batch import Batch
from cldssm.rows.intake.cells import Rejections, is_missing, read_cells, reject, reject_oversized, shown
from cldssm.rows.intake.shapes import LIST_TYPES, by_position, frame_or_list, time_names
from cldssm.time.local_clock import to_utc
from cldssm.time.parsing import Stamps, read_time_cells, read_time_column

_NAMES_SHOWN = 12


class _Parsed(NamedTuple):
    stamps: Stamps | None
    values: Floats
    unknown: list[Any]  # the names that are neither a column nor the time
    strays: Callable[[Ints], dict[int, Any]]  # for those of the rows with a value under an unknown name, that name


def read_rows(data: Any, columns: list[str], timezone: str, latest: int | None = None) -> Batch:
    """Parse records, numbers, lists, a frame, a series or an array. A faulty row is rejected alone.

    Times without an offset are on the clock of `timezone`. `latest`, the stream's newest time, tells the two passes
    through a repeated hour apart when they arrive in separate batches.
    """
    rows = frame_or_list(data, columns)
    rejections: Rejections = {}
    warnings: list[str] = []
    parsed = _read_list(rows, columns, rejections) if isinstance(rows, list) else _read_frame(rows, columns, rejections)
    values = parsed.values
    reject_oversized(values, columns, rejections)
    if parsed.unknown:
        warnings = _report_unknown(parsed, columns, rejections)
    times = None if parsed.stamps is None else to_utc(parsed.stamps, timezone, latest, rejections, warnings)
    positions = np.arange(len(values))
    if rejections:
        positions = np.delete(positions, list(rejections))
        times, values = None if times is None else times[positions], values[positions]
    return Batch(times, values, positions, sorted(rejections.values()), warnings)


def _read_frame(frame: pd.DataFrame, columns: list[str], rejections: Rejections) -> _Parsed:
    time = time_names(frame.columns)[:1]
    stamps = read_time_column(frame[time[0]], time[0], rejections) if time else None
    values = np.full((len(frame), len(columns)), np.nan)
    for index, name in enumerate(columns):
        if name not in frame:
            continue
        cells = frame[name]
        if cells.dtype.kind in "biuf":
            values[:, index] = cells.to_numpy(np.float64, na_value=np.nan)
        else:
            values[:, index] = read_cells(cells.tolist(), [name], rejections)[:, 0]
    unknown = [name for name in frame.columns if name not in columns and name not in time]

    def strays(rows: Ints) -> dict[int, Any]:
        filled = frame[unknown].iloc[rows].notna().to_numpy()
        found = filled.any(axis=1)
        return {int(row): unknown[first] for row, first in zip(rows[found], filled[found].argmax(axis=1), strict=True)}

    return _Parsed(stamps, values, unknown, strays)


def _read_list(rows: list[Any], columns: list[str], rejections: Rejections) -> _Parsed:
    records = [row if isinstance(row, dict) else _record(row, i, columns, rejections) for i, row in enumerate(rows)]
    others = set().union(*records).difference(columns)
    aliases = time_names(others)
    stamps = read_time_cells(_time_cells(records, aliases), aliases[0], rejections) if aliases else None
    values = read_cells([record.get(name) for record in records for name in columns], columns, rejections)
    others.difference_update(aliases if len(aliases) < 2 else _aliases_in_use(records, aliases))

    def strays(rows: Ints) -> dict[int, Any]:
        cells = ((row, name, cell) for row in rows.tolist() for name, cell in records[row].items())
        return {row: name for row, name, cell in cells if name in others and not is_missing(cell)}

    return _Parsed(stamps, values, sorted(others, key=str), strays)


def _record(row: Any, position: int, columns: list[str], rejections: Rejections) -> dict[str, Any]:
    """A number or a list as a record."""
    cells = row if isinstance(row, LIST_TYPES) else (row,)
    if len(cells) == len(columns):
        return dict(zip(by_position(columns) if len(cells) > 1 else columns, cells, strict=True))
    if row is not None:
        cause = f"the row has {len(cells)} values for {_listed(by_position(columns))}; send one for each, or name them"
        reject(rejections, position, None, cause)
    return {}


def _time_cells(records: list[dict[str, Any]], aliases: list[str]) -> list[Any]:
    if len(aliases) == 1:
        return [record.get(aliases[0]) for record in records]
    return [record.get(_alias_of(record, aliases)) for record in records]


def _aliases_in_use(records: list[dict[str, Any]], aliases: list[str]) -> set[str]:
    return {_alias_of(record, aliases) for record in records}


def _alias_of(record: dict[str, Any], aliases: list[str]) -> str:
    return next((name for name in aliases if name in record), aliases[0])


def _report_unknown(parsed: _Parsed, columns: list[str], rejections: Rejections) -> list[str]:
    """Reject the rows that would arrive empty, and warn about the rest."""
    expected = f"the stream's columns are {_listed(columns)}"
    causes = {name: f"unknown column {shown(name)}{_hint(name, columns)}" for name in parsed.unknown[:_NAMES_SHOWN]}
    empty = np.flatnonzero(np.isnan(parsed.values).all(axis=1))
    for row, name in parsed.strays(empty).items() if len(empty) else ():
        reject(rejections, row, str(name), f"{causes.get(name) or f'unknown column {shown(name)}'}; {expected}")
    if len(rejections) == len(parsed.values):
        return []
    warnings = [f"{cause} was not used; {expected}" for cause in causes.values()]
    if len(parsed.unknown) > _NAMES_SHOWN:
        warnings.append(f"{len(parsed.unknown) - _NAMES_SHOWN} more unknown columns were not used")
    return warnings


def _hint(name: Any, columns: list[str]) -> str:
    known = {column.lower(): column for column in ("time", *columns)}
    close = get_close_matches(str(name)[:80].lower(), known, n=1)
    return f" (did you mean {known[close[0]]!r}?)" if close else ""


def _listed(columns: Sequence[str]) -> str:
    more = f" and {len(columns) - _NAMES_SHOWN} more" if len(columns) > _NAMES_SHOWN else ""
    return ", ".join(map(repr, columns[:_NAMES_SHOWN])) + more
