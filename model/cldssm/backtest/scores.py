"""One series' forecasts in a backtest, and how good they were."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from cldssm.arrays import Floats, Ints
from cldssm.backtest.observed import Observed

DECILES = np.arange(1, 10) / 10
MODEL, SEASONAL_NAIVE, LAST_VALUE, PAST_VALUES = "cldssm", "seasonal naive", "last value", "past values"
EVERY_STEP = slice(None)
BANDS = 5


class Predictions(NamedTuple):
    mean: Floats  # (origin, step, target)
    deciles: Floats  # (origin, step, target, decile)

    @classmethod
    def stacked(cls, by_origin: Sequence["Predictions"]) -> "Predictions":
        return cls(*(padded(parts) for parts in zip(*by_origin, strict=True)))


class Score(NamedTuple):
    """Errors are in units of each target's standard deviation. NaN where no truth is known."""

    mse: float
    crps: float  # twice the mean pinball loss over the deciles
    cover80: float  # the share of truths from the first decile to the last


class Errors(NamedTuple):
    """Of the mean forecast of one target, in its own unit and as shares of the truth's mean size."""

    mae: float
    relative_mae: float
    bias: float  # above zero if the forecasts were too high
    relative_bias: float
    cover80: float


class Losses(NamedTuple):
    """Sums over the values whose truth is known, one for each origin."""

    known: Floats
    squared: Floats  # in standard deviations
    crps: Floats  # in standard deviations
    inside: Floats
    absolute: Floats
    signed: Floats
    size: Floats  # of the truth; for a counter, of its rise since the origin


@dataclass(frozen=True)
class Backtest:
    """In one of the `aggregates`, a period stands in place of each step ahead."""

    targets: list[str]
    observed: Observed
    origins: Ints  # the last step that each forecast has seen
    steps: Ints  # (origin, step): the step that is forecast, or the first one of a period
    scored_steps: int  # how many steps a forecast is usually scored on
    truth: Floats  # (origin, step, target), NaN where it is missing or not asked for
    base: Floats  # (origin, 1, target): a counter's reading at the origin, and else zero
    predictions: dict[str, Predictions]  # the model's, then the baselines'
    season: int | None  # of seasonal naive, in steps; without one, that baseline is absent
    future_controls: bool  # whether the forecasts were given the true future controls
    boundaries: list[int]  # the last step of each closed task
    tasks_trained: int
    warnings: list[str]
    aggregates: dict[str, "Backtest"] = field(default_factory=dict)

    @property
    def horizon(self) -> int:
        return int(self.truth.shape[1])

    def score(self, method: str = MODEL, steps: slice = EVERY_STEP, target: str | None = None) -> Score:
        """Over every origin, the given steps ahead (from 0), and one target or all."""
        return pooled_score([self], method, steps, target)

    def by_horizon(self, bands: int = BANDS) -> pd.DataFrame:
        """A row for each method and band. `first` and `last` count the steps ahead from 1."""
        return scores_by_horizon([self], bands)

    def losses(self, method: str, steps: slice = EVERY_STEP, target: str | None = None) -> Losses:
        """Without a season, seasonal naive is the last value."""
        which = EVERY_STEP if target is None else self.targets.index(target)
        values = self._losses[LAST_VALUE if method == SEASONAL_NAIVE and not self.season else method]
        return Losses(*values[:, :, steps, which].reshape(len(values), len(self.origins), -1).sum(axis=2))

    @cached_property
    def _losses(self) -> dict[str, Floats]:
        """(field of Losses, origin, step, target) by method."""
        known, scale, by_method = ~np.isnan(self.truth), self.observed.scale, {}
        for method, (mean, deciles) in self.predictions.items():
            error, miss = mean - self.truth, self.truth[..., None] - deciles
            crps = 2 * np.maximum(DECILES * miss, (DECILES - 1) * miss).mean(axis=-1) / scale
            inside = (miss[..., 0] >= 0) & (miss[..., -1] <= 0)
            fields = [known, (error / scale) ** 2, crps, inside, abs(error), error, abs(self.truth - self.base)]
            by_method[method] = np.where(known, fields, 0.0)
        return by_method


def padded(parts: Sequence[Floats]) -> Floats:
    """Stacked, with NaN after the shorter ones."""
    whole = np.full((len(parts), *max(part.shape for part in parts)), np.nan)
    for index, part in enumerate(parts):
        whole[index, : len(part)] = part
    return whole


def pooled_score(results: Collection[Backtest], method: str, steps: slice, target: str | None) -> Score:
    total = _total(results, method, steps, target)
    return Score(*(_share(loss, total.known) for loss in (total.squared, total.crps, total.inside)))


def pooled_errors(results: Collection[Backtest], method: str, target: str) -> Errors:
    total = _total(results, method, EVERY_STEP, target)
    shares = [_share(loss, whole) for loss in (total.absolute, total.signed) for whole in (total.known, total.size)]
    return Errors._make([*shares, _share(total.inside, total.known)])


def methods(results: Collection[Backtest]) -> list[str]:
    return max((list(result.predictions) for result in results), key=len)


def horizon_bands(results: Collection[Backtest], count: int = BANDS) -> list[slice]:
    """The steps ahead that were scored, in parts that widen with distance."""
    scored = np.unique(np.concatenate([np.flatnonzero(~np.isnan(one.truth).all(axis=(0, 2))) for one in results]))
    edges = np.unique(np.geomspace(scored[0] + 1, scored[-1] + 1, count).round().astype(int)).tolist()
    bands = pairwise([int(scored[0]), *edges])
    return [slice(start, stop) for start, stop in bands if ((start <= scored) & (scored < stop)).any()]


def scores_by_horizon(results: Collection[Backtest], bands: int) -> pd.DataFrame:
    return pd.DataFrame(
        {"method": name, "first": band.start + 1, "last": band.stop} | pooled_score(results, name, band, None)._asdict()
        for band in horizon_bands(results, bands)
        for name in methods(results)
    )


def _total(results: Collection[Backtest], method: str, steps: slice, target: str | None) -> Losses:
    return Losses(*np.sum([np.sum(result.losses(method, steps, target), axis=1) for result in results], axis=0))


def _share(part: Floats, whole: Floats) -> float:
    return float(part / whole) if whole else np.nan
