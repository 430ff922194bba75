"""From a long frame to the rows of each series, and from their answers to a long frame."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise, starmap
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from cldssm.errors import InvalidInputError
from cldssm.forecast import Forecast
from cldssm.rows.batch import Batch
from cldssm.rows.intake import read_rows
from cldssm.rows.intake.shapes import frame_or_list, time_names
from cldssm.time.parsing import read_times

_LARGEST_FIRST_COUNT = 100_000  # larger whole numbers are dates or Unix times


@dataclass(frozen=True)
class FrameStyle:
    """How the user's frames name a series and write a time. The answers do the same, so that they can be joined."""

    series: str
    timezone: str
    time: str = "time"
    clock: Literal["none", "counted", "local", "zoned"] = "none"

    def adopted(self, data: Any) -> Self:
        """With the time column of this frame."""
        frame = self._flat(data)
        name = next(iter(time_names(frame.columns)), None)
        if name is None or (times := frame[name].dropna()).empty:
            return self
        if times.dtype.kind in "iu" and times.min() <= _LARGEST_FIRST_COUNT:
            return replace(self, time=name, clock="counted")
        return replace(self, time=name, clock="local" if read_times(times.head(100)).local.any() else "zoned")

    def split(self, data: Any, columns: list[str]) -> dict[Any, pd.DataFrame | Batch]:
        """Each series' rows, for a reader that expects these columns."""
        frame = self._flat(data)
        names = frame.pop(self.series)
        if names.hasnans:
            raise InvalidInputError(f"{names.isna().sum():,} rows have no {self.series!r}; name each row's series")
        if self.clock == "counted":
            if self.time not in frame or frame[self.time].dtype.kind not in "iuf":
                raise InvalidInputError(f"the frame needs a column {self.time!r} of whole numbers, like the first one")
            frame[self.time] = pd.to_datetime(frame[self.time], unit="s", utc=True)
        codes, distinct = names.factorize()
        frame, edges = frame.take(codes.argsort(kind="stable")), [0, *np.bincount(codes).cumsum().tolist()]
        spans = dict(zip(distinct.tolist(), starmap(slice, pairwise(edges)), strict=True))
        if (whole := self._read_at_once(frame, columns)) is None or whole.times is None:
            return {name: frame[span] for name, span in spans.items()}
        return {
            name: Batch(whole.times[span], whole.values[span], whole.positions[span] - span.start)
            for name, span in spans.items()
        }

    def _read_at_once(self, frame: pd.DataFrame, columns: list[str]) -> Batch | None:
        """Far quicker than series by series, but right only if no row has a fault or needs the rows around it.

        A local time in an hour that the clock repeats does, and so does a number that might be a date.
        """
        if set(frame) != {self.time, *columns} or frame[self.time].dtype.kind != "M":
            return None
        if frame[self.time].dt.tz is None and self.timezone != "UTC":
            return None
        batch = read_rows(frame, columns, self.timezone)
        return None if batch.errors or batch.warnings else batch

    def forecast_frame(self, forecasts: Mapping[Any, Forecast]) -> pd.DataFrame:
        """The columns of `Forecast.to_pandas`, series after series."""
        entries = [len(forecast.keys) for forecast in forecasts.values()]
        joined = _joined(list(forecasts.values()))
        by_series = np.tile(np.arange(len(entries)).repeat(entries), len(joined.targets)).argsort(kind="stable")
        frame = joined.to_pandas().take(by_series).reset_index(drop=True)
        return self.labelled(frame, list(forecasts), [count * len(joined.targets) for count in entries])

    def labelled(self, frame: pd.DataFrame, names: list[Any], rows: list[int]) -> pd.DataFrame:
        """A frame that holds so many rows of each series, with `time` and perhaps `cutoff`, in this style."""
        for column in {"time", "cutoff"}.intersection(frame.columns):
            frame[column] = self._written(frame[column])
        frame.insert(0, self.series, pd.Index(names, tupleize_cols=False).repeat(rows))
        return frame.rename(columns={"time": self.time})

    def _written(self, times: "pd.Series[Any]") -> Any:
        if self.clock == "none":
            return times
        if self.clock == "counted":
            return times.dt.as_unit("s").astype(np.int64)
        zoned = times.dt.tz_convert(self.timezone)
        return zoned.dt.tz_localize(None) if self.clock == "local" else zoned

    def _flat(self, data: Any) -> pd.DataFrame:
        if not isinstance(data, pd.DataFrame):
            raise InvalidInputError(f"a panel takes a pandas DataFrame with a column {self.series!r}")
        in_index = self.series in data.index.names and self.series not in data
        frame = frame_or_list(data.reset_index([name for name in data.index.names if name]) if in_index else data)
        assert isinstance(frame, pd.DataFrame)
        if self.series not in frame:
            raise InvalidInputError(
                f"the frame has no column {self.series!r}; name the one that tells the series apart with series="
            )
        return frame


def _joined(forecasts: list[Forecast]) -> Forecast:
    """The answers to one question, entry after entry. An effect that a series does not have is zero there."""
    first = forecasts[0]
    axes = {"keys": 0, "steps": 0, "mean": 0, "quantiles": 0, "probability": 0, "reached": 0, "samples": 1}
    arrays: dict[str, Any] = {
        field: np.concatenate([getattr(one, field) for one in forecasts], axis)
        for field, axis in axes.items()
        if getattr(first, field) is not None
    }
    effects = {
        name: np.concatenate([(one.effects or {}).get(name, 0 * one.mean) for one in forecasts])
        for name in dict.fromkeys(name for one in forecasts for name in one.effects or ())
    }
    return replace(first, effects=effects or None, **arrays)
