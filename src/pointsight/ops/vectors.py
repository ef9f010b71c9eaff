"""What register tiles are written with: LLVM vectors, in functions that Numba can call.

Every vector has 16 floats. That is one AVX-512 register, and LLVM splits it into two for AVX2 or four for NEON, so only
the shape of a tile depends on the CPU. Each sum is taken in the same order whatever that shape is.
Arrays are flat and contiguous, and nothing here checks a bound.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

LANES = 16
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES  # type: ignore[attr-defined]
AVX2, AVX512 = "+avx2" in _FEATURES, "+avx512bw" in _FEATURES

I32, I64, VECTOR = ir.IntType(32), ir.IntType(64), ir.VectorType(ir.FloatType(), LANES)
Value = Any  # an llvmlite value
Operands = Callable[[Value], tuple[list[Value], Value]]  # for a step: pointers to scalars, and to a row of vectors


def vector_kernel(emit: Callable[..., None]) -> Any:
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


def at(b: ir.IRBuilder, pointer: Value, row: Value, width: Value = None) -> Value:
    row = I64(row) if isinstance(row, int) else row
    return b.gep(pointer, [row if width is None else b.mul(row, width)], inbounds=True)


def listed(b: ir.IRBuilder, rows: Value, place: Value) -> Value:
    return b.zext(b.load(at(b, rows, place)), I64)


def vectors_at(b: ir.IRBuilder, pointer: Value, count: int, kind: ir.VectorType = VECTOR) -> list[Value]:
    return [b.bitcast(at(b, pointer, kind.count * v), kind.as_pointer()) for v in range(count)]


def pick(b: ir.IRBuilder, vector: Value, lanes: Iterable[int]) -> Value:
    lanes = list(lanes)
    return b.shuffle_vector(vector, vector, ir.VectorType(I32, len(lanes))(lanes))


def splat(b: ir.IRBuilder, value: Value, lanes: int = LANES) -> Value:
    return pick(b, b.insert_element(ir.VectorType(value.type, lanes)(ir.Undefined), value, I32(0)), [0] * lanes)


def multiply_add(b: ir.IRBuilder, x: Value, y: Value, total: Value) -> Value:
    signature = ir.FunctionType(x.type, [x.type] * 3)
    return b.call(
        cgutils.get_or_insert_function(b.module, signature, f"llvm.fmuladd.v{x.type.count}f32"), [x, y, total]
    )


def summed(
    b: ir.IRBuilder, starts: list[list[Value]], steps: Value, operands: Operands, step: Callable[..., Value]
) -> list[list[Value]]:
    """starts[r] + scalars[r] * row over each step's `operands`, with the sums held in registers throughout."""
    sums = [[cgutils.alloca_once_value(b, start) for start in row] for row in starts]
    with cgutils.for_range(b, steps) as loop:
        scalars, row = operands(loop.index)
        vectors = [b.load(p, align=4) for p in vectors_at(b, row, len(starts[0]), starts[0][0].type)]
        for scalar, row_sums in zip(scalars, sums, strict=True):
            factor = splat(b, b.load(scalar))
            for vector, total in zip(vectors, row_sums, strict=True):
                b.store(step(b, factor, vector, b.load(total)), total)
    return [[b.load(total) for total in row] for row in sums]


def outer_products(b: ir.IRBuilder, targets: list[list[Value]], steps: Value, operands: Operands) -> None:
    """targets[r] += scalars[r] * row for each step's `operands`."""
    sums = summed(b, [[b.load(p, align=4) for p in row] for row in targets], steps, operands, multiply_add)
    for p, total in zip(chain(*targets), chain(*sums), strict=True):
        b.store(total, p, align=4)
