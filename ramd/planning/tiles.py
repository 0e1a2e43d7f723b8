"""A small rectangle of float32 cells that numba keeps in vector registers.

numba's own loops write every partial sum back to memory. A tile is one LLVM vector instead, which
LLVM splits into whatever the host has: AVX-512, AVX2 or NEON. One bit mask names any subset of a
tile's cells, row by row. These functions can be called from kernels only.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH, HEIGHT = 8, 4
CELLS = WIDTH * HEIGHT  # One for each bit of a mask.

Tile: TypeAlias = Any  # It has no form outside a kernel.

_FLOAT, _INDEX = ir.FloatType(), ir.IntType(32)
_VECTOR, _ROW = ir.VectorType(_FLOAT, CELLS), ir.VectorType(_FLOAT, WIDTH)


class _TileType(types.Type):  # type: ignore[misc]
    pass


_TILE = _TileType("ramd.Tile")
register_model(_TileType)(lambda manager, tile: models.PrimitiveModel(manager, tile, _VECTOR))

_Emitter = Callable[..., Any]


def _operation(signature: Any) -> Callable[[_Emitter], _Emitter]:
    """Turn a function that emits LLVM instructions into one that kernels can call."""

    def declare(emit: _Emitter) -> _Emitter:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            operands = [
                context.make_array(kind)(context, builder, value).data if kind == _ARRAY else value
                for kind, value in zip(signature.args, arguments, strict=True)
            ]
            result = emit(builder, *operands)
            return context.get_dummy_value() if result is None else result

        # numba reads the number of arguments from the typing function's own parameters.
        typers: list[_Emitter] = [
            lambda _context, a: (signature, generate),
            lambda _context, a, b: (signature, generate),
            lambda _context, a, b, c: (signature, generate),
            lambda _context, a, b, c, d: (signature, generate),
        ]
        declared: _Emitter = intrinsic(typers[len(signature.args) - 1])
        return declared

    return declare


_ARRAY = types.float32[::1]


def _pick(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    order = ir.Constant(ir.VectorType(_INDEX, len(lanes)), list(lanes))
    return builder.shuffle_vector(first, second, order)


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{CELLS}f32")
    return builder.call(function, operands, fastmath=("nnan", "nsz"))


def _row_pointer(builder: Any, data: Any, start: Any) -> Any:
    return builder.bitcast(builder.gep(data, [start]), _ROW.as_pointer())


def _row_pointers(builder: Any, data: Any, corner: Any, stride: Any) -> list[Any]:
    starts = [builder.add(corner, builder.mul(stride, stride.type(row))) for row in range(HEIGHT)]
    return [_row_pointer(builder, data, start) for start in starts]


@_operation(_TILE(_ARRAY, types.intp, types.intp))
def load(builder: Any, data: Any, corner: Any, stride: Any) -> Any:
    """The tile whose first cell is at index `corner`. Bounds are not checked."""
    parts = [builder.load(row, align=4) for row in _row_pointers(builder, data, corner, stride)]
    while len(parts) > 1:
        lanes = range(2 * parts[0].type.count)
        parts = [_pick(builder, a, b, lanes) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


@_operation(_TILE(_TILE, _ARRAY, types.intp))
def slide(builder: Any, tile: Any, data: Any, start: Any) -> Any:
    """The tile one row further on, given where its last row starts. Only that row is loaded."""
    row = builder.load(_row_pointer(builder, data, start), align=4)
    widened = _pick(builder, row, row, list(range(WIDTH)) * HEIGHT)
    return _pick(builder, tile, widened, range(WIDTH, WIDTH + CELLS))


@_operation(types.void(_ARRAY, types.intp, types.intp, _TILE))
def store(builder: Any, data: Any, corner: Any, stride: Any, tile: Any) -> None:
    for row, pointer in enumerate(_row_pointers(builder, data, corner, stride)):
        lanes = range(row * WIDTH, (row + 1) * WIDTH)
        builder.store(_pick(builder, tile, tile, lanes), pointer, align=4)


@_operation(_TILE(types.float32))
def splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), value, _INDEX(0))
    return _pick(builder, first, first, [0] * CELLS)


@_operation(_TILE(_TILE, _TILE, _TILE))
def multiply_add(builder: Any, one: Any, other: Any, addend: Any) -> Any:
    return _call(builder, "fmuladd", _VECTOR, one, other, addend)


@_operation(_TILE(_TILE, _TILE))
def add(builder: Any, one: Any, other: Any) -> Any:
    return builder.fadd(one, other)


@_operation(_TILE(_TILE, _TILE))
def subtract(builder: Any, one: Any, other: Any) -> Any:
    return builder.fsub(one, other)


@_operation(_TILE(_TILE, _TILE))
def maximum(builder: Any, one: Any, other: Any) -> Any:
    return _call(builder, "maxnum", _VECTOR, one, other)


@_operation(_TILE(types.uint32, _TILE, _TILE))
def where(builder: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    lanes = builder.bitcast(mask, ir.VectorType(ir.IntType(1), CELLS))
    return builder.select(lanes, chosen, otherwise)


@_operation(types.float32(_TILE, _TILE))
def largest_gap(builder: Any, one: Any, other: Any) -> Any:
    gaps = _call(builder, "fabs", _VECTOR, builder.fsub(one, other))
    return _call(builder, "vector.reduce.fmax", _FLOAT, gaps)
