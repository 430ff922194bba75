"""Estimates of the controls, for when they are missing or their future is not given.

Each is a slow level, the usual departure from it at this point of the first cycle, and an autoregression on the rest.
"""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Flags, Floats, Ints
from cldssm.compiled.jit import helper, kernel
from cldssm.members.filters.cycles import FIRST_BIN, LENGTH, SHARE, Cycles, bin_of
from cldssm.members.lattice import BACKWARD, fit_lattice, step_lattice
from cldssm.time.calendar import Moments
from cldssm.time.lanes import LANES

SEEN, LEVEL, ABSENT = range(3)
LEVEL_CYCLES, SHORTEST_LEVEL_MEMORY, PROFILE_RATE = 2.0, 200.0, 0.12
LONGEST_ABSENCE = 3  # steps for which an estimate is nearly as good as the value


class Estimates(NamedTuple):
    levels: Floats  # (control, SEEN..ABSENT)
    profiles: Floats  # (control, bin); NaN before its first value
    lattice: Floats
    lanes: Floats  # (control, lane, stage): each lane's lattice, and then its level

    @classmethod
    def blank(cls, controls: int, cycles: Cycles) -> "Estimates":
        profiles = np.full((controls, int(cycles.table[1, FIRST_BIN])), np.nan)
        lattice, lanes = np.zeros((controls, 4, cycles.order)), np.zeros((controls, LANES, cycles.order + 1))
        return cls(np.zeros((controls, 3)), profiles, lattice, lanes)


@kernel
def track(
    state: Estimates, cycle: Floats, moments: Moments, leads: Ints, given: Flags, values: Floats, floors: Floats
) -> tuple[Floats, Flags]:
    """The controls (row, lane of either mode, control) that each lane gets, and which rows are informed.

    A lane gets a control as it turned out where `given` (lane of either mode, control) says so, and else its estimate.
    """
    controls, informed = np.empty((len(values), *given.shape)), np.ones(len(values), np.bool_)
    for row in range(len(values)):
        place = bin_of(cycle, moments.steps[row], moments.positions[row], moments.days[row])
        for control in range(values.shape[1]):
            level, value = state.levels[control], values[row, control]
            for lane in range(LANES):
                own = state.lanes[control, lane]
                if leads[row, lane] == 1:
                    _begin(state, control, own)
                estimate = _next(state, control, place, own, floors[row, control])
                if lane == 0 and np.isnan(value):
                    value = estimate
                for each in range(lane, len(given), LANES):
                    controls[row, each, control] = value if given[each, control] else estimate
            _learn(state, cycle, control, place, values[row, control])
            informed[row] &= not level[SEEN] or level[ABSENT] <= LONGEST_ABSENCE
    return controls, informed


@kernel
def project(state: Estimates, cycle: Floats, moments: Moments, floors: Floats) -> Floats:
    """(step, control), with zero for a control that has never had a value."""
    estimates, own = np.zeros((len(moments.steps), len(floors))), np.empty(state.lanes.shape[2])
    for control in range(len(floors)):
        _begin(state, control, own)
        for k in range(len(estimates) if state.levels[control, SEEN] else 0):
            place = bin_of(cycle, moments.steps[k], moments.positions[k], moments.days[k])
            estimates[k, control] = _next(state, control, place, own, floors[control])
    return estimates


@helper
def _begin(state: Estimates, control: int, lane: Floats) -> None:
    for stage in range(len(lane) - 1):
        lane[stage] = state.lattice[control, BACKWARD, stage]
    lane[-1] = state.levels[control, LEVEL] if state.levels[control, SEEN] else np.nan


@helper
def _next(state: Estimates, control: int, place: int, lane: Floats, floor: float) -> float:
    estimate = lane[-1] + _departure(state, control, place) + step_lattice(state.lattice, control, lane)
    return float(floor if estimate < floor else estimate)


@helper
def _departure(state: Estimates, control: int, place: int) -> float:
    return 0.0 if place < 0 or np.isnan(state.profiles[control, place]) else float(state.profiles[control, place])


@helper
def _learn(state: Estimates, cycle: Floats, control: int, place: int, value: float) -> None:
    level, usual = state.levels[control], _departure(state, control, place)
    if np.isnan(value):
        level[ABSENT] += 1
        step_lattice(state.lattice, control, state.lattice[control, BACKWARD])
        return
    level[SEEN], level[ABSENT] = level[SEEN] + 1, 0
    level[LEVEL] += (value - level[LEVEL]) / min(level[SEEN], max(LEVEL_CYCLES * cycle[LENGTH], SHORTEST_LEVEL_MEMORY))
    miss = value - level[LEVEL] - usual
    if place >= 0:
        rate = cycle[SHARE] * max(PROFILE_RATE, min(cycle[LENGTH] / level[SEEN], 1.0))
        state.profiles[control, place] = miss if np.isnan(state.profiles[control, place]) else usual + rate * miss
    fit_lattice(state.lattice, control, miss, level[SEEN])
