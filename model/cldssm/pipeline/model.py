"""The whole model: rows pass the guard, the members predict them, and the blend weighs the members."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from cldssm.arrays import Arrays, Flags, Floats, Ints
from cldssm.combiner import lanes, scoring
from cldssm.combiner.bands import Bands, bands_for
from cldssm.combiner.state import DRIFT_STEP, Blend
from cldssm.members.dssm.model import DeepModel
from cldssm.members.filters.baselines import AUTOREGRESSION, FIRST_PROFILE, LAST_VALUE, TREND
from cldssm.members.regression.design import CONTROL_GROUPS, GROUPS
from cldssm.pipeline.members import (
    DRIVEN,
    FIRST_BASELINE,
    NAMES,
    NETWORK,
    PLAIN,
    Arrival,
    Members,
    MemberState,
    Tracked,
)
from cldssm.rows.stepping import Steps
from cldssm.screen import counters, guard
from cldssm.settings import Settings
from cldssm.storage import trees
from cldssm.time.calendar import Calendar
from cldssm.time.grid import Grid
from cldssm.time.periods import Periods

TRACE_POINTS = 1024
LONG_STEP_DAYS = 20
NETWORK_ROWS = 200  # that the network must have learned to get half of its prior weight


class Trace(NamedTuple):
    """The one-step forecasts for the last steps that were learned."""

    steps: Ints
    fit: Floats


class State(NamedTuple):
    lanes: lanes.Lanes
    guard: guard.Guard
    counters: counters.Counters
    sums: Floats  # (mode, lane, target, member + 1), for counters
    members: MemberState
    given: Blend
    estimated: Blend  # has no targets where no control can be given
    trace: Trace

    @property
    def last_step(self) -> int | None:
        return int(self.lanes.clock[lanes.LAST_STEP]) if self.lanes.clock[lanes.AGE] else None

    @property
    def drift_step(self) -> int | None:
        """The latest step at which some target's errors became lastingly larger."""
        step = self.given.mood.volatility[:, DRIFT_STEP].max()
        return int(step) if np.isfinite(step) else None


class Outcome(NamedTuple):
    expected: Floats  # (step, target): the one-step forecasts, in the user's units
    scores: Floats
    arrival: Arrival
    tracked: Tracked


@dataclass(frozen=True)
class Model:
    settings: Settings
    grid: Grid
    members: Members

    @classmethod
    def untrained(cls, settings: Settings, grid: Grid, method: Any) -> Self:
        holiday = [True] * (settings.country is not None and 0 < grid.step_days <= 1)
        certain = np.array([False] * len(settings.controls) + holiday, bool)
        knowable = np.array([name not in settings.past_controls for name in settings.controls] + holiday, bool)
        reach = lanes.reach_of(settings.horizon)
        members = Members(
            step_days=grid.step_days,
            reach=reach,
            wanted=np.arange(reach + 1) > 0 if settings.counters else bands_for(reach).scored,
            knowable=knowable,
            certain=certain,
            periods=Periods.of_calendar(grid.step_days),
            tuning=np.zeros((2, len(settings.targets), len(GROUPS + CONTROL_GROUPS), 2)),
            network=DeepModel(settings, len(knowable), grid.step_days, method),
        )
        return cls(settings, grid, members)

    def with_members(self, **changes: Any) -> Self:
        return replace(self, members=replace(self.members, **changes))

    def reconfigured(self, settings: Settings) -> Self:
        return replace(self, settings=settings).with_members(network=self.members.network.reconfigured(settings))

    def to_arrays(self) -> Arrays:
        network = {f"network.{name}": array for name, array in self.members.network.to_arrays().items()}
        return network | trees.flattened(self.members.periods, "periods") | {"tuning": self.members.tuning}

    def with_arrays(self, arrays: Arrays) -> Self:
        network = {
            name.removeprefix("network."): array for name, array in arrays.items() if name.startswith("network.")
        }
        periods = trees.refilled(self.members.periods, arrays, "periods")
        return self.with_members(
            periods=periods._replace(first_bin=self.members.periods.first_bin),
            tuning=trees.refilled(self.members.tuning, arrays, "tuning"),
            network=self.members.network.with_arrays(network),
        )

    @cached_property
    def calendar(self) -> Calendar:
        return Calendar(self.grid, self.settings.country if self.members.certain.any() else None)

    @cached_property
    def bands(self) -> Bands:
        return bands_for(self.members.reach)

    @cached_property
    def is_counter(self) -> Flags:
        return np.array([name in self.settings.counters for name in self.settings.targets])

    @cached_property
    def priors(self) -> Floats:
        """The blend's weights (mode, member) before any evidence."""
        priors = np.zeros((2, len(NAMES)))
        rows = self.members.network.rows_learned
        priors[:, NETWORK] = 0.3 * rows / (rows + NETWORK_ROWS)
        priors[:, FIRST_BASELINE + np.array([AUTOREGRESSION, LAST_VALUE, TREND])] = 0.1, 0.1, 0.15
        priors[:, DRIVEN] = 0.3, 0.1
        if self.grid.step_days > LONG_STEP_DAYS:  # such a stream never gathers enough errors to leave its prior
            priors[:, FIRST_BASELINE + np.array([AUTOREGRESSION, LAST_VALUE, TREND, FIRST_PROFILE])] = 0, 0, 0.25, 0.45
            priors /= np.maximum(priors.sum(axis=1, keepdims=True), 1)
        priors[:, PLAIN] = 1 - priors.sum(axis=1)
        return priors

    @cached_property
    def baselines(self) -> tuple[int, int]:
        """The members that skill is measured against: the first cycle's quick profile, else the last value."""
        return FIRST_BASELINE + FIRST_PROFILE, FIRST_BASELINE + LAST_VALUE

    def blank_state(self) -> State:
        targets, modes = len(self.settings.targets), self.members.modes
        return State(
            lanes.Lanes.blank(),
            guard.Guard.blank(targets + len(self.members.knowable)),
            counters.Counters.blank(targets),
            np.zeros((modes, lanes.LANES, targets, len(NAMES) + 1)),
            self.members.blank_state(),
            Blend.blank(targets, lanes.LANES, self.priors[0]),
            Blend.blank(targets * (modes - 1), lanes.LANES, self.priors[1]),
            Trace(np.zeros(TRACE_POINTS, np.int64), np.full((TRACE_POINTS, targets), np.nan)),
        )

    def advance(self, state: State, chunk: Steps) -> Outcome:
        """Take the state through these steps, in place."""
        count, moments = len(self.settings.targets), self.calendar.moments(chunk.numbers)
        values = self.calendar.with_holidays(moments, chunk.values)
        if self.settings.counters:
            values = counters.to_rises(state.counters, self.is_counter, chunk.numbers, values)
        whole, tame, units, floors = guard.screen(state.guard, chunk.numbers, np.ascontiguousarray(values))
        leads, jumps = lanes.schedule(state.lanes, chunk.numbers, self.members.reach)
        arrival = Arrival(moments, leads, jumps, tame[:, :count].copy(), tame[:, count:].copy(), floors[:, count:])
        tracked = self.members.track(state.members, arrival)
        results = []
        for mode, members in enumerate(tracked.members):
            truth = whole[:, None, :count].repeat(lanes.LANES, axis=1)
            if self.settings.counters:
                counters.accumulate(state.sums[mode], self.is_counter, leads, members, truth)
            rows = scoring.Scored(
                chunk.numbers, leads, moments.phases, truth, arrival.targets, floors[:, :count].copy(), tracked.shifts
            )
            blend = state.estimated if mode else state.given
            results.append(scoring.track(blend, self.bands, self.priors[mode], self.baselines, rows, members))
        expected, scores = results[0]
        expected *= units[:, :count]
        if self.settings.counters:
            expected += np.where(self.is_counter, chunk.values[:, :count] - values[:, :count], 0)
        return Outcome(expected, scores, arrival, tracked)
