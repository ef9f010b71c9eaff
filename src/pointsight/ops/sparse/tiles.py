"""Register tiles: the inner loops of sparse convolution, written as LLVM vectors.

Every vector has 16 floats. That is one AVX-512 register, and LLVM splits it into two for AVX2 or four for NEON, so only
the shape of a tile depends on the CPU. Each sum is taken in the same order whatever that shape is.
Arrays are flat and contiguous, and nothing here checks a bound.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

LANES = 16
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES  # type: ignore[attr-defined]
# Pairs in a forward tile, input channels in a gradient tile, and the most vectors across either.
ROWS, CHANNELS, WIDEST = (8, 8, 3) if "+avx512f" in _FEATURES else (6, 4, 1)

_I32, _I64, _VECTOR = ir.IntType(32), ir.IntType(64), ir.VectorType(ir.FloatType(), LANES)
Value = Any  # an llvmlite value


def _kernel(emit: Callable[..., None]) -> Any:
    """Make `emit(builder, *arguments)` callable from Numba with one tuple. Arrays arrive as pointers, ints as i64."""

    @intrinsic
    def call(_: Any, arguments: Any) -> Any:
        def lower(context: Any, b: ir.IRBuilder, _: Any, packed: Sequence[Value]) -> None:
            values = [
                context.make_array(kind)(context, b, value).data
                if isinstance(kind, types.Array)
                else context.cast(b, value, kind, types.int64 if isinstance(kind, types.Integer) else kind)
                for kind, value in zip(arguments, cgutils.unpack_tuple(b, packed[0]), strict=True)
            ]
            emit(b, *values)

        return types.void(arguments), lower

    return call


def _at(b: ir.IRBuilder, pointer: Value, row: Value, width: Value = None) -> Value:
    row = _I64(row) if isinstance(row, int) else row
    return b.gep(pointer, [row if width is None else b.mul(row, width)], inbounds=True)


def _listed(b: ir.IRBuilder, rows: Value, place: Value) -> Value:
    return b.zext(b.load(_at(b, rows, place)), _I64)


def _vectors(b: ir.IRBuilder, pointer: Value, count: int) -> list[Value]:
    return [b.bitcast(_at(b, pointer, LANES * v), _VECTOR.as_pointer()) for v in range(count)]


def _splat(b: ir.IRBuilder, value: Value) -> Value:
    first = b.insert_element(_VECTOR(ir.Undefined), value, _I32(0))
    return b.shuffle_vector(first, first, ir.VectorType(_I32, LANES)([0] * LANES))


def _each_width(b: ir.IRBuilder, width: Value, emit: Callable[[int], None]) -> None:
    """Emit one copy of the code for each number of vectors that `width` floats can be."""
    for count in range(1, WIDEST + 1):
        with b.if_then(b.icmp_signed("==", width, _I64(LANES * count))):
            emit(count)


def _outer_products(
    b: ir.IRBuilder, targets: list[list[Value]], steps: Value, operands: Callable[[Value], tuple[list[Value], Value]]
) -> None:
    """targets[r] += scalars[r] * row for each step's `operands`, with the sums held in registers throughout."""
    fma = cgutils.get_or_insert_function(b.module, ir.FunctionType(_VECTOR, [_VECTOR] * 3), f"llvm.fmuladd.v{LANES}f32")
    sums = [[cgutils.alloca_once_value(b, b.load(p, align=4)) for p in row] for row in targets]
    with cgutils.for_range(b, steps) as loop:
        scalars, row = operands(loop.index)
        vectors = [b.load(p, align=4) for p in _vectors(b, row, len(targets[0]))]
        for scalar, row_sums in zip(scalars, sums, strict=True):
            factor = _splat(b, b.load(scalar))
            for vector, total in zip(vectors, row_sums, strict=True):
                b.store(b.call(fma, [factor, vector, b.load(total)]), total)
    for row, row_sums in zip(targets, sums, strict=True):
        for p, total in zip(row, row_sums, strict=True):
            b.store(b.load(total), p, align=4)


@_kernel
def add_products(b: ir.IRBuilder, *arguments: Value) -> None:
    """sums[dst[p]] += x[src[p]] @ weights[start:], for `pairs` pairs from `first`, rounded up to whole tiles."""
    sums, width, x, c_in, weights, start, src, dst, first, pairs = arguments

    def emit(count: int) -> None:
        block, stride = _at(b, weights, start), _I64(LANES * count)
        with cgutils.for_range_slice(b, first, b.add(first, pairs), _I64(ROWS)) as (p, _):
            places = [b.add(p, _I64(r)) for r in range(ROWS)]
            inputs = [_at(b, x, _listed(b, src, place), c_in) for place in places]
            targets = [_vectors(b, _at(b, sums, _listed(b, dst, place), stride), count) for place in places]
            _outer_products(b, targets, c_in, lambda c: ([_at(b, row, c) for row in inputs], _at(b, block, c, stride)))

    _each_width(b, width, emit)


@_kernel
def add_gradients(b: ir.IRBuilder, *arguments: Value) -> None:
    """out[start:][:, :width] += x[src[p]].T @ grad[corner:][dst[p], :width], over `pairs` pairs from `first`."""
    out, start, width, x, c_in, grad, corner, c_out, src, dst, first, pairs = arguments

    def emit(count: int) -> None:
        with cgutils.for_range_slice(b, _I64(0), c_in, _I64(CHANNELS)) as (channel, _):
            rows = [_at(b, _at(b, out, start), b.add(channel, _I64(r)), c_out) for r in range(CHANNELS)]

            def operands(p: Value) -> tuple[list[Value], Value]:
                inputs = _at(b, _at(b, x, channel), _listed(b, src, b.add(first, p)), c_in)
                row = _at(b, _at(b, grad, corner), _listed(b, dst, b.add(first, p)), c_out)
                return [_at(b, inputs, r) for r in range(CHANNELS)], row

            _outer_products(b, [_vectors(b, row, count) for row in rows], pairs, operands)

    _each_width(b, width, emit)


@_kernel
def finish(b: ir.IRBuilder, *arguments: Value) -> None:
    """out[corner:] = max(sums + bias[column:] + residual[corner:], floor) for `rows` rows, leaving zeros in `sums`."""
    out, corner, c_out, sums, rows, width, bias, column, residual, has_residual, floor = arguments
    floor = _splat(b, floor)

    def emit(count: int) -> None:
        biases = [b.load(p, align=4) for p in _vectors(b, _at(b, bias, column), count)]
        with cgutils.for_range(b, rows) as loop:
            place = b.add(corner, b.mul(loop.index, c_out))
            pointers = (_at(b, sums, loop.index, width), _at(b, residual, place), _at(b, out, place))
            for shift, total, extra, target in zip(biases, *(_vectors(b, p, count) for p in pointers), strict=True):
                cell = cgutils.alloca_once_value(b, b.fadd(b.load(total, align=4), shift))
                with b.if_then(has_residual):
                    b.store(b.fadd(b.load(cell), b.load(extra, align=4)), cell)
                value = b.load(cell)
                b.store(b.select(b.fcmp_ordered("<", value, floor), floor, value), target, align=4)
                b.store(_VECTOR(None), total, align=4)

    _each_width(b, width, emit)
