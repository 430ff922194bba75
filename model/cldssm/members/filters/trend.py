"""Follow a trend with its season: the airline model, ARIMA(0,1,1)(0,1,1), as a level and the usual rise into each bin.

It is the member for what keeps growing, such as a meter or a disk. The level's rate adapts until errors are
uncorrelated.
"""

import numpy as np

from cldssm.arrays import Floats
from cldssm.compiled.jit import helper

SEEN, LEVEL, RATE, MISS, GROWTH, UNPROVEN, LAST_ERROR = range(7)
SLOWEST_RATE, FIRST_RATE, RATE_MEMORY = 0.05, 0.5, 200
SEASON_RATE = 0.1
SHORTEST_MEMORY = 200.0  # steps
LARGEST_UPDATE = 4.0  # usual misses
FEW_STEPS = 24


@helper
def learn_trend(state: Floats, rises: Floats, place: int, length: float, value: float) -> None:
    """`rises` covers one cycle of `length` steps, and the value belongs to its bin `place`."""
    if np.isnan(value) or not state[SEEN] or np.isnan(state[LAST_ERROR]):
        # Across a gap, the change cannot be shared out among the bins.
        state[LEVEL] = state[LEVEL] + rises[place] if np.isnan(value) else value
        state[LAST_ERROR] = np.nan if np.isnan(value) else 0.0
        state[SEEN] = max(state[SEEN], 0.0 if np.isnan(value) else 1.0)
        return
    share, cycles = min(1.0, len(rises) / length), np.ceil(state[SEEN] / length)
    state[SEEN] += 1
    error = value - state[LEVEL] - rises[place]
    if cycles <= 1:
        rises[place] += share * error
        state[GROWTH] += share * error / len(rises)
        state[LEVEL], state[RATE], state[UNPROVEN] = value, FIRST_RATE, state[GROWTH]
        return
    seen = state[SEEN] - length
    limit = LARGEST_UPDATE * state[MISS] if seen > 8 and state[MISS] > 0 else np.inf
    tame = min(max(error, -limit), limit)
    state[MISS] += (abs(tame) - state[MISS]) / min(max(seen - 1, 1), SHORTEST_MEMORY)
    if state[MISS] > 0:
        correlation = tame * state[LAST_ERROR] / (2 * state[MISS] ** 2)
        state[RATE] = min(max(state[RATE] + correlation / min(seen + 10, RATE_MEMORY), SLOWEST_RATE), 1.0)
    state[LAST_ERROR] = tame
    change = share * max(min(SEASON_RATE, length / SHORTEST_MEMORY), 1 / cycles) * tame
    # What the level does not keep belongs to this bin alone, so the next bin's rise takes it back.
    passing = (1 - state[RATE]) * change if share == 1 and len(rises) > 1 else 0.0
    rises[place] += change if passing else state[RATE] * change
    rises[(place + 1) % len(rises)] -= passing
    state[LEVEL] = value - (1 - state[RATE]) * error + passing
    state[GROWTH] += state[RATE] * change / len(rises)
    state[UNPROVEN] = _unproven(state, 2 * max(length / SEASON_RATE, SHORTEST_MEMORY))


@helper
def _unproven(state: Floats, memory: float) -> float:
    """The part of the mean rise per step that noise could explain. A forecast leaves it out."""
    doubt = (state[RATE] * state[MISS]) ** 2 / min(state[SEEN], memory) * (1 + (FEW_STEPS / state[SEEN]) ** 2)
    return float(state[GROWTH] * (doubt / (doubt + state[GROWTH] ** 2)) if doubt > 0 else 0.0)
