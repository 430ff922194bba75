"""All that rows change. Every array has a size that the settings and the step fix."""

from typing import Any, NamedTuple

import numpy as np

from cldssm import trees
from cldssm.arrays import Floats, Ints
from cldssm.combiner.dependence import Dependence
from cldssm.combiner.one_step import DRIFT_STEP, OneStep
from cldssm.combiner.trials import Record, Trials
from cldssm.members.estimates import Estimates
from cldssm.members.filters.state import Bank
from cldssm.screen.counters import Counters
from cldssm.screen.guard import Guard
from cldssm.screen.incidents import Watch
from cldssm.time.lanes import AGE, LAST_STEP, Lanes

TRACE_POINTS = 1024


class Trace(NamedTuple):
    """The one-step forecasts for the last steps that were learned."""

    steps: Ints
    fit: Floats

    @classmethod
    def blank(cls, targets: int) -> "Trace":
        return cls(np.zeros(TRACE_POINTS, np.int64), np.full((TRACE_POINTS, targets), np.nan))


class State(NamedTuple):
    lanes: Lanes
    guard: Guard
    counters: Counters
    adoption: Floats  # see `siblings.py`
    estimates: Estimates
    bank: Bank
    members: dict[str, Any]  # by name
    trials: Trials
    record: Record
    dependence: Dependence
    one_step: OneStep
    watch: Watch
    trace: Trace

    def copied(self) -> "State":
        """The trace is only ever replaced whole, so copies share it."""
        return trees.copied(self._replace(trace=Trace(self.trace.steps[:0], self.trace.fit[:0])))._replace(
            trace=self.trace
        )

    @property
    def last_step(self) -> int | None:
        return int(self.lanes.clock[LAST_STEP]) if self.lanes.clock[AGE] else None

    @property
    def drift_step(self) -> int | None:
        """The latest step at which some target's errors became lastingly larger."""
        step = max(self.one_step.volatility[:, DRIFT_STEP].tolist())
        return int(step) if step > -np.inf else None
