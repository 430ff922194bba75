"""Score totals, peaks and the like: the truth and the baselines for each period of each forecast."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.backtest.baselines import baseline_seasons, distribution, earlier_steps, repeated, with_errors
from cldssm.backtest.observed import Observed
from cldssm.backtest.schedule import StepRanges
from cldssm.backtest.scores import MODEL, PAST_VALUES, Backtest, Predictions, padded
from cldssm.errors import InvalidInputError
from cldssm.questions.span import period_starts
from cldssm.time.durations import Duration
from cldssm.time.grid import Grid

_EARLIER_ORIGINS = 128


class WholePeriods(NamedTuple):
    """The periods that one forecast covers whole."""

    edges: Ints  # the first step of each, and then the step after the last
    entries: slice  # their places among all the periods that it touches


def whole_periods(ranges: StepRanges, grid: Grid, every: str | int | None) -> list[WholePeriods]:
    """Without `every`, each forecast is one period."""
    periods = []
    for first, last in zip(ranges.first.tolist(), ranges.last.tolist(), strict=True):
        steps = np.arange(first, last + 2)
        edges = steps[period_starts(grid, grid.timezone, steps, every or last + 1 - first)]
        cut = int(isinstance(every, str) and len(edges) > 1 and _begins_earlier(first, edges[1], grid, every))
        periods.append(WholePeriods(edges[cut:], slice(cut, len(edges) - 1)))
    if all(len(one.edges) < 2 for one in periods):
        raise InvalidInputError(f"no forecast covers a whole period of {every}; choose a longer horizon")
    return periods


def _begins_earlier(first: int, end: int, grid: Grid, every: str) -> bool:
    short = grid.step is not None and (end - first) * grid.step.length < Duration.parse(every).length
    return short and len(period_starts(grid, grid.timezone, np.array([first - 1, first]), every)) == 1


def aggregated(result: Backtest, periods: list[WholePeriods], kind: str, forecasts: list[Predictions]) -> Backtest:
    """The backtest of one aggregate. A period with a missing value is not scored."""
    kept = [index for index, forecast in enumerate(forecasts) if len(forecast.mean)]
    truths, baselines = [], []
    for index in kept:
        origin = int(result.origins[index])
        edges = periods[index].edges - origin - 1
        truths.append(_by_period(result.truth[index], edges, kind))
        baselines.append(_baselines(result.observed.through(origin), origin, edges, kind, result.season))
    predictions = {name: Predictions.stacked([one[name] for one in baselines]) for name in baselines[0]}
    truth = padded(truths)
    return replace(
        result,
        origins=result.origins[kept],
        steps=np.array([np.resize(periods[index].edges, truth.shape[1]) for index in kept]),
        truth=truth,
        base=result.base[kept] * (kind != "sum"),
        predictions={MODEL: Predictions.stacked([forecasts[index] for index in kept])} | predictions,
        warnings=[],
    )


def _baselines(past: Observed, origin: int, edges: Ints, kind: str, season: int | None) -> dict[str, Predictions]:
    """Each baseline's interval comes from its errors on the same aggregate, from earlier origins."""
    reach = int(edges[-1])
    earlier = earlier_steps(past.through(max(origin - reach, int(past.steps[0]))), _EARLIER_ORIGINS)
    truth = past.at(earlier[:, None] + np.arange(1, reach + 1))
    baselines = {}
    for name, length in baseline_seasons(season).items():
        then = repeated(past, earlier, reach, length)
        errors = _by_period(np.where(np.isnan(truth), then, truth), edges, kind) - _by_period(then, edges, kind)
        mean = _by_period(repeated(past, np.array([origin]), reach, length)[0], edges, kind)
        baselines[name] = with_errors(past, mean, distribution(errors.transpose(1, 2, 0))[1])
    seen = _by_period(np.where(np.isnan(truth), distribution(past.values.T)[0], truth), edges, kind)
    return baselines | {PAST_VALUES: Predictions(*distribution(seen.transpose(1, 2, 0)))}


def _by_period(values: Floats, edges: Ints, kind: str) -> Floats:
    """(..., step, target) to (..., period, target)."""
    return np.stack([getattr(np, kind)(values[..., start:end, :], axis=-2) for start, end in pairwise(edges)], axis=-2)
