"""Matrix products and activations on tiles. The names of adjoints start with `d_`."""

from cldssm.compiled.jit import helper, kernel
from cldssm.compiled.simd import Tile, Vector, columns, magnitude, rows, splat, transpose, where_positive

ROWS_IN_CACHE = 16


@kernel
def multiply(out: Tile, start: Tile, left: Tile, right: Tile) -> None:
    """out = start + left @ right, in blocks of 2 × 4 that stay in registers.

    At a ragged edge the last row or column is computed twice, so every entry is summed in the same order.
    """
    last, whole = out.columns - 1, out.columns & -4
    for m in range(0, out.rows, 2):
        pair = m, min(m + 1, out.rows - 1)
        for i in range(0, whole, 4):  # apart from the edge, so that these addresses are constant offsets
            _multiply_block(out, start, left, right, pair, (i, i + 1, i + 2, i + 3))
        if whole <= last:
            _multiply_block(out, start, left, right, pair, (whole, min(whole + 1, last), last, last))


@helper
def _multiply_block(
    out: Tile, start: Tile, left: Tile, right: Tile, pair: tuple[int, int], quad: tuple[int, int, int, int]
) -> None:
    (m, n), (i, j, k, p) = pair, quad
    mi, mj, mk, mp = start[m, i], start[m, j], start[m, k], start[m, p]
    ni, nj, nk, np = start[n, i], start[n, j], start[n, k], start[n, p]
    for inner in range(left.columns):
        upper, lower = left[m, inner], left[n, inner]
        a, b, c, d = right[inner, i], right[inner, j], right[inner, k], right[inner, p]
        mi, mj, mk, mp = mi + upper * a, mj + upper * b, mk + upper * c, mp + upper * d
        ni, nj, nk, np = ni + lower * a, nj + lower * b, nk + lower * c, np + lower * d
    out[m, i], out[m, j], out[m, k], out[m, p] = mi, mj, mk, mp
    out[n, i], out[n, j], out[n, k], out[n, p] = ni, nj, nk, np


@helper
def add_weight_gradient(d_weights: Tile, inputs: Tile, d_outputs: Tile) -> None:
    """d_weights += inputs.T @ d_outputs, lane by lane."""
    for first in range(0, inputs.rows, ROWS_IN_CACHE):
        count = min(ROWS_IN_CACHE, inputs.rows - first)
        multiply(d_weights, d_weights, columns(transpose(inputs), first, count), rows(d_outputs, first, count))


@helper
def clear(values: Tile) -> None:
    for n in range(values.rows):
        for i in range(values.columns):
            values[n, i] = splat(values, 0)


@helper
def squash(values: Tile) -> None:
    """The softsign x / (1 + |x|): bounded like tanh, for one division."""
    for n in range(values.rows):
        for i in range(values.columns):
            values[n, i] /= 1 + magnitude(values[n, i])


@helper
def squash_slope(squashed: Vector) -> Vector:
    slack = 1 - magnitude(squashed)
    return slack * slack


@helper
def rectify(values: Tile, test: Tile) -> None:
    """The ReLU if `test` is `values`, and its adjoint if `test` is the ReLU's output."""
    for n in range(values.rows):
        for i in range(values.columns):
            values[n, i] = where_positive(test[n, i], values[n, i])
