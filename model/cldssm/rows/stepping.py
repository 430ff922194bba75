"""Turn rows into one line of values for each step of the grid."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.rows.batch import Rows
from cldssm.time.grid import Grid

LONGEST_FILLED_GAP = 256
STEPS_AFTER_JUMP = 16  # empty steps that let the network's ensemble spread before the next reading
CHUNK_STEPS = 512  # bounds the working memory, and keeps it in the processor's cache


class Steps(NamedTuple):
    """Consecutive steps, except where a long gap was jumped."""

    numbers: Ints
    values: Floats  # (step, column); NaN is missing


def averaged(numbers: Ints, values: Floats) -> Steps:
    """The mean of the readings in each step. `numbers` is sorted."""
    if len(numbers) < 2 or (numbers[1:] > numbers[:-1]).all():
        return Steps(numbers, values)
    distinct, starts = np.unique(numbers, return_index=True)
    present = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        means = np.add.reduceat(np.where(present, values, 0), starts) / np.add.reduceat(present, starts, dtype=int)
    return Steps(distinct, means)


def stepped(rows: Rows, grid: Grid, after: int | None) -> Iterator[Steps]:
    """The rows in chunks of steps that follow the step `after`, with short gaps filled by missing values."""
    numbers, values = averaged(grid.steps_of(rows.keys), rows.values)
    for start in range(0, len(numbers), CHUNK_STEPS):
        chunk = Steps(numbers[start : start + CHUNK_STEPS], values[start : start + CHUNK_STEPS])
        yield from _filled(chunk, int(chunk.numbers[0]) - 1 if after is None else after)
        after = int(chunk.numbers[-1])


def _filled(chunk: Steps, after: int) -> Iterator[Steps]:
    if chunk.numbers[-1] - after == len(chunk.numbers):
        yield chunk
        return
    gaps = np.diff(chunk.numbers, prepend=after) - 1
    ends = np.cumsum(np.where(gaps > LONGEST_FILLED_GAP, STEPS_AFTER_JUMP, gaps) + 1) - 1
    for start in range(0, ends[-1] + 1, CHUNK_STEPS):
        places = np.arange(start, min(start + CHUNK_STEPS, ends[-1] + 1))
        following = ends.searchsorted(places)
        early = ends[following] - places
        yield Steps(chunk.numbers[following] - early, np.where(early[:, None] > 0, np.nan, chunk.values[following]))
