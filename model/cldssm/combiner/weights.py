"""Non-negative weights that sum to one, fitted to the members' out-of-sample errors.

An absent member has no weight. In the evidence it stands where the blend stood, so it joins as the blend's equal.
"""

import numpy as np

from cldssm.arrays import Floats
from cldssm.compiled.jit import helper, subroutine

PRIOR_STRENGTH = 4.0  # in forecasts
WEAKNESS_COST = 4.0  # keeps a few lucky forecasts from giving weight to a member that is poor by itself
NEIGHBOUR_SHARE = 0.25  # how much of the adjacent bands' evidence a band uses
EXCHANGES = 8  # from the last solution, which is nearly right


@helper
def add_evidence(evidence: Floats, differences: Floats, weight: float) -> None:
    """Add a weighted outer product. The last of `differences` is the one that the others are to explain."""
    for i in range(len(evidence)):
        scaled = weight * differences[i]
        for j in range(len(differences)):
            evidence[i, j] += scaled * differences[j]


@subroutine
def refit_weights(evidence: Floats, prior: Floats, latest: Floats, weights: Floats) -> None:
    """Improve `weights` (band, member) in place, among the members that are not NaN in `latest`."""
    bands, members = weights.shape
    pooled, gradient = np.empty(evidence.shape[1:]), np.empty(members)
    weakness = np.ones(members)  # mean squared error relative to the blend's; from the band before while unknown
    for band in range(bands):
        for i in range(1, members):
            if np.isnan(latest[i]):
                weights[band, 0] += weights[band, i]
                weights[band, i] = 0
        below, above = max(band - 1, 0), min(band + 1, bands - 1)
        for i in range(members + 1):
            for j in range(members + 1):
                pooled[i, j] = evidence[band, i, j] + NEIGHBOUR_SHARE * (evidence[below, i, j] + evidence[above, i, j])
        for i in range(members):
            squares = pooled[members, members] - 2 * pooled[i, members] + pooled[i, i]
            weakness[i] = (squares + weakness[i]) / (pooled[members, members] + 1)
            pooled[i, i] += PRIOR_STRENGTH + WEAKNESS_COST * max(weakness[i] - 1, 0.0)
            pooled[i, members] += PRIOR_STRENGTH * ((prior[i] + weights[below, i]) / 2 if band else prior[i])
        for i in range(members):
            gradient[i] = np.inf if i and np.isnan(latest[i]) else -pooled[i, members]
            for j in range(members):
                gradient[i] += pooled[i, j] * weights[band, j]
        for _ in range(EXCHANGES):
            _exchange(pooled, gradient, weights[band])


@helper
def _exchange(pooled: Floats, gradient: Floats, weights: Floats) -> None:
    """Move weight between the two members that disagree most about it (sequential minimal optimisation)."""
    giver, taker = -1, 0
    for i in range(len(weights)):
        if weights[i] > 0 and (giver < 0 or gradient[i] > gradient[giver]):
            giver = i
        if gradient[i] < gradient[taker]:
            taker = i
    if giver == taker:
        return
    curvature = pooled[giver, giver] + pooled[taker, taker] - 2 * pooled[giver, taker]
    amount = min((gradient[giver] - gradient[taker]) / curvature, weights[giver])
    weights[giver] -= amount
    weights[taker] += amount
    for i in range(len(weights)):
        gradient[i] += amount * (pooled[i, taker] - pooled[i, giver])
