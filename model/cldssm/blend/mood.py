"""Follow the one-step errors: how large they are lately, which members have lost their way, and whether it lasts."""

import numpy as np

from cldssm.arrays import Floats
from cldssm.blend import calibration
from cldssm.blend.state import DAYS, DRIFT_STEP, FORECASTS, HEIGHT, LAST, ROWS, SEEN, USUAL
from cldssm.jit import helper

USUAL_MEMORY, DAYS_MEMORY, ROWS_MEMORY = 1000, 100, 8
LARGEST_ERROR = 10.0  # usual errors
LOST = 10.0  # a member whose errors are this many times what they were gets half its say
DRIFT = 2.0
DRIFT_ROWS = 256


@helper
def unit_of_error(volatility: Floats) -> float:
    """The usual one-step error, made larger while few rows are known. Before any error, the value sets its size."""
    seen = max(volatility[SEEN], 1.0)
    if volatility[USUAL] > 0:
        return float(max(volatility[USUAL] * (1 + 3 / seen), 1e-13 * abs(volatility[LAST]), 1e-150))
    return float((abs(volatility[LAST]) if volatility[LAST] else 1.0) * 0.5 / seen**2)


@helper
def read_mood(volatility: Floats, member_errors: Floats, trust: Floats, signs: Floats) -> None:
    unit = unit_of_error(volatility)
    known = volatility[USUAL] > 0
    signs[calibration.CONSTANT] = 1
    signs[calibration.LAST_ROWS] = np.log(0.1 + 0.9 * volatility[ROWS] / volatility[USUAL]) if known else 0.0
    signs[calibration.LAST_DAYS] = np.log(0.1 + 0.9 * volatility[DAYS] / volatility[USUAL]) if known else 0.0
    signs[calibration.LAST_FORECASTS] = np.log(0.1 + 0.9 * volatility[FORECASTS])
    signs[calibration.SIGNS] = unit
    for member in range(len(trust)):
        expected = max(member_errors[1, member], member_errors[0, 0], unit)
        trust[member] = 1 / (1 + (member_errors[0, member] / (LOST * expected)) ** 4)


@helper
def update_mood(
    volatility: Floats, member_errors: Floats, members: Floats, error: float, value: float, step: int
) -> None:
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
    for member in range(len(members)):
        miss = abs(value - members[member])
        if not np.isnan(miss):
            usual = member_errors[1, member] if member_errors[1, member] else miss
            member_errors[0, member] += (miss - member_errors[0, member]) / 4
            member_errors[1, member] = usual + (min(miss, LARGEST_ERROR * usual) - usual) / min(seen, USUAL_MEMORY)
