"""From a long frame to one frame for each series, and back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from cldssm.backtest import DECILES, MODEL, Backtest, TableBacktest
from cldssm.errors import InvalidInputError
from cldssm.rows.intake.shapes import frame_or_list, time_names
from cldssm.time.parsing import read_times

_LARGEST_FIRST_COUNT = 100_000  # larger whole numbers are dates or Unix times


@dataclass(frozen=True)
class Layout:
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

    def split(self, data: Any) -> dict[Any, pd.DataFrame]:
        frame = self._flat(data)
        names = frame.pop(self.series)
        if names.hasnans:
            raise InvalidInputError(f"{names.isna().sum():,} rows have no {self.series!r}; name each row's series")
        if self.clock == "counted":
            if self.time not in frame or frame[self.time].dtype.kind not in "iuf":
                raise InvalidInputError(f"the frame needs a column {self.time!r} of whole numbers, like the first one")
            frame[self.time] = pd.to_datetime(frame[self.time], unit="s", utc=True)
        codes, distinct = names.factorize()
        ordered, ends = frame.take(codes.argsort(kind="stable")), np.bincount(codes).cumsum().tolist()
        return {name: ordered[start:end] for name, start, end in zip(distinct.tolist(), [0, *ends], ends, strict=False)}

    def joined(self, frames: Mapping[Any, pd.DataFrame]) -> pd.DataFrame:
        """Each frame has `time`, and perhaps `cutoff`."""
        frame = pd.concat(frames.values(), ignore_index=True)
        for name in {"time", "cutoff"}.intersection(frame.columns):
            frame[name] = self._written(frame[name])
        names = pd.Index(list(frames), tupleize_cols=False).repeat([len(part) for part in frames.values()])
        frame.insert(0, self.series, names)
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


class PanelBacktest(TableBacktest):
    def __init__(self, table: TableBacktest, layout: Layout) -> None:
        super().__init__(table, table.skipped)
        self._layout = layout

    def to_pandas(self, aggregate: str | None = None) -> pd.DataFrame:
        """A row for each value that was scored, with the last time seen as `cutoff` and the truth as `y`."""
        if aggregate is not None and aggregate not in self.aggregates:
            raise InvalidInputError(f"this backtest has not scored the aggregate {aggregate!r}")
        table = self if aggregate is None else self.aggregates[aggregate]
        return self._layout.joined({name: _scored_rows(result) for name, result in table.items()})


def _scored_rows(result: Backtest) -> pd.DataFrame:
    origin, target, step = np.nonzero(~np.isnan(result.truth).swapaxes(1, 2))
    grid, (mean, deciles) = result.observed.grid, result.predictions[MODEL]
    keys = {"time": grid.keys_of(result.steps[origin, step]), "cutoff": grid.keys_of(result.origins[origin])}
    times = {name: pd.to_datetime(one, unit="us", utc=True) if grid.step else one for name, one in keys.items()}
    values = {"y": result.truth, "mean": mean} | {f"q{level}": deciles[..., k] for k, level in enumerate(DECILES)}
    scored = {name: array[origin, step, target] for name, array in values.items()}
    return pd.DataFrame(times | {"target": np.array(result.targets)[target]} | scored)
