"""The combiner's pretrained layers, which are the same for all streams and hold the state of none.

The trunk runs once for an origin. The head runs for each lead, and gives the candidates' weights and the quantiles
around their weighted mean. `pretraining/network.py` is the same in torch, and a test holds the two together.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from cldssm.arrays import Floats, Ints
from cldssm.combiner import evidence as e
from cldssm.combiner.vectors import HALVES, clamped, dense, exp, halves, if_known, squashed
from cldssm.compiled import simd
from cldssm.compiled.jit import helper, subroutine
from cldssm.compiled.simd import Tile, Vector, magnitude, where_positive
from cldssm.members.filters.offer import CANDIDATES, FEATURES, FIRST_KNOT, FLOOR, LEAD_FEATURES
from cldssm.members.filters.state import KNOTS
from cldssm.time.lanes import CHECKS

WEIGHTS_FILE = Path(__file__).with_name("weights.safetensors")
KNOWN_MEMBERS = 3
KNOWN = CANDIDATES + KNOWN_MEMBERS  # the candidates that have weights of their own; later members share one set
MEDIAN = KNOTS // 2
TRUNK_INPUTS = FEATURES + CANDIDATES + (KNOWN_MEMBERS + 1) * e.FINDINGS
HEAD_INPUTS = KNOWN + LEAD_FEATURES + e.USUALS + 4
# The head's outputs: a logit and a lean for each candidate, what each finding adds to a logit, and the quantiles' form
LEANS = KNOWN + 1
REGARDS = LEANS + KNOWN
APART, BOLD, GAPS = range(REGARDS + e.FINDINGS, REGARDS + e.FINDINGS + 3)
SHIFT, SIZE, DISAGREEMENT, TRACK_RECORD, PROPORTION, PAST = range(GAPS + KNOTS - 1, GAPS + KNOTS + 5)
OUTPUTS = PAST + 4 - PAST % 4  # `dense` needs a multiple of four
USUAL_GAPS = np.array([1.2, 0.5, 0.5, 0.35, 0.3, 0.25, 0.25, 0.3, 0.35, 0.5, 0.5, 1.2])
LARGEST_LOGIT, LARGEST_FEATURE, LEAN_REACH, BOLD_REACH = 20.0, 8.0, 30.0, 8.0


class Weights(NamedTuple):
    """Each is (output, input + 1), with the bias last."""

    trunk_in: Floats
    trunk_middle: Floats
    trunk_out: Floats  # a gain and a shift for each of the head's units, then a logit for each candidate
    head_in: Floats
    head_up: Floats
    head_down: Floats
    head_out: Floats


class Work(NamedTuple):
    """Room for one origin and one block."""

    trunk: Floats
    inputs: Floats
    units: Floats
    outputs: Floats
    candidates: Floats  # (3, candidate, lead): distances from the reference, weights, and presence


@cache
def shipped_weights() -> Weights:
    return Weights(**safetensors.numpy.load_file(WEIGHTS_FILE))


@subroutine
def work_for(weights: Weights, members: int) -> Work:
    return Work(
        np.empty((3, max(TRUNK_INPUTS, len(weights.trunk_in), len(weights.trunk_out))), np.float32),
        np.empty((HEAD_INPUTS, CHECKS), np.float32),
        np.empty((3, max(len(weights.head_in), len(weights.head_up)), CHECKS), np.float32),
        np.empty((OUTPUTS, CHECKS), np.float32),
        np.empty((3, CANDIDATES + members, CHECKS), np.float32),
    )


@helper
def run_trunk(weights: Weights, features: Floats, findings: Floats, places: Ints, work: Work) -> None:
    """`places` are the members' columns in `findings`."""
    inputs = work.trunk[0]
    gather_trunk(features, findings, places, inputs)
    _layer(weights.trunk_in, inputs, 0.0, work.trunk[1])
    _layer(weights.trunk_middle, work.trunk[1], 0.0, work.trunk[2])
    _layer(weights.trunk_out, work.trunk[2], -np.inf, inputs)


@helper
def gather_trunk(features: Floats, findings: Floats, places: Ints, inputs: Floats) -> None:
    for k in range(FEATURES):
        inputs[k] = features[k]
    for k in range(CANDIDATES):
        inputs[FEATURES + k] = _over_bands(findings, e.LONG_RUN, k)
    best = KNOWN_MEMBERS  # of the later members that have been scored
    for member in range(KNOWN_MEMBERS + 1, len(places)):
        if findings[0, e.EXPERIENCE, places[best]] == -1 or (
            findings[0, e.EXPERIENCE, places[member]] > -1
            and _over_bands(findings, e.LONG_RUN, places[member]) < _over_bands(findings, e.LONG_RUN, places[best])
        ):
            best = member
    for member in range(KNOWN_MEMBERS + 1):
        for finding in range(e.FINDINGS):
            value = _over_bands(findings, finding, places[member if member < KNOWN_MEMBERS else best])
            inputs[FEATURES + CANDIDATES + member * e.FINDINGS + finding] = value
    for k in range(TRUNK_INPUTS):
        inputs[k] = min(max(inputs[k], -LARGEST_FEATURE), LARGEST_FEATURE)


@helper
def _over_bands(findings: Floats, finding: int, candidate: int) -> float:
    total = 0.0
    for band in range(e.BANDS):
        total += findings[band, finding, candidate]
    return total / e.BANDS


@helper
def _layer(weights: Floats, inputs: Floats, lowest: float, outputs: Floats) -> None:
    size = weights.shape[1] - 1
    for i in range(len(weights)):
        row, total = weights[i], weights[i, size]
        for k in range(size):
            total += row[k] * inputs[k]
        outputs[i] = max(total, lowest)


@helper
def run_head(
    weights: Weights,
    frame: Floats,
    findings: Floats,
    places: Ints,
    block: Floats,
    members: Floats,
    context: Floats,
    work: Work,
    knots: Floats,
) -> None:
    """Fill `knots` (knot, lead) in scales, not yet floored, and leave the weights in `work.candidates[1]`."""
    rows, inputs, outputs = halves(context), halves(work.inputs), halves(work.outputs)
    for half in range(HALVES):
        _gather(frame, findings, places, halves(block), halves(members), rows, half, work)
    units, first, second = halves(work.units[0]), halves(work.units[1]), halves(work.units[2])
    trunk, width = work.trunk[0], len(weights.head_in)
    dense(weights.head_in, inputs, units)
    for half in range(HALVES):
        for k in range(width):
            unit = units[k, half] * (np.float32(1) + trunk[k]) + trunk[width + k]
            units[k, half] = where_positive(unit, unit)
    dense(weights.head_up, units, first)
    for half in range(HALVES):
        for k in range(len(weights.head_up)):
            first[k, half] = where_positive(first[k, half], first[k, half])
    dense(weights.head_down, first, second)
    for half in range(HALVES):
        for k in range(width):
            units[k, half] = units[k, half] + second[k, half]
    dense(weights.head_out, units, outputs)
    for half in range(HALVES):
        centre, size = _weigh(trunk[2 * width :], findings, places, rows, half, work)
        _spread(frame, rows, outputs, half, centre, size, halves(knots))


@helper
def _gather(
    frame: Floats, findings: Floats, places: Ints, block: Tile, members: Tile, context: Tile, half: int, work: Work
) -> None:
    inputs, distances, present = halves(work.inputs), halves(work.candidates[0]), halves(work.candidates[2])
    reference, precision, one = context[e.REFERENCE, half], 1 / context[e.UNIT, half], simd.splat(context, 1)
    boldest = simd.splat(context, 0)
    for k in range(distances.rows):
        value = block[k, half] if k < CANDIDATES else members[k - CANDIDATES, half]
        distances[k, half], present[k, half] = if_known(value, (value - reference) * precision), if_known(value, one)
        bold = _boldness(findings, k if k < CANDIDATES else places[k - CANDIDATES], distances[k, half])
        boldest += where_positive(bold - boldest, bold - boldest)
    inputs[HEAD_INPUTS - 1, half] = boldest
    for k in range(KNOWN):
        inputs[k, half] = 3 * squashed(0.5 * distances[k, half])
    for k in range(LEAD_FEATURES):
        inputs[KNOWN + k, half] = block[CANDIDATES + k, half]
    for k in range(e.USUALS + 1):
        inputs[KNOWN + LEAD_FEATURES + k, half] = context[e.FIRST_USUAL + k, half]
    height = (reference - frame[FLOOR]) * precision
    inputs[HEAD_INPUTS - 3, half], inputs[HEAD_INPUTS - 2, half] = 2 * squashed(height), 2 * squashed(0.1 * height)


@helper
def _weigh(
    logits: Floats, findings: Floats, places: Ints, context: Tile, half: int, work: Work
) -> tuple[Vector, Vector]:
    """The centre and the size of the errors, in the context's unit and from its reference."""
    outputs, regards, zero = halves(work.outputs), halves(work.inputs), simd.splat(context, 0)
    distances, weights, present = halves(work.candidates[0]), halves(work.candidates[1]), halves(work.candidates[2])
    for band in range(e.BANDS):
        for finding in range(e.FINDINGS):
            regard = outputs[REGARDS + finding, half] * context[e.FIRST_BAND + band, half]
            regards[band * e.FINDINGS + finding, half] = regard
    mass = centre = record = zero
    for k in range(distances.rows):
        place, own = k if k < CANDIDATES else places[k - CANDIDATES], min(k, KNOWN)
        logit = outputs[own, half] + logits[own] + outputs[APART, half] * squashed(0.5 * magnitude(distances[k, half]))
        logit += outputs[BOLD, half] * _boldness(findings, place, distances[k, half])
        run = zero
        for band in range(e.BANDS):
            run += findings[band, e.LONG_RUN, place] * context[e.FIRST_BAND + band, half]
            for finding in range(e.FINDINGS):
                logit += findings[band, finding, place] * regards[band * e.FINDINGS + finding, half]
        weight = weights[k, half] = present[k, half] * exp(clamped(logit, -LARGEST_LOGIT, LARGEST_LOGIT))
        mass, centre, record = mass + weight, centre + weight * distances[k, half], record + weight * run
    share = 1 / mass
    centre, disagreement, lean = centre * share, zero, zero
    for k in range(distances.rows):
        away = (distances[k, half] - centre) * present[k, half]
        weights[k, half] = weights[k, half] * share
        disagreement += weights[k, half] * magnitude(away)
        if k < KNOWN:
            lean += clamped(outputs[LEANS + k, half], -4, 4) * squashed(away * (1 / LEAN_REACH))
    size = exp(clamped(outputs[SIZE, half] + outputs[TRACK_RECORD, half] * record * share, -9, 5))
    return centre + 0.03 * LEAN_REACH * lean, size * (
        1 + (1 + squashed(outputs[DISAGREEMENT, half])) * disagreement / 2
    )


@helper
def _spread(frame: Floats, context: Tile, outputs: Tile, half: int, centre: Vector, size: Vector, knots: Tile) -> None:
    """The quantiles around the centre, drawn some of the way towards those of the stream's past."""
    unit = context[e.UNIT, half]
    height = 1 + (context[e.REFERENCE, half] - frame[FLOOR]) / unit  # errors may grow in proportion to it
    size = size * unit * (1 + (1 + squashed(outputs[PROPORTION, half])) / 2 * clamped(centre / height, -0.98, 30))
    median = knots[MEDIAN, half] = context[e.REFERENCE, half] + unit * centre + size * outputs[SHIFT, half]
    for k in range(MEDIAN):
        below, above = MEDIAN - 1 - k, MEDIAN + k
        knots[below, half] = knots[below + 1, half] - size * USUAL_GAPS[below] * _gap(outputs[GAPS + below, half])
        knots[above + 1, half] = knots[above, half] + size * USUAL_GAPS[above] * _gap(outputs[GAPS + above, half])
    away = (median - frame[FIRST_KNOT + MEDIAN]) / (5 * unit)
    share = 1 / ((1 + exp(clamped(3 - outputs[PAST, half], -LARGEST_LOGIT, LARGEST_LOGIT))) * (1 + away * away))
    for k in range(KNOTS):
        knots[k, half] = knots[k, half] + share * (frame[FIRST_KNOT + k] - knots[k, half])


@helper
def _boldness(findings: Floats, place: int, distance: Vector) -> Vector:
    """Large for a candidate that lies far out, and was right when it did so before."""
    return 3 * findings[0, e.BOLDNESS, place] * squashed(magnitude(distance) * (1 / BOLD_REACH))


@helper
def _gap(output: Vector) -> Vector:
    return exp(clamped(output, -6, 4))
