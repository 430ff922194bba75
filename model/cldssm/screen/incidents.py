"""Find the events that a person should look at: what is new for a stream, and not merely far from its forecast.

Each target keeps fading records of its values, of their short mean and of its anomaly scores. A row that breaks one
raises an incident, or extends the one that is still open.
"""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.compiled.jit import helper, kernel
from cldssm.time.grid import Grid

KEPT = 32  # incidents of a stream
QUIET_ROWS, LEARNING_ROWS = 50, 100
MEAN_ROWS, RECORD_MEMORY = 30.0, 50_000.0
VALUE_MARGIN, MEAN_MARGIN, SMALLEST_SCORE = 0.03, 0.01, 5.0
SEEN, LOW, HIGH, MEAN, MEAN_LOW, MEAN_HIGH, TOP_SCORE, CALM, NUMBER = range(9)
STEP, LAST_STEP, TARGET, VALUE, EXPECTED, SCORE = range(6)


class Incident(NamedTuple):
    """`key` is the row that raised it, and `last_key` the latest that belongs to it."""

    key: int
    last_key: int
    target: str
    value: float
    expected: float
    score: float
    open: bool


class Watch(NamedTuple):
    records: Floats  # (target, SEEN..NUMBER); NUMBER is that of the target's latest incident, from 1
    incidents: Floats  # (number modulo KEPT, STEP..SCORE)
    raised: Ints  # how many there have been

    @classmethod
    def blank(cls, targets: int) -> "Watch":
        return cls(np.zeros((targets, NUMBER + 1)), np.zeros((KEPT, SCORE + 1)), np.zeros(1, np.int64))


@kernel
def watch(state: Watch, steps: Ints, values: Floats, readings: Floats, expected: Floats, scores: Floats) -> bool:
    """Whether an incident was raised, extended or closed. `values` are as the members see them, wild ones included."""
    changed = False
    for row in range(len(steps)):
        for target in range(len(state.records)):
            record = state.records[target]
            if np.isnan(scores[row, target]):
                continue
            was_open = record[NUMBER] > 0 and record[CALM] < QUIET_ROWS
            record[CALM] += 1
            if _is_news(record, values[row, target], scores[row, target]):
                if not was_open:
                    state.raised[0] += 1
                    record[NUMBER] = state.raised[0]
                    new = state.incidents[state.raised[0] % KEPT]
                    new[STEP], new[TARGET], new[VALUE] = steps[row], target, readings[row, target]
                    new[EXPECTED], new[SCORE] = expected[row, target], scores[row, target]
                if record[NUMBER] > state.raised[0] - KEPT:
                    state.incidents[int(record[NUMBER]) % KEPT, LAST_STEP] = steps[row]
                record[CALM], changed = 0, True
            changed |= was_open and record[CALM] == QUIET_ROWS
    return changed


@helper
def _is_news(record: Floats, value: float, score: float) -> bool:
    if not record[SEEN]:
        for field in (LOW, HIGH, MEAN, MEAN_LOW, MEAN_HIGH):
            record[field] = value
    record[SEEN] += 1
    record[MEAN] += (value - record[MEAN]) / min(record[SEEN], MEAN_ROWS)
    news = _breaks(record, LOW, value, VALUE_MARGIN) | _breaks(record, MEAN_LOW, record[MEAN], MEAN_MARGIN)
    news |= score > max(SMALLEST_SCORE, record[TOP_SCORE])
    record[TOP_SCORE] = max(score, record[TOP_SCORE] * (1 - 1 / RECORD_MEMORY))
    return bool(news and record[SEEN] > LEARNING_ROWS)


@helper
def _breaks(record: Floats, first: int, value: float, margin: float) -> bool:
    low, high = record[first], record[first + 1]
    record[first] = min(value, low + (value - low) / RECORD_MEMORY)
    record[first + 1] = max(value, high + (value - high) / RECORD_MEMORY)
    return bool(not low - margin * (high - low) <= value <= high + margin * (high - low))


def newest(state: Watch, grid: Grid, targets: list[str]) -> list[Incident]:
    """The kept incidents, oldest first."""
    last, still_open = int(state.raised[0]), state.records[state.records[:, CALM] < QUIET_ROWS, NUMBER].tolist()
    found = []
    for number in range(max(last - KEPT, 0) + 1, last + 1):
        own = state.incidents[number % KEPT]
        key, last_key = grid.keys_of(own[:TARGET].astype(np.int64)).tolist()
        value, expected, score = own[VALUE:].tolist()
        found.append(Incident(key, last_key, targets[int(own[TARGET])], value, expected, score, number in still_open))
    return found
