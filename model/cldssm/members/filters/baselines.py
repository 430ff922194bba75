"""Members that look at one column alone: an autoregression, the last value, a trend, and two profiles for each cycle.

The quick profile stands in for "the same as last season". The slow one holds the usual departure from a level.
"""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.compiled.jit import helper, kernel
from cldssm.members.filters import trend
from cldssm.members.filters.lattice import BACKWARD, ORDER, fit_lattice, step_lattice
from cldssm.members.filters.runs import lasting_shift
from cldssm.time.periods import Periods

AUTOREGRESSION, LAST_VALUE, TREND, FIRST_PROFILE = range(4)  # then a quick and a slow profile for each cycle
FIRST_RATE, QUICK_RATE = 0.97, 0.6  # how much of the first cycle, and of each later one, the quick profile takes
SLOW_RATE = 0.12
LEVEL_CYCLES, SHORTEST_LEVEL_MEMORY = 2.0, 200.0
GROWTH_CYCLES, SHORTEST_GROWTH_MEMORY, CLEAR_GROWTH = 3.0, 24.0, 0.75
LARGEST_UPDATE = 4.0  # usual misses
LARGEST_SHAPE = 30.0  # spreads
SPREAD_MEMORY = 5000
SEEN, LEVEL, MISS, SPREAD, GROWTH, CHANGE, RUN = range(7)


class Baselines(NamedTuple):
    last: Floats  # (column)
    quick: Floats  # (column, bin)
    slow: Floats  # (column, bin)
    levels: Floats  # (column, cycle, SEEN..RUN)
    lattice: Floats  # (column, BACKWARD..REFLECTION, stage)
    trends: Floats  # (column, trend.SEEN..LAST_ERROR)
    rises: Floats  # (column, bin of the first cycle)
    paths: Floats  # (lane's lead, column, member): what each lane was issued; lane 0 has one lead
    origins: Floats  # (lane, column, cycle, 2): level and spread when it was issued

    @classmethod
    def blank(cls, columns: int, periods: Periods, members: int, lanes: int, reach: int) -> "Baselines":
        bins, cycles = (columns, periods.first_bin[-1]), len(periods.length)
        trending = columns if members > TREND else 0
        return cls(
            np.full(columns, np.nan),
            np.full(bins, np.nan),
            np.full(bins, np.nan),
            np.zeros((columns, cycles, RUN + 1)),
            np.zeros((columns, 4, ORDER)),
            np.zeros((trending, trend.LAST_ERROR + 1)),
            np.zeros((trending, periods.first_bin[1])),
            np.zeros((1 + (lanes - 1) * reach, columns, members)),
            np.zeros((lanes, columns, cycles, 2)),
        )

    def forget_cycle(self, periods: Periods, cycle: int) -> None:
        if cycle < self.levels.shape[1]:
            bins = slice(*periods.first_bin[cycle : cycle + 2])
            self.quick[:, bins] = self.slow[:, bins] = np.nan
            self.levels[:, cycle] = 0
        if cycle == 0:
            self.trends[:] = self.rises[:] = 0


@kernel
def track(
    state: Baselines, periods: Periods, steps: Ints, positions: Ints, leads: Ints, values: Floats
) -> tuple[Floats, Floats]:
    """Each lane's members (row, lane, column, member) and shapes (row, lane, column, cycle), then learn the row.

    `positions` count steps on the local clock. A shape is a slow profile in units of its column's spread.
    """
    (rows, lanes), (columns, members) = leads.shape, state.paths.shape[1:]
    reach = (len(state.paths) - 1) // (lanes - 1)
    predicted = np.empty((rows, lanes, columns, members))
    shapes = np.empty((rows, lanes, columns, len(periods.length)), np.float32)
    bins, backward = np.empty((reach, len(periods.length)), np.int64), np.empty(ORDER)
    for row in range(rows):
        for lane in range(lanes):
            start = 1 + (lane - 1) * reach if lane else 0
            if leads[row, lane] == 1:
                length = reach if lane else 1
                for lead in range(length):
                    _find_bins(periods, steps[row] + lead, positions[row] + lead, bins[lead])
                _issue(state, bins, backward, state.paths[start : start + length], state.origins[lane])
            path = state.paths[start + max(leads[row, lane] - 1, 0)]
            for column in range(columns):
                for member in range(members):
                    predicted[row, lane, column, member] = path[column, member]
            _shapes_of(path, state.origins[lane], shapes[row, lane])
        for column in range(columns):
            _learn(state, periods, bins[0], column, values[row, column])
    return predicted, shapes


@kernel
def project(state: Baselines, periods: Periods, steps: Ints, positions: Ints) -> tuple[Floats, Floats]:
    """The members (step, column, member) and shapes (step, column, cycle) from here on."""
    columns, members = state.paths.shape[1:]
    bins = np.empty((len(steps), len(periods.length)), np.int64)
    for lead in range(len(steps)):
        _find_bins(periods, steps[lead], positions[lead], bins[lead])
    path, origin = np.empty((len(steps), columns, members)), np.empty_like(state.origins[0])
    _issue(state, bins, np.empty(ORDER), path, origin)
    shapes = np.empty((len(steps), columns, len(periods.length)), np.float32)
    for lead in range(len(steps)):
        _shapes_of(path[lead], origin, shapes[lead])
    return path, shapes


@helper
def _find_bins(periods: Periods, step: int, position: int, bins: Ints) -> None:
    for cycle in range(len(bins)):
        length, first = periods.length[cycle], periods.first_bin[cycle]
        bins[cycle] = -1
        if length >= 2:
            count = min(round(length), periods.first_bin[cycle + 1] - first)
            phase = ((step if periods.found[cycle] else position) + 0.5) / length + periods.offset[cycle]
            bins[cycle] = first + max(min(int((phase - np.floor(phase)) * count), count - 1), 0)


@helper
def _departure(slow: Floats, column: int, place: int) -> float:
    return 0.0 if place < 0 or np.isnan(slow[column, place]) else float(slow[column, place])


@helper
def _issue(state: Baselines, bins: Ints, backward: Floats, path: Floats, origin: Floats) -> None:
    last, quick, slow, levels, lattice = state.last, state.quick, state.slow, state.levels, state.lattice
    for column in range(len(last)):
        for stage in range(ORDER):
            backward[stage] = lattice[column, BACKWARD, stage]
        for lead in range(len(path)):
            usual = levels[column, 0, LEVEL] + _departure(slow, column, bins[lead, 0])
            ahead = step_lattice(lattice, column, backward)
            path[lead, column, AUTOREGRESSION] = np.nan if np.isnan(last[column]) else usual + ahead
        for cycle in range(bins.shape[1]):
            origin[column, cycle, 0] = levels[column, cycle, LEVEL]
            origin[column, cycle, 1] = levels[column, cycle, SPREAD]
        if path.shape[2] <= FIRST_PROFILE:
            continue
        for cycle in range(bins.shape[1]):
            _issue_profiles(levels[column, cycle], quick[column], slow[column], bins, cycle, path[:, column])
        risen = state.trends[column, trend.LEVEL] if state.trends[column, trend.SEEN] else np.nan
        for lead in range(len(path)):
            risen += state.rises[column, max(bins[lead, 0], 0)] - state.trends[column, trend.UNPROVEN]
            path[lead, column, LAST_VALUE], path[lead, column, TREND] = last[column], risen


@helper
def _issue_profiles(level: Floats, quick: Floats, slow: Floats, bins: Ints, cycle: int, path: Floats) -> None:
    """The quick profile gets the growth from one cycle to the next, as far as that stands out of the changes."""
    growth = level[GROWTH] * min((level[GROWTH] / (CLEAR_GROWTH * level[CHANGE] + 1e-300)) ** 4, 1.0)
    for lead in range(len(path)):
        place, member = bins[lead, cycle], FIRST_PROFILE + 2 * cycle
        path[lead, member] = quick[place] + growth if place >= 0 else np.nan
        path[lead, member + 1] = level[LEVEL] + slow[place] if place >= 0 else np.nan


@helper
def _shapes_of(members: Floats, origin: Floats, shapes: Floats) -> None:
    if members.shape[1] <= FIRST_PROFILE:
        return
    for column in range(shapes.shape[0]):
        for cycle in range(shapes.shape[1]):
            departure = members[column, FIRST_PROFILE + 2 * cycle + 1] - origin[column, cycle, 0]
            shape = departure / origin[column, cycle, 1]
            shapes[column, cycle] = 0.0 if np.isnan(shape) else min(max(shape, -LARGEST_SHAPE), LARGEST_SHAPE)


@helper
def _learn(state: Baselines, periods: Periods, bins: Ints, column: int, value: float) -> None:
    if column < len(state.trends):
        length = max(periods.length[0], 1.0)
        rises = state.rises[column, : round(length)]
        trend.learn_trend(state.trends[column], rises, max(bins[0], 0), length, value)
    if np.isnan(value):
        step_lattice(state.lattice, column, state.lattice[column, BACKWARD])
        return
    usual = _departure(state.slow, column, bins[0])
    for cycle in range(len(bins)):
        if cycle == 0 or bins[cycle] >= 0:
            share = min(1.0, (periods.first_bin[cycle + 1] - periods.first_bin[cycle]) / periods.length[cycle])
            level = state.levels[column, cycle]
            _learn_cycle(
                level, state.quick[column], state.slow[column], bins[cycle], periods.length[cycle], share, value
            )
    level = state.levels[column, 0]
    fit_lattice(state.lattice, column, value - level[LEVEL] - usual, level[SEEN])
    state.last[column] = value


@helper
def _learn_cycle(
    level: Floats, quick: Floats, slow: Floats, place: int, length: float, share: float, value: float
) -> None:
    """`share` is the part of its bin that one step covers."""
    if not level[SEEN]:
        level[LEVEL] = value
    level[SEEN] += 1
    first_visit = place >= 0 and np.isnan(slow[place])
    miss = value - level[LEVEL] - (0.0 if place < 0 or first_visit else slow[place])
    if level[SEEN] > 3 * max(length, 8) and level[MISS] > 0:
        shift = lasting_shift(level[RUN:], miss, level[MISS])
        level[LEVEL] += shift
        miss = min(max(miss - shift, -LARGEST_UPDATE * level[MISS]), LARGEST_UPDATE * level[MISS])
    level[MISS] += (abs(miss) - level[MISS]) / min(level[SEEN], max(4 * length, SHORTEST_LEVEL_MEMORY))
    departure = miss if place < 0 or first_visit else miss + slow[place]
    level[SPREAD] += (1.25 * abs(departure) - level[SPREAD]) / min(level[SEEN], SPREAD_MEMORY)
    # The level follows the departure, not the miss, which keeps the profile centred on zero.
    drift = departure / min(level[SEEN], max(LEVEL_CYCLES * length, SHORTEST_LEVEL_MEMORY))
    level[LEVEL] += drift
    if first_visit:
        quick[place], slow[place] = value - (1 - FIRST_RATE) * miss, miss - drift
    elif place >= 0:
        memory = min(max(level[SEEN] - length, 1.0), max(GROWTH_CYCLES * length, SHORTEST_GROWTH_MEMORY))
        level[GROWTH] += (value - quick[place] - level[GROWTH]) / memory
        level[CHANGE] += (abs(value - quick[place]) - level[CHANGE]) / memory
        quick[place] += (1 - (1 - QUICK_RATE) ** share if share < 1 else QUICK_RATE) * (value - quick[place])
        slow[place] += share * max(SLOW_RATE, min(length / level[SEEN], 1.0)) * miss
