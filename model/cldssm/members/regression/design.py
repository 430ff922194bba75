"""Which features the regression has, and how far and how fast each one's weight may wander.

Variances are multiples of the observation noise, so nothing here depends on a stream's units. Times are in steps.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.members.regression import signals as s
from cldssm.members.regression.covariance import WIDTH, coordinates
from cldssm.members.regression.kalman import Dynamics, Regression
from cldssm.time.durations import YEAR_DAYS
from cldssm.time.periods import PERIODS, Periods

GROUPS = ("level", "slope", "blip", "ripple", "swing", "season", "quick season", "week", "cycle", "shape", "amplitude")
CONTROL_GROUPS = ("control", "quick control", "curve", "interaction")
VARIANCE, SPEED = range(2)
MANY_CONTROLS = 8  # beyond this, each gets only its main features
STATIC = 1e7
SHAPES = s.CALENDAR_TERMS  # where the shapes, and then the controls' terms, follow the calendar's
CONTROLS = SHAPES + PERIODS


class Feature(NamedTuple):
    group: str
    variance: float
    time: float
    term: int = s.ONE
    second_term: int = s.ONE


class Design(NamedTuple):
    terms: Ints  # (2, feature): the two terms whose product it is
    shared: int  # how many leading features depend on the calendar alone
    group: Ints
    variance: Floats
    time: Floats

    def dynamics(self, tuning: Floats) -> Dynamics:
        """`tuning` (target, group, VARIANCE or SPEED) holds the logarithms of each stream's own multipliers."""
        variance = self.variance * np.exp(tuning[:, self.group, VARIANCE])
        decay = np.exp(-np.exp(tuning[:, self.group, SPEED]) / self.time)
        noise = variance * (1 - decay**2)
        decay[:, 0] = 1  # the level is a random walk
        return Dynamics(self.terms, self.shared, *(np.ascontiguousarray(part) for part in (decay, variance, noise)))

    def forget_cycle(self, regression: Regression, cycle: int) -> None:
        """Put the weights of a cycle's features back to their prior."""
        slot = (self.terms[0].astype(int) - s.CYCLES) // (2 * s.CYCLE_HARMONICS)
        own = np.flatnonzero(((slot == cycle) & (self.terms[0] < SHAPES)) | (self.terms[0] == SHAPES + cycle))
        regression.mean[:, own] = regression.gain[:, own] = 0
        rows, columns = coordinates(len(self.time))
        touched = np.isin(rows, own) | np.isin(columns, own)
        regression.covariance[:, touched] = np.where(rows == columns, self.variance[rows], 0)[touched]


def season_days(step_days: float) -> float:
    return 1.0 if step_days < 0.75 else YEAR_DAYS


def lags_of(step_days: float) -> int:
    """Without a calendar, a stream is likely a machine's, whose inputs act after a delay."""
    return 2 if step_days >= 0.75 else 1 if step_days else 11


def pace_of(step_days: float) -> float:
    """The steps in a day, kept to the range in which the time scales below make sense."""
    return min(max(1 / step_days, 24), 288) if step_days else 24


def mean_rates(step_days: float) -> Floats:
    return np.array([0.3, 0.1, 0.03]) if not 0 < step_days < 0.75 else np.array([8.0, 1.0, 0.25]) / pace_of(step_days)


@lru_cache(maxsize=256)
def design_for(step_days: float, controls: int, logarithmic: bool = False) -> Design:
    shared = [*_trend(step_days), *_calendar(step_days), *_cycles(step_days)]
    features = shared + [Feature("shape", 2, 300 * pace_of(step_days), SHAPES + cycle) for cycle in range(PERIODS)]
    features += [Feature("amplitude", 0.4, 2 * pace_of(step_days), SHAPES + cycle) for cycle in range(2)]
    for control in range(controls):
        first = CONTROLS + control * (s.LAGS + lags_of(step_days))
        features += _factor(step_days, first) if logarithmic else _control(step_days, first, controls > MANY_CONTROLS)
    if logarithmic:  # calmer than the others at slow steps and livelier at quick ones, so that they do not err alike
        factors = dict.fromkeys(("level", "blip", "ripple", "swing", "shape", "amplitude"), 0.15)
        factors["season"] = 0.03 if step_days < 28 else 1  # streams of days or weeks have seldom seen many years
        if step_days < 0.75:
            factors = dict.fromkeys(("ripple", "swing", "quick season", "amplitude", "season", "week"), 6.0)
        features = [each._replace(variance=each.variance * factors.get(each.group, 1)) for each in features]
    features += [Feature("shape", 0, STATIC, s.ZERO)] * (-len(features) % WIDTH)
    group, variance, time, *terms = zip(*features, strict=True)
    numbers = np.array([(GROUPS + CONTROL_GROUPS).index(name) for name in group])
    return Design(np.array(terms, np.uint32), len(shared), numbers, np.array(variance, float), np.array(time, float))


def _trend(step_days: float) -> list[Feature]:
    pace = pace_of(step_days)
    slope = 0.1 * min(step_days / 30, 1) ** 2 + 1e-3 / pace**2
    return [
        Feature("level", 200, 365 * pace),
        Feature("slope", slope, 4 * pace, s.ZERO),
        Feature("blip", 3, 1.5),
        Feature("ripple", 2, pace / 8),
        Feature("swing", 4, 1.5 * pace),
    ]


def _waves(first_term: int, count: float) -> Iterator[tuple[int, int]]:
    """Each harmonic's number with the term of its sine, then of its cosine."""
    return ((k + 1, first_term + 2 * k + side) for k in range(int(count)) for side in (0, 1))


def _calendar(step_days: float) -> Iterator[Feature]:
    if not step_days:
        return
    season = season_days(step_days) / step_days
    most = season / 2 + 1e-6
    if step_days >= 0.75:
        yield from (Feature("season", 100 / k**2, 2000 * season, term) for k, term in _waves(s.SEASON, min(6, most)))
        if step_days < 3.5:
            yield from (Feature("week", 2, 20_000, s.MONDAY + day) for day in range(7))
        return
    for k, term in _waves(s.SEASON, min(s.HARMONICS, most)):
        yield Feature("season", 20 / k**1.5, 200 * season, term)
    yield from (Feature("quick season", 0.6, 3 * season, term) for _, term in _waves(s.SEASON, min(3, most)))
    kinds_of_day = [(s.WEEKEND, 6, 8), (s.MONDAY + 6, 4, 3), *((s.MONDAY + day, 0.6, 1) for day in (0, 4))]
    for day, variance, harmonics in kinds_of_day:
        yield Feature("week", variance, 3000 * season, day)
        for k, term in _waves(s.SEASON, min(harmonics, most)):
            yield Feature("week", variance / k**1.5, 3000 * season, day, term)


def _cycles(step_days: float) -> Iterator[Feature]:
    quick = 0 < step_days < 0.75  # such a stream has many features already, and mostly the calendar's cycles
    for cycle in np.flatnonzero(Periods.of_calendar(step_days).found).tolist():
        for k, term in _waves(s.CYCLES + 2 * s.CYCLE_HARMONICS * cycle, 3 if quick else s.CYCLE_HARMONICS):
            yield Feature("cycle", (0.5 if quick else 10) / k**1.5, 500 * pace_of(step_days), term)


def _control(step_days: float, first: int, brief: bool) -> list[Feature]:
    slow, quick = 1000 * pace_of(step_days), 8 * pace_of(step_days)
    features = [Feature("control", 2, slow, first + view) for view in (s.NOW, s.SHORT_MEAN, s.LONG_MEAN)]
    features += [Feature("curve", 3, slow, first + s.NOW + s.FOLDED)]
    if brief:
        return features
    curves = (s.NOW + s.HIGH, s.SHORT_MEAN + s.FOLDED, s.LONG_MEAN + s.FOLDED)
    features += [Feature("control", 2, slow, first + s.LAGS + lag) for lag in range(lags_of(step_days))]
    features += [Feature("curve", 3, slow, first + term) for term in curves]
    features += [Feature("curve", 1, slow / 2, first, first + s.LONG_MEAN)]
    features += [Feature("quick control", 0.4, quick, first)]
    if not step_days:
        features += [Feature("control", 8, slow, first + s.SMOOTHED + k) for k in range(3)]
    if 0 < step_days < 0.75:
        features += [Feature("interaction", 0.6, slow / 3, first, term) for _, term in _waves(s.SEASON, 2)]
        features += [Feature("interaction", 3, slow / 3, first + form, SHAPES + 1) for form in (s.PLAIN, s.FOLDED)]
        features += [Feature("interaction", 1, slow / 3, first + s.LONG_MEAN, SHAPES + 1)]
        features += [Feature("interaction", 1, slow / 3, first, SHAPES)]
    return features


def _factor(step_days: float, first: int) -> list[Feature]:
    """A control that multiplies the target. Its present value may do nearly anything, as a promotion does."""
    slow = 1000 * pace_of(step_days)
    variances = {s.NOW: 10, s.LAGS: 0.1, s.SHORT_MEAN: 0.1, s.LONG_MEAN: 0.2}
    features = [Feature("control", variance, slow, first + term) for term, variance in variances.items()]
    return [*features, Feature("curve", 0.1, slow, first + s.NOW + s.FOLDED)]
