"""The filter's time loop over eight windows at once, one in each lane, and its adjoint."""

from typing import NamedTuple, cast

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.compiled.jit import helper, kernel
from cldssm.compiled.simd import Tile, Vector, columns, part, repeat, rows, splat, tile, transpose
from cldssm.members.dssm.kernels.layers import ROWS_IN_CACHE, add_weight_gradient, clear, multiply, squash_slope
from cldssm.members.dssm.kernels.parts import OBSERVATION_NOISE, PROCESS_NOISE, RATE, TRANSITION_IN, TRANSITION_OUT
from cldssm.members.dssm.kernels.step import advance, predict, shrinkage, update

PADDING = 2  # rows of hidden units that lie a power of two apart would compete for the same lines of the cache
UNPOOLED = cast(bool, np.False_)  # a plain False would compile each callee once more, for the literal


class Tape(NamedTuple):
    """What the filter reads and writes. The last axis of each float array is the lane."""

    drives: Floats  # [step, drive]
    observed: Floats  # [assimilated step, target], zero where missing
    present: Floats  # [assimilated step, target], 1 or 0
    noise: Floats  # [member, draw]
    draws: Ints  # [step], where each step's noise starts
    reach: Ints  # [target, updated coordinate]
    states: Floats  # [(step + 1) * member, latent]; the first ensemble is given
    hidden: Floats  # [step * member, hidden + PADDING]
    anomalies: Floats  # [step * target, member]
    gains: Floats  # [assimilated step * target, updated coordinate]
    mean: Floats  # [step, target], given the rows before and the row's earlier targets
    variance: Floats  # [step, target]


class Adjoints(NamedTuple):
    mean: Floats  # given
    variance: Floats  # given
    drives: Floats  # zeros
    observed: Floats
    state: Floats  # [member, latent], zeros; ends as the adjoint of the first ensemble
    goal: Floats  # [member, latent], scratch
    hidden: Floats  # [member, hidden + PADDING], scratch
    anomalies: Floats  # [1, member], scratch
    covariances: Floats  # [1, updated coordinate], scratch


@kernel
def run_filter(weights: Floats, layout: Ints, tape: Tape) -> None:
    members, latent, targets = len(tape.noise), tape.states.shape[1], len(tape.reach)
    states, observed, present = tile(tape.states), tile(tape.observed), tile(tape.present)
    means, variances, deviation = tile(tape.mean), tile(tape.variance), part(weights, layout, OBSERVATION_NOISE)
    for t in range(means.rows):
        before, after = rows(states, t * members, members), rows(states, (t + 1) * members, members)
        drive, noise = repeat(tile(tape.drives), t, members), columns(tile(tape.noise), tape.draws[t], latent)
        hidden = _hidden(weights, layout, rows(tile(tape.hidden), t * members, members))
        advance(weights, layout, before, drive, noise, hidden, after)
        for j in range(targets):
            anomalies = rows(tile(tape.anomalies), t * targets + j, 1)
            mean, spread = predict(after, j, anomalies, UNPOOLED)
            noise_variance = deviation[0, j] * deviation[0, j]
            variance = spread + noise_variance
            means[t, j], variances[t, j] = mean, variance
            if t < observed.rows:
                terms = observed[t, j] - mean, shrinkage(noise_variance, variance), present[t, j] / variance
                update(after, tape.reach, j, anomalies, terms, rows(tile(tape.gains), t * targets + j, 1), UNPOOLED)


@kernel
def filter_adjoint(weights: Floats, layout: Ints, tape: Tape, d: Adjoints, gradient: Floats) -> None:
    """Add to `gradient` [weight, lane] and fill `d`. Undoing the updates uses up the tape's states."""
    members, latent, targets = len(tape.noise), tape.states.shape[1], len(tape.reach)
    states, observed, d_state = tile(tape.states), tile(tape.observed), tile(d.state)
    d_anomalies, d_covariances = tile(d.anomalies), tile(d.covariances)
    deviation, d_deviation = part(weights, layout, OBSERVATION_NOISE), part(gradient, layout, OBSERVATION_NOISE)
    for t in range(len(tape.mean) - 1, -1, -1):
        before, after = rows(states, t * members, members), rows(states, (t + 1) * members, members)
        for j in range(targets - 1, -1, -1):
            anomalies = rows(tile(tape.anomalies), t * targets + j, 1)
            d_mean, d_variance = tile(d.mean)[t, j], tile(d.variance)[t, j]
            clear(d_anomalies)
            if t < observed.rows:
                variance, gains = tile(tape.variance)[t, j], rows(tile(tape.gains), t * targets + j, 1)
                share = shrinkage(deviation[0, j] * deviation[0, j], variance)
                terms = observed[t, j] - tile(tape.mean)[t, j], share, tile(tape.present)[t, j] / variance
                d_innovation, d_log_share, d_log_precision = _undo_update(
                    after, d_state, tape.reach, j, anomalies, terms, gains, (d_anomalies, d_covariances)
                )
                tile(d.observed)[t, j] = d_innovation
                d_mean -= d_innovation
                d_variance += (0.5 * (1 - share) * d_log_share - d_log_precision) / variance
                d_deviation[0, j] -= (1 - share) * d_log_share / deviation[0, j]
            d_deviation[0, j] += 2 * deviation[0, j] * d_variance
            _predict_adjoint(d_state, j, anomalies, d_mean, d_variance, d_anomalies)
        hidden = _hidden(weights, layout, rows(tile(tape.hidden), t * members, members))
        noise, d_drive = columns(tile(tape.noise), tape.draws[t], latent), rows(tile(d.drives), t, 1)
        for n in range(0, members, ROWS_IN_CACHE):
            count = min(ROWS_IN_CACHE, members - n)
            group = rows(before, n, count), rows(noise, n, count), rows(hidden, n, count), rows(after, n, count)
            d_goal, d_hidden = rows(tile(d.goal), 0, count), _hidden(weights, layout, rows(tile(d.hidden), 0, count))
            _advance_adjoint(weights, layout, group, (rows(d_state, n, count), d_goal, d_hidden, d_drive), gradient)


@helper
def _hidden(weights: Floats, layout: Ints, padded: Tile) -> Tile:
    return columns(padded, 0, part(weights, layout, TRANSITION_IN).columns)


@helper
def _undo_update(
    ensemble: Tile,
    d_ensemble: Tile,
    reach: Ints,
    target: int,
    anomalies: Tile,
    terms: tuple[Vector, Vector, Vector],
    gains: Tile,
    scratch: tuple[Tile, Tile],
) -> tuple[Vector, Vector, Vector]:
    """Reverse `update`. Gives the adjoints of the innovation and of the logarithms of the other two terms.

    `scratch` receives the adjoints of the anomalies [1, member] and of the covariances [1, updated coordinate].
    """
    innovation, share, precision = terms
    d_anomalies, d_covariances = scratch
    d_innovation = d_share = d_log_precision = splat(ensemble, 0)
    clear(d_covariances)
    for n in range(ensemble.rows):
        move = innovation - share * anomalies[0, n]
        for k in range(gains.columns):
            d_covariances[0, k] += d_ensemble[n, reach[target, k]] * move
    for k in range(gains.columns):
        d_log_precision += d_covariances[0, k] * gains[0, k]
        d_covariances[0, k] *= precision * (1 / (ensemble.rows - 1))
    for n in range(ensemble.rows):
        anomaly = anomalies[0, n]
        move = innovation - share * anomaly
        d_anomaly = d_move = splat(ensemble, 0)
        for k in range(gains.columns):
            i, gain, d_covariance = reach[target, k], gains[0, k], d_covariances[0, k]
            member, d_member = ensemble[n, i] - gain * move, d_ensemble[n, i]
            ensemble[n, i], d_ensemble[n, i] = member, d_member + d_covariance * anomaly
            d_anomaly += d_covariance * member
            d_move += d_member * gain
        d_innovation += d_move
        d_share -= d_move * anomaly
        d_anomalies[0, n] = d_anomaly - share * d_move
    return d_innovation, d_share * share, d_log_precision


@helper
def _predict_adjoint(
    d_ensemble: Tile, target: int, anomalies: Tile, d_mean: Vector, d_variance: Vector, d_anomalies: Tile
) -> None:
    members = d_ensemble.rows
    for n in range(members):
        d_mean -= d_anomalies[0, n]
    common, slope = d_mean * (1 / members), d_variance * (2 / (members - 1))
    for n in range(members):
        d_member = common + d_anomalies[0, n] + slope * anomalies[0, n]
        d_ensemble[n, 2 * target] += d_member
        d_ensemble[n, 2 * target + 1] += d_member


@helper
def _advance_adjoint(
    weights: Floats, layout: Ints, tape: tuple[Tile, ...], adjoints: tuple[Tile, ...], gradient: Floats
) -> None:
    before, noise, hidden, after = tape
    d_state, d_goal, d_hidden, d_drive = adjoints
    rates, deviation = part(weights, layout, RATE), part(weights, layout, PROCESS_NOISE)
    for i in range(d_state.columns):
        rate = rates[0, i]
        d_sum = d_moved = d_deviation = splat(d_state, 0)
        for n in range(d_state.rows):
            d_after = d_state[n, i]
            d_sum += d_after
            d_moved += d_after * (after[n, i] - before[n, i])
            d_deviation += d_after * noise[n, i]
            d_goal[n, i], d_state[n, i] = rate * d_after, (1 - rate) * d_after
        d_drive[0, hidden.columns + i] += rate * d_sum
        part(gradient, layout, RATE)[0, i] += (d_moved - deviation[0, i] * d_deviation) / rate
        part(gradient, layout, PROCESS_NOISE)[0, i] += d_deviation
    add_weight_gradient(part(gradient, layout, TRANSITION_OUT), hidden, d_goal)
    clear(rows(d_hidden, hidden.rows - 1, 1))
    zeros = repeat(d_hidden, hidden.rows - 1, hidden.rows)  # the last row is the last to be written
    multiply(d_hidden, zeros, d_goal, transpose(part(weights, layout, TRANSITION_OUT)))
    for n in range(hidden.rows):
        for i in range(hidden.columns):
            d_unit = d_hidden[n, i] * squash_slope(hidden[n, i])
            d_hidden[n, i], d_drive[0, i] = d_unit, d_drive[0, i] + d_unit
    add_weight_gradient(part(gradient, layout, TRANSITION_IN), before, d_hidden)
    multiply(d_state, d_state, d_hidden, transpose(part(weights, layout, TRANSITION_IN)))
