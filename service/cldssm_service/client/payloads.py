"""Frames to the service's JSON, and a forecast back to a frame."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cldssm.arrays import Ints
from cldssm.forecast import long_frame
from cldssm.rows.intake.shapes import frame_or_list, time_names
from cldssm.time.durations import HOUR
from cldssm.time.parsing import read_times
from cldssm.time.stamps import NO_TIME

_BATCH_ROWS = 10_000
_BATCH_CELLS = 100_000  # with the longest names, still under the default limit on a body
_CLOCK_CHANGE = 2 * HOUR


class Part(NamedTuple):
    rows: list[Any]
    positions: Ints  # of the rows in the input
    is_last: bool


def as_json(data: Any) -> list[Any]:
    rows = frame_or_list(data)
    return _records(rows) if isinstance(rows, pd.DataFrame) else [_kept_infinite(row) for row in rows]


def in_batches(data: Any) -> Iterator[Part]:
    """Oldest first, because a task may close between two batches, and older rows would then be late."""
    rows = frame_or_list(data)
    first = rows.columns if isinstance(rows, pd.DataFrame) else next(iter(rows), None)
    width = len(first) if isinstance(first, dict | list | tuple | pd.Index) else 1
    size = max(1, min(_BATCH_ROWS, _BATCH_CELLS // max(width, 1)))
    order = _time_order(rows) if len(rows) > size else np.arange(len(rows))
    for start in range(0, max(len(rows), 1), size):
        positions = order[start : start + size]
        part = rows.iloc[positions] if isinstance(rows, pd.DataFrame) else [rows[position] for position in positions]
        yield Part(as_json(part), positions, start + size >= len(rows))


def _time_order(rows: pd.DataFrame | list[Any]) -> Ints:
    stamps, order = None, np.arange(len(rows))
    if isinstance(rows, pd.DataFrame):
        if names := time_names(rows.columns):
            stamps = read_times(rows[names[0]])
    elif isinstance(rows[0], dict) and (names := time_names(rows[0])):
        stamps = read_times([row.get(names[0]) if isinstance(row, dict) else None for row in rows])
    if stamps is None:
        return order
    for candidate in (order, order[::-1]):
        times = stamps.micros[candidate]
        times = times[times != NO_TIME]
        # Only their order tells the two passes of a repeated local hour apart, so it is kept where it can be.
        if np.all(np.maximum.accumulate(times) - times <= (_CLOCK_CHANGE if stamps.local.any() else 0)):
            return candidate
    return np.argsort(stamps.micros, kind="stable")


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    names = list(frame.columns)
    return [dict(zip(names, row, strict=True)) for row in zip(*(_cells(frame[name]) for name in names), strict=True)]


def _cells(column: "pd.Series[Any]") -> list[Any]:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "M":
        index = pd.DatetimeIndex(column).as_unit("us")
        instants = index.astype(np.int64).to_numpy().view("M8[us]")
        texts = np.datetime_as_string(instants, timezone="UTC" if index.tz else "naive")
        return [None if text == "NaT" else text for text in texts.tolist()]
    if column.dtype.kind in "biuf" and not np.isinf(column.to_numpy(np.float64, na_value=np.nan)).any():
        return column.tolist()
    return [_kept_infinite(cell) for cell in column.tolist()]


def _kept_infinite(value: Any) -> Any:
    """JSON would turn an infinity into null, and the service could not reject it."""
    if isinstance(value, dict):
        return {str(name): _kept_infinite(cell) for name, cell in value.items()}
    if isinstance(value, list | tuple):
        return [_kept_infinite(cell) for cell in value]
    return str(value) if isinstance(value, float | np.floating) and math.isinf(value) else value


def forecast_frame(answer: dict[str, Any]) -> pd.DataFrame:
    """One row for each target and entry, as in the service's CSV. The rest of the answer is in `attrs`."""
    times = pd.Index(answer["time"])
    if isinstance(times[0], str):
        times = pd.to_datetime(times, format="ISO8601", utc=True).tz_convert(answer.get("timezone", "UTC"))
    frame = long_frame(times, answer.get("steps"), answer["forecast"])
    frame.attrs = {key: value for key, value in answer.items() if key not in ("time", "steps", "forecast")}
    return frame


def by_stream(frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The frames of several streams as one, whose first column is `stream`."""
    return pd.concat(frames, names=["stream"]).reset_index("stream").reset_index(drop=True)
