"""Find cycles that no calendar has, as combs of harmonics that stand out of a task's spectrum."""

from functools import reduce

import numpy as np
from scipy.ndimage import median_filter

from cldssm.arrays import Floats, Ints
from cldssm.time.periods import Periods

FEWEST_CYCLES = 3.5
PADDING = 8
BACKGROUND_BINS = 31
PEAKS, TEETH = 8, 64
TOOTH_COST = 1.6  # in log power over the background, where noise gives about 0.6
STRONG_PEAK = 25.0  # times the background
CLEARLY_BETTER = 1.05
LONGEST_SAMPLE = 32_768
MOST_TARGETS = 16
DAYS_IN_STEPS = (24, 48, 96, 144, 288)


def refreshed_periods(periods: Periods, steps: Ints, values: Floats) -> tuple[Periods, list[int]]:
    """The periods with this task's cycles, and the slots whose cycle was replaced.

    A cycle keeps its slot and its exact length unless this task shows a clearly better one.
    """
    rest = _without_calendar(periods, steps, values)
    found = _find_cycles(rest, periods.length[~periods.found].tolist(), int(periods.found.sum())) if rest.size else []
    if len(found) == 1 and periods.found.all() and found[0] in DAYS_IN_STEPS:
        found.append(7 * found[0])  # a task is often too short to show the week that goes with a day
    length, offset = periods.length.copy(), periods.offset.copy()
    free = sorted(np.flatnonzero(periods.found).tolist(), key=lambda slot: length[slot] > 0)
    span, new, replaced = float(steps[-1] - steps[0] + 1), [], []

    def beats(cycle: float, slot: int) -> bool:
        return not length[slot] or _explained(rest, cycle) > CLEARLY_BETTER * _explained(rest, length[slot])

    for cycle in found:
        resolution = min(max(cycle / span, 0.01), 1 / FEWEST_CYCLES) * cycle
        same = [slot for slot in free if abs(length[slot] - cycle) < resolution]
        if not same:
            new.append(cycle)
            continue
        free.remove(slot := same[0])
        if beats(cycle, slot):
            offset[slot] = (offset[slot] + steps[0] * (1 / length[slot] - 1 / cycle)) % 1  # the phase carries on
            length[slot] = cycle
    for slot, cycle in zip(free, new, strict=False):
        if beats(cycle, slot):
            length[slot], offset[slot] = cycle, 0
            replaced.append(slot)
    return periods._replace(length=length, offset=offset), replaced


def _without_calendar(periods: Periods, steps: Ints, values: Floats) -> Floats:
    """The task's latest steps (step, target), standardised and without the calendar's cycles."""
    recent = steps > steps[-1] - LONGEST_SAMPLE
    places = steps[recent] - steps[recent][0]
    rest = np.full((places[-1] + 1, min(values.shape[1], MOST_TARGETS)), np.nan)
    rest[places] = values[recent, :MOST_TARGETS]
    rest = rest[:, (~np.isnan(rest)).sum(axis=0) >= BACKGROUND_BINS]
    return reduce(_without_cycle, periods.length[~periods.found].tolist(), _standardised(rest)) if rest.size else rest


def _find_cycles(rest: Floats, known: list[float], most: int) -> list[float]:
    found: list[float] = []
    while len(found) < most and (cycle := _strongest_cycle(rest, known + found)):
        found.append(cycle)
        rest = _without_cycle(rest, cycle)
    return found


def _explained(values: Floats, length: float) -> float:
    """The variance that a cycle's profile takes away, beyond what as many bins would take by chance."""
    left = float(np.square(_without_cycle(values, length)).mean()) / (1 - min(length / len(values), 0.5))
    return max(float(np.square(values).mean()) - left, 0.0)


def _standardised(values: Floats) -> Floats:
    """Without trend, in units of the deviation, and zero where missing."""
    centred = np.nan_to_num(values - np.nanmean(values, axis=0))
    ramp = np.linspace(-1, 1, len(values))[:, None]
    centred = np.where(np.isnan(values), 0, centred - ramp * (ramp * centred).sum(axis=0) / (ramp**2).sum())
    return np.asarray(centred / np.maximum(centred.std(axis=0), 1e-150))


def _without_cycle(values: Floats, length: float) -> Floats:
    if len(values) < 2 * length:
        return values
    bins = ((np.arange(len(values)) + 0.5) / length % 1 * round(length)).astype(int)
    means = np.stack([np.bincount(bins, column) / np.maximum(np.bincount(bins), 1) for column in values.T], axis=1)
    return np.asarray(values - means[bins])


def _strongest_cycle(values: Floats, known: list[float]) -> float | None:
    count = len(values)
    power = np.abs(np.fft.rfft(values * np.hanning(count)[:, None], PADDING * count, axis=0)) ** 2
    background = median_filter(power[::PADDING], size=(BACKGROUND_BINS, 1), mode="mirror").repeat(PADDING, axis=0)
    # The floor keeps rounding in what is left of a clean cycle from passing for another.
    height = (power / (background[: len(power)] / np.log(2) + 1e-3 * count)).max(axis=1)
    frequency = np.arange(len(height)) / (PADDING * count)
    height[frequency < FEWEST_CYCLES / count] = 0
    inner = height[1:-1]
    peaks = 1 + np.flatnonzero((inner > STRONG_PEAK) & (inner >= height[:-2]) & (inner >= height[2:]))
    if height[-1] > STRONG_PEAK:
        peaks = np.append(peaks, len(height) - 1)
    for length in known:  # a known cycle whose strength varies leaves peaks beside its harmonics
        harmonic = frequency[peaks] * length
        peaks = peaks[
            (np.abs(harmonic - np.rint(harmonic)) > 2 * length / count) | (count < 2 * length) | (length > count / 4)
        ]
    if not len(peaks):
        return None
    strongest = frequency[peaks[np.argsort(-height[peaks])[:PEAKS]]]
    candidates = (strongest[:, None] / np.arange(1, TEETH + 1)).ravel()
    candidates = candidates[candidates >= FEWEST_CYCLES / count]
    best = candidates[_comb_scores(height, count, candidates).argmax()]
    nearby = best + np.linspace(-0.25, 0.25, 101) / count
    length = float(1 / nearby[_comb_scores(height, count, nearby).argmax()])
    return float(round(length)) if abs(1 / length - 1 / round(length)) < 0.15 / count else max(length, 2.0)


def _comb_scores(height: Floats, count: int, frequencies: Floats) -> Floats:
    """The evidence in each frequency's first harmonics. Every tooth costs, so a multiple of the true length loses."""
    places = frequencies[:, None] * np.arange(1, TEETH + 1) * PADDING * count
    teeth = np.log1p(np.interp(places, np.arange(len(height)), height, right=0))
    scores: Floats = (teeth - TOOTH_COST).cumsum(axis=1).max(axis=1)
    return scores
