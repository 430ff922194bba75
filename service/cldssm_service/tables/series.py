"""One frame for each series, checked for what would spoil it."""

from typing import Any

import numpy as np
import pandas as pd

from cldssm.errors import InvalidInputError
from cldssm.rows.batch import RowError, Rows
from cldssm.settings import Settings
from cldssm.time.grid import from_local
from cldssm.time.inference import SAMPLE_ROWS, infer_grid
from cldssm_service.tables import checks
from cldssm_service.tables.grid import Grid, distinct
from cldssm_service.tables.options import MAX_SERIES, TableOptions
from cldssm_service.tables.time_column import as_text

Frames = dict[str | None, pd.DataFrame]


def split_series(frame: pd.DataFrame, grid: Grid, series: str | None, options: TableOptions) -> Frames:
    frames = _by_series(frame, grid, series)
    if "time" not in frame:
        return frames
    return {name: _checked(part, name, grid, options) for name, part in frames.items()}


def check_is_one_series(frame: pd.DataFrame, grid: Grid, text: list[str], numeric: list[str]) -> None:
    """Numbers may name series too, like a store's, but only where they tell rows with one time apart."""
    cells = grid.cells.loc[frame.index, text + numeric]
    times = _micros(frame) if "time" in frame else np.arange(len(frame))
    if len(distinct(times)) <= checks.SHARED_TIMES * len(times):
        text = text + [name for name in numeric if not cells[[name]].assign(time=times).duplicated().any()]
    checks.check_labels(times, cells[text])


def _by_series(frame: pd.DataFrame, grid: Grid, series: str | None) -> Frames:
    if series is None:
        return {None: frame}
    names = as_text(grid.cells.loc[frame.index, series])
    if names.nunique() > MAX_SERIES:
        raise InvalidInputError(f"column {series!r} names over {MAX_SERIES:,} series; split the table")
    grid.rejected += [RowError(line, series, "the row names no series") for line in names.index[names == ""].tolist()]
    if not (frames := {str(name): part for name, part in frame.groupby(names, sort=False) if name}):
        raise InvalidInputError(f"column {series!r} is empty, so it names no series")
    return dict(frames.items())


def _checked(frame: pd.DataFrame, series: str | None, grid: Grid, options: TableOptions) -> pd.DataFrame:
    times, values = _micros(frame), frame.iloc[:, 1:].to_numpy()
    if (row := checks.totals_row(times, values)) is not None:
        grid.warnings.append(f"line {frame.index[row]}: skipped as a row of totals, since it repeats another's time")
        frame = frame.drop(frame.index[row])
    if options.step is None:
        checks.check_regular(times, values, f" of {series!r}" if series else "")
    return frame


def inferred_step(frames: Frames, options: TableOptions) -> str | None:
    """The step that a stream would infer for the first series."""
    frame = next(iter(frames.values()))
    zone = options.timezone or "UTC"
    first = distinct(_micros(frame))[:SAMPLE_ROWS]
    keys = distinct(first if frame["time"].dt.tz else from_local(first, zone))
    grid = infer_grid(Rows(keys, np.empty((len(keys), 0)), timed=True), Settings(targets=["value"], timezone=zone))
    return str(grid.step) if grid.step else None


def _micros(frame: pd.DataFrame) -> Any:
    return frame["time"].astype(np.int64).to_numpy()
