"""A file to frames of times and numbers, with an account of what was chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from cldssm.errors import InvalidInputError
from cldssm.rows.batch import RowError
from cldssm.rows.intake.cells import shown
from cldssm.settings import TIME_NAMES
from cldssm.time.local_clock import to_utc
from cldssm.time.parsing import Stamps
from cldssm_service.tables import checks
from cldssm_service.tables.dates import Dates
from cldssm_service.tables.formats import read_grid
from cldssm_service.tables.grid import Grid, tidy_name
from cldssm_service.tables.numbers import holds_numbers, read_numbers
from cldssm_service.tables.options import TableOptions
from cldssm_service.tables.series import Frames, check_is_one_series, inferred_step, split_series
from cldssm_service.tables.time_column import choose_time_columns
from cldssm_service.tables.trimming import drop_empty, keep_data_rows

_LONG_TABLE_SERIES = "unique_id"


@dataclass(frozen=True)
class Table:
    """Each frame has `time` (unless the rows have none), the targets and the controls. Its index is the line."""

    frames: Frames  # by series, or under None for a wide table
    format: str
    time: list[str]
    time_format: str | None
    series: str | None
    targets: list[str]
    controls: list[str]
    ignored: list[str]
    step: str | None
    rejected: list[RowError]  # rows that are in no frame; `row` is the line
    warnings: list[str]

    def choices(self) -> dict[str, Any]:
        names = ("format", "time", "time_format", "series", "targets", "controls", "ignored", "step")
        return {name: getattr(self, name) for name in names}


def read_table(content: bytes, options: TableOptions) -> Table:
    """Read a file, or raise InvalidInputError with the cause and the option that settles it."""
    grid = read_grid(content, options)
    drop_empty(grid)
    time = _find(options.time, grid.cells, "--time") or choose_time_columns(grid.cells)
    series = _series_column(grid, options)
    dates = keep_data_rows(grid, time, options)
    others = [name for name in grid.cells.columns if name not in (*time, series)]
    numeric = [name for name in others if holds_numbers(grid.cells[name], options.missing)]
    targets, controls = _choose_values(grid, numeric, others, options)
    frame = _numbers(grid, targets + controls, numeric, options)
    if dates is not None:
        frame.insert(0, "time", _time_column(dates, grid, options))
    frame = _without_rejected(frame, grid)
    ignored = [name for name in others if name not in targets + controls]
    if series is None:
        unchosen = [name for name in numeric if name in ignored or (name in targets and not options.targets)]
        check_is_one_series(frame, grid, [name for name in ignored if name not in numeric], unchosen)
    frames = split_series(frame, grid, series, options)
    return Table(
        frames=frames,
        format=grid.format,
        time=time,
        time_format=dates.spelling if dates else None,
        series=series,
        targets=targets,
        controls=controls,
        ignored=ignored,
        step=options.step or (inferred_step(frames, options) if dates else None),
        rejected=sorted(grid.rejected, key=lambda error: error.row),
        warnings=grid.warnings,
    )


def _series_column(grid: Grid, options: TableOptions) -> str | None:
    if options.series:
        return _find([options.series], grid.cells, "--series")[0]
    return _LONG_TABLE_SERIES if _LONG_TABLE_SERIES in grid.cells else None


def _find(names: Sequence[str], cells: pd.DataFrame, option: str) -> list[str]:
    """The columns that a user means, whatever the spacing and, where that is clear, the case."""
    found = []
    for name in map(tidy_name, names):
        matches = [name] if name in cells else [column for column in cells.columns if column.lower() == name.lower()]
        if len(matches) != 1:
            hint = "".join(f" (did you mean {close!r}?)" for close in get_close_matches(name[:80], cells.columns, n=1))
            columns = ", ".join(map(shown, cells.columns[:40]))
            raise InvalidInputError(f"{option} {shown(name)} is not a column{hint}; the columns are {columns}")
        found.append(matches[0])
    return list(dict.fromkeys(found))


def _choose_values(
    grid: Grid, numeric: list[str], others: list[str], options: TableOptions
) -> tuple[list[str], list[str]]:
    targets, controls = _find(options.targets, grid.cells, "--target"), _find(options.controls, grid.cells, "--control")
    for name in targets + controls:
        if name not in others or (name in targets and name in controls) or name.lower() in TIME_NAMES:
            raise InvalidInputError(f"column {name!r} has two roles; it is the time, the series, a target or a control")
    free = [name for name in numeric if name not in controls and name.lower() not in TIME_NAMES]
    targets = targets or [name for name in free if name not in grid.unnamed] or free
    if not targets:
        columns = ", ".join(map(shown, grid.cells.columns[:40]))
        raise InvalidInputError(f"no column of numbers is left to forecast; the columns are {columns}")
    return targets, controls


def _numbers(grid: Grid, names: list[str], numeric: list[str], options: TableOptions) -> pd.DataFrame:
    numbers = read_numbers(grid, names, numeric, options)
    for name, (_, faulty) in numbers.items():
        cells = grid.cells[name][faulty]
        if checks.too_many(len(cells), len(faulty)):
            raise InvalidInputError(
                f"{len(cells):,} cells of column {name!r} are not numbers, like {shown(cells.iloc[0])} on line "
                f"{cells.index[0]}; if that stands for a missing value give it as --missing, or else check --decimal"
            )
        for line, cell in zip(cells.index, cells, strict=True):
            grid.rejected.append(RowError(line, name, f"{shown(cell)} is not a number; correct it, or give --missing"))
    codes = {checks.missing_code(column.values): name for name, column in reversed(numbers.items())}
    grid.warnings += [
        f"{code} recurs in column {name!r}, far from its other values; if it means missing, add --missing {code}"
        for code, name in codes.items()
        if code is not None
    ]
    return pd.DataFrame({name: column.values for name, column in numbers.items()}, grid.cells.index)


def _time_column(dates: Dates, grid: Grid, options: TableOptions) -> pd.DatetimeIndex:
    """Local times stay local, for the stream to place, unless they stand among times with offsets."""
    micros, local = dates.micros, np.flatnonzero(~dates.absolute)
    if len(local) == len(micros):
        return pd.DatetimeIndex(micros.view("M8[us]"))
    faults: dict[int, RowError] = {}
    micros = to_utc(Stamps(micros, local), options.timezone or "UTC", None, faults, grid.warnings)
    grid.rejected += [error._replace(row=grid.cells.index[row]) for row, error in faults.items()]
    return pd.DatetimeIndex(micros.view("M8[us]"), tz="UTC")


def _without_rejected(frame: pd.DataFrame, grid: Grid) -> pd.DataFrame:
    grid.rejected = list({int(e.row): e._replace(row=int(e.row)) for e in reversed(grid.rejected)}.values())
    lines = frame.index.isin([error.row for error in grid.rejected])
    if lines.all():
        raise InvalidInputError(f"no row can be used; line {grid.rejected[-1].row}: {grid.rejected[-1].cause}")
    if "time" in frame:
        return frame[~lines]
    return frame.mask(pd.Series(lines, frame.index), axis=0)  # without times, a dropped row would shift the rest
