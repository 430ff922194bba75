"""Functions of eight leads at a time. The combiner works on blocks of two such vectors."""

from cldssm.arrays import Floats
from cldssm.compiled import simd
from cldssm.compiled.jit import helper
from cldssm.compiled.simd import Tile, Vector, magnitude, where_positive

HALVES = 2


@helper
def halves(block: Floats) -> Tile:
    """A block (row, lead) as a tile (row, half)."""
    return simd.tile(block.reshape(len(block), HALVES, simd.WIDTH))


@helper
def if_known(test: Vector, value: Vector) -> Vector:
    """Zero where `test` is NaN."""
    return where_positive(magnitude(test) + 1, value)


@helper
def clamped(value: Vector, low: float, high: float) -> Vector:
    raised = low + where_positive(value - low, value - low)
    return high - where_positive(high - raised, high - raised)


@helper
def squashed(value: Vector) -> Vector:
    return value / (1 + magnitude(value))


@helper
def exp(value: Vector) -> Vector:
    """Within 0.05% between -20 and 20, as the 256th power of a short series."""
    small = value * (1 / 256)
    result = 1 + small * (1 + small * (0.5 + small * (1 / 6)))
    for _ in range(8):
        result = result * result
    return result


@helper
def dense(weights: Floats, inputs: Tile, outputs: Tile) -> None:
    """Each row of `weights` has its bias last. Four outputs are summed at a time, in registers."""
    size = weights.shape[1] - 1
    for i in range(0, len(weights), 4):
        a, b, c, d = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        a0, b0 = a1, b1 = simd.splat(inputs, a[size]), simd.splat(inputs, b[size])
        c0, d0 = c1, d1 = simd.splat(inputs, c[size]), simd.splat(inputs, d[size])
        for k in range(size):
            first, second = inputs[k, 0], inputs[k, 1]
            a0, a1, b0, b1 = a0 + a[k] * first, a1 + a[k] * second, b0 + b[k] * first, b1 + b[k] * second
            c0, c1, d0, d1 = c0 + c[k] * first, c1 + c[k] * second, d0 + d[k] * first, d1 + d[k] * second
        outputs[i, 0], outputs[i + 1, 0], outputs[i + 2, 0], outputs[i + 3, 0] = a0, b0, c0, d0
        outputs[i, 1], outputs[i + 1, 1], outputs[i + 2, 1], outputs[i + 3, 1] = a1, b1, c1, d1
