"""Run the bank along rows, and read it at an origin."""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.compiled.jit import helper, kernel, subroutine
from cldssm.members.filters import state as s
from cldssm.members.filters.cycles import CYCLES, Cycles, bin_of
from cldssm.members.filters.learning import correction_factor, learn_cycles, learn_plain
from cldssm.members.filters.offer import (
    CANDIDATES,
    FEATURES,
    FIRST_KNOT,
    LEAD_FEATURES,
    Offers,
    Start,
    describe,
    offer_leads,
    shape_of,
    usual_cycle,
    usual_value,
)
from cldssm.members.lattice import BACKWARD, fit_lattice, step_lattice
from cldssm.time.calendar import Moments
from cldssm.time.lanes import CHECKS, LANES, Checks


class Filtered(NamedTuple):
    offers: Offers  # one for each trial that the rows started, in order
    shapes: Floats  # (row, lane, target, cycle), at the leads that are scored
    expected: Floats  # (row, target): the one-step forecast of the filter that has erred least
    deviations: Floats  # (row, target): how much more than usual the values vary at this point of their cycle


def track(bank: s.Bank, cycles: Cycles, checks: Checks, moments: Moments, leads: Ints, values: Floats) -> Filtered:
    """Offer a forecast wherever a lane starts, and learn the values (row, target)."""
    steps, days, positions, _ = moments
    *offers, shapes, expected, deviations = _track(bank, *cycles[:2], *checks, steps, days, positions, leads, values)
    return Filtered(Offers(*offers), shapes, expected, deviations)


def project(bank: s.Bank, cycles: Cycles, moments: Moments) -> tuple[Offers, Floats]:
    """The offer for consecutive future steps, and the shapes (target, step, cycle)."""
    changes = moments.positions - moments.steps
    first = Start(int(moments.steps[0]), int(moments.positions[0]), float(moments.days[0]), changes - changes[0])
    *offers, shapes = _project(bank, *cycles[:2], first, len(moments.steps))
    return Offers(*offers), shapes[:, : len(moments.steps)]


@kernel
def _track(
    bank: s.Bank,
    cycles: Floats,
    step_days: float,
    checked: Ints,
    check_at: Ints,
    steps: Ints,
    days: Floats,
    positions: Ints,
    leads: Ints,
    values: Floats,
) -> tuple[Floats, Floats, Floats, Floats, Floats, Floats]:
    (rows, targets), starts = values.shape, 0
    for row in range(rows):
        for lane in range(1, LANES):
            starts += leads[row, lane] == 1
    offers, scratch, places = _empty_offers(starts, targets, 1), np.empty((6, CANDIDATES)), np.empty(CYCLES, np.int64)
    shapes = np.zeros((rows, LANES, targets, s.SHAPES), np.float32)
    expected, deviations = np.empty((rows, targets)), np.empty((rows, targets))
    for target in range(targets):
        traits, plain, seasonal = bank.traits[target], bank.plain[target], bank.seasonal[target]
        bins, issued, start = bank.bins[target], bank.shapes[target], 0
        for row in range(rows):
            now = steps[row], positions[row], days[row]
            for lane in range(1, LANES):
                if leads[row, lane] == 1:
                    first = Start(steps[row], positions[row], days[row], steps[:0])
                    _offer(bank, target, cycles, step_days, first, checked, scratch, offers, start, issued[lane])
                    start += 1
                for cycle in range(s.SHAPES if check_at[leads[row, lane]] >= 0 else 0):
                    shapes[row, lane, target, cycle] = issued[lane, check_at[leads[row, lane]], cycle]
            for cycle in range(CYCLES):
                places[cycle] = bin_of(cycles[cycle], *now)
                if cycle < s.SHAPES:
                    shapes[row, 0, target, cycle] = shape_of(traits, plain, seasonal[cycle], bins, places[cycle])
            expected[row, target], deviations[row, target] = _best_guess(traits, plain, seasonal, bins, places)
            _learn(bank, target, cycles, places, steps[row], values[row, target], scratch[0])
    return offers.frames, offers.features, offers.leads, shapes, expected, deviations


@kernel
def _project(
    bank: s.Bank, cycles: Floats, step_days: float, first: Start, count: int
) -> tuple[Floats, Floats, Floats, Floats]:
    targets, blocks = len(bank.traits), -(-count // CHECKS)
    offers, scratch = _empty_offers(1, targets, blocks), np.empty((6, CANDIDATES))
    leads, shapes = np.arange(1, blocks * CHECKS + 1), np.empty((targets, blocks * CHECKS, s.SHAPES), np.float32)
    for target in range(targets):
        _offer(bank, target, cycles, step_days, first, leads, scratch, offers, 0, shapes[target])
    return offers.frames, offers.features, offers.leads, shapes


@subroutine
def _empty_offers(origins: int, targets: int, blocks: int) -> Offers:
    return Offers(
        np.empty((origins, targets, FIRST_KNOT + s.KNOTS)),
        np.empty((origins, targets, FEATURES), np.float32),
        np.empty((origins, targets, blocks, CANDIDATES + LEAD_FEATURES, CHECKS), np.float32),
    )


@helper
def _offer(
    bank: s.Bank,
    target: int,
    cycles: Floats,
    step_days: float,
    first: Start,
    leads: Ints,
    scratch: Floats,
    offers: Offers,
    origin: int,
    shapes: Floats,
) -> None:
    frame, features = offers.frames[origin, target], offers.features[origin, target]
    end = describe(
        bank.traits[target], bank.plain[target], bank.quantiles[target], bank.seasonal[target], cycles, frame, features
    )
    features[end], features[end + 1] = np.log(min(max(step_days, 1e-4), 400.0)) / 4 * (step_days > 0), not step_days
    offer_leads(bank, target, cycles, step_days, first, leads, frame, scratch, offers.leads[origin, target], shapes)


@helper
def _best_guess(traits: Floats, plain: Floats, seasonal: Floats, bins: Floats, places: Ints) -> tuple[float, float]:
    if not traits[s.SEEN]:
        return np.nan, 1.0
    guess, least, deviation = plain[s.LEVEL, 0], plain[s.LEVEL_ERROR, 0], 1.0
    for k in range(s.TRENDS):
        if plain[s.LEVEL_ERROR, k] < least:
            guess, least = plain[s.LEVEL, k], plain[s.LEVEL_ERROR, k]
        if plain[s.TREND_ERROR, k] < least:
            guess, least = plain[s.TREND, k] + plain[s.SLOPE, k], plain[s.TREND_ERROR, k]
    for cycle in range(CYCLES):
        filters, own = seasonal[cycle], bins[max(places[cycle], 0)]
        if places[cycle] < 0 or not own[s.COUNT] or filters[s.TOTALS, s.VISITS] < 8:
            continue
        medium = traits[s.ANCHOR] + traits[s.UNIT] * own[s.MEDIUM]
        for k in range(s.VARIANTS):
            if filters[s.ADDED_ERROR, k] < least:
                guess, least = medium + filters[s.CORRECTION, k], filters[s.ADDED_ERROR, k]
            if filters[s.SCALED_ERROR, k] < least:
                guess, least = medium * correction_factor(filters, k, plain[s.CHANGE, 2]), filters[s.SCALED_ERROR, k]
        if cycle == 0 and own[s.COUNT] > 2:
            deviation = traits[s.UNIT] * own[s.DEVIATION] / (filters[s.ADDED_ERROR, 2] + 1e-300)
    return guess, deviation


@helper
def _learn(bank: s.Bank, target: int, cycles: Floats, places: Ints, step: int, value: float, scratch: Floats) -> None:
    traits, plain, seasonal, bins = bank.traits[target], bank.plain[target], bank.seasonal[target], bank.bins[target]
    backward = bank.lattice[target, BACKWARD]
    if np.isnan(value):
        step_lattice(bank.lattice, target, backward)
    elif traits[s.SEEN]:
        for k in range(len(backward)):
            scratch[k] = backward[k]
        usual = usual_cycle(cycles, bins, places[-1])
        residual = value - usual_value(traits, plain, seasonal, bins, usual, places[usual])
        error = abs(residual - step_lattice(bank.lattice, target, scratch))
        traits[s.AUTOREGRESSION_ERROR] += (error - traits[s.AUTOREGRESSION_ERROR]) / min(traits[s.SEEN], 100.0)
        fit_lattice(bank.lattice, target, residual, traits[s.SEEN])
    learn_cycles(traits, plain, seasonal, bins, cycles, places, value)
    if not np.isnan(value):
        elapsed = min(max(step - traits[s.LAST_STEP], 1.0), traits[s.SEEN] + 1)
        learn_plain(traits, plain, bank.quantiles[target], value, elapsed)
        traits[s.LAST_STEP] = step
