"""A forecast, and the checks on a request for one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from cldssm import limits
from cldssm.arrays import Floats, Ints
from cldssm.errors import InvalidInputError

Component = Literal["blend", "dssm"]
ControlSource = Literal["given", "partial", "estimated", "none"]
DEFAULT_QUANTILES = (0.1, 0.5, 0.9)
_LEVEL_DIGITS = 10  # so that an interval of 80 gives 0.1, not 0.09999999999999998


@dataclass(frozen=True)
class Forecast:
    """`keys` and `origin` are microseconds since 1970 (UTC) if `timed`, and step numbers otherwise."""

    targets: list[str]
    keys: Ints
    timed: bool
    origin: int
    mean: Floats  # (step, target)
    levels: list[float]
    quantiles: Floats  # (step, target, level)
    component: Component
    controls: ControlSource
    status: Literal["warming_up", "ready"]

    def to_pandas(self) -> pd.DataFrame:
        """One row for each target and step, with the mean and a column for each quantile."""
        times = pd.to_datetime(self.keys, unit="us", utc=True) if self.timed else pd.Index(self.keys)
        steps = len(times)
        columns = {
            "time": times[np.tile(np.arange(steps), len(self.targets))],
            "target": np.repeat(self.targets, steps),
            "mean": self.mean.T.ravel(),
        }
        quantiles = {f"q{level}": self.quantiles[:, :, k].T.ravel() for k, level in enumerate(self.levels)}
        return pd.DataFrame(columns | quantiles)


def check_horizon(horizon: int) -> None:
    if not isinstance(horizon, int | np.integer) or not 1 <= horizon <= limits.MAX_HORIZON:
        raise InvalidInputError(f"horizon must be a whole number from 1 to {limits.MAX_HORIZON}, not {horizon}")


def quantile_levels(quantiles: Sequence[float] | None, intervals: Sequence[float] | None) -> list[float]:
    """The sorted quantiles that were asked for, by themselves or as central intervals in percent."""
    levels = [] if quantiles is None else [float(level) for level in quantiles]
    if bad := [level for level in levels if not 0 < level < 1]:
        raise InvalidInputError(f"a quantile must lie strictly between 0 and 1, not {bad[0]:g}")
    for percent in () if intervals is None else intervals:
        if not 1 <= percent <= 99.9999:
            raise InvalidInputError(f"a level is a percentage from 1 to 99.9999, like 80 or 95, not {percent:g}")
        levels += [round(0.5 + side * percent / 200, _LEVEL_DIGITS) for side in (-1, 0, 1)]
    if quantiles is None and not levels:
        return list(DEFAULT_QUANTILES)
    if len(set(levels)) > limits.MAX_QUANTILES:
        raise InvalidInputError(f"at most {limits.MAX_QUANTILES} quantiles can be asked for, not {len(set(levels))}")
    return sorted(set(levels))
