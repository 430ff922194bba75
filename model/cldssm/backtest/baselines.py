"""Seasonal naive and last value, with intervals from their own past errors, and the spread of the past values."""

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.backtest.observed import Observed
from cldssm.backtest.scores import DECILES, LAST_VALUE, PAST_VALUES, SEASONAL_NAIVE, Predictions
from cldssm.time.durations import YEAR_DAYS

_CYCLE_DAYS = (1 / 24, 1, 7, YEAR_DAYS)
_SEASONS_BACK = 8  # how far to look for a value that is missing
_RECENT_STEPS = 8192  # the latest rows, of which a sample gives the past errors
_ERROR_SAMPLE = 512
_ERROR_LAGS = 24  # errors are measured at this many distances, and interpolated between them


def best_season(observed: Observed, first_origin: int, horizon: int) -> int | None:
    """The calendar cycle that repeats best over the whole table: hindsight, in the baseline's favour."""
    if not observed.grid.step:
        return None
    cycles = {round(days / observed.grid.step_days) for days in _CYCLE_DAYS}
    sample = observed.steps[_sample(len(observed.steps), _RECENT_STEPS)]
    errors = {}
    for season in (cycle for cycle in cycles if 1 < cycle <= first_origin - observed.steps[0] + 1):
        lags = np.unique(_seasons_ahead(horizon, season)[:: max(1, horizon // _ERROR_LAGS)]) * season
        misses = np.abs(observed.at(sample) - observed.at(sample - lags[:, None])) / observed.scale
        if not np.isnan(misses).all():
            errors[season] = float(np.nanmean(misses))
    return min(errors, key=errors.__getitem__, default=None)


def baseline_seasons(season: int | None) -> dict[str, int]:
    """The baselines that repeat earlier values, by the length of what they repeat."""
    return ({SEASONAL_NAIVE: season} if season else {}) | {LAST_VALUE: 1}


def step_baselines(observed: Observed, origins: Ints, horizon: int, season: int | None) -> dict[str, Predictions]:
    pasts = [observed.through(origin) for origin in origins.tolist()]
    baselines = {}
    for name, length in baseline_seasons(season).items():
        mean = repeated(observed, origins, horizon, length)
        spread = np.array([_error_deciles(past, horizon, length) for past in pasts])
        baselines[name] = with_errors(observed, mean, spread)
    seen = [distribution(past.values[-_RECENT_STEPS:].T) for past in pasts]
    baselines[PAST_VALUES] = Predictions(
        *(np.stack(part)[:, None].repeat(horizon, 1) for part in zip(*seen, strict=True))
    )
    return baselines


def repeated(observed: Observed, origins: Ints, horizon: int, season: int) -> Floats:
    """(origin, step, target): the latest value at each step's place in the season, or else the latest of all."""
    sources = origins[:, None] + np.arange(1, horizon + 1) - _seasons_ahead(horizon, season) * season
    mean = observed.at(sources)
    for back in range(1, _SEASONS_BACK):
        if np.isnan(mean).any():
            mean = np.where(np.isnan(mean), observed.at(sources - back * season), mean)
    return np.where(np.isnan(mean), observed.latest(origins)[:, None], mean)


def with_errors(observed: Observed, repeats: Floats, errors: Floats) -> Predictions:
    """Nobody expects a counter to repeat its reading, so its mean moves on by the usual error."""
    return Predictions(repeats + observed.is_counter * errors.mean(axis=-1), repeats[..., None] + errors)


def distribution(values: Floats) -> tuple[Floats, Floats]:
    """The mean and the deciles over the last axis, skipping NaN. Zero where there is no value."""
    counts = (~np.isnan(values)).sum(axis=-1)
    return np.nansum(values, axis=-1) / np.maximum(counts, 1), np.nan_to_num(_deciles(values))


def earlier_steps(past: Observed, count: int) -> Ints:
    """A sample of the recent ones."""
    recent = past.steps[-_RECENT_STEPS:]
    return recent[_sample(len(recent), count)]


def _seasons_ahead(horizon: int, season: int) -> Ints:
    return np.arange(horizon) // season + 1


def _sample(rows: int, size: int) -> Ints:
    """At random, because an even stride could fall in step with the season."""
    return np.arange(rows) if rows <= size else np.sort(np.random.default_rng(0).choice(rows, size, replace=False))


def _error_deciles(past: Observed, horizon: int, season: int) -> Floats:
    """(step, target, decile) of the errors that the same rule made at the same distance."""
    ahead = _seasons_ahead(horizon, season)
    distances = np.unique(np.geomspace(1, ahead[-1], _ERROR_LAGS).round().astype(np.int64))
    steps = earlier_steps(past, _ERROR_SAMPLE)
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
