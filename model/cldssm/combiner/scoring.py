"""Score each lane's forecast as its row arrives, and learn the blend from those errors."""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Flags, Floats, Ints
from cldssm.combiner import calibration, state
from cldssm.combiner.bands import Bands
from cldssm.combiner.calibration import SIGNS, bin_of, refit_sizes, shape_quantiles
from cldssm.combiner.mixing import centre_of, issued_of, record_of, spread_of
from cldssm.combiner.mood import note_shift, read_mood, update_member_errors, update_volatility
from cldssm.combiner.state import Blend, Issued, Record
from cldssm.combiner.weights import add_evidence, refit_weights
from cldssm.compiled.jit import helper, kernel, subroutine

WEIGHT_MEMORY, SIZE_MEMORY, SHAPE_MEMORY, CARD_MEMORY = 60, 100, 200, 100  # in forecasts
PHASE_MEMORY, FORECASTS_MEMORY = 35, 40  # in scored errors
LARGEST_DIFFERENCE, SMALL_ERROR = 12.0, 0.5  # usual errors
LARGEST_SKEW = 200.0  # sizes of error
INTERVAL = np.array([0.1, 0.9])
WIDENING_RATE, NARROWEST, WIDEST = 0.012, -0.07, 0.4  # a calm spell is no reason to narrow much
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
        record, issued = record_of(blend.record, target), issued_of(blend.issued, target)
        volatility, member_errors = blend.mood.volatility[target], blend.mood.member_errors[target]
        for row in range(count):
            for lane in range(lanes):
                if rows.leads[row, lane] == 1:
                    read_mood(volatility, member_errors, issued.trust[lane], issued.signs[lane])
                    if lane or not volatility[state.SEEN]:
                        _refit(record, issued, lane, bands, prior, members[row, 0, target], volatility[state.WIDENING])
            floor, phase, tame = rows.floors[row, target], rows.phases[row], not np.isnan(rows.tame[row, target])
            for lane in range(lanes - 1, -1, -1):
                lead, truth, own = rows.leads[row, lane], rows.truth[row, lane, target], members[row, lane, target]
                if not bands.share[lead] or np.isnan(own[0]) or not issued.signs[lane, calibration.CONSTANT]:
                    continue
                centre = centre_of(issued, lane, bands, lead, own, floor, differences)
                height, error = (centre - floor) / volatility[state.HEIGHT], truth - centre
                spread = spread_of(issued, lane, bands, lead, differences, phase, height, signs)
                if lane == 0:
                    expected[row, target], scores[row, target] = centre, _anomaly_score(error, spread, volatility)
                    if tame:
                        update_volatility(volatility, error, truth, rows.steps[row])
                        update_member_errors(member_errors, own, truth, volatility[state.SEEN])
                elif not np.isnan(truth):
                    band, share = bands.band[lead], bands.share[lead]
                    baseline = own[baselines[1]] if np.isnan(own[baselines[0]]) else own[baselines[0]]
                    _learn_errors(record, band, share, signs, error, spread, tame)
                    _check_interval(record, volatility, band, share, issued.interval[lane, band], error / spread)
                    _keep_score(record, volatility, band, share, phase, error, truth - baseline)
                    _learn_weights(record, band, share, differences, error)
            if tame:
                volatility[state.LAST] = rows.tame[row, target]
            if rows.shifts[row, target] and note_shift(volatility, member_errors, _usual(record, -1), rows.steps[row]):
                _leave_shift_behind(record, issued)
    return expected, scores


@subroutine
def _refit(
    record: Record, issued: Issued, lane: int, bands: Bands, prior: Floats, latest: Floats, widening: float
) -> None:
    """Age the evidence by one forecast, and hand the new fit to this lane and to lane 0."""
    _fade(record.weight_evidence.ravel(), WEIGHT_MEMORY)
    _fade(record.size_evidence.ravel(), SIZE_MEMORY)
    _fade(record.histograms.ravel(), SHAPE_MEMORY)
    _fade(record.card.ravel(), CARD_MEMORY)
    refit_weights(record.weight_evidence, prior, latest, record.weights)
    refit_sizes(record.size_evidence, bands.log_centres, issued.slopes[lane])
    shape_quantiles(record.histograms, INTERVAL, widening, issued.interval[lane])
    for phase in range(state.PHASES):
        issued.phases[0, phase] = issued.phases[lane, phase] = np.log(np.float32(0.02 + record.phases[phase]))
    for band in range(len(record.weights)):
        for k in range(len(prior)):
            issued.weights[0, band, k] = issued.weights[lane, band, k] = record.weights[band, k]
        for k in range(SIGNS):
            issued.slopes[0, band, k] = issued.slopes[lane, band, k]


@helper
def _fade(evidence: Floats, memory: int) -> None:
    for k in range(len(evidence)):
        evidence[k] *= 1 - 1 / memory


@helper
def _leave_shift_behind(record: Record, issued: Issued) -> None:
    """Lanes from before a shift, and the bias that it caused, say nothing of the forecasts after it."""
    for lane in range(1, len(issued.signs)):
        issued.signs[lane, calibration.CONSTANT] = 0
    for band in range(len(record.card)):
        record.card[band, state.SKEW] = record.card[band, state.SKEW_SQUARED] = 0


@helper
def _usual(record: Record, band: int) -> float:
    """A band's usual error, or NaN before it has one."""
    return float(record.card[band, state.CLIPPED_ERROR] / record.card[band, state.COUNT])


@helper
def _anomaly_score(error: float, spread: float, volatility: Floats) -> float:
    """In standard deviations of a normal error, and never by a yardstick finer than the stream's usual one."""
    if volatility[state.SEEN] < ANOMALY_ROWS and not np.isnan(error):
        return 0.0
    return float(min(abs(error) / (1.25 * max(spread, volatility[state.USUAL])), 1e12))


@helper
def _learn_weights(record: Record, band: int, share: float, differences: Floats, error: float) -> None:
    """Dividing by the error makes least squares fit the median, which is what the quantiles are built around."""
    usual = _usual(record, band)
    if usual > 0:
        differences[-1] = error
        for k in range(len(differences)):
            differences[k] = min(max(differences[k] / usual, -LARGEST_DIFFERENCE), LARGEST_DIFFERENCE)
        add_evidence(record.weight_evidence[band], differences, share / max(abs(differences[-1]), SMALL_ERROR))


@helper
def _learn_errors(
    record: Record, band: int, share: float, signs: Floats, error: float, spread: float, tame: bool
) -> None:
    scaled = min(max(error / spread, -1e6), 1e6)
    record.histograms[band, bin_of(scaled)] += share
    if tame:
        clipped = min(max(scaled, -LARGEST_SKEW), LARGEST_SKEW)
        record.card[band, state.SKEW] += share * clipped
        record.card[band, state.SKEW_SQUARED] += share * clipped**2
    signs[SIGNS] = np.log((min(abs(scaled), 20.0) + 0.3) * spread / signs[SIGNS])
    add_evidence(record.size_evidence[band], signs, share)


@helper
def _check_interval(
    record: Record, volatility: Floats, band: int, share: float, interval: Floats, scaled: float
) -> None:
    """Widen after a miss and narrow after a hit, in the ratio that settles at the interval's level."""
    covered = interval[0] <= scaled <= interval[1]
    record.card[band, state.COVERED] += share * covered
    change = WIDENING_RATE * share * (INTERVAL[1] - INTERVAL[0] - covered)
    volatility[state.WIDENING] = min(max(volatility[state.WIDENING] + change, NARROWEST), WIDEST)


@helper
def _keep_score(
    record: Record, volatility: Floats, band: int, share: float, phase: int, error: float, baseline_error: float
) -> None:
    card, usual, clipped = record.card[band], _usual(record, band), abs(error)
    if usual > 0:
        clipped = min(clipped, LARGEST_DIFFERENCE * usual)
        ratio = min(clipped / usual, 6.0)
        record.phases[phase] += (ratio - record.phases[phase]) / PHASE_MEMORY
        volatility[state.FORECASTS] += (ratio - volatility[state.FORECASTS]) / FORECASTS_MEMORY
    card[state.COUNT] += share
    card[state.CLIPPED_ERROR] += share * clipped
    card[state.ERROR] += share * abs(error)
    card[state.BASELINE_ERROR] += share * abs(baseline_error)
