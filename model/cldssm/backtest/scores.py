"""A backtest's forecasts, and how good they were."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from cldssm.arrays import Floats, Ints
from cldssm.backtest.observed import Observed

DECILES = np.arange(1, 10) / 10
MODEL, SEASONAL_NAIVE, LAST_VALUE = "cldssm", "seasonal naive", "last value"
_BANDS = 5
_EVERY = slice(None)


class Predictions(NamedTuple):
    mean: Floats  # (origin, step, target)
    deciles: Floats  # (origin, step, target, decile)


class Score(NamedTuple):
    """Errors are in units of each target's standard deviation. NaN where no truth is known."""

    mse: float
    crps: float  # twice the mean pinball loss over the deciles
    cover80: float  # the share of truths from the first decile to the last


@dataclass(frozen=True)
class Backtest:
    targets: list[str]
    observed: Observed
    origins: Ints  # the last step that each forecast has seen
    truth: Floats  # (origin, step, target), NaN where missing
    predictions: dict[str, Predictions]  # the model's, then the baselines'
    season: int | None  # of seasonal naive, in steps; without one, that baseline is absent
    future_controls: bool  # whether the forecasts were given the true future controls
    boundaries: list[int]  # the last step of each closed task
    tasks_trained: int
    warnings: list[str]

    @property
    def horizon(self) -> int:
        return int(self.truth.shape[1])

    def score(self, method: str = MODEL, steps: slice = _EVERY, target: str | None = None) -> Score:
        """Over every origin, the given steps ahead (from 0), and one target or all."""
        which = _EVERY if target is None else [self.targets.index(target)]
        truth, scale = self.truth[:, steps][:, :, which], self.observed.scale[which]
        mean, deciles = (part[:, steps][:, :, which] for part in self.predictions[method])
        known = ~np.isnan(truth)
        if not known.any():
            return Score(np.nan, np.nan, np.nan)
        miss = ((truth[..., None] - deciles) / scale[:, None])[known]
        return Score(
            mse=float(np.mean(((truth - mean) / scale)[known] ** 2)),
            crps=float(2 * np.maximum(DECILES * miss, (DECILES - 1) * miss).mean()),
            cover80=float(np.mean((miss[:, 0] >= 0) & (miss[:, -1] <= 0))),
        )

    def bands(self, count: int = _BANDS) -> list[slice]:
        """The horizon in parts that widen with distance."""
        edges = np.unique(np.geomspace(1, self.horizon, count).round().astype(int))
        return [slice(start, stop) for start, stop in pairwise([0, *edges.tolist()])]

    def by_horizon(self, bands: int = _BANDS) -> pd.DataFrame:
        """A row for each method and band. `first` and `last` count the steps ahead from 1."""
        return pd.DataFrame(
            {"method": method, "first": band.start + 1, "last": band.stop} | self.score(method, band)._asdict()
            for band in self.bands(bands)
            for method in self.predictions
        )
