"""The terms of the calendar, the found cycles and the controls. A feature of the regression is a product of two."""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Flags, Floats, Ints
from cldssm.compiled.jit import helper, kernel
from cldssm.time.periods import PERIODS, Periods

HARMONICS, CYCLE_HARMONICS = 16, 6
ZERO, ONE, WEEKEND, MONDAY = range(4)
SEASON = MONDAY + 7  # sine and cosine of each harmonic of the day, or of the year for longer steps
CYCLES = SEASON + 2 * HARMONICS
CALENDAR_TERMS = CYCLES + 2 * CYCLE_HARMONICS * PERIODS

# A control's terms: now, a short and a long mean, each plain, folded and above one deviation; then lags.
NOW, SHORT_MEAN, LONG_MEAN = 0, 3, 6
PLAIN, FOLDED, HIGH = range(3)
SMOOTHED = 9  # then the long mean of the long mean, a very long mean, and its own
LAGS = 12
MEANS = 5
LARGEST_CONTROL = 4.0  # standard deviations
SCALE_MEMORY = 50_000
_THURSDAY, _SUNDAY = 3, 6  # 1970 began on a Thursday, and a holiday starts out as a Sunday


class ScalePrior(NamedTuple):
    """A control's scale starts as if this many rows had varied so much around its first value."""

    rows: int = 0
    deviation: float = 0.0


class Controls(NamedTuple):
    moments: Floats  # (control, 3): count, mean, variance; the mean is NaN before the first value
    memory: Floats  # (lane, control, MEANS + lags): the means, then the latest values; the last lane is the live one

    @classmethod
    def blank(cls, controls: int, lanes: int, lags: int, prior: ScalePrior) -> "Controls":
        moments = np.tile([prior.rows, np.nan, prior.deviation**2], (controls, 1))
        return cls(moments, np.zeros((lanes + 1, controls, MEANS + lags)))


@kernel
def calendar_terms(periods: Periods, season_days: float, steps: Ints, days: Floats, holidays: Flags) -> Floats:
    terms = np.zeros((len(steps), CALENDAR_TERMS), np.float32)
    for row in range(len(steps)):
        weekday = _SUNDAY if holidays[row] else (int(np.floor(days[row] + 1e-9)) + _THURSDAY) % 7
        terms[row, ONE], terms[row, WEEKEND], terms[row, MONDAY + weekday] = 1, weekday >= 5, 1
        _harmonics(days[row] / season_days, terms[row, SEASON:CYCLES])
        for cycle in range(PERIODS):
            if periods.found[cycle] and periods.length[cycle] >= 2:
                start = CYCLES + 2 * CYCLE_HARMONICS * cycle
                count = min(CYCLE_HARMONICS, int(periods.length[cycle] // 2))
                _harmonics(
                    steps[row] / periods.length[cycle] + periods.offset[cycle], terms[row, start : start + 2 * count]
                )
    return terms


@helper
def _harmonics(phase: float, out: Floats) -> None:
    angle = 2 * np.pi * (phase - np.floor(phase))
    first_sine, first_cosine = np.sin(angle), np.cos(angle)
    sine, cosine = first_sine, first_cosine
    for k in range(len(out) // 2):
        out[2 * k], out[2 * k + 1] = sine, cosine
        sine, cosine = sine * first_cosine + cosine * first_sine, cosine * first_cosine - sine * first_sine


@kernel
def track_controls(state: Controls, rates: Floats, leads: Ints, controls: Floats) -> Floats:
    """Terms (row, lane, control's term) of the controls (row, lane, control). Lane 0 holds what really happened."""
    rows, lanes, count = controls.shape
    moments, memory = state
    terms = np.empty((rows, lanes, count, LAGS + memory.shape[2] - MEANS), np.float32)
    for row in range(rows):
        for control in range(count):
            mean, precision = _standardiser(moments, control, controls[row, 0, control])
            for lane in range(lanes):
                if leads[row, lane] == 1:
                    for k in range(memory.shape[2]):
                        memory[lane, control, k] = memory[lanes, control, k]
                value = (controls[row, lane, control] - mean) * precision
                _step_control(memory[lane, control], rates, value, terms[row, lane, control])
            for k in range(memory.shape[2]):
                memory[lanes, control, k] = memory[0, control, k]
    return terms.reshape(rows, lanes, -1)


@kernel
def project_controls(state: Controls, rates: Floats, controls: Floats) -> Floats:
    steps, count = controls.shape
    moments, memory = state.moments, state.memory[-1].copy()
    terms = np.empty((steps, count, LAGS + memory.shape[1] - MEANS), np.float32)
    for control in range(count):
        precision = 1 / np.sqrt(moments[control, 2]) if moments[control, 2] > 0 else 0.0
        for step in range(steps):
            value = (controls[step, control] - moments[control, 1]) * precision
            _step_control(memory[control], rates, value, terms[step, control])
    return terms.reshape(steps, -1)


@helper
def _standardiser(moments: Floats, control: int, value: float) -> tuple[float, float]:
    """Count the value into its control's mean and variance, and give the mean and one over the deviation."""
    if not np.isnan(value):
        if np.isnan(moments[control, 1]):
            moments[control, 1] = value
        moments[control, 0] = min(moments[control, 0] + 1, SCALE_MEMORY)
        change = value - moments[control, 1]
        moments[control, 1] += change / moments[control, 0]
        moments[control, 2] += (change * (value - moments[control, 1]) - moments[control, 2]) / moments[control, 0]
    return moments[control, 1], 1 / np.sqrt(moments[control, 2]) if moments[control, 2] > 0 else 0.0


@helper
def _step_control(memory: Floats, rates: Floats, value: float, terms: Floats) -> None:
    value = 0.0 if np.isnan(value) else min(max(value, -LARGEST_CONTROL), LARGEST_CONTROL)
    memory[0] += rates[0] * (value - memory[0])
    memory[1] += rates[1] * (value - memory[1])
    memory[2] += rates[1] * (memory[1] - memory[2])
    memory[3] += rates[2] * (value - memory[3])
    memory[4] += rates[2] * (memory[3] - memory[4])
    for k in range(3):
        terms[SMOOTHED + k] = memory[2 + k]
    for start, view in ((NOW, value), (SHORT_MEAN, memory[0]), (LONG_MEAN, memory[1])):
        terms[start + PLAIN] = view
        terms[start + FOLDED] = np.sqrt(np.float32(1 + view * view)) - np.float32(1.3)
        terms[start + HIGH] = max(view - 1, 0.0)
    for lag in range(len(memory) - MEANS - 1, -1, -1):
        terms[LAGS + lag] = memory[MEANS + lag]
        memory[MEANS + lag] = memory[MEANS + lag - 1] if lag else value
