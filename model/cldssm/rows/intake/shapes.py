"""The shapes that rows come in, reduced to two: a frame, or a list."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cldssm.errors import InvalidInputError
from cldssm.rows.intake.wording import shown
from cldssm.settings import TIME_NAMES

SINGLE_TARGET = "value"
LIST_TYPES = (list, tuple, np.ndarray)
EXAMPLE = '[{"time": "2024-03-01T12:00:00Z", "load": 41.5}], [1.5, 1.7] or [[1, 2], [3, 4]]'

_TIME_RANK = {name: rank for rank, name in enumerate(sorted(TIME_NAMES, key="date".__eq__))}  # a date may lack the hour


def positional_names(width: int) -> list[str]:
    return [f"x{position}" for position in range(width)]


def by_position(columns: Sequence[str]) -> Sequence[str]:
    """What the values of a list stand for. `x0` stays first even if it is a control."""
    names = positional_names(len(columns))
    return names if set(names) == set(columns) else columns


def time_names(names: Collection[Any]) -> list[str]:
    """Those of the names that mean `time`, the most telling first."""
    found = [name for name in names if isinstance(name, str) and name.lower() in _TIME_RANK]
    return sorted(found, key=lambda name: (_TIME_RANK[name.lower()], name)) if len(found) > 1 else found


def frame_or_list(data: Any, columns: Sequence[str] | None = None) -> pd.DataFrame | list[Any]:
    """A frame comes back with text for names, and its times, if it has any, in a column with a time's name."""
    if isinstance(data, list):
        return data
    if isinstance(data, pd.Series):
        unnamed = columns[0] if columns is not None and len(columns) == 1 else SINGLE_TARGET
        data = data.to_frame(unnamed if data.name is None else data.name)
    if isinstance(data, np.ndarray) and data.ndim:
        data = _from_array(data, columns)
    if isinstance(data, pd.DataFrame):
        return _with_time_column(data)
    if isinstance(data, Mapping):
        return [dict(data)]
    if isinstance(data, str | bytes | np.ndarray) or not isinstance(data, Iterable):
        raise InvalidInputError(f"{shown(data)} is not a list of rows; send them like {EXAMPLE}")
    return list(data)


def _from_array(array: Any, columns: Sequence[str] | None) -> Any:
    if array.dtype.names:
        return pd.DataFrame(array)
    width = 1 if array.ndim == 1 else array.shape[1]
    if columns is None or width != len(columns) or array.ndim > 2 or array.dtype.kind not in "biuf":
        return array.tolist()
    return pd.DataFrame(array, columns=list(by_position(columns)))


def _with_time_column(frame: pd.DataFrame) -> pd.DataFrame:
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        twice = pd.Index(names)[pd.Index(names).duplicated()][0]
        raise InvalidInputError(f"two columns are named {shown(twice)}; give each its own name")
    frame = frame.set_axis(names, axis="columns")
    if time_names(names):
        return frame
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex) or time_names([frame.index.name]):
        return frame.assign(time=frame.index)
    dated = [name for name, dtype in zip(names, frame.dtypes, strict=True) if dtype.kind == "M"]
    return frame.rename(columns={dated[0]: "time"}) if len(dated) == 1 else frame
