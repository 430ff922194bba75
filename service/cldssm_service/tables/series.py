"""One frame for each series, checked for what would spoil it."""

import numpy as np
import pandas as pd

from cldssm.errors import InvalidInputError
from cldssm.rows.batch import RowError, Rows
from cldssm.settings import Settings
from cldssm.time.grid import from_local
from cldssm.time.inference import SAMPLE_ROWS, infer_grid
from cldssm.time.parsing import as_text
from cldssm.time.stamps import distinct
from cldssm_service.tables import checks
from cldssm_service.tables.options import TableOptions
from cldssm_service.tables.raw import RawTable

Frames = dict[str | None, pd.DataFrame]


def split_series(frame: pd.DataFrame, raw: RawTable, series: str | None, options: TableOptions) -> Frames:
    frames = _by_series(frame, raw, series)
    if "time" not in frame:
        return frames
    return {name: _checked(part, name, raw, options) for name, part in frames.items()}


def _by_series(frame: pd.DataFrame, raw: RawTable, series: str | None) -> Frames:
    if series is None:
        return {None: frame}
    names = as_text(raw.cells.loc[frame.index, series])
    raw.rejected += [RowError(line, series, "the row names no series") for line in names.index[names == ""].tolist()]
    if not (frames := {str(name): part for name, part in frame.groupby(names, sort=False) if name}):
        raise InvalidInputError(f"column {series!r} is empty, so it names no series")
    return dict(frames.items())


def _checked(frame: pd.DataFrame, series: str | None, raw: RawTable, options: TableOptions) -> pd.DataFrame:
    if raw.titles:
        checks.check_blocks(frame, raw.titles)
    times, values = checks.micros_of(frame), frame.iloc[:, 1:].to_numpy()
    if (row := checks.totals_row(times, values)) is not None:
        raw.warnings.append(f"line {frame.index[row]}: skipped as a row of totals, since it repeats another's time")
        frame = frame.drop(frame.index[row])
    if options.step is None:
        checks.check_regular(times, values, f" of {series!r}" if series else "")
    return frame


def inferred_step(frames: Frames, options: TableOptions) -> str | None:
    """The step that a stream would infer for the first series."""
    frame = next(iter(frames.values()))
    zone = options.timezone or "UTC"
    first = distinct(checks.micros_of(frame))[:SAMPLE_ROWS]
    keys = distinct(first if frame["time"].dt.tz else from_local(first, zone))
    grid = infer_grid(Rows(keys, np.empty((len(keys), 0)), timed=True), Settings(targets=["value"], timezone=zone))
    return str(grid.step) if grid.step else None
