"""A file to frames of times and numbers, with an account of what was chosen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cldssm.errors import InvalidInputError
from cldssm.rows.batch import RowError
from cldssm.rows.intake.labels import SERIES_COLUMN, series_in
from cldssm.time.local_clock import to_utc
from cldssm.time.stamps import Stamps
from cldssm_service.tables import checks
from cldssm_service.tables.formats import read_raw
from cldssm_service.tables.numbers import NumberReader
from cldssm_service.tables.options import MAX_SERIES, TableOptions
from cldssm_service.tables.raw import RawTable
from cldssm_service.tables.roles import KnownStream, choose_roles
from cldssm_service.tables.series import Frames, inferred_step, split_series
from cldssm_service.tables.time_column import choose_time_columns
from cldssm_service.tables.trimming import drop_empty, keep_data_rows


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
    counters: list[str]
    ignored: list[str]
    step: str | None
    rejected: list[RowError]  # rows that are in no frame; `row` is the line
    warnings: list[str]

    def choices(self) -> dict[str, Any]:
        names = ("format", "time", "time_format", "series", "targets", "controls", "counters", "ignored", "step")
        return {name: getattr(self, name) for name in names}


def read_table(content: bytes, options: TableOptions, known: KnownStream | None = None) -> Table:
    """Read a file, or raise InvalidInputError with the cause and the option that settles it."""
    return TableFile(content, options).read(known)


class TableFile:
    """A file that is read as far as the names of its series, so that their streams can be looked up."""

    def __init__(self, content: bytes, options: TableOptions) -> None:
        self._options, self._raw = options, read_raw(content, options)
        raw = self._raw
        drop_empty(raw)
        self._time = raw.find(options.time, "--time") or choose_time_columns(raw.cells)
        series = options.series or (SERIES_COLUMN if SERIES_COLUMN in raw.cells else None)
        self._series = raw.find([series], "--series")[0] if series else None
        self._stamps = keep_data_rows(raw, self._time, options)
        self.series_names: list[str | None] = [*series_in(raw.cells[self._series])] if self._series else [None]
        if len(self.series_names) > MAX_SERIES:
            raise InvalidInputError(f"column {self._series!r} names over {MAX_SERIES:,} series; split the table")

    def read(self, known: KnownStream | None = None) -> Table:
        """Call it once. The roles, the step and the zone that the options leave open are those of `known`."""
        raw, options, stamps, series = self._raw, self._options, self._stamps, self._series
        if known:
            clock = {"step": options.step or known.step, "timezone": options.timezone or known.timezone}
            options = options.model_copy(update=clock)
        others = [name for name in raw.cells.columns if name not in (*self._time, series)]
        numbers = NumberReader(raw, others, options)
        targets, controls, counters = choose_roles(raw, numbers, series, options, known)
        frame = numbers.frame(targets + controls)
        if stamps:
            frame.insert(0, "time", _time_column(stamps, raw, options))
        frame = _without_rejected(frame, raw)
        ignored = [name for name in others if name not in targets + controls]
        if series is None:
            guessed = [] if options.targets or known else targets
            checks.check_is_one_series(frame, raw.cells[ignored + guessed], numbers.numeric)
        frames = split_series(frame, raw, series, options)
        step = options.step or (inferred_step(frames, options) if stamps else None)
        if not (options.targets or known):
            checks.check_rows_are_times(targets, step)
        return Table(
            frames=frames,
            format=raw.format,
            time=self._time,
            time_format=stamps.spelling if stamps else None,
            series=series,
            targets=targets,
            controls=controls,
            counters=counters,
            ignored=ignored,
            step=step,
            rejected=sorted(raw.rejected, key=lambda error: error.row),
            warnings=raw.warnings,
        )


def _time_column(stamps: Stamps, raw: RawTable, options: TableOptions) -> pd.DatetimeIndex:
    """Local times stay local, for the stream to place, unless they stand among times with offsets."""
    if np.all(stamps.local):
        return pd.DatetimeIndex(stamps.micros.view("M8[us]"))
    micros, unplaced = to_utc(stamps, options.timezone or "UTC", None, raw.warnings)
    raw.rejected += [RowError(raw.cells.index[row], "time", cause) for row, cause in unplaced.items()]
    return pd.DatetimeIndex(micros.view("M8[us]"), tz="UTC")


def _without_rejected(frame: pd.DataFrame, raw: RawTable) -> pd.DataFrame:
    raw.rejected = list({int(e.row): e._replace(row=int(e.row)) for e in reversed(raw.rejected)}.values())
    lines = frame.index.isin([error.row for error in raw.rejected])
    if lines.all():
        raise InvalidInputError(f"no row can be used; line {raw.rejected[-1].row}: {raw.rejected[-1].cause}")
    if "time" in frame:
        return frame[~lines]
    return frame.mask(pd.Series(lines, frame.index), axis=0)  # without times, a dropped row would shift the rest
