"""One frame for each series, checked for what would spoil it."""

from hashlib import sha256

import numpy as np
import pandas as pd

from cldssm.arrays import Ints
from cldssm.errors import InvalidInputError
from cldssm.limits import MIN_TASK_ROWS
from cldssm.rows.batch import RowError, Rows
from cldssm.rows.inference import SAMPLE_ROWS, infer_grid
from cldssm.settings import Settings
from cldssm.time.parsing import as_text
from cldssm.time.stamps import distinct
from cldssm.time.zones import from_local
from cldssm_service.tables import checks
from cldssm_service.tables.options import TableOptions
from cldssm_service.tables.raw import RawTable

Frames = dict[str | None, pd.DataFrame]


def split_series(frame: pd.DataFrame, raw: RawTable, series: str | None, options: TableOptions) -> Frames:
    groups = _rows_by_series(frame, raw, series)
    if "time" not in frame:
        return {name: frame.take(rows) for name, rows in groups.items()}
    frames, times, values = {}, checks.micros_of(frame), frame.iloc[:, 1:].to_numpy()
    for name, rows in groups.items():
        if (total := checks.totals_row(times[rows], values[rows])) is not None:
            line, rows = frame.index[rows[total]], np.delete(rows, total)
            raw.warnings.append(f"line {line}: skipped as a row of totals, since it repeats another's time")
        frames[name] = frame.take(rows)
        if raw.titles and frames[name]["time"].duplicated().any():
            checks.check_blocks(frames[name], raw.titles)
        if options.step is None:
            checks.check_regular(times[rows], values[rows], f" of {name!r}" if name else "")
    return frames


def _rows_by_series(frame: pd.DataFrame, raw: RawTable, series: str | None) -> dict[str | None, Ints]:
    if series is None:
        return {None: np.arange(len(frame))}
    names = as_text(raw.cells.loc[frame.index, series])
    raw.rejected += [RowError(line, series, "the row names no series") for line in names.index[names == ""].tolist()]
    if names.eq("").all():
        raise InvalidInputError(f"column {series!r} is empty, so it names no series")
    return {str(name): np.asarray(rows) for name, rows in names.groupby(names, sort=False).indices.items() if name}


def inferred_step(frames: Frames, options: TableOptions) -> str | None:
    """The step that a stream would infer for the first series."""
    frame = next(iter(frames.values()))
    zone = options.timezone or "UTC"
    first = distinct(checks.micros_of(frame))[:SAMPLE_ROWS]
    keys = distinct(first if frame["time"].dt.tz else from_local(first, zone))
    grid = infer_grid(Rows(keys, np.empty((len(keys), 0)), timed=True), Settings(targets=["value"], timezone=zone))
    return str(grid.step) if grid.step else None


def content_digest(frame: pd.DataFrame) -> bytes | None:
    """Only its values tell that a table without times was sent before. A few, or equal ones, may well recur."""
    if "time" in frame or len(frame) < MIN_TASK_ROWS or (frame.nunique() < 2).all():
        return None
    return sha256(frame.to_numpy(float).tobytes()).digest()
