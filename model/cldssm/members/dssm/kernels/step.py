"""One step of the ensemble Kalman filter, shared by training, tracking and forecasting.

An ensemble is a tile [member, latent]. In training each lane is another window. In a live stream there is one
window, so the lanes hold more members: `pooled` says so, and sums over the members then include the lanes.
Target j observes the sum of coordinates 2j and 2j + 1.
"""

from cldssm.arrays import Floats, Ints
from cldssm.compiled.jit import helper
from cldssm.compiled.simd import WIDTH, Tile, Vector, columns, part, splat, sqrt, total
from cldssm.members.dssm.kernels.layers import clear, multiply, squash
from cldssm.members.dssm.kernels.parts import PROCESS_NOISE, RATE, TRANSITION_IN, TRANSITION_OUT


@helper
def advance(weights: Floats, layout: Ints, before: Tile, drive: Tile, noise: Tile, hidden: Tile, after: Tile) -> None:
    """z' = z + rate (b + softsign(c + z W1) W2 - z) + q noise, where a row of `drive` starts with c and b."""
    rate, deviation = part(weights, layout, RATE), part(weights, layout, PROCESS_NOISE)
    multiply(hidden, drive, before, part(weights, layout, TRANSITION_IN))
    squash(hidden)
    multiply(after, columns(drive, hidden.columns, after.columns), hidden, part(weights, layout, TRANSITION_OUT))
    for n in range(after.rows):
        for i in range(after.columns):
            after[n, i] = before[n, i] + rate[0, i] * (after[n, i] - before[n, i]) + deviation[0, i] * noise[n, i]


@helper
def predict(ensemble: Tile, target: int, anomalies: Tile, pooled: bool) -> tuple[Vector, Vector]:
    """The mean and variance of H z. Each member's distance from that mean goes into `anomalies` [1, member]."""
    members = ensemble.rows * (WIDTH if pooled else 1)
    mean = rounding = variance = splat(ensemble, 0)
    for n in range(ensemble.rows):
        anomalies[0, n] = ensemble[n, 2 * target] + ensemble[n, 2 * target + 1]
        mean += anomalies[0, n]
    mean = (total(mean) if pooled else mean) * (1 / members)
    for n in range(ensemble.rows):
        rounding += anomalies[0, n] - mean
    # Centred twice, the anomalies sum to zero so nearly that covariances need not centre the ensemble.
    rounding = (total(rounding) if pooled else rounding) * (1 / members)
    for n in range(ensemble.rows):
        anomalies[0, n] = anomalies[0, n] - mean - rounding
        variance += anomalies[0, n] * anomalies[0, n]
    return mean, (total(variance) if pooled else variance) * (1 / (members - 1))


@helper
def shrinkage(noise_variance: Vector, variance: Vector) -> Vector:
    """The share of the gain that moves the anomalies, so that the covariance becomes (I - K H) C."""
    return 1 / (1 + sqrt(noise_variance / variance))


@helper
def update(
    ensemble: Tile,
    reach: Ints,
    target: int,
    anomalies: Tile,
    terms: tuple[Vector, Vector, Vector],
    gains: Tile,
    pooled: bool,
) -> None:
    """The serial square-root update by one observation, of the coordinates `reach[target]`.

    `terms` is the innovation, the shrinkage, and 1 / (H C H' + R) or zero for a missing value.
    """
    innovation, share, precision = terms
    weight = precision * (1 / (ensemble.rows * (WIDTH if pooled else 1) - 1))
    # Members in the outer loops: memory is then read in order, and no sum waits for its own last term.
    clear(gains)
    for n in range(ensemble.rows):
        anomaly = anomalies[0, n]
        for k in range(gains.columns):
            gains[0, k] += ensemble[n, reach[target, k]] * anomaly
    for k in range(gains.columns):
        gains[0, k] = (total(gains[0, k]) if pooled else gains[0, k]) * weight
    for n in range(ensemble.rows):
        move = innovation - share * anomalies[0, n]
        for k in range(gains.columns):
            ensemble[n, reach[target, k]] += gains[0, k] * move
