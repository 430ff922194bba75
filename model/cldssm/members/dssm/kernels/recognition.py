"""The recurrent recognition network, which reads a window's first rows backwards and describes its first state."""

from cldssm.arrays import Floats, Ints
from cldssm.compiled.jit import kernel
from cldssm.compiled.simd import part, rows, tile, transpose
from cldssm.members.dssm.kernels.layers import add_weight_gradient, multiply, squash, squash_slope
from cldssm.members.dssm.kernels.parts import RECOGNITION_IN, RECOGNITION_LOOP, RECOGNITION_OUT


@kernel
def recognise(weights: Floats, layout: Ints, inputs: Floats, units: Floats, out: Floats) -> None:
    """Read `inputs` [row, input, lane]. `units` [row + 1, unit, lane] and `out` [1, output, lane] start as zeros."""
    count, hidden = len(inputs), tile(units)
    multiply(rows(hidden, 0, count), hidden, tile(inputs), part(weights, layout, RECOGNITION_IN))
    for row in range(count - 1, -1, -1):
        now = rows(hidden, row, 1)
        multiply(now, now, rows(hidden, row + 1, 1), part(weights, layout, RECOGNITION_LOOP))
        squash(now)
    multiply(tile(out), tile(out), rows(hidden, 0, 1), part(weights, layout, RECOGNITION_OUT))


@kernel
def recognise_adjoint(
    weights: Floats, layout: Ints, tape: tuple[Floats, ...], adjoints: tuple[Floats, ...], gradient: Floats
) -> None:
    """`tape` is (inputs, units). `adjoints` is (zeros like inputs, zeros like units, the adjoint of the output)."""
    inputs, hidden = tile(tape[0]), tile(tape[1])
    d_inputs, d_hidden, d_out = tile(adjoints[0]), tile(adjoints[1]), tile(adjoints[2])
    add_weight_gradient(part(gradient, layout, RECOGNITION_OUT), rows(hidden, 0, 1), d_out)
    multiply(rows(d_hidden, 0, 1), d_hidden, d_out, transpose(part(weights, layout, RECOGNITION_OUT)))
    for row in range(inputs.rows):
        d_now, d_before = rows(d_hidden, row, 1), rows(d_hidden, row + 1, 1)
        for i in range(hidden.columns):
            d_now[0, i] *= squash_slope(hidden[row, i])
        multiply(d_before, d_before, d_now, transpose(part(weights, layout, RECOGNITION_LOOP)))
    add_weight_gradient(part(gradient, layout, RECOGNITION_LOOP), rows(hidden, 1, inputs.rows), d_hidden)
    add_weight_gradient(part(gradient, layout, RECOGNITION_IN), inputs, d_hidden)
    multiply(d_inputs, d_inputs, d_hidden, transpose(part(weights, layout, RECOGNITION_IN)))
