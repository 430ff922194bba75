"""What a stream's trials have shown of each candidate, by band of leads.

Every error is compared with that of the reference: a plain weighting of the bank's candidates by this same evidence.
So a candidate that joins late, or is often absent, is judged only on the rows that it forecast.
"""

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.combiner.vectors import HALVES, halves, if_known
from cldssm.compiled import simd
from cldssm.compiled.jit import helper
from cldssm.members.filters.offer import CANDIDATES
from cldssm.time.lanes import CHECKS

BANDS = 4
CHECKS_A_BAND = CHECKS // BANDS
LONG, SHORT, RECENT = 240.0, 20.0, 12.0  # memories, in checks; the last pools all bands
DOUBT = 2.0  # checks at which a candidate did as the reference did, before any was made
LARGEST_ERROR, FAR = 12.0, 4.0  # usual errors
BOLD_MEMORY = 20.0  # departures

# Sums for each band and candidate. A pull is how far the candidate lay from the reference, on the side of the truth.
OWN, REFERRED, OWN_SHORT, REFERRED_SHORT, PULL, DISTANCE, COUNT, SUMS = range(8)
# Means of the reference's error in each band, in scales
CHECKED, USUAL, USUAL_SHORT, BIAS, USUALS = range(5)
# The findings on each candidate. Boldness is how often it was right when it lay far from the reference.
LONG_RUN, SHORT_RUN, RECENT_RUN, LEANING, EXPERIENCE, BOLDNESS, FINDINGS = range(7)
# The rows of a block's context. Its unit is what the combiner measures in, and the last rows interpolate the bands.
REFERENCE, UNIT, FIRST_USUAL = range(3)
BEYOND = FIRST_USUAL + USUALS
FIRST_BAND = BEYOND + 1
CONTEXT = FIRST_BAND + BANDS


@helper
def add_check(
    sums: Floats, usuals: Floats, band: int, candidates: Floats, reference: float, truth: float, shrink: float
) -> None:
    """`sums` (band, sum, candidate) has one more band, for all leads. `shrink` converts to the present scale."""
    means, own, recent = usuals[band], sums[band], sums[BANDS]
    miss, usual = truth - reference, (means[USUAL] + means[USUAL_SHORT]) / 2 + 0.05 if means[CHECKED] else 3.0
    unit = np.float32(1 / max(usual, abs(miss) / LARGEST_ERROR))
    referred, side, actual = np.float32(abs(miss) * unit), np.float32(np.sign(miss)), np.float32(truth)
    long, short, latest = np.float32(1 - 1 / LONG), np.float32(1 - 1 / SHORT), np.float32(1 - 1 / RECENT)
    largest, centre = np.float32(2 * LARGEST_ERROR), np.float32(reference)
    far, missed = np.float32(1 / (FAR * usual)), np.float32(miss)
    for k in range(len(candidates)):
        value = candidates[k]
        if np.isnan(value):
            continue
        error, away = min(abs(actual - value) * unit, largest), min(max((value - centre) * unit, -largest), largest)
        own[OWN, k], own[REFERRED, k] = long * own[OWN, k] + error, long * own[REFERRED, k] + referred
        own[OWN_SHORT, k] = short * own[OWN_SHORT, k] + error
        own[REFERRED_SHORT, k] = short * own[REFERRED_SHORT, k] + referred
        own[PULL, k], own[DISTANCE, k] = long * own[PULL, k] + side * away, long * own[DISTANCE, k] + abs(away)
        own[COUNT, k] = long * own[COUNT, k] + np.float32(1)
        recent[OWN, k], recent[REFERRED, k] = latest * recent[OWN, k] + error, latest * recent[REFERRED, k] + referred
        bold = min(abs(value - centre) * far, largest) ** 4
        bold /= np.float32(1) + bold
        if bold > 0.01:
            right, keep = min(max(missed / (value - centre), np.float32(-0.5)), np.float32(1)), 1 - bold / BOLD_MEMORY
            recent[PULL, k], recent[DISTANCE, k] = (
                keep * recent[PULL, k] + bold * right,
                keep * recent[DISTANCE, k] + bold,
            )
    means[CHECKED] += 1
    size, young = min(abs(miss) * shrink, LARGEST_ERROR * usual), (means[CHECKED] + 1) / 2  # the first errors soon fade
    means[USUAL] += (size - means[USUAL]) / min(young, LONG)
    means[USUAL_SHORT] += (size - means[USUAL_SHORT]) / min(young, SHORT)
    means[BIAS] += (side - means[BIAS]) / min(young + 4, LONG / 2)


@helper
def find(sums: Floats, findings: Floats) -> None:
    """Fill `findings` (band, finding, candidate). A run is near the logarithm of an error over the reference's."""
    doubt = np.float32(DOUBT)
    for band in range(BANDS):
        own, out, recent = sums[band], findings[band], sums[BANDS]
        for k in range(sums.shape[2]):
            out[LONG_RUN, k] = _compared(own[OWN, k] + doubt, own[REFERRED, k] + doubt)
        for k in range(sums.shape[2]):
            out[SHORT_RUN, k] = _compared(own[OWN_SHORT, k] + doubt, own[REFERRED_SHORT, k] + doubt)
        for k in range(sums.shape[2]):
            out[RECENT_RUN, k] = _compared(recent[OWN, k] + doubt, recent[REFERRED, k] + doubt)
        for k in range(sums.shape[2]):
            out[LEANING, k] = own[PULL, k] / (own[DISTANCE, k] + doubt + doubt)
        for k in range(sums.shape[2]):
            out[EXPERIENCE, k] = own[COUNT, k] / (own[COUNT, k] + np.float32(SHORT / 2)) - np.float32(1)
        for k in range(sums.shape[2]):
            out[BOLDNESS, k] = recent[PULL, k] / (recent[DISTANCE, k] + np.float32(0.5))


@helper
def _compared(own: float, referred: float) -> float:
    return (own - referred) / np.sqrt(own * referred)  # type: ignore[no-any-return]


@helper
def plain_weights(findings: Floats, weights: Floats) -> None:
    """The reference's weights (band, candidate), which fall steeply with a candidate's errors."""
    for band in range(BANDS):
        own = findings[band]
        for k in range(CANDIDATES):
            run = np.float32(0.7) * own[LONG_RUN, k] + np.float32(0.3) * own[SHORT_RUN, k]
            weight = np.sqrt(np.float32(4) + run * run) - run  # 2 / sqrt(own / referred), for a single run
            for _ in range(4):
                weight *= weight * np.float32(0.5)
            weights[band, k] = (weight + np.float32(1e-20)) * (np.float32(1.05) + own[EXPERIENCE, k])


@helper
def put_in_context(
    block: Floats, leads: Ints, checked: Ints, usuals: Floats, weights: Floats, scratch: Floats, context: Floats
) -> None:
    """Fill the context (row, lead) of a block of the bank's candidates."""
    for column in range(CHECKS):
        _place_among_bands(leads[column], checked, usuals, context[:, column])
    candidates, rows, own = halves(block), halves(context), halves(scratch)
    for half in range(HALVES):
        total = mass = simd.splat(rows, 0)
        for k in range(CANDIDATES):
            weight = simd.splat(rows, 0)
            for band in range(BANDS):
                weight += weights[band, k] * rows[FIRST_BAND + band, half]
            own[k, 0], own[k, 1] = (
                if_known(candidates[k, half], weight),
                if_known(candidates[k, half], candidates[k, half]),
            )
            total, mass = total + own[k, 0] * own[k, 1], mass + own[k, 0]
        for _ in range(2):  # steps from the weighted mean towards the weighted median
            centre, total, mass = total / mass, simd.splat(rows, 0), simd.splat(rows, 0)
            for k in range(CANDIDATES):
                weight = own[k, 0] / (rows[UNIT, half] + simd.magnitude(own[k, 1] - centre))
                total, mass = total + weight * own[k, 1], mass + weight
        rows[REFERENCE, half] = total / mass


@helper
def _place_among_bands(lead: int, checked: Ints, usuals: Floats, out: Floats) -> None:
    lower = 0
    while lower < BANDS - 2 and lead > _middle(checked, lower + 1):
        lower += 1
    start, end = _middle(checked, lower), _middle(checked, lower + 1)
    share = min(max((lead - start) / (end - start), 0.0), 1.0)
    for band in range(BANDS):
        out[FIRST_BAND + band] = 1 - share if band == lower else share if band == lower + 1 else 0.0
    below = above = lower + 1
    while above and not usuals[above, CHECKED]:  # a band without checks borrows from the one before
        above -= 1
    below = min(above, lower)
    for k in range(USUALS):
        out[FIRST_USUAL + k] = (1 - share) * usuals[below, k] + share * usuals[above, k]
    count = (1 - share) * usuals[lower, CHECKED] + share * usuals[lower + 1, CHECKED]
    out[UNIT] = np.sqrt(out[FIRST_USUAL + USUAL] + 0.3) if usuals[0, CHECKED] else 1.0
    out[FIRST_USUAL + CHECKED] = 2 * count / (count + SHORT) - 1
    for k in (USUAL, USUAL_SHORT):
        out[FIRST_USUAL + k] = np.log(np.float32(out[FIRST_USUAL + k] + 0.1))
    out[BEYOND] = min(np.sqrt(lead / _middle(checked, BANDS - 1)), 4.0) - 1


@helper
def _middle(checked: Ints, band: int) -> float:
    return float(checked[band * CHECKS_A_BAND] + checked[(band + 1) * CHECKS_A_BAND - 1]) / 2
