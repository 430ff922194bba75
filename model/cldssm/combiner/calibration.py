"""Score the combiner's own forecasts, and slowly correct the width of its intervals."""

import numpy as np
from scipy.special import ndtri

from cldssm.arrays import Floats
from cldssm.combiner.evidence import CHECKS_A_BAND
from cldssm.combiner.network import MEDIAN
from cldssm.compiled.jit import helper
from cldssm.members.filters.offer import FLOOR, LAST_VALUE, SCALE, SEASONAL_NAIVE
from cldssm.members.filters.state import KNOTS, QUANTILE_LEVELS

WIDENING, COUNT, ERROR, NAIVE_ERROR, COVERED, SCORES = range(6)  # a card; the widening is a logarithm
CARD_MEMORY, YOUNG_DOUBT = 400, 25  # checks
WIDENING_RATE, NARROWEST, WIDEST = 0.012, -0.4, 0.7
NORMAL_SCORES = ndtri(QUANTILE_LEVELS)
_HALFWAY_SCORES = ndtri(QUANTILE_LEVELS / 2)
LOW, HIGH = (int(np.argmin(abs(QUANTILE_LEVELS - level))) for level in (0.1, 0.9))


@helper
def widened(knots: Floats, k: int, stretch: float, floor: float) -> float:
    return float(max(knots[MEDIAN] + stretch * (knots[k] - knots[MEDIAN]), floor))


@helper
def judge(
    cards: Floats, frame: Floats, block: Floats, knots: Floats, shares: Floats, truths: Floats, scores: Floats
) -> None:
    """Add one trial to the cards (band, score), and fill `scores` unless it is empty."""
    stretch, floor = 1.0, float(np.float32(frame[FLOOR]))  # as the truths are rounded
    for check in range(len(truths)):
        card, own, truth = cards[check // CHECKS_A_BAND], knots[:, check], truths[check]
        if check % CHECKS_A_BAND == 0:
            stretch = np.exp(card[WIDENING])
        if np.isnan(truth) or np.isnan(own[MEDIAN]):
            continue
        naive = block[LAST_VALUE if np.isnan(block[SEASONAL_NAIVE, check]) else SEASONAL_NAIVE, check]
        for k in range(COUNT, len(card)):
            card[k] *= 1 - 1 / CARD_MEMORY
        card[COUNT] += 1
        card[ERROR] += frame[SCALE] * abs(truth - max(own[MEDIAN], floor))
        card[NAIVE_ERROR] += frame[SCALE] * abs(truth - naive)
        card[COVERED] += widened(own, LOW, stretch, floor) <= truth <= widened(own, HIGH, stretch, floor)
        for member in range(len(shares)):
            card[SCORES + member] += shares[member, check]
        card[WIDENING] = min(
            max(
                card[WIDENING]
                + max(WIDENING_RATE, 1 / (card[COUNT] + YOUNG_DOUBT)) * _too_narrow(own, stretch, floor, truth),
                NARROWEST,
            ),
            WIDEST,
        )
        if len(scores):
            scores[check] = _normal_score(own, stretch, floor, truth)


@helper
def _too_narrow(knots: Floats, stretch: float, floor: float, truth: float) -> float:
    """How much the pinball loss would fall by widening. It averages zero where the quantiles hold their levels."""
    gain = total = 0.0
    for k in range(KNOTS):
        quantile, reach = widened(knots, k, stretch, floor), NORMAL_SCORES[k]
        total += abs(reach)
        if quantile > floor:
            gain += reach * (QUANTILE_LEVELS[k] - (truth < quantile))
    return 2 * gain / total


@helper
def _normal_score(knots: Floats, stretch: float, floor: float, truth: float) -> float:
    """Where the truth lies among the quantiles. On the floor, it gets the middle of the mass that rests there."""
    k = 1
    while k < KNOTS - 1 and widened(knots, k, stretch, floor) <= truth:
        k += 1
    below, above = widened(knots, k - 1, stretch, floor), widened(knots, k, stretch, floor)
    if truth <= floor and below <= floor:
        return float(_HALFWAY_SCORES[k - 1])
    share = min(max((truth - below) / (above - below + 1e-30), -1.5), 2.5)
    return float(NORMAL_SCORES[k - 1] + share * (NORMAL_SCORES[k] - NORMAL_SCORES[k - 1]))
