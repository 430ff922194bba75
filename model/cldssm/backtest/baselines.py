"""Seasonal naive and last value, with intervals from their own past errors."""

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.backtest.observed import Observed
from cldssm.backtest.scores import DECILES, Predictions
from cldssm.time.durations import YEAR_DAYS

_CYCLE_DAYS = (1 / 24, 1, 7, YEAR_DAYS)
_SEASONS_BACK = 8  # how far to look for a value that is missing
_ERROR_WINDOW = 8192  # the latest rows, of which a sample gives the past errors
_ERROR_SAMPLE = 512
_ERROR_LAGS = 24  # errors are measured at this many distances, and interpolated between them


def best_season(observed: Observed, first_origin: int, horizon: int) -> int | None:
    """The calendar cycle that repeats best over the whole table: hindsight, in the baseline's favour."""
    if not observed.grid.step:
        return None
    cycles = {round(days / observed.grid.step_days) for days in _CYCLE_DAYS}
    sample = observed.steps[_sample(len(observed.steps), _ERROR_WINDOW)]
    errors = {}
    for season in (cycle for cycle in cycles if 1 < cycle <= first_origin - observed.steps[0] + 1):
        lags = np.unique(_seasons_ahead(horizon, season)[:: max(1, horizon // _ERROR_LAGS)]) * season
        misses = np.abs(observed.at(sample) - observed.at(sample - lags[:, None])) / observed.scale
        if not np.isnan(misses).all():
            errors[season] = float(np.nanmean(misses))
    return min(errors, key=errors.__getitem__, default=None)


def repeat_season(observed: Observed, origins: Ints, horizon: int, season: int) -> Predictions:
    """Each step repeats the latest value at its place in the season. A season of 1 is the last value."""
    means, spreads = [], []
    for origin in origins.tolist():
        past = observed.through(origin)
        means.append(_repeated(past, origin, horizon, season))
        spreads.append(_error_deciles(past, horizon, season))
    mean = np.array(means)
    return Predictions(mean, mean[..., None] + np.array(spreads))


def _seasons_ahead(horizon: int, season: int) -> Ints:
    return np.arange(horizon) // season + 1


def _sample(rows: int, size: int) -> Ints:
    """At random, because an even stride could fall in step with the season."""
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, size), replace=False))


def _repeated(past: Observed, origin: int, horizon: int, season: int) -> Floats:
    sources = origin + np.arange(1, horizon + 1) - _seasons_ahead(horizon, season) * season
    mean = past.at(sources)
    for back in range(1, _SEASONS_BACK):
        mean = np.where(np.isnan(mean), past.at(sources - back * season), mean)
    for target in np.flatnonzero(np.isnan(mean).any(axis=0)):
        known = past.values[:, target][~np.isnan(past.values[:, target])]
        mean[np.isnan(mean[:, target]), target] = known[-1] if len(known) else 0.0
    return mean


def _error_deciles(past: Observed, horizon: int, season: int) -> Floats:
    """(step, target, decile) of the errors that the same rule made at the same distance."""
    ahead = _seasons_ahead(horizon, season)
    distances = np.unique(np.geomspace(1, ahead[-1], _ERROR_LAGS).round().astype(np.int64))
    recent = past.steps[-_ERROR_WINDOW:]
    steps = recent[_sample(len(recent), _ERROR_SAMPLE)]
    errors = past.at(steps) - past.at(steps - season * distances[:, None])  # (distance, sample, target)
    deciles = _deciles(errors.transpose(2, 0, 1))
    spread = np.zeros((horizon, len(deciles), len(DECILES)))
    for target, by_distance in enumerate(deciles):
        if (seen := ~np.isnan(by_distance[:, 0])).any():
            spread[:, target] = np.transpose([np.interp(ahead, distances[seen], one) for one in by_distance[seen].T])
    return spread


def _deciles(errors: Floats) -> Floats:
    """Over the last axis, skipping NaN, which sorts last."""
    counts = (~np.isnan(errors)).sum(axis=-1, keepdims=True)
    return np.take_along_axis(np.sort(errors), (DECILES * counts).astype(np.int64), axis=-1)
