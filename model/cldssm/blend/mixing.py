"""Mix the members into one forecast with intervals, and learn from each lane's error as its row arrives."""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Flags, Floats, Ints
from cldssm.blend import calibration, state
from cldssm.blend.bands import Bands
from cldssm.blend.calibration import SIGNS, bin_of, level_of, log_size, refit_sizes, shape_quantiles
from cldssm.blend.mood import note_shift, read_mood, update_member_errors, update_volatility
from cldssm.blend.state import Blend, Issued, Record
from cldssm.blend.weights import add_evidence, refit_weights
from cldssm.jit import helper, kernel

WEIGHT_MEMORY, SIZE_MEMORY, SHAPE_MEMORY, CARD_MEMORY = 80, 200, 250, 100  # in forecasts
PHASE_MEMORY, FORECASTS_MEMORY = 60, 40  # in scored errors
LARGEST_DIFFERENCE = 12.0  # sizes of error
SMALLEST_SIZE, LARGEST_SIZE = -4.0, 12.0  # logarithms, in units of the one-step error
LARGEST_SKEW, SKEW_DOUBT = 200.0, 6.0
ANOMALY_ROWS = 24  # no value is scored before this many are known


class Scored(NamedTuple):
    """The rows that the lanes are scored on."""

    steps: Ints
    leads: Ints  # (row, lane)
    phases: Ints
    truth: Floats  # (row, lane, target)
    tame: Floats  # (row, target): NaN where the value is missing or wild
    floors: Floats  # (row, target)
    shifts: Flags  # (row, target): where member 0 found a lasting shift


@kernel
def track(
    blend: Blend, bands: Bands, prior: Floats, baselines: tuple[int, int], rows: Scored, members: Floats
) -> tuple[Floats, Floats]:
    """Learn from the members (row, lane, target, member). Gives each row's one-step forecast and anomaly score."""
    count, lanes, targets, size = members.shape
    expected, scores = np.full((count, targets), np.nan), np.full((count, targets), np.nan)
    differences, signs = np.empty(size + 1), np.empty(SIGNS + 1)
    for target in range(targets):
        record, issued = _record_of(blend.record, target), _issued_of(blend.issued, target)
        volatility, member_errors = blend.mood.volatility[target], blend.mood.member_errors[target]
        for row in range(count):
            for lane in range(lanes):
                if rows.leads[row, lane] == 1:
                    read_mood(volatility, member_errors, issued.trust[lane], issued.signs[lane])
                    if lane or not volatility[state.SEEN]:
                        _refit(record, issued, lane, bands, prior)
            floor, phase, tame = rows.floors[row, target], rows.phases[row], rows.tame[row, target]
            for lane in range(lanes - 1, -1, -1):
                lead, truth, own = rows.leads[row, lane], rows.truth[row, lane, target], members[row, lane, target]
                if not bands.share[lead] or np.isnan(own[0]) or not issued.signs[lane, calibration.CONSTANT]:
                    continue
                centre = _centre(issued, lane, bands, lead, own, floor, differences)
                spread = _spread(issued, lane, bands, lead, own, centre, record.phases[phase], volatility, floor, signs)
                if lane == 0:
                    expected[row, target] = centre
                    scores[row, target] = _anomaly_score(truth - centre, spread, volatility)
                    if not np.isnan(tame):
                        update_volatility(volatility, truth - centre, truth, rows.steps[row])
                        update_member_errors(member_errors, own, truth, volatility[state.SEEN])
                elif not np.isnan(truth):
                    band, share = bands.band[lead], bands.share[lead]
                    _learn_weights(
                        record.weight_evidence[band], share, differences, truth - own[0], truth - centre, spread
                    )
                    _learn_errors(record, band, share, signs, truth - centre, spread, not np.isnan(tame))
                    _keep_score(
                        record, volatility, band, share, phase, truth - centre, truth - _baseline(own, baselines)
                    )
            if not np.isnan(tame):
                volatility[state.LAST] = tame
            if rows.shifts[row, target] and note_shift(volatility, member_errors, rows.steps[row]):
                _leave_shift_behind(record, issued)
    return expected, scores


@kernel
def project(
    blend: Blend, bands: Bands, first_lead: int, phases: Ints, floors: Floats, members: Floats, levels: Floats
) -> tuple[Floats, Floats]:
    """The mean (step, target) and quantiles (step, target, level) of the members (step, target, member)."""
    steps, targets, size = members.shape
    mean, quantiles = np.empty((steps, targets)), np.empty((steps, targets, len(levels)))
    differences, signs = np.empty(size + 1), np.empty(SIGNS + 1)
    for target in range(targets):
        record, live = _record_of(blend.record, target), _issued_of(blend.issued, target)
        issued = Issued(live.weights, live.trust.copy(), live.slopes, live.signs.copy())
        volatility, floor = blend.mood.volatility[target], floors[target]
        read_mood(volatility, blend.mood.member_errors[target], issued.trust[0], issued.signs[0])
        shape = shape_quantiles(record.histograms, levels)
        for step in range(steps):
            lead, own = min(first_lead + step, len(bands.lower) - 1), members[step, target]
            centre = _centre(issued, 0, bands, lead, own, floor, differences)
            spread = _spread(issued, 0, bands, lead, own, centre, record.phases[phases[step]], volatility, floor, signs)
            lower, upper = bands.lower[lead], min(max(bands.blend[lead], 0.0), 1.0)
            mean[step, target] = centre + spread * (
                (1 - upper) * _skew(record, lower) + upper * _skew(record, lower + 1)
            )
            for k in range(len(levels)):
                quantiles[step, target, k] = centre + spread * (
                    (1 - upper) * shape[lower, k] + upper * shape[lower + 1, k]
                )
    return mean, quantiles


@kernel
def _record_of(every: Record, target: int) -> Record:
    evidence, weights, sizes, histograms, card, phases = every
    return Record(evidence[target], weights[target], sizes[target], histograms[target], card[target], phases[target])


@kernel
def _issued_of(every: Issued, target: int) -> Issued:
    return Issued(every.weights[target], every.trust[target], every.slopes[target], every.signs[target])


@kernel
def _refit(record: Record, issued: Issued, lane: int, bands: Bands, prior: Floats) -> None:
    """Age the evidence by one forecast, and hand the new fit to this lane and to lane 0."""
    _fade(record.weight_evidence.reshape(-1), WEIGHT_MEMORY)
    _fade(record.size_evidence.reshape(-1), SIZE_MEMORY)
    _fade(record.histograms.reshape(-1), SHAPE_MEMORY)
    _fade(record.card.reshape(-1), CARD_MEMORY)
    refit_weights(record.weight_evidence, prior, record.weights)
    refit_sizes(record.size_evidence, bands.log_centres, issued.slopes[lane])
    for band in range(len(record.weights)):
        for k in range(len(prior)):
            issued.weights[0, band, k] = issued.weights[lane, band, k] = record.weights[band, k]
        for k in range(SIGNS):
            issued.slopes[0, band, k] = issued.slopes[lane, band, k]


@helper
def _leave_shift_behind(record: Record, issued: Issued) -> None:
    """Lanes from before a shift, and the bias that it caused, say nothing of the forecasts after it."""
    for lane in range(1, len(issued.signs)):
        issued.signs[lane, calibration.CONSTANT] = 0
    for band in range(len(record.card)):
        record.card[band, state.SKEW] = record.card[band, state.SKEW_SQUARED] = 0


@helper
def _skew(record: Record, band: int) -> float:
    """How far the mean lies from the centre, in sizes of error, shrunk while a few large errors could explain it."""
    total, squares = record.card[band, state.SKEW], record.card[band, state.SKEW_SQUARED]
    return (
        float(total / record.card[band, state.COUNT] * total**2 / (total**2 + SKEW_DOUBT * squares)) if squares else 0.0
    )


@helper
def _fade(evidence: Floats, memory: int) -> None:
    for k in range(len(evidence)):
        evidence[k] *= 1 - 1 / memory


@helper
def _centre(
    issued: Issued, lane: int, bands: Bands, lead: int, own: Floats, floor: float, differences: Floats
) -> float:
    """The weighted forecast. It leaves each member's difference from member 0 in `differences`."""
    lower, upper = bands.lower[lead], min(max(bands.blend[lead], 0.0), 1.0)
    centre = own[0] = max(own[0], floor)
    for k in range(len(own)):
        differences[k] = 0.0 if np.isnan(own[k]) else issued.trust[lane, k] * (max(own[k], floor) - own[0])
        weight = (1 - upper) * issued.weights[lane, lower, k] + upper * issued.weights[lane, lower + 1, k]
        centre += weight * differences[k]
    return float(centre)


@helper
def _spread(
    issued: Issued,
    lane: int,
    bands: Bands,
    lead: int,
    own: Floats,
    centre: float,
    phase: float,
    volatility: Floats,
    floor: float,
    signs: Floats,
) -> float:
    """The size of error to expect. It leaves the signs that it went by in `signs`."""
    for k in range(SIGNS + 1):
        signs[k] = issued.signs[lane, k]
    unit, disagreement, present = signs[SIGNS], 0.0, 0.0
    for k in range(len(own)):
        if not np.isnan(own[k]):
            disagreement += issued.trust[lane, k] * abs(own[k] - centre)
            present += issued.trust[lane, k]
    signs[calibration.TIME_OF_DAY] = np.log(0.02 + phase)
    signs[calibration.DISAGREEMENT] = np.log(0.2 + min(disagreement / (present * unit), 1e6))
    height = (centre - floor) / volatility[state.HEIGHT]
    signs[calibration.HEIGHT] = np.log(0.02 + min(max(height, 0.0), 50.0)) if np.isfinite(height) else 0.0
    size = log_size(issued.slopes[lane], signs, bands.lower[lead], bands.blend[lead], bands.log_centres)
    return float(unit * np.exp(min(max(size, SMALLEST_SIZE), LARGEST_SIZE)))


@helper
def _anomaly_score(error: float, spread: float, volatility: Floats) -> float:
    """In standard deviations of a normal error, and never by a yardstick finer than the stream's usual one."""
    if volatility[state.SEEN] < ANOMALY_ROWS and not np.isnan(error):
        return 0.0
    return float(abs(error) / (1.25 * max(spread, volatility[state.USUAL])))


@helper
def _learn_weights(
    evidence: Floats, share: float, differences: Floats, to_explain: float, error: float, spread: float
) -> None:
    """Reweighting by the error makes least squares fit the median, which is what the quantiles are built around."""
    differences[-1] = to_explain
    largest = 0.0
    for k in range(len(differences)):
        differences[k] /= spread
        largest = max(largest, abs(differences[k]))
    damping = min(1.0, LARGEST_DIFFERENCE / largest) ** 2
    add_evidence(evidence, differences, share * damping / max(abs(error) / spread, 0.5))


@helper
def _learn_errors(
    record: Record, band: int, share: float, signs: Floats, error: float, spread: float, tame: bool
) -> None:
    place = bin_of(error / spread)
    record.card[band, state.COVERED] += share * (0.1 <= level_of(record.histograms[band], place) <= 0.9)
    record.histograms[band, place] += share
    if tame:
        scaled = min(max(error / spread, -LARGEST_SKEW), LARGEST_SKEW)
        record.card[band, state.SKEW] += share * scaled
        record.card[band, state.SKEW_SQUARED] += share * scaled**2
    signs[SIGNS] = np.log((min(abs(error), 20 * spread) + 0.3 * spread) / signs[SIGNS])
    add_evidence(record.size_evidence[band], signs, share)


@helper
def _baseline(own: Floats, baselines: tuple[int, int]) -> float:
    return float(own[baselines[1]] if np.isnan(own[baselines[0]]) else own[baselines[0]])


@helper
def _keep_score(
    record: Record, volatility: Floats, band: int, share: float, phase: int, error: float, baseline_error: float
) -> None:
    card = record.card[band]
    usual = card[state.CLIPPED_ERROR] / card[state.COUNT]
    clipped = abs(error)
    if usual > 0:
        clipped = min(clipped, 20 * usual)
        ratio = min(clipped / usual, 6.0)
        record.phases[phase] += (ratio - record.phases[phase]) / PHASE_MEMORY
        volatility[state.FORECASTS] += (ratio - volatility[state.FORECASTS]) / FORECASTS_MEMORY
    card[state.COUNT] += share
    card[state.CLIPPED_ERROR] += share * clipped
    card[state.ERROR] += share * abs(error)
    card[state.BASELINE_ERROR] += share * abs(baseline_error)
