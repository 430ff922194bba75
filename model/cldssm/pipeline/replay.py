"""Run a state through a task's rows, keeping what training needs of them."""

from collections import deque
from typing import NamedTuple

import numpy as np

from cldssm.members.dssm.series import Series
from cldssm.pipeline.model import TRACE_POINTS, Model, State, Trace
from cldssm.rows.batch import Rows
from cldssm.rows.stepping import stepped

LONGEST_SERIES = 131_072  # steps; only a task that is mostly gaps has more, and then its end is learned


class Replayed(NamedTuple):
    series: Series
    trace: Trace


def replay(model: Model, state: State, rows: Rows, after: int | None) -> Replayed:
    """Advance `state` in place. A gap from the step `after` to the first row is filled."""
    parts: deque[Series] = deque()
    trace, length = state.trace, 0
    for chunk in stepped(rows, model.grid, after):
        outcome = model.advance(state, chunk)
        steps, fit = np.concatenate([trace.steps, chunk.numbers]), np.concatenate([trace.fit, outcome.expected])
        trace = Trace(steps[-TRACE_POINTS:], fit[-TRACE_POINTS:])
        parts.append(outcome.tracked.series)
        length += len(parts[-1])
        while length > LONGEST_SERIES:
            length -= len(parts.popleft())
    columns = ([getattr(part, name) for part in parts] for name in ("steps", "days", "targets", "controls"))
    return Replayed(Series(*map(np.concatenate, columns)), trace)
