"""How one value moves the bank's filters. Each is a running mean, and keeps running means of its own errors.

A mean over `m` steps that has seen only `n` values moves at the rate 1 / min(m, n), so it starts as a plain average.
"""

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.compiled.jit import helper
from cldssm.members.filters import state as s
from cldssm.members.filters.cycles import CYCLES, LENGTH, SHARE

TRAIT_STEPS, QUANTILE_STEPS = 200.0, 400.0
LARGEST_STORED = 1e4  # units, beyond which single precision would lose the detail


@helper
def learn_plain(traits: Floats, plain: Floats, quantiles: Floats, value: float, elapsed: float) -> None:
    seen = traits[s.SEEN] = traits[s.SEEN] + 1
    if seen == 1:
        for k in range(s.KNOTS):
            column = k % s.LEVELS
            plain[s.LEVEL, column] = plain[s.ROBUST, column] = plain[s.TREND, column] = quantiles[k] = value
    compared = max(seen - 1, 1.0)
    change = value - plain[s.LEVEL, 0]
    _learn_traits(traits, plain, quantiles, value, change, 1 / min(seen, TRAIT_STEPS))
    for k in range(len(s.CHANGE_STEPS)):
        plain[s.CHANGE, k] += (abs(change) - plain[s.CHANGE, k]) / min(compared, s.CHANGE_STEPS[k])
    for k in range(s.LEVELS):
        miss, rate = value - plain[s.LEVEL, k], 1 / min(compared, max(4 * s.LEVEL_STEPS[k], 100.0))
        plain[s.LEVEL_ERROR, k] += rate * (abs(miss) - plain[s.LEVEL_ERROR, k])
        plain[s.LEVEL_BIAS, k] += rate * (miss - plain[s.LEVEL_BIAS, k])
        plain[s.LEVEL, k] += miss / min(seen, s.LEVEL_STEPS[k])
    plain[s.LEVEL, 0] = value
    for k in range(s.ROBUSTS):
        miss, usual = value - plain[s.ROBUST, k], plain[s.ROBUST_ERROR, k]
        limit = usual + 0.02 * plain[s.LEVEL_ERROR, k + 1] if seen > 4 else abs(miss)
        plain[s.ROBUST, k] += _clipped(miss, limit) / min(max(seen / 1.5, 1.0), s.ROBUST_STEPS[k])
        plain[s.ROBUST_ERROR, k] += (min(abs(miss), 3 * limit) - usual) / min(compared, 30.0)
    for k in range(s.TRENDS):
        miss = value - plain[s.TREND, k] - elapsed * plain[s.SLOPE, k]
        level_gain, slope_gain = _gains(s.TREND_GAINS[k, 0], s.TREND_GAINS[k, 1], seen)
        limit = 4 * plain[s.TREND_LATELY, k] if seen > 6 else abs(miss)  # one jump is no slope
        plain[s.TREND, k] = value - (1 - level_gain) * miss
        plain[s.SLOPE, k] += slope_gain * _clipped(miss, limit) / elapsed
        plain[s.TREND_ERROR, k] += (abs(miss) - plain[s.TREND_ERROR, k]) / min(seen / 2 + 0.5, 100.0)
        plain[s.TREND_LATELY, k] += (abs(miss) - plain[s.TREND_LATELY, k]) / min(compared, 6.0)
    _learn_quantiles(quantiles, value, plain[s.LEVEL_ERROR, 5], min(seen, QUANTILE_STEPS))


@helper
def _learn_traits(traits: Floats, plain: Floats, quantiles: Floats, value: float, change: float, rate: float) -> None:
    traits[s.NEGATIVE] = max(traits[s.NEGATIVE], 1.0 * (value < 0))
    traits[s.ZEROS] += rate * ((value == 0) - traits[s.ZEROS])
    traits[s.REPEATS] += rate * ((change == 0) - traits[s.REPEATS])
    traits[s.WHOLE] += rate * ((value == np.floor(value)) - traits[s.WHOLE])
    traits[s.SKEW] += rate * (np.sign(value - plain[s.LEVEL, 4]) - traits[s.SKEW])
    traits[s.RISES] += rate * (np.sign(change) - traits[s.RISES])
    traits[s.TAILS] += rate * ((abs(change) > 3 * plain[s.CHANGE, 2]) - traits[s.TAILS])
    traits[s.AT_TOP] += rate * ((value == quantiles[-1]) - traits[s.AT_TOP])
    traits[s.SINCE_CHANGE] = 0 if change else traits[s.SINCE_CHANGE] + 1


@helper
def _learn_quantiles(quantiles: Floats, value: float, deviation: float, memory: float) -> None:
    """Each steps towards the value but never past it, so it comes to rest on a value that repeats."""
    before = quantiles[0]
    for k in range(s.KNOTS):
        level, own = s.QUANTILE_LEVELS[k], quantiles[k]
        below, above = max(k - 1, 0), min(k + 1, s.KNOTS - 1)
        sparsity = abs(quantiles[above] - before) / (s.QUANTILE_LEVELS[above] - s.QUANTILE_LEVELS[below])
        stride = (1.5 * sparsity + 2 * deviation) / memory
        quantiles[k], before = own + min(max(value - own, (level - 1) * stride), level * stride), own


@helper
def learn_cycles(
    traits: Floats, plain: Floats, seasonal: Floats, bins: Floats, cycles: Floats, places: Ints, value: float
) -> None:
    """Call it before `learn_plain`. A missing value only counts as a step without a move."""
    if not np.isnan(value):
        _keep_in_range(traits, plain, bins, value)
    anchor, unit = traits[s.ANCHOR], traits[s.UNIT]
    change = value - plain[s.LEVEL, 0] if traits[s.SEEN] and not np.isnan(value) else 0.0
    traits[s.MOVE] += (abs(change) - traits[s.MOVE]) / min(traits[s.SEEN] + 1, 2000.0)
    base = plain[s.LEVEL, 3] if traits[s.SEEN] else value
    for cycle in range(CYCLES):
        if places[cycle] < 0 or not unit:
            continue
        own, filters = bins[places[cycle]], seasonal[cycle]
        length, share = cycles[cycle, LENGTH], cycles[cycle, SHARE]
        visits = own[s.COUNT] + share
        own[s.MOVED] += share * max(0.15, 1 / max(visits, share)) * (abs(change) / unit - own[s.MOVED])
        if np.isnan(value):
            continue
        usual = _smoothed(filters, own, 1, anchor, unit) if own[s.COUNT] else base
        rate = share * max(0.25, 1 / visits)
        own[s.RISE] += rate * (change / unit - own[s.RISE])
        own[s.BASE] += rate * ((base - anchor) / unit - own[s.BASE])
        own[s.EXCESS] += rate * ((value - base) / unit - own[s.EXCESS])
        if visits < 1 + share / 2:
            _begin_bin(filters, own, value, anchor, unit, plain[s.LEVEL_ERROR, 1], share / visits)
        else:
            filters[s.TOTALS, s.VISITS] += 1
            _learn_smoothers(filters, own, value, anchor, unit, length, share, visits)
            _learn_profiles(filters, own, value, anchor, unit, length, share, visits, plain[s.CHANGE, 2])
        memory = min(traits[s.SEEN] + 1, max(2 * length, 200.0))
        filters[s.TOTALS, s.POWER] += (np.float64(own[s.FACTOR + 1]) ** 2 - filters[s.TOTALS, s.POWER]) / memory
        filters[s.TOTALS, s.CENTRE] += (anchor + unit * own[s.SLOW] - filters[s.TOTALS, s.CENTRE]) / memory
        own[s.COUNT] = min(visits, 1000.0)
        if cycle == 0:
            base = usual  # the later cycles' excess is over the first one's forecast


@helper
def _keep_in_range(traits: Floats, plain: Floats, bins: Floats, value: float) -> None:
    """Move the anchor and the unit of the stored bins when the values have left them far behind."""
    anchor, unit = traits[s.ANCHOR], traits[s.UNIT]
    size = max(plain[s.LEVEL_ERROR, 3], 1e-9 * abs(value), 1e-120)
    if abs(value - anchor) <= LARGEST_STORED * min(unit, size):
        if unit:
            return
    elif unit and abs(plain[s.LEVEL, 2] - anchor) <= LARGEST_STORED * size and abs(value - anchor) < 1e20 * unit:
        return  # a lone value
    traits[s.ANCHOR], traits[s.UNIT] = value, max(size, abs(value - plain[s.LEVEL, 0]) * (traits[s.SEEN] > 0))
    shift, ratio = (anchor - value) / traits[s.UNIT], unit / traits[s.UNIT]
    for place in range(len(bins)):
        for field in range(s.COUNT if bins[place, s.COUNT] else 0):
            bins[place, field] = _clipped(bins[place, field] * ratio + shift * (field < s.FACTOR), 1e25)


@helper
def _begin_bin(
    filters: Floats, own: Floats, value: float, anchor: float, unit: float, deviation: float, rate: float
) -> None:
    for field in range(s.VARIANTS):
        own[field] += rate * ((value - anchor) / unit - own[field])
    for k in range(2):
        own[s.SEASON + k] += rate * ((value - filters[s.SMOOTHED, k] - anchor) / unit - own[s.SEASON + k])
        own[s.FACTOR + k] += rate * (value / (1 + filters[s.SMOOTHED, 2 + k]) / unit - own[s.FACTOR + k])
    own[s.DEVIATION] = deviation / unit


@helper
def _smoothed(filters: Floats, own: Floats, k: int, anchor: float, unit: float) -> float:
    """A smoother's one-step forecast: season + level, or season * (1 + level)."""
    level = filters[s.SMOOTHED, k] + filters[s.SMOOTHED_SLOPE, k]
    return float(anchor + unit * own[s.SEASON + k] + level if k < 2 else unit * own[s.SEASON + k] * (1 + level))


@helper
def _learn_smoothers(
    filters: Floats, own: Floats, value: float, anchor: float, unit: float, length: float, share: float, visits: float
) -> None:
    count = filters[s.TOTALS, s.VISITS]
    for k in range(s.VARIANTS):
        miss = value - _smoothed(filters, own, k, anchor, unit)
        level_gain = max(1 / max(0.6 * length, 8.0) if k % 2 else 1 / (1 + length**0.2), 1 / count)
        slope_gain = level_gain / min(count + length, max(3 * length, 40.0))
        season_gain = share * max(0.12 if k % 2 else 0.3, 1 / visits) * (1 - level_gain)
        filters[s.SMOOTHED_ERROR, k] += (abs(miss) - filters[s.SMOOTHED_ERROR, k]) / min(count, max(4 * length, 60.0))
        filters[s.SMOOTHED, k] += filters[s.SMOOTHED_SLOPE, k]
        level_miss, season_miss = miss, miss / unit
        if k >= 2:  # a step of least squares, so that a season near zero says little about the level
            season = np.float64(own[s.SEASON + k])
            power = level_gain * season**2 + (1 - level_gain) * filters[s.TOTALS, s.POWER]
            level = max(1 + filters[s.SMOOTHED, k], 0.02)
            level_miss = _clipped(miss / unit * season / (power + 1e-30), 3 * level)
            season_miss = _clipped(season_miss / level, 1e25)
        filters[s.SMOOTHED, k] += level_gain * level_miss
        filters[s.SMOOTHED_SLOPE, k] += slope_gain * level_miss
        own[s.SEASON + k] += season_gain * season_miss
        if k >= 2 and not -0.98 < filters[s.SMOOTHED, k] < 1e6:
            filters[s.SMOOTHED, k], filters[s.SMOOTHED_SLOPE, k] = min(max(filters[s.SMOOTHED, k], -0.98), 1e6), 0


@helper
def _learn_profiles(
    filters: Floats,
    own: Floats,
    value: float,
    anchor: float,
    unit: float,
    length: float,
    share: float,
    visits: float,
    noise: float,
) -> None:
    count = filters[s.TOTALS, s.VISITS]
    slowly, quickly = 1 / min(count, max(4 * length, 60.0)), 1 / min(count, max(length / 2, 8.0))
    base = anchor + unit * own[s.MEDIUM]
    miss = value - base
    own[s.DEVIATION] += share * max(0.2, 1 / visits) * (abs(miss - filters[s.CORRECTION, 2]) / unit - own[s.DEVIATION])
    filters[s.TOTALS, s.LAST_MISS] = value - anchor - unit * own[s.SLOW]
    for k in range(s.VARIANTS):
        memory = (1.0, max(2.0, length**0.45), max(length / 2, 4.0), max(2 * length, 12.0))[k]
        scaled = base * correction_factor(filters, k, noise)
        filters[s.ADDED_ERROR, k] += slowly * (abs(miss - filters[s.CORRECTION, k]) - filters[s.ADDED_ERROR, k])
        filters[s.SCALED_ERROR, k] += slowly * (abs(value - scaled) - filters[s.SCALED_ERROR, k])
        filters[s.CORRECTION, k] += (miss - filters[s.CORRECTION, k]) / min(count, memory)
        filters[s.CORRECTED_BASE, k] += (base - filters[s.CORRECTED_BASE, k]) / min(count, memory)
    for k in range(s.VARIANTS):
        miss = value - anchor - unit * own[k]
        filters[s.ERROR, k] += slowly * (abs(miss) - filters[s.ERROR, k])
        filters[s.LATELY, k] += quickly * (abs(miss) - filters[s.LATELY, k])
        filters[s.BIAS, k] += slowly * (miss - filters[s.BIAS, k])
        if k == s.STURDY and visits > 3:
            miss = _clipped(miss, 0.6 * min(unit * own[s.DEVIATION], 2 * filters[s.ERROR, k]))
        own[k] += share * max(s.PROFILE_RATES[k], 1 / visits) * miss / unit


@helper
def correction_factor(filters: Floats, k: int, noise: float) -> float:
    return float(
        min(max(1 + filters[s.CORRECTION, k] / (abs(filters[s.CORRECTED_BASE, k]) + noise / 2 + 1e-300), 0.05), 6.0)
    )


@helper
def _gains(level_gain: float, slope_gain: float, seen: float) -> tuple[float, float]:
    """A young trend is the least-squares line through all its values."""
    return max(level_gain, 2 * (2 * seen - 1) / (seen * (seen + 1))), max(slope_gain, 6 / (seen * (seen + 1)))


@helper
def _clipped(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
