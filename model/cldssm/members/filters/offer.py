"""What the bank offers the combiner at one origin: candidates for each lead, and features free of the stream's unit."""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.compiled.jit import helper
from cldssm.members.filters import state as s
from cldssm.members.filters.cycles import BINS, BY_KIND_OF_DAY, CYCLES, FIRST_BIN, KIND, LENGTH, bin_of
from cldssm.members.filters.learning import correction_factor
from cldssm.members.lattice import step_lattice
from cldssm.time.lanes import CHECKS

MOVING_CYCLES = 2  # whose rises and moves are summed along the leads
PLAIN_CANDIDATES = s.LEVELS + s.ROBUSTS + s.TRENDS + 2 + MOVING_CYCLES
CYCLE_CANDIDATES, CYCLE_LEAD_FEATURES = 22, 6
CANDIDATES = PLAIN_CANDIDATES + CYCLES * CYCLE_CANDIDATES
LEAD_FEATURES = 3 + MOVING_CYCLES + CYCLES * CYCLE_LEAD_FEATURES
FEATURES = 15 + 3 * s.LEVELS + len(s.CHANGE_STEPS) + s.ROBUSTS + 3 * s.TRENDS + s.KNOTS + CYCLES * (2 + 7 * s.VARIANTS)
LAST_VALUE, SEASONAL_NAIVE = 0, PLAIN_CANDIDATES + s.QUICK
CENTRE, SCALE, FLOOR, FIRST_KNOT = range(4)
LARGEST = 1e6  # scales
LONGEST_LEAD = 600.0  # that the network has seen often; it is told of none longer


class Offers(NamedTuple):
    """The first axes of every array are the origin and the target. Candidates are (value - CENTRE) / SCALE."""

    frames: Floats  # CENTRE, SCALE, then in those units the FLOOR and the quantiles of the past
    features: Floats
    leads: Floats  # (block, candidates and then lead features, lead in the block); an absent candidate is NaN


class Start(NamedTuple):
    """The moment of lead 1."""

    step: int
    position: int
    day: float
    changes: Ints  # by step from there on: how many steps the local clock has moved. Trials go without.


@helper
def describe(
    traits: Floats, plain: Floats, quantiles: Floats, seasonal: Floats, cycles: Floats, frame: Floats, out: Floats
) -> int:
    """Fill the frame and the features, but for the last two, whose place it gives."""
    seen, centre = traits[s.SEEN], plain[s.LEVEL, 2]
    scale = scale_of(traits, plain, seasonal)
    frame[CENTRE], frame[SCALE] = centre if seen else np.nan, scale
    frame[FLOOR] = -LARGEST if traits[s.NEGATIVE] else max(-centre / scale, -LARGEST)
    out[0], out[1], out[2] = np.log(seen + 1) / 3 - 2, np.log1p(traits[s.SINCE_CHANGE]) / 2, traits[s.NEGATIVE]
    out[3], out[4], out[5], out[6] = traits[s.ZEROS], traits[s.REPEATS], traits[s.SKEW], traits[s.RISES]
    out[7], out[8], out[9] = 10 * traits[s.TAILS], traits[s.AT_TOP], traits[s.WHOLE] ** 8 * min(1 / scale, 3.0)
    out[10], out[11] = _size(traits[s.AUTOREGRESSION_ERROR], scale), _signed(min(-frame[FLOOR], 300.0)) / 2
    out[12] = _size(traits[s.MOVE], scale)
    i = 13
    for k in range(s.LEVELS):
        out[i], out[i + 1] = _size(plain[s.LEVEL_ERROR, k], scale), _signed((plain[s.LEVEL, k] - centre) / scale)
        out[i + 2] = plain[s.LEVEL_BIAS, k] / (plain[s.LEVEL_ERROR, k] + 1e-3 * scale)
        i += 3
    for k in range(len(s.CHANGE_STEPS)):
        out[i], i = _size(plain[s.CHANGE, k], scale), i + 1
    for k in range(s.ROBUSTS):
        out[i], i = _size(plain[s.ROBUST_ERROR, k], scale), i + 1
    for k in range(s.TRENDS):
        out[i], out[i + 1] = _size(plain[s.TREND_ERROR, k], scale), _size(plain[s.TREND_LATELY, k], scale)
        out[i + 2], i = _signed(3 * plain[s.SLOPE, k] / scale), i + 3
    for k in range(s.KNOTS):
        frame[FIRST_KNOT + k] = framed((quantiles[k] - centre) / scale, frame[FIRST_KNOT + k - 1])
        out[i], i = _signed((quantiles[k] - quantiles[s.KNOTS // 2]) / scale), i + 1
    for cycle in range(CYCLES):
        own, i = out[i : i + 2 + 7 * s.VARIANTS], i + 2 + 7 * s.VARIANTS
        _describe_cycle(seasonal[cycle], cycles[cycle, LENGTH], scale, own)
    return i


@helper
def scale_of(traits: Floats, plain: Floats, seasonal: Floats) -> float:
    """About the error of a good forecast a few steps ahead. Before any error is known, the value's size stands in."""
    error, seen = plain[s.LEVEL_ERROR, 2], max(traits[s.SEEN], 1.0)
    for cycle in range(CYCLES):
        if seasonal[cycle, s.TOTALS, s.VISITS] > 3:
            error = min(error, seasonal[cycle, s.ADDED_ERROR, 2])
    error = 0.6 * error + 0.25 * plain[s.CHANGE, 2] + 0.15 * plain[s.CHANGE, 1] + 0.01 * plain[s.LEVEL_ERROR, 5]
    size = abs(plain[s.LEVEL, 2])
    return float(error + size * (0.4 * 0.4 ** min(seen - 1, 60.0) + 1e-13) + 1e-140)


@helper
def _describe_cycle(filters: Floats, length: float, scale: float, out: Floats) -> None:
    visits = filters[s.TOTALS, s.VISITS]
    for k in range(len(out)):
        out[k] = 0
    if not visits or length < 2:
        return
    out[0], out[1] = np.log1p(visits / length), np.log(length) / 3
    for k in range(s.VARIANTS):
        i, added = 2 + 7 * k, filters[s.ADDED_ERROR, k]
        out[i], out[i + 1] = _size(filters[s.ERROR, k], scale), _size(filters[s.LATELY, k], scale)
        out[i + 2], out[i + 3] = filters[s.BIAS, k] / (filters[s.ERROR, k] + 1e-3 * scale), _size(added, scale)
        out[i + 4] = min(max(3 * (_size(filters[s.SCALED_ERROR, k], scale) - out[i + 3]), -3.0), 3.0)
        out[i + 5] = _size(filters[s.SMOOTHED_ERROR, k], scale)
        out[i + 6] = _signed(filters[s.CORRECTION, k] / scale)


@helper
def offer_plain(traits: Floats, plain: Floats, quantiles: Floats, lead: float, out: Floats) -> None:
    for k in range(s.LEVELS):
        out[k] = plain[s.LEVEL, k]
    for k in range(s.ROBUSTS):
        out[s.LEVELS + k] = plain[s.ROBUST, k]
    for k in range(s.TRENDS):
        out[s.LEVELS + s.ROBUSTS + k] = plain[s.TREND, k] + plain[s.SLOPE, k] * _reach(lead, traits[s.SEEN])
    out[s.LEVELS + s.ROBUSTS + s.TRENDS] = quantiles[s.KNOTS // 2]


@helper
def offer_cycle(
    traits: Floats,
    filters: Floats,
    bins: Floats,
    cycle: Floats,
    place: int,
    lead: float,
    base: float,
    scale: float,
    out: Floats,
    features: Floats,
) -> None:
    """`base` is what the cycle's excess is added to."""
    anchor, unit, own, length = traits[s.ANCHOR], traits[s.UNIT], bins[place], cycle[LENGTH]
    medium, reach, positive = anchor + unit * own[s.MEDIUM], _reach(lead, traits[s.SEEN]), not traits[s.NEGATIVE]
    for k in range(s.VARIANTS):
        out[k] = anchor + unit * own[k]
        season = unit * own[s.SEASON + k]
        flat, sloped = filters[s.SMOOTHED, k], filters[s.SMOOTHED, k] + reach * filters[s.SMOOTHED_SLOPE, k]
        out[4 + k] = anchor + season + flat if k < 2 else season * (1 + flat) if positive else np.nan
        out[8 + k] = anchor + season + sloped if k < 2 else season * (1 + sloped) if positive else np.nan
    for k in range(3):
        out[12 + k] = medium + filters[s.CORRECTION, k]
    for k in range(2):
        out[15 + k] = medium * correction_factor(filters, k + 1, scale) if positive else np.nan
    out[17] = out[s.QUICK] + filters[s.BIAS, s.QUICK] * np.ceil((reach - 1e-3) / length)
    near, near_deviation = _around(bins, cycle, place, 1, s.MEDIUM)
    far, far_deviation = _around(bins, cycle, place, max(2, int(cycle[BINS]) // 24), s.SLOW)
    out[18] = anchor + unit * near + filters[s.CORRECTION, 2]
    out[19] = anchor + unit * far + filters[s.BIAS, s.SLOW] / 2
    usual, excess = anchor + unit * own[s.BASE], unit * own[s.EXCESS]
    out[20] = base + excess
    out[21] = base * min(max(1 + excess / (abs(usual) + scale / 2), 0.0), 20.0) if positive else np.nan
    turn = 2 * (lead / length - np.floor(lead / length))
    features[0], features[1], features[2] = 1 - 1 / (1 + own[s.COUNT]), min(lead / length, 2.0), 2 * abs(1 - turn) - 1
    features[3], features[4] = _size(unit * own[s.DEVIATION], scale), _size(unit * near_deviation, scale)
    features[5] = _size(unit * far_deviation, scale)


@helper
def _around(bins: Floats, cycle: Floats, place: int, width: int, field: int) -> tuple[float, float]:
    """The mean profile and deviation of up to five bins, spread over `width` on either side."""
    first, count = int(cycle[FIRST_BIN]), int(cycle[BINS])
    total = deviation = known = 0.0
    for k in range(-min(width, 2), min(width, 2) + 1):
        other = place + k * max(width // 2, 1)
        other += count * ((other < first) - (other >= first + count))
        if first <= other < first + count and bins[other, s.COUNT]:
            total, deviation, known = total + bins[other, field], deviation + bins[other, s.DEVIATION], known + 1
    return total / known, deviation / known


@helper
def shape_of(traits: Floats, plain: Floats, filters: Floats, bins: Floats, place: int) -> float:
    """A slow profile's departure from its mean, in units of the values' spread."""
    if place < 0 or not bins[place, s.COUNT]:
        return 0.0
    departure = traits[s.ANCHOR] + traits[s.UNIT] * bins[place, s.SLOW] - filters[s.TOTALS, s.CENTRE]
    return float(min(max(departure / (1.25 * plain[s.LEVEL_ERROR, s.LEVELS - 2] + 1e-300), -30.0), 30.0))


@helper
def offer_leads(
    bank: s.Bank,
    target: int,
    cycles: Floats,
    step_days: float,
    first: Start,
    leads: Ints,
    frame: Floats,
    scratch: Floats,
    out: Floats,
    shapes: Floats,
) -> None:
    """Fill `out` (block, row, lead in the block) and `shapes` (lead, cycle)."""
    traits, plain, seasonal, bins = bank.traits[target], bank.plain[target], bank.seasonal[target], bank.bins[target]
    values, features, backward = scratch[0], scratch[1], scratch[2]
    places, risen, moved = scratch[3, :CYCLES], scratch[4, :MOVING_CYCLES], scratch[5, :MOVING_CYCLES]
    gap, scale, unit = max(first.step - 1 - traits[s.LAST_STEP], 0.0), frame[SCALE], traits[s.UNIT]
    for k in range(bank.lattice.shape[2]):
        backward[k] = bank.lattice[target, 0, k]
    risen[0] = risen[1] = moved[0] = moved[1] = residual = 0.0
    ahead = -int(min(gap, 1000))
    for number in range(len(leads)):
        while ahead < leads[number]:
            local = ahead + (first.changes[ahead] if 0 <= ahead < len(first.changes) else 0)
            step, position, day = first.step + ahead, first.position + local, first.day + local * step_days
            for cycle in range(CYCLES if ahead + 1 == leads[number] else MOVING_CYCLES):
                places[cycle] = bin_of(cycles[cycle], step, position, day)
            for cycle in range(MOVING_CYCLES):
                if places[cycle] >= 0:
                    risen[cycle] += unit * bins[int(places[cycle]), s.RISE]
                    moved[cycle] += (unit * bins[int(places[cycle]), s.MOVED] / (traits[s.MOVE] + 1e-300)) ** 2
            if 0 <= ahead < 256:
                residual = step_lattice(bank.lattice, target, backward)
            ahead += 1
        lead = leads[number] + gap
        offer_plain(traits, plain, bank.quantiles[target], lead, values)
        usual = usual_cycle(cycles, bins, int(places[-1]))
        values[PLAIN_CANDIDATES - 3] = usual_value(traits, plain, seasonal, bins, usual, int(places[usual])) + residual
        features[0], features[1] = (
            np.log(np.float32(min(lead, LONGEST_LEAD))) / 2 - 1,
            min(np.sqrt(lead / (traits[s.SEEN] + 1)), 3.0),
        )
        features[2] = 1 / lead
        for cycle in range(MOVING_CYCLES):
            known = places[cycle] >= 0 and seasonal[cycle, s.TOTALS, s.VISITS] > 0
            values[PLAIN_CANDIDATES - 2 + cycle] = plain[s.LEVEL, 0] + risen[cycle] if known else np.nan
            features[3 + cycle] = _size(moved[cycle], lead) / 2 if known else 0.0
        base = plain[s.LEVEL, 3]
        for cycle in range(CYCLES):
            place = int(places[cycle])
            own = values[PLAIN_CANDIDATES + cycle * CYCLE_CANDIDATES :][:CYCLE_CANDIDATES]
            own_features = features[3 + MOVING_CYCLES + cycle * CYCLE_LEAD_FEATURES :][:CYCLE_LEAD_FEATURES]
            if place >= 0 and bins[place, s.COUNT]:
                offer_cycle(traits, seasonal[cycle], bins, cycles[cycle], place, lead, base, scale, own, own_features)
                base = own[5] if cycle == 0 else base
            else:
                _fill(own, np.nan)
                _fill(own_features, 0.0)
            if cycle < s.SHAPES:
                shapes[number, cycle] = shape_of(traits, plain, seasonal[cycle], bins, place)
        block, column, precision = out[number // CHECKS], number % CHECKS, 1 / scale
        for k in range(CANDIDATES):
            block[k, column] = framed((values[k] - frame[CENTRE]) * precision, frame[FLOOR])
        for k in range(LEAD_FEATURES):
            block[CANDIDATES + k, column] = features[k]


@helper
def usual_value(traits: Floats, plain: Floats, seasonal: Floats, bins: Floats, cycle: int, place: int) -> float:
    """What the autoregression works around: a slow profile, or else a slow level."""
    if place < 0 or not bins[place, s.COUNT]:
        return float(plain[s.LEVEL, 5])
    return float(traits[s.ANCHOR] + traits[s.UNIT] * bins[place, s.SLOW] + seasonal[cycle, s.BIAS, s.SLOW])


@helper
def usual_cycle(cycles: Floats, bins: Floats, place: int) -> int:
    """The kind of day, once it has been seen twice at this time, and else the first cycle."""
    return CYCLES - 1 if cycles[-1, KIND] == BY_KIND_OF_DAY and bins[place, s.COUNT] > 1 else 0


@helper
def framed(value: float, floor: float) -> float:
    """NaN stays NaN."""
    return floor if value < floor else LARGEST if value > LARGEST else value


@helper
def _fill(values: Floats, value: float) -> None:
    for k in range(len(values)):
        values[k] = value


@helper
def _reach(lead: float, seen: float) -> float:
    """A slope is followed for at most a few times the stream's age."""
    return lead / (1 + lead / (6 * seen + 1))


@helper
def _size(error: float, scale: float) -> float:
    return float(np.log(np.float32(min(error / scale, 1e3) + 0.03)))


@helper
def _signed(value: float) -> float:
    return float(np.sign(value) * np.log(np.float32(1 + min(abs(value), 1e3))))
