"""What a member is, and what it is given.

A stream with controls runs each lane twice: with the controls that turn out to be true, and with those that it
estimated at the lane's origin. These are its two modes, and each gathers evidence of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, Self

from cldssm.arrays import Arrays, Flags, Floats, Ints
from cldssm.reports import TaskReport
from cldssm.settings import Settings
from cldssm.time.calendar import Moments
from cldssm.time.lanes import Checks, checks_for
from cldssm.time.periods import Periods

Progress = Callable[[float], None]


@dataclass(frozen=True)
class Setup:
    """What a member is built for. A stream that names a country has the holiday flag as its last control."""

    settings: Settings
    step_days: float
    knowable: Flags  # by control: its future can be given
    certain: Flags  # by control: its future is always known
    periods: Periods
    method: Any = None  # the user's own continual-learning method

    @cached_property
    def modes(self) -> int:
        return 2 if (self.knowable & ~self.certain).any() else 1

    @cached_property
    def checks(self) -> Checks:
        return checks_for(self.settings.horizon)


class Arrival(NamedTuple):
    """Rows as the members take them: in their own units, and without wild values."""

    moments: Moments
    leads: Ints  # (row, lane)
    jumps: Ints  # (row): the steps that were skipped before it
    targets: Floats  # (row, target); NaN is missing
    shapes: Floats  # (row, lane, target, cycle): the bank's slow profiles
    controls: Floats  # (row, lane of either mode, control); lane 0 has what happened, and NaN before any value
    informed: Flags  # (row): false while a control has been missing for long


class Future(NamedTuple):
    """Consecutive steps to forecast."""

    moments: Moments
    jump: int  # the steps between the last row and the first of these
    shapes: Floats  # (step, target, cycle)
    controls: Floats  # (step, control), given or estimated


@dataclass
class Lesson:
    """A closing task."""

    arrivals: list[Arrival]
    rows: int
    new_cycles: list[int]  # the slots among the periods that now hold another cycle
    shares: dict[str, float]  # by member that has been scored: its largest weight in recent trials
    progress: Progress | None
    report: TaskReport | None = field(default=None, init=False)  # left here by the member that trains


class Member(Protocol):
    """A model that offers the combiner one candidate. It never changes: what a close teaches it gives a new one.

    Its state is a named tuple of arrays, whose shapes the setup fixes. A subclass inherits the methods with a body.
    """

    name: ClassVar[str]
    setup: Setup

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @classmethod
    def suits(cls, setup: Setup) -> bool:
        """Whether a stream has this member at all."""
        return True

    def blank_state(self) -> Any: ...

    def track(self, state: Any, rows: Arrival) -> Floats | None:
        """Move `state` past the rows in place, with the same result for any split of them.

        Gives what each lane predicted (row, lane, target) from its origin, for the lanes of one mode or of all. Only
        the leads that have a check are read. NaN, or None for all, offers no candidate.
        """

    def project(self, state: Any, future: Future) -> Floats | None:
        """The prediction (step, target)."""

    def learn(self, state: Any, lesson: Lesson) -> tuple[Self, Any]:
        """The member after a close, and the state from which it goes through the task again.

        `state` is a copy of the one at the task's start.
        """
        return self, state

    def resumed(self, state: Any, lesson: Lesson) -> Any:
        """The state to go on with, given the one at the task's end."""
        return state

    def to_arrays(self) -> Arrays:
        """What closes have taught it."""
        return {}

    def with_arrays(self, arrays: Arrays) -> Self:
        return self

    def reconfigured(self, setup: Setup) -> Self:
        return type(self)(setup).with_arrays(self.to_arrays())
