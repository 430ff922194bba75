"""Every member's prediction, along the lanes as rows arrive and along the future on request.

A stream with controls runs each lane twice: with the controls that turn out to be true, and with those that it
estimated at the lane's origin. These are its two modes, and each has a blend of its own.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cldssm.arrays import Flags, Floats, Ints
from cldssm.combiner.lanes import LANES
from cldssm.members.dssm.model import DeepModel
from cldssm.members.dssm.series import Series
from cldssm.members.filters import baselines
from cldssm.members.regression import atoms, kalman
from cldssm.members.regression.design import Design, design_for, lags_of, mean_rates, season_days
from cldssm.time.calendar import Moments
from cldssm.time.periods import PERIODS, Periods

NAMES = (
    "structural",
    "structural with controls",
    "network",
    "autoregression",
    "last value",
    "trend",
    *(f"{kind} profile {cycle + 1}" for cycle in range(PERIODS) for kind in ("quick", "slow")),
)
PLAIN, DRIVEN, NETWORK, FIRST_BASELINE = range(4)


class MemberState(NamedTuple):
    baselines: baselines.Baselines
    plain: kalman.Regression
    estimates: baselines.Baselines  # of the controls
    controls: atoms.Controls
    driven: kalman.Regression
    network: Any


class Arrival(NamedTuple):
    """Rows as the members take them: in their own units, and without wild values."""

    moments: Moments
    leads: Ints
    jumps: Ints
    targets: Floats
    controls: Floats
    control_floors: Floats


class Tracked(NamedTuple):
    members: Floats  # (mode, row, lane, target, member)
    shifts: Flags  # (row, target)
    series: Series
    signals: kalman.Signals


@dataclass(frozen=True)
class Members:
    step_days: float
    reach: int
    wanted: Flags  # by lead: whether a lane's prediction is needed there
    knowable: Flags  # by control: its future can be given
    certain: Flags  # by control: its future is always known
    periods: Periods
    tuning: Floats  # (PLAIN or DRIVEN, target, group, VARIANCE or SPEED)
    network: DeepModel

    @property
    def modes(self) -> int:
        return 2 if (self.knowable & ~self.certain).any() else 1

    def design(self, member: int) -> Design:
        return design_for(self.step_days, len(self.knowable) if member == DRIVEN else 0)

    @cached_property
    def _dynamics(self) -> list[kalman.Dynamics]:
        return [self.design(member).dynamics(self.tuning[member]) for member in (PLAIN, DRIVEN)]

    @cached_property
    def _given(self) -> Flags:
        """(mode, lane, control): which controls a lane gets as they turn out to be. Lane 0 learns, so it gets all."""
        given = np.repeat(np.stack([self.knowable, self.certain])[: self.modes, None], LANES, axis=1)
        given[0, 0] = True
        return given

    def blank_state(self) -> MemberState:
        targets, controls, lanes = self.tuning.shape[1], len(self.knowable), self.modes * LANES
        return MemberState(
            baselines.Baselines.blank(targets, self.periods, len(NAMES) - FIRST_BASELINE, LANES, self.reach),
            kalman.Regression.blank(targets, len(self.design(PLAIN).time), LANES),
            baselines.Baselines.blank(controls, self.periods.shortest(), 1, LANES, self.reach),
            atoms.Controls.blank(controls, lanes, lags_of(self.step_days)),
            kalman.Regression.blank(targets if controls else 0, len(self.design(DRIVEN).time), lanes),
            self.network.blank_state(lanes),
        )

    def track(self, state: MemberState, rows: Arrival) -> Tracked:
        (steps, days, positions, *_), leads = rows.moments, rows.leads
        count, targets = rows.targets.shape
        members = np.full((self.modes, count, LANES, targets, len(NAMES)), np.nan)
        members[..., FIRST_BASELINE:], shapes = baselines.track(
            state.baselines, self.periods, steps, positions, leads, rows.targets
        )
        signals = kalman.Signals(self._calendar(rows.moments), shapes, np.empty((count, LANES, 0), np.float32))
        members[..., PLAIN], shifts = kalman.track(
            state.plain, self._dynamics[PLAIN], signals, leads, self.wanted, rows.jumps, rows.targets
        )
        controls: Floats = np.empty((count, LANES, 0))
        if len(self.knowable):
            controls, leads = self._lane_controls(state, rows), np.concatenate([leads] * self.modes, axis=1)
            control_atoms = atoms.track_controls(state.controls, mean_rates(self.step_days), leads, controls)
            signals = signals._replace(controls=control_atoms)
            driven, _ = kalman.track(
                state.driven, self._dynamics[DRIVEN], signals, leads, self.wanted, rows.jumps, rows.targets
            )
            members[..., DRIVEN] = self._by_mode(driven)
            controls[np.isnan(controls)] = 0  # a control that has never had a value
        if self.network.trained:
            members[..., NETWORK] = self._by_mode(
                self.network.track(state.network, steps, days, rows.targets, controls, leads == 1)
            )
        return Tracked(members, shifts, Series(steps, days, rows.targets, controls[:, 0]), signals)

    def completed(self, state: MemberState, moments: Moments, controls: Floats, floors: Floats) -> Floats:
        """The future controls, with an estimate for each NaN."""
        missing = np.isnan(controls)
        if not missing.any():
            return controls
        estimates, _ = baselines.project(state.estimates, self.periods.shortest(), moments.steps, moments.positions)
        return np.where(missing, np.fmax(np.nan_to_num(estimates[:, :, 0]), floors), controls)

    def project(self, state: MemberState, moments: Moments, controls: Floats, jump: int) -> Floats:
        """The members (step, target, member) for steps that start `jump` steps after the next one."""
        count, targets = len(moments.steps), self.tuning.shape[1]
        members = np.full((count, targets, len(NAMES)), np.nan)
        members[..., FIRST_BASELINE:], shapes = baselines.project(
            state.baselines, self.periods, moments.steps, moments.positions
        )
        signals = kalman.Signals(self._calendar(moments), shapes[:, None], np.empty((count, 1, 0), np.float32))
        members[..., PLAIN] = kalman.project(state.plain, self._dynamics[PLAIN], signals, jump)
        if len(self.knowable):
            control_atoms = atoms.project_controls(state.controls, mean_rates(self.step_days), controls)
            signals = signals._replace(controls=control_atoms[:, None])
            members[..., DRIVEN] = kalman.project(state.driven, self._dynamics[DRIVEN], signals, jump)
        if self.network.trained:
            members[..., NETWORK] = self.network.project(state.network, moments.days, controls)
        return members

    def _calendar(self, moments: Moments) -> Floats:
        return atoms.calendar_atoms(
            self.periods, season_days(self.step_days), moments.steps, moments.days, moments.holidays
        )

    def _lane_controls(self, state: MemberState, rows: Arrival) -> Floats:
        """(row, lane of either mode, control). A missing value takes its one-step estimate."""
        steps, _, positions, *_ = rows.moments
        estimates, _ = baselines.track(
            state.estimates, self.periods.shortest(), steps, positions, rows.leads, rows.controls
        )
        estimates = np.maximum(estimates[..., 0], rows.control_floors[:, None])
        actual = np.where(np.isnan(rows.controls), estimates[:, 0], rows.controls)
        return np.where(self._given, actual[:, None, None], estimates[:, None]).reshape(len(steps), -1, actual.shape[1])

    def _by_mode(self, predicted: Floats) -> Floats:
        return predicted.reshape(len(predicted), self.modes, LANES, -1).swapaxes(0, 1)
