"""How the errors of one forecast go together, across its leads and across targets.

The evidence is the stream's own trials. An error is a normal score: where the truth fell in the issued
distribution, on the scale of a standard normal. `questions/correlation.py` fits a model to these sums.
"""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.compiled.jit import helper, kernel

OCTAVES = 9  # of a lead or a lag: 1, 2-3, 4-7 and so on; the last has no end
PAIRS, PRODUCT, SQUARE, LEAD, LAG = range(5)
RETENTION = np.float32(1 - 1 / 300)  # of the sums, at each trial
LARGEST_ERROR = 3.0  # so that one wild value does not decide a correlation
_OCTAVE_OF = np.log2(np.arange(2 ** (OCTAVES - 1) + 1).clip(1)).astype(np.int8)


class Dependence(NamedTuple):
    """Fading sums over pairs of errors."""

    pairs: Floats  # (target, octave of the earlier lead, octave of the lag, PAIRS..LAG): one target at two leads
    products: Floats  # (target, target): two targets at one lead


def blank(targets: int) -> Dependence:
    return Dependence(
        np.zeros((targets, OCTAVES, OCTAVES, LAG + 1), np.float32), np.zeros((targets, targets), np.float32)
    )


@kernel
def observe(state: Dependence, leads: Ints, errors: Floats) -> None:
    """Take finished trials, in place. `errors` is (forecast, lead, target), and NaN where unknown."""
    targets = errors.shape[2]
    pairs, products = state.pairs.reshape(-1), state.products.reshape(-1)
    known = np.zeros(targets, np.float32)
    for forecast in errors:
        _fade(pairs)
        _fade(products)
        for place in range(len(leads)):
            for target in range(targets):
                known[target] = 0
                if not np.isnan(forecast[place, target]):
                    known[target] = _tamed(forecast[place, target])
                    _pair_with_earlier(state.pairs[target], leads, forecast[:, target], place)
            for target in range(targets):
                for other in range(targets):
                    state.products[target, other] += known[target] * known[other]


@helper
def _pair_with_earlier(pairs: Floats, leads: Ints, errors: Floats, place: int) -> None:
    later = _tamed(errors[place])
    for k in range(place):
        if not np.isnan(errors[k]):
            earlier, lag = _tamed(errors[k]), leads[place] - leads[k]
            sums = pairs[_octave(leads[k]), _octave(lag)]
            sums[PAIRS] += 1
            sums[PRODUCT] += earlier * later
            sums[SQUARE] += (earlier * earlier + later * later) / 2
            sums[LEAD] += leads[k]
            sums[LAG] += lag


@helper
def _fade(sums: Floats) -> None:
    for entry in range(len(sums)):
        sums[entry] *= RETENTION


@helper
def _tamed(error: float) -> float:
    return min(max(error, -LARGEST_ERROR), LARGEST_ERROR)


@helper
def _octave(steps: int) -> int:
    return int(_OCTAVE_OF[min(max(steps, 0), len(_OCTAVE_OF) - 1)])
