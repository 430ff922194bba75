"""Decide whether a value is news: unlike all that its target has done lately, and not merely far from its forecast.

A few gauges follow each target. One gives news when it breaks its own record by a margin, and also lies further from
its mean than noise or steady growth would take it. A recurring spike is within the records, and so is no news.
"""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats
from cldssm.compiled.jit import helper

# The gauges: the value; the median of the last three, which no lone spike moves; that median's short mean; the short
# mean of its departure from the cycle's shape; the anomaly score. PEAKS has only records, those of wild values.
VALUE, HELD, LEVEL, OFF_CYCLE, SCORE, PEAKS = range(6)
MARGINS = (0.1, 0.1, 0.03, 0.03, 0.6)  # by gauge, as a share of the record's distance from the mean
SHORT_ROWS, MOMENT_ROWS = 16.0, 4000.0
DEVIATIONS = 4.5  # of the noise, which gets this far once in 150,000 rows if it is normal
SPREADS = 3.0  # of a gauge's whole variation, of which steady growth reaches less than two
SMOOTHED = 0.22  # what is left of the noise in LEVEL
SLIGHT = 0.1  # of the values' spread: the least noise that OFF_CYCLE is taken to have
ROUNDING = 1e-9  # of the mean; a smaller change is none
LEARNING_ROWS = 150  # without news
SHAPE_DAYS, SHAPE_WATCHED = 2, 4.5  # a shape takes two days, and its gauge then needs to see a week
EPOCHS, EPOCH_ROWS, EPOCH_DAYS = 4, 2048, 3  # a record outlasts three epochs, so a weekly job stays known
WILD = 4.0  # times the record's distance from the mean
EVENT_ROWS = 64  # without news end an event; one that lasts longer is the new normal

SEEN, LAST, BEFORE_LAST, LEVEL_NOW, OFF_CYCLE_NOW, NOISE, EVENT_AGE, CALM, RECURRING, LOWEST, HIGHEST = range(11)
MEAN, VARIANCE, COUNT = range(3)


class Novelty(NamedTuple):
    traits: Floats  # (target, SEEN..HIGHEST); the last two are the present event's wild values
    moments: Floats  # (target, gauge, MEAN..COUNT)
    records: Floats  # (target, VALUE..PEAKS, the highest and then minus the lowest, epoch)

    @classmethod
    def blank(cls, targets: int) -> "Novelty":
        traits = np.zeros((targets, HIGHEST + 1))
        traits[:, [CALM, LOWEST, HIGHEST]] = EVENT_ROWS, np.inf, -np.inf
        return cls(traits, np.zeros((targets, PEAKS, COUNT + 1)), np.full((targets, PEAKS + 1, 2, EPOCHS), -np.inf))


@helper
def is_news(state: Novelty, target: int, value: float, shape: float, score: float, day_rows: float) -> bool:
    """Judge a target's next value, and take it in. `shape` is the cycle's usual departure there, in deviations."""
    traits, moments, records = state.traits[target], state.moments[target], state.records[target]
    seen = traits[SEEN] = traits[SEEN] + 1
    epoch = _epoch(records, int(seen), int(max(EPOCH_ROWS, EPOCH_DAYS * day_rows)))
    mean = moments[VALUE, MEAN]
    spread = max(np.sqrt(moments[VALUE, VARIANCE]), ROUNDING * abs(mean), 1e-300)
    tamed, last, before_last = _tamed(traits, records, mean, spread, value), traits[LAST], traits[BEFORE_LAST]
    held = max(min(last, before_last), min(max(last, before_last), tamed)) if seen > 2 else tamed
    noise = np.sqrt(traits[NOISE])
    _follow(traits, tamed, held, (held - mean) / spread - shape)

    news = tamed != value
    news |= _gauge(records[VALUE], moments[VALUE], epoch, tamed, MARGINS[VALUE], noise)
    news |= _gauge(records[HELD], moments[HELD], epoch, held, MARGINS[HELD], noise)
    news |= _gauge(records[LEVEL], moments[LEVEL], epoch, traits[LEVEL_NOW], MARGINS[LEVEL], SMOOTHED * noise)
    shaped = max(SHAPE_DAYS * day_rows, LEARNING_ROWS)
    if seen > shaped:
        left = max(SMOOTHED * noise / spread, SLIGHT)
        off = _gauge(records[OFF_CYCLE], moments[OFF_CYCLE], epoch, traits[OFF_CYCLE_NOW], MARGINS[OFF_CYCLE], left)
        news |= off and seen > SHAPE_WATCHED * shaped
    # The score finds an ordinary value at the wrong time. Around extreme ones, the other gauges know better.
    if tamed == value and max(abs(value - mean), abs(last - mean), abs(before_last - mean)) <= DEVIATIONS * spread:
        news |= _gauge(records[SCORE], moments[SCORE], epoch, score, MARGINS[SCORE], 1.0)
    _age_event(traits, records[PEAKS], epoch, news)
    return bool(news and seen - traits[EVENT_AGE] >= LEARNING_ROWS and not traits[RECURRING])


@helper
def _follow(traits: Floats, value: float, held: float, off_cycle: float) -> None:
    """Move the short means on, and the noise's variance, which is half that of the change from row to row."""
    seen, change = traits[SEEN], (value - traits[LAST]) * (traits[SEEN] > 1)
    traits[NOISE] += (change**2 / 2 - traits[NOISE]) / min((seen + 1) / 2, MOMENT_ROWS)
    traits[BEFORE_LAST], traits[LAST] = traits[LAST], value
    traits[LEVEL_NOW] += (held - traits[LEVEL_NOW]) / min(seen, SHORT_ROWS)
    traits[OFF_CYCLE_NOW] += (min(max(off_cycle, -DEVIATIONS), DEVIATIONS) - traits[OFF_CYCLE_NOW]) / SHORT_ROWS


@helper
def _epoch(records: Floats, seen: int, epoch_rows: int) -> int:
    """Records fade by epochs: a new one takes the place of the oldest."""
    epoch = seen // epoch_rows % EPOCHS
    if seen % epoch_rows == 0:
        records[:, :, epoch] = -np.inf
    return epoch


@helper
def _gauge(records: Floats, moments: Floats, epoch: int, reading: float, margin: float, noise: float) -> bool:
    """Whether a reading is news, which is then learned."""
    (low, high), mean = _range(records), moments[MEAN]
    far = max(SPREADS * np.sqrt(moments[VARIANCE]), DEVIATIONS * noise, ROUNDING * abs(mean))
    breaks = reading > high + margin * max(high - mean, 0) or reading < low - margin * max(mean - low, 0)
    _record(records, epoch, reading, reading)
    moments[COUNT] += 1
    rate = 1 / min((moments[COUNT] + 1) / 2, MOMENT_ROWS)
    moments[MEAN] += rate * (reading - mean)
    moments[VARIANCE] = (1 - rate) * (moments[VARIANCE] + rate * (reading - mean) ** 2)
    return bool(breaks and abs(reading - mean) > far)


@helper
def _tamed(traits: Floats, records: Floats, mean: float, spread: float, value: float) -> float:
    """A wild value is learned as the record that it broke, or it would drown every smaller event that follows.

    If an earlier event had a peak of about its size, it recurs: it is learned as it is, and is no news.
    """
    low, high = _range(records[VALUE])
    settled = traits[SEEN] > SHORT_ROWS and traits[EVENT_AGE] <= EVENT_ROWS
    if not settled or low <= value <= high or abs(value - mean) <= DEVIATIONS * spread:
        return value
    lowest, highest = _range(records[PEAKS])
    if 1 / WILD < (value - mean) / ((highest if value > mean else lowest) - mean) < 1 + 1 / WILD:
        traits[RECURRING] = EVENT_ROWS
        return value
    if abs(value - mean) <= WILD * max(high - mean, mean - low):
        return value
    traits[LOWEST], traits[HIGHEST] = min(traits[LOWEST], value), max(traits[HIGHEST], value)
    return float(min(max(value, low), high))


@helper
def _age_event(traits: Floats, peaks: Floats, epoch: int, news: bool) -> None:
    traits[CALM] = 0 if news else traits[CALM] + 1
    traits[EVENT_AGE] = traits[EVENT_AGE] + 1 if traits[CALM] < EVENT_ROWS else 0
    traits[RECURRING] = max(traits[RECURRING] - 1, 0)
    if traits[CALM] == EVENT_ROWS:
        _record(peaks, epoch, traits[LOWEST], traits[HIGHEST])
        traits[LOWEST], traits[HIGHEST] = np.inf, -np.inf


@helper
def _range(records: Floats) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for epoch in range(EPOCHS):
        low, high = min(low, -records[1, epoch]), max(high, records[0, epoch])
    return low, high


@helper
def _record(records: Floats, epoch: int, low: float, high: float) -> None:
    records[0, epoch], records[1, epoch] = max(records[0, epoch], high), max(records[1, epoch], -low)
