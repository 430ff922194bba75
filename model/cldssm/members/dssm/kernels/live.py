"""The time loops of a live stream. The lanes hold the ensemble's members, or forecasts that run beside it."""

import math
from typing import cast

import numpy as np

from cldssm.arrays import Flags, Floats, Ints
from cldssm.compiled.jit import helper, kernel
from cldssm.compiled.simd import WIDTH, Tile, columns, part, repeat, rows, splat, tile
from cldssm.members.dssm.kernels.parts import OBSERVATION_NOISE
from cldssm.members.dssm.kernels.step import advance, predict, shrinkage, update

POOLED = cast(bool, np.True_)  # a plain True would compile each callee once more, for the literal
NOISE_DRAWS = 1024
SCRATCH_ROWS = 3


@helper
def _draw(seed: int, step: int) -> int:
    """Where a step's noise starts: a multiplicative hash, so that no generator's state has to be kept."""
    key = (step + (seed << 32)) * 6364136223846793005
    key = (key ^ (key >> 29)) * 2685821657736338717
    return (key >> 40) & (NOISE_DRAWS - 1)


@helper
def advance_in_place(weights: Floats, layout: Ints, state: Tile, drive: Tile, noise: Tile, scratch: Tile) -> None:
    """`scratch` is at least [member, latent + hidden], and `drive` exactly as wide as that."""
    space = rows(scratch, 0, state.rows)
    after, hidden = columns(space, 0, state.columns), columns(space, state.columns, drive.columns - state.columns)
    advance(weights, layout, state, drive, noise, hidden, after)
    for n in range(state.rows):
        for i in range(state.columns):
            state[n, i] = after[n, i]


@kernel
def track(
    model: tuple[Floats, Ints, Ints, Floats],
    state: tuple[Floats, Floats],
    inputs: tuple[int, Ints, Floats, Floats, Flags],
    scratch: tuple[Floats, Floats],
    out: Floats,
) -> None:
    """Step the forecasts, write their H z to `out` [row * group, target, lane], and assimilate each row.

    `drives` is [row * group, drive, lane], `observed` [row, target] and `restart` [row, group * lane].
    """
    weights, layout, reach, noise = model
    seed, steps, drives, observed, restart = inputs
    ensemble, forecasts, space, lines = tile(state[0]), tile(state[1]), tile(scratch[0]), tile(scratch[1])
    groups, latent, width = forecasts.rows, ensemble.columns, space.columns
    anomalies, gains = rows(lines, 1, 1), columns(rows(lines, 2, 1), 0, reach.shape[1])
    silence, deviation = repeat(tile(noise), ensemble.rows, groups), part(weights, layout, OBSERVATION_NOISE)
    for t in range(len(steps)):
        for lane in range(groups * WIDTH):
            if restart[t, lane]:
                for i in range(latent):
                    state[1][lane // WIDTH, i, lane % WIDTH] = member_mean(state[0], i)
        drive = columns(rows(tile(drives), t * groups, groups), 0, width)
        advance_in_place(weights, layout, forecasts, drive, silence, space)
        for group in range(groups):
            for j in range(len(reach)):
                tile(out)[t * groups + group, j] = forecasts[group, 2 * j] + forecasts[group, 2 * j + 1]
        for i in range(width):
            lines[0, i] = splat(lines, drives[t * groups, i, 0])
        drive, shocks = columns(repeat(lines, 0, ensemble.rows), 0, width), tile(noise)
        advance_in_place(weights, layout, ensemble, drive, columns(shocks, _draw(seed, steps[t]), latent), space)
        for j in range(len(reach)):
            if not math.isnan(observed[t, j]):
                mean, spread = predict(ensemble, j, anomalies, POOLED)
                noise_variance = deviation[0, j] * deviation[0, j]
                variance = spread + noise_variance
                terms = observed[t, j] - mean, shrinkage(noise_variance, variance), 1 / variance
                update(ensemble, reach, j, anomalies, terms, gains, POOLED)


@helper
def member_mean(ensemble: Floats, coordinate: int) -> float:
    result = 0.0
    for group in range(len(ensemble)):
        for lane in range(WIDTH):
            result += ensemble[group, coordinate, lane]
    return result / (len(ensemble) * WIDTH)


@kernel
def roll_out(
    model: tuple[Floats, Ints, Ints, Floats],
    members: Floats,
    inputs: tuple[int, int, Floats],
    scratch: tuple[Floats, Floats],
    out: Floats,
) -> None:
    """Step without observations, and write H z to `out` [step * group, target, lane].

    The lanes of `drives` [step / lane, drive, lane] hold consecutive steps.
    """
    weights, layout, reach, noise = model
    seed, first_step, drives = inputs
    ensemble, space, lines = tile(members), tile(scratch[0]), tile(scratch[1])
    drive = columns(repeat(lines, 0, ensemble.rows), 0, space.columns)
    for t in range(len(out) // ensemble.rows):
        for i in range(space.columns):
            lines[0, i] = splat(lines, drives[t // WIDTH, i, t % WIDTH])
        shocks = columns(tile(noise), _draw(seed, first_step + t), ensemble.columns)
        advance_in_place(weights, layout, ensemble, drive, shocks, space)
        for group in range(ensemble.rows):
            for j in range(len(reach)):
                tile(out)[t * ensemble.rows + group, j] = ensemble[group, 2 * j] + ensemble[group, 2 * j + 1]
