"""What keeps the network current between closes: a linear correction of H z that learns on every row.

The ensemble follows a level, but not a daily shape or a response to the weather that has moved since the last task.
So a Kalman filter regresses the error of a *free run*, which never sees a target, on the encoder's inputs and last
layer x:

    observed - H z_free = x · w + noise,    w' = RETENTION w + drift

The noise has unit variance, and so has w where no row has informed it. All targets share one covariance.
"""

import math
from typing import NamedTuple

import numpy as np

from cldssm.arrays import Flags, Floats, Ints
from cldssm.compiled.jit import helper, kernel
from cldssm.compiled.simd import WIDTH, Tile, columns, repeat, rows, splat, sqrt, tile
from cldssm.members.dssm.kernels.live import advance_in_place

RETENTION = 1 - 1 / 2000  # for each observed row
LARGEST_ERROR = 1.0  # in scaled units, so that a spike moves the weights no further than a bad day does
FAINTEST = 1e-6  # of an input, so that what is known of a silent unit never fades into slow subnormal numbers


class Correction(NamedTuple):
    """All zeros at the start."""

    free_run: Floats  # [1, latent, lane]; only lane 0 counts
    weights: Floats  # [target, input]
    explained: Floats  # [input, input], the identity less the covariance of the weights
    lane_weights: Floats  # [group * target, input, lane], the weights as they were when each lane restarted


@kernel
def write_inputs(features: Floats, units: Floats, out: Floats) -> None:
    """Fill `out` [row, input, lane] with the units and then the first features, each group at unit length."""
    count = units.shape[1]
    _normalise(tile(units), columns(tile(out), 0, count))
    _normalise(tile(features), columns(tile(out), count, out.shape[1] - count))


@helper
def _normalise(values: Tile, out: Tile) -> None:
    for row in range(out.rows):
        square = splat(out, FAINTEST)
        for i in range(out.columns):
            square += values[row, i] * values[row, i]
        factor = 1 / sqrt(square)
        for i in range(out.columns):
            out[row, i] = values[row, i] * factor + FAINTEST


@kernel
def track_correction(
    model: tuple[Floats, Ints, Ints, Floats],
    state: Correction,
    given: tuple[Floats, Floats, Flags],
    space: Floats,
    observed: Floats,
    out: Floats,
) -> None:
    """Write each lane's correction to `out` [row * group, target, lane], and take the current one from `observed`.

    `given` is the drives and the inputs [row * group, ..., lane], and `restart` [row, group * lane].
    """
    weights, layout, _, noise = model
    drives, inputs, restart = given
    groups, targets, free_run = restart.shape[1] // WIDTH, len(state.weights), tile(state.free_run)
    silence, kept = repeat(tile(noise), len(noise) - 1, 1), tile(state.lane_weights)
    current, gain = np.empty((2, inputs.shape[1]), np.float32)
    for t in range(len(observed)):
        _restart_lanes(state, restart[t])
        for group in range(groups):
            for j in range(targets):
                value = splat(kept, 0)
                for i in range(kept.columns):
                    value += kept[group * targets + j, i] * tile(inputs)[t * groups + group, i]
                tile(out)[t * groups + group, j] = value
        drive = columns(rows(tile(drives), t * groups, 1), 0, space.shape[1])
        advance_in_place(weights, layout, free_run, drive, silence, tile(space))
        for i in range(len(current)):
            current[i] = inputs[t * groups, i, 0]
        _learn(state, current, gain, observed[t])


@helper
def _restart_lanes(state: Correction, restart: Flags) -> None:
    targets, count = state.weights.shape
    for lane in range(len(restart)):
        for j in range(targets if restart[lane] else 0):
            for i in range(count):
                state.lane_weights[lane // WIDTH * targets + j, i, lane % WIDTH] = state.weights[j, i]


@helper
def _learn(state: Correction, inputs: Floats, gain: Floats, observed: Floats) -> None:
    """One step of the Kalman filter. A row without any target changes nothing."""
    present = False
    for j in range(len(observed)):
        present |= not math.isnan(observed[j])
    if not present:
        return
    for i in range(len(inputs)):
        gain[i] = inputs[i] - _dot(state.explained[i], inputs)
    root = 1 / math.sqrt(1 + _dot(gain, inputs))
    for i in range(len(inputs)):
        gain[i] *= root
    for j in range(len(observed)):
        observed[j] -= _dot(state.weights[j], inputs)
        error = observed[j] - state.free_run[0, 2 * j, 0] - state.free_run[0, 2 * j + 1, 0]
        step = 0.0 if math.isnan(error) else min(max(error, -LARGEST_ERROR), LARGEST_ERROR) * root
        _fade_and_add(state.weights[j], RETENTION, step, gain)
    for i in range(len(inputs)):
        _fade_and_add(state.explained[i], RETENTION**2, gain[i], gain)


@helper
def _dot(left: Floats, right: Floats) -> float:
    result = np.float32(0)
    for i in range(len(left)):
        result += left[i] * right[i]
    return result  # type: ignore[return-value]


@helper
def _fade_and_add(values: Floats, retention: float, factor: float, added: Floats) -> None:
    """values = retention (values + factor added)"""
    kept, times = np.float32(retention), np.float32(factor)
    for i in range(len(values)):
        values[i] = kept * (values[i] + times * added[i])
