"""Turn the candidates for future steps into a mean and any quantiles.

The combiner gives the quantiles at thirteen fixed levels, the knots. Between them the quantile function is linear in
the normal score, and past the outer ones it bends upwards a little, since real errors have heavy tails.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from cldssm.arrays import Floats, Ints
from cldssm.combiner import evidence as e
from cldssm.combiner.calibration import NORMAL_SCORES, WIDENING, widened
from cldssm.combiner.network import Weights, run_head, run_trunk, work_for
from cldssm.combiner.trials import Record, member_columns
from cldssm.compiled.jit import kernel
from cldssm.members.filters.offer import CANDIDATES, CENTRE, FLOOR, SCALE, Offers, framed
from cldssm.members.filters.state import KNOTS
from cldssm.time.lanes import CHECKS

TAIL_BEND = 0.05


class Brief(NamedTuple):
    """All that the combiner is told beside the bank's offer. The first axis of every array is the target."""

    findings: Floats
    contexts: Floats  # (block, row, lead in the block)
    members: Floats  # (block, member, lead in the block)


@kernel
def brief(record: Record, checked: Ints, offers: Offers, members: Floats, first_lead: int) -> Brief:
    """`members` is (member, step, target)."""
    (count, steps, targets), blocks = members.shape, offers.leads.shape[2]
    findings = np.empty((targets, e.BANDS, e.FINDINGS, record.sums.shape[3]), np.float32)
    contexts = np.empty((targets, blocks, e.CONTEXT, CHECKS), np.float32)
    framed_members = np.full((targets, blocks, count, CHECKS), np.nan, np.float32)
    plain, scratch = np.empty((e.BANDS, CANDIDATES), np.float32), np.empty((CANDIDATES, CHECKS), np.float32)
    leads = np.arange(first_lead, first_lead + blocks * CHECKS)
    for target in range(targets):
        frame, usuals = offers.frames[0, target], record.usuals[target]
        e.find(record.sums[target], findings[target])
        e.plain_weights(findings[target], plain)
        for block in range(blocks):
            own = offers.leads[0, target, block]
            e.put_in_context(own, leads[block * CHECKS :], checked, usuals, plain, scratch, contexts[target, block])
        for member in range(count):
            for step in range(steps):
                value = (members[member, step, target] - frame[CENTRE]) / frame[SCALE]
                framed_members[target, step // CHECKS, member, step % CHECKS] = framed(value, frame[FLOOR])
    return Brief(findings, contexts, framed_members)


@kernel
def combine(weights: Weights, cards: Floats, mode: int, offers: Offers, told: Brief, steps: int) -> Floats:
    """The calibrated knots (step, target, knot) in the members' units; NaN for a target that never had a value."""
    targets, blocks, members, _ = told.members.shape
    knots, block_knots = np.full((steps, targets, KNOTS), np.nan), np.empty((KNOTS, CHECKS), np.float32)
    work, places, stretches = work_for(weights, members), np.empty(members, np.int64), np.empty(e.BANDS)
    member_columns(cards.shape[1], mode, places)
    for target in range(targets):
        frame, findings = offers.frames[0, target], told.findings[target]
        for band in range(e.BANDS):
            stretches[band] = np.exp(cards[target, mode, band, WIDENING])
        run_trunk(weights, offers.features[0, target], findings, places, work)
        for block in range(0 if np.isnan(frame[CENTRE]) else blocks):
            own, context = offers.leads[0, target, block], told.contexts[target, block]
            run_head(weights, frame, findings, places, own, told.members[target, block], context, work, block_knots)
            for column in range(min(CHECKS, steps - block * CHECKS)):
                stretch = 0.0
                for band in range(e.BANDS):
                    stretch += context[e.FIRST_BAND + band, column] * stretches[band]
                for k in range(KNOTS):
                    value = frame[CENTRE] + frame[SCALE] * widened(block_knots[:, column], k, stretch, -np.inf)
                    knots[block * CHECKS + column, target, k] = value
    return knots


def read(knots: Floats, levels: Floats, floors: Floats) -> tuple[Floats, Floats]:
    """The mean (step, target) and the quantiles (step, target, level) at sorted levels, with none below its floor."""
    return _read(knots, *_places(levels.tobytes()), _MEAN_WEIGHTS, floors)


@lru_cache(maxsize=64)
def _places(levels: bytes) -> tuple[Ints, Floats]:
    """For each level, the knot below it and how far it lies towards the next."""
    scores = ndtri(np.frombuffer(levels))
    beyond = scores - scores.clip(NORMAL_SCORES[0], NORMAL_SCORES[-1])
    lower = (NORMAL_SCORES.searchsorted(scores, "right") - 1).clip(0, KNOTS - 2)
    return lower, (scores + TAIL_BEND * beyond * abs(beyond) - NORMAL_SCORES[lower]) / np.diff(NORMAL_SCORES)[lower]


def _mean_weights(points: int = 4000) -> Floats:
    """The mean is the integral of the quantile function, which is a weighted sum of the knots."""
    lower, share = _places(((np.arange(points) + 0.5) / points).tobytes())
    return (np.bincount(lower, 1 - share, KNOTS) + np.bincount(lower + 1, share, KNOTS)) / points


_MEAN_WEIGHTS = _mean_weights()


@kernel
def _read(knots: Floats, lower: Ints, shares: Floats, mean_weights: Floats, floors: Floats) -> tuple[Floats, Floats]:
    steps, targets, _ = knots.shape
    mean, quantiles = np.full((steps, targets), np.nan), np.full((steps, targets, len(lower)), np.nan)
    for step in range(steps):
        for target in range(targets):
            own, highest, total = knots[step, target], floors[target], 0.0
            if np.isnan(own[0]):
                continue
            first = max(own[0], highest)
            for k in range(KNOTS):
                total += mean_weights[k] * (max(own[k], highest) - first)
            mean[step, target] = first + total
            for k in range(len(lower)):
                highest = max(own[lower[k]] + shares[k] * (own[lower[k] + 1] - own[lower[k]]), highest)
                quantiles[step, target, k] = highest
    return mean, quantiles
