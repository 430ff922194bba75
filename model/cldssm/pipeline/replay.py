"""Run a state through rows."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cldssm.members.protocol import Arrival
from cldssm.pipeline import siblings
from cldssm.pipeline.model import Model, Passage
from cldssm.pipeline.state import TRACE_POINTS, State, Trace
from cldssm.rows.batch import Rows
from cldssm.rows.stepping import Steps, stepped

LONGEST_LESSON = 131_072  # steps; only a task that is mostly gaps has more, and then its end is learned


class Replayed(NamedTuple):
    arrivals: list[Arrival]
    trace: Trace


def passages(model: Model, state: State, rows: Rows, after: int | None) -> Iterator[tuple[Steps, Passage]]:
    """Advance `state` in place, some steps at a time. A gap from the step `after` to the first row is filled."""
    for chunk in stepped(rows, model.grid, after):
        while len(chunk.numbers) and siblings.is_adopting(state):
            first, chunk = Steps(chunk.numbers[:1], chunk.values[:1]), Steps(chunk.numbers[1:], chunk.values[1:])
            siblings.adopt(model, state, first)
            yield first, model.advance(state, first)
        if len(chunk.numbers):
            yield chunk, model.advance(state, chunk)


def replay(model: Model, state: State, rows: Rows, after: int | None) -> Replayed:
    """The same, keeping what a close needs of the rows."""
    arrivals: deque[Arrival] = deque()
    trace, length = state.trace, 0
    for chunk, passage in passages(model, state, rows, after):
        steps, fit = np.concatenate([trace.steps, chunk.numbers]), np.concatenate([trace.fit, passage.expected])
        trace = Trace(steps[-TRACE_POINTS:], fit[-TRACE_POINTS:])
        arrivals.append(passage.arrival)
        length += len(chunk.numbers)
        while length > LONGEST_LESSON:
            length -= len(arrivals.popleft().leads)
    return Replayed(list(arrivals), trace)
