"""Two Numba types that let kernels read like scalar code and run eight lanes wide.

A `Vector` is eight numbers in one register. A `Tile` is a matrix of vectors that borrows an array's memory, so the
array must be one of the kernel's arguments. A tile of weights holds one number per entry and repeats it in every lane.
Numba's own vectoriser gives up on loops as short as the filter's.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from cldssm.arrays import Floats

WIDTH = 8
CACHE_LINE = 64
Vector = Any
Tile = Any

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def empty(*shape: int, dtype: Any = np.float32) -> Floats:
    """An array [*shape, lane] whose vectors do not straddle cache lines."""
    memory = np.empty(math.prod(shape) * WIDTH + CACHE_LINE, dtype)
    return np.ndarray((*shape, WIDTH), dtype, memory, -memory.ctypes.data % CACHE_LINE)


def zeros(*shape: int, dtype: Any = np.float32) -> Floats:
    array = empty(*shape, dtype=dtype)
    array.fill(0)
    return array


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, number: Any) -> None:
        self.number = number
        super().__init__(f"Vector({number})")


class TileType(types.Type):  # type: ignore[misc]
    def __init__(self, number: Any, width: int, transposed: bool = False) -> None:
        self.number, self.width, self.transposed = number, width, transposed
        super().__init__(f"Tile({number}, {width}, {transposed})")


class VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.number).get_value_type(), WIDTH))


class TileModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: TileType) -> None:
        sizes = [(name, types.intp) for name in ("rows", "columns", "stride")]
        super().__init__(manager, kind, [("data", types.CPointer(kind.number)), *sizes])


register_model(VectorType)(VectorModel)
register_model(TileType)(TileModel)
extending.make_attribute_wrapper(TileType, "rows", "rows")
extending.make_attribute_wrapper(TileType, "columns", "columns")


# Arithmetic


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), order))


def _splat(builder: Any, number: Any) -> Any:
    blank = ir.Constant(ir.VectorType(number.type, WIDTH), None)
    return _shuffle(builder, builder.insert_element(blank, number, ir.IntType(32)(0)), [0] * WIDTH)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, number: Any) -> Any:
    return value if isinstance(kind, VectorType) else _splat(builder, context.cast(builder, value, kind, number))


def _call(builder: Any, name: str, vector: Any) -> Any:
    bits = 32 if isinstance(vector.type.element, ir.FloatType) else 64
    signature = ir.FunctionType(vector.type, [vector.type])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{WIDTH}f{bits}")
    return builder.call(function, [vector], fastmath=("contract",))


def _define_operator(symbol: Any, instruction: str) -> None:
    def infer(left: Any, right: Any) -> Any:
        return next((kind for kind in (left, right) if isinstance(kind, VectorType)), None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = signature.return_type.number
        left, right = (_as_vector(context, builder, *pair, number) for pair in zip(values, signature.args, strict=True))
        return getattr(builder, instruction)(left, right, flags=("contract",))  # fuse, but never reorder

    type_callable(symbol)(lambda _: infer)
    for pair in ((VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)):
        lower_builtin(symbol, *pair)(lower)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    return vector(vector), lambda context, builder, signature, values: _call(builder, "sqrt", values[0])


@intrinsic
def magnitude(_: Any, vector: Any) -> Any:
    return vector(vector), lambda context, builder, signature, values: _call(builder, "fabs", values[0])


@intrinsic
def where_positive(_: Any, test: Any, vector: Any) -> Any:
    """`vector` in the lanes where `test` is above zero, and zero in the others."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zero = ir.Constant(values[0].type, None)
        return builder.select(builder.fcmp_ordered(">", values[0], zero), values[1], zero)

    return vector(test, vector), lower


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum over the lanes, in every lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = values[0]
        for distance in (4, 2, 1):
            partner = _shuffle(builder, result, [lane ^ distance for lane in range(WIDTH)])
            result = builder.fadd(result, partner, flags=("contract",))
        return result

    return vector(vector), lower


@intrinsic
def splat(_: Any, like: Any, number: Any) -> Any:
    """`number` in every lane, in the precision of the tile `like`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_vector(context, builder, values[1], number, like.number)

    return VectorType(like.number)(like, number), lower


# Tiles


def _pack(context: Any, builder: Any, kind: TileType, *fields: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, fields, context.get_value_type(kind))


def _address(builder: Any, kind: TileType, value: Any, row: Any, column: Any) -> Any:
    data, _, _, stride = cgutils.unpack_tuple(builder, value, 4)
    major, minor = (column, row) if kind.transposed else (row, column)
    start = builder.gep(data, [builder.mul(major, stride)], inbounds=True)
    return builder.gep(start, [builder.mul(minor, minor.type(kind.width))], inbounds=True)


@intrinsic
def tile(_: Any, array: Any) -> Any:
    """A contiguous array [row, column, lane] as a tile."""
    kind = TileType(array.dtype, WIDTH)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        height, width, lanes = cgutils.unpack_tuple(builder, source.shape)
        return _pack(context, builder, kind, source.data, height, width, builder.mul(width, lanes))

    return (kind(array), lower) if (array.ndim, array.layout) == (3, "C") else None


@intrinsic
def part(_: Any, flat: Any, layout: Any, index: Any) -> Any:
    """One matrix of the weights [weight] or of their gradient [weight, lane]. `layout[index]` says where it lies."""
    kind = TileType(flat.dtype, 1 if flat.ndim == 1 else WIDTH)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, table = (context.make_array(signature.args[i])(context, builder, values[i]).data for i in (0, 1))
        size = values[2].type
        entry = builder.gep(table, [builder.mul(values[2], size(3))])
        offset, height, width = (builder.load(builder.gep(entry, [size(field)])) for field in range(3))
        start = builder.gep(data, [builder.mul(offset, size(kind.width))])
        return _pack(context, builder, kind, start, height, width, builder.mul(width, size(kind.width)))

    return kind(flat, layout, types.intp), lower


def _view(kind: TileType, axis: int, repeated: bool = False) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole, first, count = values
        _, *sizes, stride = cgutils.unpack_tuple(builder, whole, 4)
        corner = [first.type(0), first.type(0)]
        corner[axis], sizes[axis] = first, count
        data = _address(builder, kind, whole, *corner)
        return _pack(context, builder, kind, data, *sizes, stride.type(0) if repeated else stride)

    return kind(kind, types.intp, types.intp), lower


@intrinsic
def rows(_: Any, whole: Any, first: Any, count: Any) -> Any:
    return _view(whole, axis=0)


@intrinsic
def columns(_: Any, whole: Any, first: Any, count: Any) -> Any:
    return _view(whole, axis=1)


@intrinsic
def repeat(_: Any, whole: Any, row: Any, count: Any) -> Any:
    """One row of a tile, `count` times."""
    return _view(whole, axis=0, repeated=True)


@intrinsic
def transpose(_: Any, whole: Any) -> Any:
    kind = TileType(whole.number, whole.width, not whole.transposed)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, height, width, stride = cgutils.unpack_tuple(builder, values[0], 4)
        return _pack(context, builder, kind, data, width, height, stride)

    return kind(whole), lower


def _entry(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    index = context.cast(builder, values[1], signature.args[1], types.UniTuple(types.intp, 2))
    return _address(builder, signature.args[0], values[0], *cgutils.unpack_tuple(builder, index, 2))


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = _entry(context, builder, signature, values)
    if signature.args[0].width == 1:
        return _splat(builder, builder.load(address))
    vector = context.get_value_type(signature.return_type)
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=4, typ=vector)


def _store(context: Any, builder: Any, signature: Any, values: Any) -> None:
    address = _entry(context, builder, signature, values)
    builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=4)


def _infer_load(whole: Any, index: Any) -> Any:
    return VectorType(whole.number) if isinstance(whole, TileType) else None


def _infer_store(whole: Any, index: Any, value: Any) -> Any:
    return types.none if isinstance(whole, TileType) and value == VectorType(whole.number) else None


type_callable(operator.getitem)(lambda _: _infer_load)
type_callable(operator.setitem)(lambda _: _infer_store)
lower_builtin(operator.getitem, TileType, types.BaseTuple)(_load)
lower_builtin(operator.setitem, TileType, types.BaseTuple, VectorType)(_store)
