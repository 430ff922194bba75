"""Keep the events that a person should look at. News raises an incident, or extends the one that is still open."""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.compiled.jit import kernel
from cldssm.reports import Incident
from cldssm.screen.novelty import EVENT_ROWS, Novelty, is_news
from cldssm.time.grid import Grid

FEWEST_KEPT = 32  # or two for each target, since one event may hit them all
WORSE, PAUSE_ROWS = 10.0, 3  # news that scores so many times an open incident, after such a pause, is another event
PRECISION = 1e-6  # of a forecast; a smaller miss is rounding, however it scores on a series without noise
NUMBER, QUIET, LATEST_SCORE = range(3)
STEP, LAST_STEP, TARGET, VALUE, EXPECTED, SCORE = range(6)


class Watch(NamedTuple):
    novelty: Novelty
    targets: Floats  # (target, NUMBER..LATEST_SCORE): its latest incident's number from 1, and the rows since news
    incidents: Floats  # (number modulo those kept, STEP..SCORE)
    raised: Ints  # how many there have been

    @classmethod
    def blank(cls, targets: int) -> "Watch":
        kept = np.zeros((max(FEWEST_KEPT, 2 * targets), SCORE + 1))
        return cls(Novelty.blank(targets), np.tile([0, EVENT_ROWS, np.nan], (targets, 1)), kept, np.zeros(1, np.int64))

    @property
    def latest_scores(self) -> Floats:
        return self.targets[:, LATEST_SCORE].copy()


def watch(
    state: Watch, step_days: float, steps: Ints, values: Floats, shapes: Floats, shown: tuple[Floats, Floats, Floats]
) -> bool:
    """Whether an incident was raised, extended or closed.

    `values` are as the members see them, wild ones included. `shown` has the readings, forecasts and scores.
    """
    day_rows = 1 / step_days if step_days else 0.0
    return _watch(*state.novelty, *state[1:], day_rows, steps, values, shapes, *shown)


@kernel
def _watch(
    traits: Floats,
    moments: Floats,
    records: Floats,
    targets: Floats,
    incidents: Floats,
    raised: Ints,
    day_rows: float,
    steps: Ints,
    values: Floats,
    shapes: Floats,
    readings: Floats,
    expected: Floats,
    scores: Floats,
) -> bool:
    novelty, changed = Novelty(traits, moments, records), False
    for row in range(len(steps)):
        for target in range(len(targets)):
            own, score = targets[target], scores[row, target]
            if np.isnan(score):
                continue
            own[QUIET], own[LATEST_SCORE] = own[QUIET] + 1, score
            missed = abs(readings[row, target] - expected[row, target]) > PRECISION * abs(expected[row, target])
            if is_news(novelty, target, values[row, target], shapes[row, 0, target, 0], score * missed, day_rows):
                milder = incidents[int(own[NUMBER]) % len(incidents), SCORE] * WORSE < score
                if own[QUIET] > (PAUSE_ROWS if milder else EVENT_ROWS):
                    own[NUMBER] = raised[0] = raised[0] + 1
                    new = incidents[raised[0] % len(incidents)]
                    new[STEP], new[TARGET], new[VALUE] = steps[row], target, readings[row, target]
                    new[EXPECTED], new[SCORE] = expected[row, target], score
                if own[NUMBER] > raised[0] - len(incidents):
                    incidents[int(own[NUMBER]) % len(incidents), LAST_STEP] = steps[row]
                own[QUIET] = 0
            changed |= own[QUIET] == 0 or own[QUIET] == EVENT_ROWS
    return changed


def newest(state: Watch, grid: Grid, targets: list[str]) -> list[Incident]:
    """The kept incidents, oldest first."""
    last, kept = int(state.raised[0]), len(state.incidents)
    if not last:
        return []
    numbers = np.arange(max(last - kept, 0), last) + 1
    rows = state.incidents[numbers % kept]
    keys, last_keys = (grid.keys_of(rows[:, field].astype(np.int64)).tolist() for field in (STEP, LAST_STEP))
    names = [targets[int(target)] for target in rows[:, TARGET]]
    still_open = np.isin(numbers, state.targets[state.targets[:, QUIET] < EVENT_ROWS, NUMBER]).tolist()
    return [Incident(*own) for own in zip(keys, last_keys, names, *rows[:, VALUE:].T.tolist(), still_open, strict=True)]
