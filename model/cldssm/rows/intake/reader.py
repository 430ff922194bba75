"""Rows in any accepted shape to a `Batch`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cldssm.arrays import Floats, Ints
from cldssm.errors import InvalidInputError
from cldssm.rows.batch import Batch
from cldssm.rows.intake.cells import Rejections, is_missing, is_number, read_cells, reject, reject_oversized
from cldssm.rows.intake.labels import SERIES_COLUMN, describe_mixing, runs_side_by_side, series_in
from cldssm.rows.intake.shapes import LIST_TYPES, by_position, frame_or_list, time_names
from cldssm.rows.intake.times import read_instants
from cldssm.rows.intake.wording import NAMES_SHOWN, did_you_mean, listed, shown
from cldssm.time.parsing import Column
from cldssm.time.stamps import NO_TIME


class _Parsed(NamedTuple):
    time: "tuple[list[Any] | Column, str] | None"  # the cells, and their name
    values: Floats
    names: set[Any]  # all that the rows have
    unknown: list[Any]  # the names that are neither a column nor the time
    cells: "Callable[[Any], list[Any] | Column]"  # by name
    strays: Callable[[int], list[tuple[Any, Any]]]  # a row's unknown names, each with its cell


def read_rows(data: Any, columns: list[str], timezone: str, latest: int | None = None, targets: int = 0) -> Batch:
    """Parse records, numbers, lists, a frame, a series or an array. A faulty row is rejected alone.

    Times without an offset are on the clock of `timezone`. `latest`, the stream's newest time, settles a time that
    reads in two ways. If the rows name none of the first `targets` columns, an unknown number counts as misnamed.
    """
    if isinstance(data, Batch):  # read already, for these columns
        return data
    rows = frame_or_list(data, columns)
    rejections: Rejections = {}
    warnings: list[str] = []
    parsed = _read_list(rows, columns, rejections) if isinstance(rows, list) else _read_frame(rows, columns, rejections)
    values = parsed.values
    reject_oversized(values, columns, rejections)
    times = parsed.time and read_instants(*parsed.time, timezone, latest, rejections, warnings)
    if parsed.unknown:
        _check_is_one_series(parsed, times)
        _reject_misnamed(parsed, columns, targets, rejections)
        warnings += _unknown_warnings(parsed.unknown, columns) if len(rejections) < len(values) else []
    positions = np.arange(len(values))
    if rejections:
        positions = np.delete(positions, list(rejections))
        times, values = None if times is None else times[positions], values[positions]
    return Batch(times, values, positions, sorted(rejections.values()), warnings)


def _read_frame(frame: pd.DataFrame, columns: list[str], rejections: Rejections) -> _Parsed:
    time = time_names(frame.columns)[:1]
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
    arrays = [(name, frame[name].array) for name in unknown]

    def strays(row: int) -> list[tuple[Any, Any]]:
        return [(name, array[row]) for name, array in arrays]

    return _Parsed((frame[time[0]], time[0]) if time else None, values, set(frame), unknown, frame.__getitem__, strays)


def _read_list(rows: list[Any], columns: list[str], rejections: Rejections) -> _Parsed:
    records = rows
    if set(map(type, rows)) != {dict}:
        records = [row if isinstance(row, dict) else _record(row, i, columns, rejections) for i, row in enumerate(rows)]
    names = set().union(*records)
    unknown = names.difference(columns)
    aliases = time_names(unknown)

    def cells(name: Any) -> list[Any]:
        return [record.get(name) for record in records]

    def strays(row: int) -> list[tuple[Any, Any]]:
        return [(name, cell) for name, cell in records[row].items() if name in unknown]

    time = (cells(aliases[0]), aliases[0]) if aliases else None
    if len(aliases) > 1:
        aliases = [next((name for name in aliases if name in record), aliases[0]) for record in records]
        time = list(map(dict.get, records, aliases)), aliases[0]
    unknown.difference_update(aliases)
    values = read_cells([record.get(name) for record in records for name in columns], columns, rejections)
    return _Parsed(time, values, names, sorted(unknown, key=str), cells, strays)


def _record(row: Any, position: int, columns: list[str], rejections: Rejections) -> dict[str, Any]:
    """A number or a list as a record."""
    cells = row if isinstance(row, LIST_TYPES) else (row,)
    if len(cells) == len(columns):
        return dict(zip(by_position(columns) if len(cells) > 1 else columns, cells, strict=True))
    if row is not None:
        cause = f"the row has {len(cells)} values for {listed(by_position(columns))}; send one for each, or name them"
        reject(rejections, position, None, cause)
    return {}


def _check_is_one_series(parsed: _Parsed, times: Ints | None) -> None:
    def labels(name: Any) -> Column:
        return pd.Series(parsed.cells(name), name=name)

    mixed = None
    if SERIES_COLUMN in parsed.unknown and len(series_in(labels(SERIES_COLUMN))) > 1:
        mixed = labels(SERIES_COLUMN)
    elif times is not None and np.any(times[1:] <= times[:-1]) and NO_TIME not in times:
        suspects = map(labels, parsed.unknown[:NAMES_SHOWN])
        mixed = next((one for one in suspects if runs_side_by_side(times, one, one.dtype.kind in "biuf")), None)
    if mixed is not None:
        raise InvalidInputError(f"{describe_mixing(mixed)}; give each a stream of its own, or use cldssm.Panel")


def _reject_misnamed(parsed: _Parsed, columns: list[str], targets: int, rejections: Rejections) -> None:
    """Reject the rows that would arrive empty, or without their target, since it stands under another name."""
    empty = np.asarray(np.isnan(parsed.values).all(axis=1))
    no_target = targets > 0 and parsed.names.isdisjoint(columns[:targets])
    expected = f"the stream's columns are {listed(columns)}"
    causes = {name: _unknown(name, columns) for name in parsed.unknown[:NAMES_SHOWN] if no_target or empty.any()}
    for row in np.flatnonzero(empty | no_target).tolist():
        strays = [(name, cell) for name, cell in parsed.strays(row) if not is_missing(cell)]
        numbers = [name for name, cell in strays if is_number(cell)]
        if numbers or (strays and empty[row]):
            name = numbers[0] if numbers else strays[0][0]
            reject(rejections, row, str(name), f"{causes.get(name) or _unknown(name, [])}; {expected}")


def _unknown_warnings(unknown: list[Any], columns: list[str]) -> list[str]:
    expected = f"the stream's columns are {listed(columns)}"
    warnings = [f"{_unknown(name, columns)} was not used; {expected}" for name in unknown[:NAMES_SHOWN]]
    if len(unknown) > NAMES_SHOWN:
        warnings.append(f"{len(unknown) - NAMES_SHOWN} more unknown columns were not used")
    return warnings


def _unknown(name: Any, columns: list[str]) -> str:
    return f"unknown column {shown(name)}{did_you_mean(name, ['time', *columns])}"
