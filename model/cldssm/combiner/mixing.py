"""Mix the members into one forecast with a centre, a size of error and a shape."""

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.combiner import calibration, state
from cldssm.combiner.bands import Bands
from cldssm.combiner.calibration import SIGNS, log_size, shape_quantiles
from cldssm.combiner.mood import read_mood
from cldssm.combiner.state import Blend, Issued, Record
from cldssm.compiled.jit import helper, kernel, subroutine

SMALLEST_SIZE, LARGEST_SIZE = -4.0, 12.0  # logarithms, in units of the one-step error
SKEW_DOUBT = 6.0


@kernel
def project(
    blend: Blend, bands: Bands, first_lead: int, phases: Ints, floors: Floats, members: Floats, levels: Floats
) -> tuple[Floats, Floats]:
    """The mean (step, target) and quantiles (step, target, level) of the members (step, target, member)."""
    steps, targets, size = members.shape
    mean, quantiles = np.empty((steps, targets)), np.empty((steps, targets, len(levels)))
    differences, signs, shape = np.empty(size + 1), np.empty(SIGNS + 1), np.empty((len(bands.log_centres), len(levels)))
    for target in range(targets):
        record, live = record_of(blend.record, target), issued_of(blend.issued, target)
        issued = Issued(live.weights, live.trust.copy(), live.slopes, live.signs.copy(), live.phases, live.interval)
        volatility, floor = blend.mood.volatility[target], floors[target]
        read_mood(volatility, blend.mood.member_errors[target], issued.trust[0], issued.signs[0])
        shape_quantiles(record.histograms, levels, volatility[state.WIDENING], shape)
        for step in range(steps):
            lead, own = min(first_lead + step, len(bands.lower) - 1), members[step, target]
            centre = centre_of(issued, 0, bands, lead, own, floor, differences)
            height = (centre - floor) / volatility[state.HEIGHT]
            spread = spread_of(issued, 0, bands, lead, differences, phases[step], height, signs)
            lower, share = bands.lower[lead], min(max(bands.blend[lead], 0.0), 1.0)
            mean[step, target] = centre + spread * _between(_skew(record, lower), _skew(record, lower + 1), share)
            for k in range(len(levels)):
                quantiles[step, target, k] = centre + spread * _between(shape[lower, k], shape[lower + 1, k], share)
    return mean, quantiles


@subroutine
def record_of(every: Record, target: int) -> Record:
    evidence, weights, sizes, histograms, card, phases = every
    return Record(evidence[target], weights[target], sizes[target], histograms[target], card[target], phases[target])


@subroutine
def issued_of(every: Issued, target: int) -> Issued:
    weights, trust, slopes, signs, phases, interval = every
    return Issued(weights[target], trust[target], slopes[target], signs[target], phases[target], interval[target])


@helper
def centre_of(issued: Issued, lane: int, bands: Bands, lead: int, own: Floats, floor: float, out: Floats) -> float:
    """The weighted forecast of the trusted members. It leaves their differences from it in `out`.

    Trust up to 1 scales a member's weight, and any more is added to it.
    """
    lower, share = bands.lower[lead], min(max(bands.blend[lead], 0.0), 1.0)
    first = max(own[0], floor)
    total, mass = 0.0, 1e-6  # if no member with weight is left, member 0 stands
    for k in range(len(own)):
        if not np.isnan(own[k]):
            weight = _between(issued.weights[lane, lower, k], issued.weights[lane, lower + 1, k], share)
            weight = weight * min(issued.trust[lane, k], 1.0) + max(issued.trust[lane, k] - 1, 0.0)
            total += weight * (max(own[k], floor) - first)
            mass += weight
    centre = first + total / mass
    for k in range(len(own)):
        out[k] = 0.0 if np.isnan(own[k]) else min(issued.trust[lane, k], 1.0) * (max(own[k], floor) - centre)
    return float(centre)


@helper
def spread_of(
    issued: Issued, lane: int, bands: Bands, lead: int, differences: Floats, phase: int, height: float, out: Floats
) -> float:
    """The size of error to expect. It leaves the signs that it went by in `out`.

    `height` is how far the forecast lies above the target's floor, relative to the usual.
    """
    for k in range(SIGNS + 1):
        out[k] = issued.signs[lane, k]
    unit, disagreement, present = out[SIGNS], 0.0, 1e-9
    for k in range(len(differences) - 1):
        disagreement += abs(differences[k])
        present += differences[k] != 0
    out[calibration.TIME_OF_DAY] = issued.phases[lane, phase]
    out[calibration.DISAGREEMENT] = np.log(np.float32(0.2 + min(disagreement / (present * unit), 1e6)))
    out[calibration.HEIGHT] = np.log(np.float32(0.02 + min(max(height, 0.0), 50.0))) if np.isfinite(height) else 0.0
    size = log_size(issued.slopes[lane], out, bands.lower[lead], bands.blend[lead], bands.log_centres)
    return float(unit * np.exp(np.float32(min(max(size, SMALLEST_SIZE), LARGEST_SIZE))))


@helper
def _between(low: float, high: float, share: float) -> float:
    return (1 - share) * low + share * high


@helper
def _skew(record: Record, band: int) -> float:
    """How far the mean lies from the centre, in sizes of error, shrunk while a few large errors could explain it."""
    count, total, squares = (
        record.card[band, state.COUNT],
        record.card[band, state.SKEW],
        record.card[band, state.SKEW_SQUARED],
    )
    return float(total / count * total**2 / (total**2 + SKEW_DOUBT * squares)) if squares > 1e-100 else 0.0
