"""Where in a series the forecasts are made."""

from collections.abc import Sequence

import numpy as np

from cldssm.arrays import Ints
from cldssm.backtest.observed import Observed
from cldssm.backtest.schedule import Schedule, StepRanges
from cldssm.errors import InvalidInputError

MAX_FORECAST_VALUES = 20_000_000  # origins × horizon × targets; each takes about 400 bytes
_WARM_UP_SHARE = 0.25
_FEWEST_STEPS = 8


def chosen_ranges(
    observed: Observed, row_steps: Ints, origins: int | Sequence[int], stride: int | None, horizon: int, when: Schedule
) -> StepRanges:
    """`row_steps` has each row's step. An origin lies at the end of a step, so that none is both seen and scored."""
    if isinstance(origins, int):
        ranges = _placed(observed, origins, stride, horizon, when)
    else:
        counts = np.array(origins, np.int64)
        if not len(counts) or counts.min() < 1 or counts.max() >= len(row_steps):
            most = len(row_steps) - 1
            raise InvalidInputError(f"give at least one origin, and each as a number of rows from 1 to {most}")
        ranges = when.ranges(np.unique(row_steps[counts - 1]), observed.grid, horizon)
    # Several issues may rest on the same rows, and one may come before any value has arrived.
    distinct = np.unique(ranges.origin, return_index=True)[1]
    ranges = ranges.select(distinct[ranges.origin[distinct] >= observed.steps[0]])
    if not len(ranges.origin):
        raise InvalidInputError(f"the rows hold no forecast to score{f' that is {when}' if str(when) else ''}")
    if len(ranges.origin) * ranges.reach * observed.values.shape[1] > MAX_FORECAST_VALUES:
        raise InvalidInputError(
            f"origins × horizon × targets must be at most {MAX_FORECAST_VALUES:,}; choose fewer of one of them"
        )
    return ranges


def _placed(observed: Observed, count: int, stride: int | None, horizon: int, when: Schedule) -> StepRanges:
    """In the last three quarters of the series, and with all their steps inside it."""
    if count < 1 or (stride is not None and stride < 1):
        raise InvalidInputError("origins and stride must be at least 1")
    steps, needed = observed.steps, 1 if when.for_next else horizon
    first = max(_FEWEST_STEPS, int(_WARM_UP_SHARE * len(steps))) - 1
    room = int(steps[-1] - steps[first]) if first < len(steps) else 0
    if room < needed:
        remedy = f"choose a horizon of at most {room}" if room else f"it needs over {_FEWEST_STEPS} steps"
        raise InvalidInputError(f"{len(steps):,} rows are too few for a backtest {horizon} steps ahead; {remedy}")
    latest = int(steps[-1]) - needed
    if stride is None:
        places = _spread(steps[first : steps.searchsorted(latest, "right")], count)
    else:
        places = np.arange(latest, steps[first] - 1, -stride)[:count]
    ranges = when.ranges(places, observed.grid, horizon)
    return ranges.select(np.flatnonzero(ranges.last <= steps[-1]))


def _spread(steps: Ints, count: int) -> Ints:
    """One at random in each of equal spans, because an even stride could fall in step with a season."""
    edges = np.unique(np.linspace(0, len(steps), min(count, len(steps)) + 1).astype(np.int64))
    return steps[np.random.default_rng(0).integers(edges[:-1], edges[1:])]
