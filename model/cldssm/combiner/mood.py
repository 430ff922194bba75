"""Follow the one-step errors: how large they are lately, whether that lasts, and which members have lost their way."""

import numpy as np

from cldssm.arrays import Floats
from cldssm.combiner import calibration
from cldssm.combiner.state import (
    DAYS,
    DRIFT_STEP,
    FORECASTS,
    HEIGHT,
    LAST,
    LATELY,
    RECENTLY,
    ROWS,
    SEEN,
    SUSPICION,
    USUAL,
    USUALLY,
)
from cldssm.compiled.jit import helper

USUAL_MEMORY, DAYS_MEMORY, ROWS_MEMORY = 1000, 100, 8
LARGEST_ERROR = 10.0  # usual errors
DRIFT, DRIFT_ROWS = 2.0, 256

LATELY_MEMORY, RECENT_MEMORY = 4, 12
FOLLOWERS = 2  # the first members are the regressions, which follow a shift by themselves
NETWORK = FOLLOWERS  # it comes next
TAKEOVER_EDGE, TAKEOVER_GAIN = 2.0, 4.0
SURPRISE = 2.5
LOST, LOST_IF_SUSPECT = 10.0, 1.5  # a member whose errors are this many times what they were gets half its say
SUSPICION_MEMORY, SILENCED_ABOVE = 500, 0.9


@helper
def _unit_of_error(volatility: Floats) -> float:
    """The usual one-step error, made larger while few rows are known. Before any error, the value sets its size."""
    seen = max(volatility[SEEN], 1.0)
    if volatility[USUAL] > 0:
        return float(max(volatility[USUAL] * (1 + 3 / seen), 1e-13 * abs(volatility[LAST]), 1e-150))
    return float(max(abs(volatility[LAST]) if volatility[LAST] else 1.0, 1e-140) * 0.5 / seen**2)


@helper
def read_mood(volatility: Floats, member_errors: Floats, trust: Floats, signs: Floats) -> None:
    known = volatility[USUAL] > 0
    signs[calibration.CONSTANT] = 1
    signs[calibration.LAST_ROWS] = np.log(0.1 + min(volatility[ROWS] / volatility[USUAL], 1e3)) if known else 0.0
    signs[calibration.LAST_DAYS] = np.log(0.1 + min(volatility[DAYS] / volatility[USUAL], 1e3)) if known else 0.0
    signs[calibration.LAST_FORECASTS] = np.log(0.1 + 0.9 * volatility[FORECASTS])
    signs[calibration.SIGNS] = _unit_of_error(volatility)
    for member in range(len(trust)):
        trust[member] = _trust(member_errors, member) if member else 1.0
    trust[NETWORK] += _takeover(member_errors)


@helper
def _takeover(errors: Floats) -> float:
    """Extra weight for the network while it does unusually well against the regressions, as when a regime returns."""
    rival = 1 if 0 < errors[RECENTLY, 1] < errors[RECENTLY, 0] else 0
    usual_edge = max(errors[USUALLY, rival] / errors[USUALLY, NETWORK], 1.0)
    edge = errors[RECENTLY, rival] / errors[RECENTLY, NETWORK] / usual_edge
    return float(TAKEOVER_GAIN * min(edge - TAKEOVER_EDGE, 3.0)) if edge > TAKEOVER_EDGE else 0.0


@helper
def _trust(errors: Floats, member: int) -> float:
    """Member 0's recent errors say how large another's may be."""
    suspicion = errors[SUSPICION, member]
    if suspicion > SILENCED_ABOVE:
        return 0.0
    yardstick = max(errors[LATELY, 0], (1 - suspicion) ** 2 * errors[USUALLY, 0])
    tolerance = (LOST + suspicion * (LOST_IF_SUSPECT - LOST)) * max(errors[USUALLY, member] / errors[USUALLY, 0], 1.0)
    excess = errors[LATELY, member] / (tolerance * yardstick)
    return 1.0 if np.isnan(excess) else float(1 / (1 + excess**4))


@helper
def note_shift(volatility: Floats, errors: Floats, far_error: float, step: int) -> bool:
    """After a shift that the blend missed, errors are sized afresh, and who missed it has to show that it followed."""
    # A smooth series swings for many rows at a time, but never misses one step by more than it misses the horizon.
    if not volatility[ROWS] > SURPRISE * volatility[USUAL] or volatility[ROWS] < SURPRISE * far_error:
        return False
    volatility[SEEN], volatility[FORECASTS], volatility[DRIFT_STEP] = 0, 1, step
    for member in range(errors.shape[1]):
        if member >= FOLLOWERS and errors[LATELY, member] > SURPRISE * errors[USUALLY, member]:
            errors[SUSPICION, member] = 1
        errors[LATELY, member] = 0
    return True


@helper
def update_volatility(volatility: Floats, error: float, value: float, step: int) -> None:
    seen = volatility[SEEN] = volatility[SEEN] + 1
    settled = seen > ROWS_MEMORY and volatility[USUAL] > 0
    size = min(abs(error), LARGEST_ERROR * max(volatility[USUAL], volatility[ROWS])) if settled else abs(error)
    calm = volatility[DAYS] <= DRIFT * volatility[USUAL]
    # The first errors are of a model that knew nothing, so the means lean on the later half.
    volatility[USUAL] += (size - volatility[USUAL]) / min((seen + 1) / 2, USUAL_MEMORY)
    volatility[DAYS] += (size - volatility[DAYS]) / min((seen + 1) / 2, DAYS_MEMORY)
    volatility[ROWS] += (size - volatility[ROWS]) / min((seen + 1) / 2, ROWS_MEMORY)
    volatility[HEIGHT] += (abs(value) - volatility[HEIGHT]) / min(seen, USUAL_MEMORY)
    if calm and volatility[DAYS] > DRIFT * volatility[USUAL] and seen > DRIFT_ROWS:
        volatility[DRIFT_STEP] = step


@helper
def update_member_errors(errors: Floats, members: Floats, value: float, seen: float) -> None:
    for member in range(len(members)):
        errors[SUSPICION, member] *= 1 - 1 / SUSPICION_MEMORY
        miss = abs(value - members[member])
        if not np.isnan(miss):
            usual = errors[USUALLY, member] if errors[USUALLY, member] else miss
            memory = USUAL_MEMORY if errors[SUSPICION, member] > 0.01 else min(seen + ROWS_MEMORY, USUAL_MEMORY)
            recent = errors[RECENTLY, member] if errors[RECENTLY, member] else errors[RECENTLY, 0]
            errors[LATELY, member] += (miss - errors[LATELY, member]) / LATELY_MEMORY
            errors[RECENTLY, member] = recent + (miss - recent) / RECENT_MEMORY
            errors[USUALLY, member] = usual + (min(miss, LARGEST_ERROR * usual) - usual) / memory
