"""Keep each trial in flight, add its checks to the evidence, and judge the combiner on it once its lane starts again.

A trial holds all that was known at its origin, so no score is of a forecast that saw ahead.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cldssm.arrays import Flags, Floats, Ints
from cldssm.combiner import evidence as e
from cldssm.combiner.calibration import SCORES, judge
from cldssm.combiner.network import Weights, Work, run_head, run_trunk, work_for
from cldssm.compiled.jit import helper, kernel
from cldssm.members.filters.offer import (
    CANDIDATES,
    CENTRE,
    FEATURES,
    FIRST_KNOT,
    FLOOR,
    LARGEST,
    LEAD_FEATURES,
    SCALE,
    Offers,
    framed,
)
from cldssm.members.filters.state import KNOTS
from cldssm.time.lanes import CHECKS, LANES

FINDING_GRAIN = np.float32(1 / 32)


class Record(NamedTuple):
    """What the trials have shown. The first axis of every array is the target.

    A candidate's column is its place in the bank or, after those, each member's in each mode.
    """

    sums: Floats  # (band, sum, column)
    usuals: Floats  # (band, usual)
    cards: Floats  # (mode, band, score and then each member's weight)

    @classmethod
    def blank(cls, targets: int, modes: int, members: int) -> "Record":
        return cls(
            np.zeros((targets, e.BANDS + 1, e.SUMS, CANDIDATES + members * modes), np.float32),
            np.zeros((targets, e.BANDS, e.USUALS)),
            np.zeros((targets, modes, e.BANDS, SCORES + members)),
        )


class Trials(NamedTuple):
    """The first axes of every array are the target and the lane. Values are in the scales of the trial's frame."""

    frames: Floats
    features: Floats
    blocks: Floats
    contexts: Floats
    findings: NDArray[np.int8]  # flat, and in steps of FINDING_GRAIN to save room
    members: Floats  # (mode, member, check)
    truths: Floats  # (mode, check)

    @classmethod
    def blank(cls, targets: int, modes: int, members: int) -> "Trials":
        def unknown(*shape: int) -> Floats:
            return np.full((targets, LANES - 1, *shape), np.nan, np.float32)

        return cls(
            unknown(FIRST_KNOT + KNOTS).astype(float),
            unknown(FEATURES),
            unknown(CANDIDATES + LEAD_FEATURES, CHECKS),
            unknown(e.CONTEXT, CHECKS),
            np.zeros((targets, LANES - 1, e.BANDS * e.FINDINGS * (CANDIDATES + members * modes)), np.int8),
            unknown(modes, members, CHECKS),
            unknown(modes, CHECKS),
        )


class Observed(NamedTuple):
    leads: Ints  # (row, lane)
    members: Floats  # (member, row, lane of either mode, target)
    truths: Floats  # (row, target)
    informed: Flags  # (row)


@kernel
def track(
    record: Record, trials: Trials, weights: Weights, checked: Ints, check_at: Ints, offers: Offers, rows: Observed
) -> Floats:
    """Gives the normal scores (trial, check, target) of the trials that ended, one for each offer."""
    (targets, _, _, members, _), starts = trials.members.shape, len(offers.frames)
    scores, values = np.full((starts, CHECKS, targets), np.nan), np.empty(record.sums.shape[3], np.float32)
    work, knots = work_for(weights, members), np.empty((KNOTS, CHECKS), np.float32)
    places, plain = np.empty(members, np.int64), np.empty((e.BANDS, CANDIDATES), np.float32)
    findings = np.empty((e.BANDS, e.FINDINGS, len(values)), np.float32)
    for target in range(targets):
        start = 0
        for row in range(len(rows.leads)):
            for lane in range(1, LANES):
                if rows.leads[row, lane] == 1:
                    _end(
                        record,
                        trials,
                        weights,
                        target,
                        lane - 1,
                        findings,
                        places,
                        work,
                        knots,
                        scores[start, :, target],
                    )
                    _begin(record, trials, checked, offers, start, target, lane - 1, findings, plain, work)
                    start += 1
            for lane in range(1, LANES):
                check = check_at[rows.leads[row, lane]]
                if check >= 0 and not np.isnan(rows.truths[row, target] + trials.frames[target, lane - 1, CENTRE]):
                    _check(record, trials, rows, row, target, lane, check, values)
    return scores


@helper
def _begin(
    record: Record,
    trials: Trials,
    checked: Ints,
    offers: Offers,
    start: int,
    target: int,
    lane: int,
    findings: Floats,
    plain: Floats,
    work: Work,
) -> None:
    block, kept, found = trials.blocks[target, lane], trials.findings[target, lane], findings.reshape(-1)
    _copy(offers.frames[start, target], trials.frames[target, lane])
    _copy(offers.features[start, target], trials.features[target, lane])
    _copy(offers.leads[start, target, 0].reshape(-1), block.reshape(-1))
    for unknown in (trials.members[target, lane].reshape(-1), trials.truths[target, lane].reshape(-1)):
        for k in range(len(unknown)):
            unknown[k] = np.nan
    e.find(record.sums[target], findings)
    for k in range(len(kept)):
        kept[k] = np.rint(min(max(found[k] / FINDING_GRAIN, np.float32(-127)), np.float32(127)))
    e.plain_weights(findings, plain)
    e.put_in_context(block, checked, checked, record.usuals[target], plain, work.outputs, trials.contexts[target, lane])


@helper
def _check(
    record: Record, trials: Trials, rows: Observed, row: int, target: int, lane: int, check: int, values: Floats
) -> None:
    frame, block, members = (
        trials.frames[target, lane - 1],
        trials.blocks[target, lane - 1],
        trials.members[target, lane - 1],
    )
    truth, modes = framed((rows.truths[row, target] - frame[CENTRE]) / frame[SCALE], -LARGEST), len(members)
    for k in range(CANDIDATES):
        values[k] = block[k, check]
    for mode in range(modes):
        fair = rows.informed[row] or mode == modes - 1  # a lane that was to get the true controls did not
        trials.truths[target, lane - 1, mode, check] = truth if fair else np.nan
        for member in range(members.shape[1]):
            predicted = rows.members[member, row, mode * LANES + lane, target] if fair else np.nan
            members[mode, member, check] = framed((predicted - frame[CENTRE]) / frame[SCALE], frame[FLOOR])
            values[CANDIDATES + member * modes + mode] = members[mode, member, check]
    reference = trials.contexts[target, lane - 1, e.REFERENCE, check]
    # A series that was flat at the origin had next to no scale, and its first move says little of later errors.
    scale = frame[SCALE] if abs(truth) < LARGEST else np.inf
    for other in trials.frames[target]:
        scale = other[SCALE] if other[SCALE] > scale else scale
    band, shrink = check // e.CHECKS_A_BAND, frame[SCALE] / scale
    e.add_check(record.sums[target], record.usuals[target], band, values, reference, truth, shrink)


@helper
def _end(
    record: Record,
    trials: Trials,
    weights: Weights,
    target: int,
    lane: int,
    findings: Floats,
    places: Ints,
    work: Work,
    knots: Floats,
    scores: Floats,
) -> None:
    frame, kept, block = trials.frames[target, lane], trials.findings[target, lane], trials.blocks[target, lane]
    modes, found = trials.truths.shape[2], findings.reshape(-1)
    for k in range(len(kept)):
        found[k] = FINDING_GRAIN * np.float32(kept[k])
    for mode in range(0 if np.isnan(frame[CENTRE]) else modes):
        member_columns(modes, mode, places)
        run_trunk(weights, trials.features[target, lane], findings, places, work)
        members, context = trials.members[target, lane, mode], trials.contexts[target, lane]
        run_head(weights, frame, findings, places, block, members, context, work, knots)
        shares, truths = work.candidates[1, CANDIDATES:], trials.truths[target, lane, mode]
        judge(record.cards[target, mode], frame, block, knots, shares, truths, scores if mode == 0 else scores[:0])


@helper
def member_columns(modes: int, mode: int, places: Ints) -> None:
    for member in range(len(places)):
        places[member] = CANDIDATES + member * modes + mode


@helper
def _copy(source: Floats, destination: Floats) -> None:
    for k in range(len(source)):
        destination[k] = source[k]
