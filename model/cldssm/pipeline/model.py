"""The whole model: rows pass the screen, the members predict them, and the combiner keeps the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, cast

import numpy as np

from cldssm.arrays import Flags, Floats, Ints
from cldssm.combiner import dependence, one_step, trials
from cldssm.combiner.network import Weights, shipped_weights
from cldssm.errors import InvalidInputError
from cldssm.members import estimates
from cldssm.members.dssm.member import DeepMember
from cldssm.members.dssm.model import DeepModel
from cldssm.members.filters import bank
from cldssm.members.filters.cycles import Cycles
from cldssm.members.filters.state import Bank
from cldssm.members.protocol import Arrival, Member, Setup
from cldssm.members.registry import MEMBERS
from cldssm.pipeline.state import State, Trace
from cldssm.rows.stepping import Steps
from cldssm.screen import counters, guard, incidents
from cldssm.settings import Settings
from cldssm.time import lanes
from cldssm.time.calendar import Calendar, Moments
from cldssm.time.grid import Grid
from cldssm.time.periods import Periods


class Passage(NamedTuple):
    """What became of some steps."""

    expected: Floats  # (step, target): the one-step forecasts, in the user's units
    scores: Floats
    values: Floats  # the targets in the members' units, and a counter's as its rise
    arrival: Arrival
    eventful: bool  # whether an incident changed


@dataclass(frozen=True)
class Model:
    setup: Setup
    grid: Grid
    names: tuple[str, ...]  # of every registered member, in the order of the combiner's columns
    members: dict[str, Member]  # those that this stream has
    weights: Weights

    @classmethod
    def untrained(
        cls,
        settings: Settings,
        grid: Grid,
        method: Any = None,
        kinds: Sequence[type[Member]] = MEMBERS,
        weights: Weights | None = None,
    ) -> Self:
        holiday = [True] * (settings.country is not None and 0 < grid.step_days <= 1)
        certain = np.array([False] * len(settings.controls) + holiday, bool)
        knowable = np.array([name not in settings.past_controls for name in settings.controls] + holiday, bool)
        setup = Setup(settings, grid.step_days, knowable, certain, Periods.of_calendar(grid.step_days), method)
        names = tuple(kind.name for kind in kinds)
        if unknown := [name for name in settings.without if name not in names]:
            raise InvalidInputError(
                f"`without` names {unknown[0]!r}, but the members are {', '.join(map(repr, names))}"
            )
        members = {kind.name: kind(setup) for kind in kinds if kind.suits(setup) and kind.name not in settings.without}
        return cls(setup, grid, names, members, weights or shipped_weights())

    @property
    def settings(self) -> Settings:
        return self.setup.settings

    @cached_property
    def network(self) -> DeepModel:
        """The deep model, which stays untrained in a stream that goes without it."""
        return cast(DeepMember, self.members.get(DeepMember.name) or DeepMember(self.setup)).network

    @cached_property
    def calendar(self) -> Calendar:
        return Calendar(self.grid, self.settings.country if self.setup.certain.any() else None)

    @cached_property
    def cycles(self) -> Cycles:
        return Cycles.of(self.setup.periods, self.grid.step_days)

    @cached_property
    def is_counter(self) -> Flags:
        return np.array([name in self.settings.counters for name in self.settings.targets])

    def reconfigured(self, **changes: Any) -> Self:
        """With another setup."""
        setup = replace(self.setup, **changes)
        return replace(
            self, setup=setup, members={name: each.reconfigured(setup) for name, each in self.members.items()}
        )

    def blank_state(self) -> State:
        targets, controls = len(self.settings.targets), len(self.setup.knowable)
        sizes = targets, self.setup.modes, len(self.names)
        return State(
            lanes.Lanes.blank(),
            guard.Guard.blank(targets + controls),
            counters.Counters.blank(targets),
            np.zeros((targets, 3)),
            estimates.Estimates.blank(controls, self.cycles),
            Bank.blank(targets, self.cycles),
            {name: member.blank_state() for name, member in self.members.items()},
            trials.Trials.blank(*sizes),
            trials.Record.blank(*sizes),
            dependence.blank(targets),
            one_step.OneStep.blank(targets, len(self.names)),
            incidents.Watch.blank(targets),
            Trace.blank(targets),
        )

    def advance(self, state: State, chunk: Steps) -> Passage:
        """Take the state through these steps, in place."""
        count, moments, checks = len(self.settings.targets), self.calendar.moments(chunk.numbers), self.setup.checks
        values = self.calendar.with_holidays(moments, chunk.values)
        if self.settings.counters:
            values = counters.to_rises(state.counters, self.is_counter, chunk.numbers, values)
        whole, measured, tame, units, floors = guard.screen(state.guard, chunk.numbers, np.ascontiguousarray(values))
        leads, jumps, checked = lanes.schedule(state.lanes, chunk.numbers, checks.at_lead)
        controls, informed = self._controls(state, moments, leads, tame, floors)
        if values.shape[1] > count:
            whole, measured, tame = whole[:, :count].copy(), measured[:, :count].copy(), tame[:, :count].copy()
            units = units[:, :count]
        filtered = bank.track(state.bank, self.cycles, checks, moments, leads, tame)
        arrival = Arrival(moments, leads, jumps, tame, filtered.shapes, controls, informed)
        predicted = self._predicted(state, arrival)
        if checked:
            observed = trials.Observed(leads, predicted, measured, informed)
            ended = trials.track(state.record, state.trials, self.weights, *checks, filtered.offers, observed)
            dependence.observe(state.dependence, checks.leads, ended)
        expected, scores = one_step.track(state.one_step, chunk.numbers, predicted, *filtered[2:], whole, tame)
        expected *= units
        readings = np.ascontiguousarray(chunk.values[:, :count])
        if self.settings.counters:
            expected += np.where(self.is_counter, readings - values[:, :count], 0)
        shown = readings, expected, scores
        eventful = incidents.watch(state.watch, self.setup.step_days, chunk.numbers, whole, filtered.shapes, shown)
        return Passage(expected, scores, whole, arrival, eventful)

    def _controls(
        self, state: State, moments: Moments, leads: Ints, tame: Floats, floors: Floats
    ) -> tuple[Floats, Flags]:
        count = len(self.settings.targets)
        if tame.shape[1] == count:
            return np.empty((len(leads), lanes.LANES, 0)), np.ones(len(leads), bool)
        values, floors = tame[:, count:].copy(), floors[:, count:].copy()
        return estimates.track(state.estimates, self.cycles.table[0], moments, leads, self._given, values, floors)

    def _predicted(self, state: State, rows: Arrival) -> Floats:
        """(member, row, lane of either mode, target)"""
        (count, targets), modes = rows.targets.shape, self.setup.modes
        predicted = np.empty((len(self.names), count, modes, lanes.LANES, targets))
        predicted.fill(np.nan)
        for name, member in self.members.items():
            if (own := member.track(state.members[name], rows)) is not None:
                predicted[self.names.index(name)] = own.reshape(count, -1, lanes.LANES, targets)
        return predicted.reshape(len(self.names), count, -1, targets)

    @cached_property
    def _given(self) -> Flags:
        """(lane of either mode, control): which controls it gets as they turn out. Lane 0 learns, so it gets all."""
        given = np.stack([self.setup.knowable, self.setup.certain])[: self.setup.modes].repeat(lanes.LANES, axis=0)
        given[0] = True
        return given
