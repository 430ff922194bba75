"""A symmetric matrix in single precision, of which only the blocks on and below the diagonal are stored.

Row i is kept as `i // 8 + 1` vectors of eight numbers, and the rows follow one another.
"""

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.compiled import simd
from cldssm.compiled.jit import helper

WIDTH = simd.WIDTH
_UNITS = np.eye(WIDTH, dtype=np.float32)[None]


def coordinates(size: int) -> tuple[Ints, Ints]:
    """The row and the column of each stored entry."""
    lengths = (np.arange(size) // WIDTH + 1) * WIDTH
    return np.repeat(np.arange(size), lengths), np.concatenate([np.arange(length) for length in lengths])


def entries(size: int) -> int:
    return size * (size + WIDTH) // 2


@helper
def row_start(i: int) -> int:
    block = i // WIDTH
    return WIDTH * (block + 1) * (WIDTH // 2 * block + i % WIDTH)


@helper
def row_length(i: int) -> int:
    return (i // WIDTH + 1) * WIDTH


@helper
def shear(matrix: Floats, gain: Floats) -> None:
    """Add coordinate 1 to coordinate 0."""
    gain[0] += gain[1]
    for j in range(WIDTH):
        matrix[j] += matrix[WIDTH + j]
    start = 0
    for i in range(len(gain)):
        matrix[start] += matrix[start + 1]
        start += row_length(i)


@helper
def propagate(matrix: Floats, gain: Floats, decay: Floats, noise: Floats, features: Floats, spread: Floats) -> None:
    """P <- A (P - g g') A + Q and spread <- P features, in one pass over P, which is most of a row's cost."""
    blocks = len(gain) // WIDTH
    stored, units = simd.tile(matrix.reshape(1, len(matrix) // WIDTH, WIDTH)), simd.tile(_UNITS)
    gains, decays = simd.tile(gain.reshape(1, blocks, WIDTH)), simd.tile(decay.reshape(1, blocks, WIDTH))
    inputs, sums = simd.tile(features.reshape(1, blocks, WIDTH)), simd.tile(spread.reshape(1, blocks, WIDTH))
    zero, start = simd.splat(stored, 0.0), 0
    for block in range(blocks):
        totals = zero
        for k in range(0, WIDTH, 2):  # two rows at a time share their loads
            i, next_start = block * WIDTH + k, start + block + 1
            gain_0, decay_0, feature_0, total_0 = gain[i], decay[i], features[i], zero
            gain_1, decay_1, feature_1, total_1 = gain[i + 1], decay[i + 1], features[i + 1], zero
            for j in range(block + 1):
                first = (stored[0, start + j] - gain_0 * gains[0, j]) * (decay_0 * decays[0, j])
                second = (stored[0, next_start + j] - gain_1 * gains[0, j]) * (decay_1 * decays[0, j])
                if j < block:  # these also stand for their mirror images
                    sums[0, j] = sums[0, j] + first * feature_0 + second * feature_1
                else:
                    first, second = first + noise[i] * units[0, k], second + noise[i + 1] * units[0, k + 1]
                stored[0, start + j], stored[0, next_start + j] = first, second
                total_0, total_1 = total_0 + first * inputs[0, j], total_1 + second * inputs[0, j]
            totals = totals + simd.total(total_0) * units[0, k] + simd.total(total_1) * units[0, k + 1]
            start = next_start + block + 1
        sums[0, block] = totals
