"""A file to frames of times and numbers, with an account of what was chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from cldssm.arrays import Flags
from cldssm.errors import InvalidInputError
from cldssm.grid import from_local
from cldssm.grid_inference import SAMPLE_ROWS, infer_grid
from cldssm.intake.cells import shown
from cldssm.intake.local_clock import to_utc
from cldssm.intake.times import NO_TIME, Stamps
from cldssm.rows import RowError, Rows
from cldssm.settings import TIME_NAMES, Settings
from cldssm_service.tables import checks
from cldssm_service.tables.dates import Dates
from cldssm_service.tables.formats import read_grid
from cldssm_service.tables.grid import Grid, is_text, lines_named, tidy_name
from cldssm_service.tables.numbers import holds_numbers, read_numbers
from cldssm_service.tables.options import TableOptions
from cldssm_service.tables.time_column import as_text, choose_time_columns, joined_text, read_times

_LONG_TABLE_SERIES = "unique_id"
_MOST_UNREADABLE = 0.2  # a larger share of bad rows means that the file is misunderstood, not that they are bad
_FEW_ROWS = 5
_DATA = r"^[^a-z]*[0-9]|^(?:true|false|nan|null|n/?a)$"


@dataclass(frozen=True)
class Table:
    """Each frame has `time` (unless the rows have none), the targets and the controls. Its index is the line."""

    frames: dict[str | None, pd.DataFrame]  # by series, or under None for a wide table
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
    _drop_empty(grid)
    cells = grid.cells
    time = _find(options.time, cells, "--time") or choose_time_columns(cells)
    series = next(iter(_find([options.series] if options.series else [], cells, "--series")), None)
    series = series or (_LONG_TABLE_SERIES if _LONG_TABLE_SERIES in cells else None)
    dates = _keep_rows_with_times(grid, time, options) if time else None
    if dates is None:
        _drop_notes(grid)
    if short := grid.cells.index.intersection(grid.short_lines).tolist():
        grid.warnings.append(f"{lines_named(short)}: fewer cells than columns, so the last columns count as missing")
    others = [name for name in cells.columns if name not in (*time, series)]
    numeric = [name for name in others if holds_numbers(grid.cells[name], options.missing)]
    targets, controls = _choose_values(grid, numeric, others, options)
    frame = _numbers(grid, targets + controls, numeric, options)
    if dates is not None:
        frame.insert(0, "time", _time_column(dates, grid, options))
    frame = _without_rejected(frame, grid)
    frames = _by_series(frame, grid, series)
    ignored = [name for name in others if name not in targets + controls]
    if dates is not None:
        if series is None:
            named = _find(options.targets + options.controls, cells, "")
            labels = [name for name in others if name not in named and _may_label(grid, name, numeric, frame)]
            checks.check_one_series(_micros(frame), grid.cells.loc[frame.index, labels])
        frames = {name: _checked(part, name, grid, options) for name, part in frames.items()}
    step = options.step or (_step(frames, options) if dates else None)
    spelling = dates.spelling if dates else None
    rejected = sorted(grid.rejected, key=lambda error: error.row)
    return Table(frames, grid.format, time, spelling, series, targets, controls, ignored, step, rejected, grid.warnings)


def _drop_empty(grid: Grid) -> None:
    cells = grid.cells
    filled = pd.DataFrame({name: cells[name].ne("") if is_text(cells[name]) else cells[name].notna() for name in cells})
    rows = filled.any(axis=1)
    if not rows.any():
        raise InvalidInputError("the table has no rows")
    if cells.shape[1] == 1 or grid.format in ("Parquet", "JSON"):
        rows[:] = _first_to_last(rows)  # here an empty row is a missing value
    grid.cells = cells.loc[rows, [name for name in cells.columns if name not in grid.unnamed or filled[name].any()]]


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


def _keep_rows_with_times(grid: Grid, time: list[str], options: TableOptions) -> Dates:
    """Rows without a time are notes above or below the data, and faults among it."""
    dates = read_times(grid.cells, time, options)
    timed = dates.micros != NO_TIME
    if timed.all():
        return dates
    cells, text = grid.cells[~timed], joined_text(grid.cells[~timed], time)
    inside = _first_to_last(timed)[~timed]
    faulty = (inside | text.str.contains(r"^[0-9]+[-/.][0-9]").to_numpy(bool)) & ~text.str.startswith("#").to_numpy(
        bool
    )
    if not timed.any() or faulty.sum() > max(_FEW_ROWS, _MOST_UNREADABLE * len(timed)):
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
    data.iloc[-1] &= not checks.has_total_label(cells.iloc[-1])
    kept = _first_to_last(data)
    if kept.any() and not kept.all():
        grid.warnings.append(f"{lines_named(cells.index[~kept].tolist())}: skipped as notes or totals")
        grid.cells = cells[kept]


def _first_to_last(flags: Any) -> Flags:
    """Everything from the first flag that is set to the last."""
    return np.asarray(np.maximum.accumulate(np.asarray(flags)) & np.maximum.accumulate(np.asarray(flags)[::-1])[::-1])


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
        if len(cells) > max(_FEW_ROWS, _MOST_UNREADABLE * len(faulty)):
            raise InvalidInputError(
                f"{len(cells):,} cells of column {name!r} are not numbers, like {shown(cells.iloc[0])} on line "
                f"{cells.index[0]}; if that stands for a missing value give it as --missing, or else check --decimal"
            )
        for line, cell in zip(cells.index, cells, strict=True):
            grid.rejected.append(RowError(line, name, f"{shown(cell)} is not a number; correct it, or give --missing"))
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


def _by_series(frame: pd.DataFrame, grid: Grid, series: str | None) -> dict[str | None, pd.DataFrame]:
    if series is None:
        return {None: frame}
    names = as_text(grid.cells.loc[frame.index, series])
    grid.rejected += [RowError(line, series, "the row names no series") for line in names.index[names == ""].tolist()]
    if not (frames := {str(name): part for name, part in frame.groupby(names, sort=False) if name}):
        raise InvalidInputError(f"column {series!r} is empty, so it names no series")
    return dict(frames.items())


def _may_label(grid: Grid, name: str, numeric: list[str], frame: pd.DataFrame) -> bool:
    """Numbers may name series too, like a store's, but only where rows share their times."""
    if name not in numeric:
        return True
    if frame["time"].nunique() > 0.6 * len(frame):
        return False
    return not grid.cells.loc[frame.index, [name]].assign(time=frame["time"]).duplicated().any()


def _step(frames: dict[str | None, pd.DataFrame], options: TableOptions) -> str | None:
    """The step that a stream would infer for the first series."""
    frame = next(iter(frames.values()))
    zone = options.timezone or "UTC"
    first = np.unique(_micros(frame))[:SAMPLE_ROWS]
    keys = np.unique(first if frame["time"].dt.tz else from_local(first, zone))
    grid = infer_grid(Rows(keys, np.empty((len(keys), 0)), timed=True), Settings(targets=["value"], timezone=zone))
    return str(grid.step) if grid.step else None


def _micros(frame: pd.DataFrame) -> Any:
    return frame["time"].astype(np.int64).to_numpy()


def _checked(frame: pd.DataFrame, series: str | None, grid: Grid, options: TableOptions) -> pd.DataFrame:
    times, values = _micros(frame), frame.iloc[:, 1:].to_numpy()
    if (row := checks.totals_row(times, values)) is not None:
        grid.warnings.append(f"line {frame.index[row]}: skipped as a row of totals, since it repeats another's time")
        frame = frame.drop(frame.index[row])
    if options.step is None:
        checks.check_regular(times, values, f" of {series!r}" if series else "")
    return frame
