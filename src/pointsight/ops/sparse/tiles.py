"""Register tiles: the inner loops of sparse convolution."""

from collections.abc import Callable

from llvmlite import ir
from numba.core import cgutils

from pointsight.ops.vectors import (
    AVX512,
    I32,
    I64,
    LANES,
    VECTOR,
    Value,
    at,
    listed,
    outer_products,
    splat,
    vector_kernel,
    vectors_at,
)

# Pairs in a forward tile, input channels in a gradient tile, and the most vectors across either.
ROWS, CHANNELS, WIDEST = (8, 8, 3) if AVX512 else (6, 4, 1)


def each_width(b: ir.IRBuilder, width: Value, emit: Callable[[int], None]) -> None:
    """Emit one copy of the code for each number of vectors that `width` floats can be."""
    for count in range(1, WIDEST + 1):
        with b.if_then(b.icmp_signed("==", width, I64(LANES * count))):
            emit(count)


@vector_kernel
def prefetch(b: ir.IRBuilder, cells: Value, start: Value, count: Value) -> None:
    """Asks for `count` four-byte cells from `start` to be brought into the second-level cache. They need not exist."""
    byte = ir.IntType(8).as_pointer()
    call = b.module.declare_intrinsic("llvm.prefetch", [byte], ir.FunctionType(ir.VoidType(), [byte, I32, I32, I32]))
    with cgutils.for_range_slice(b, start, b.add(start, count), I64(LANES)) as (cell, _):
        b.call(call, [b.bitcast(b.gep(cells, [cell]), byte), I32(0), I32(2), I32(1)])


@vector_kernel
def add_products(b: ir.IRBuilder, *arguments: Value) -> None:
    """sums[dst[p]] += x[src[p]] @ weights[start:], for `pairs` pairs from `first`, rounded up to whole tiles."""
    sums, width, x, c_in, weights, start, src, dst, first, pairs = arguments

    def emit(count: int) -> None:
        block, stride = at(b, weights, start), I64(LANES * count)
        with cgutils.for_range_slice(b, first, b.add(first, pairs), I64(ROWS)) as (p, _):
            places = [b.add(p, I64(r)) for r in range(ROWS)]
            inputs = [at(b, x, listed(b, src, place), c_in) for place in places]
            targets = [vectors_at(b, at(b, sums, listed(b, dst, place), stride), count) for place in places]
            outer_products(b, targets, c_in, lambda c: ([at(b, row, c) for row in inputs], at(b, block, c, stride)))

    each_width(b, width, emit)


@vector_kernel
def add_gradients(b: ir.IRBuilder, *arguments: Value) -> None:
    """out[start:][:, :width] += x[src[p]].T @ grad[corner:][dst[p], :width], over `pairs` pairs from `first`."""
    out, start, width, x, c_in, grad, corner, c_out, src, dst, first, pairs = arguments

    def emit(count: int) -> None:
        with cgutils.for_range_slice(b, I64(0), c_in, I64(CHANNELS)) as (channel, _):
            rows = [at(b, at(b, out, start), b.add(channel, I64(r)), c_out) for r in range(CHANNELS)]

            def operands(p: Value) -> tuple[list[Value], Value]:
                inputs = at(b, at(b, x, channel), listed(b, src, b.add(first, p)), c_in)
                row = at(b, at(b, grad, corner), listed(b, dst, b.add(first, p)), c_out)
                return [at(b, inputs, r) for r in range(CHANNELS)], row

            outer_products(b, [vectors_at(b, row, count) for row in rows], pairs, operands)

    each_width(b, width, emit)


@vector_kernel
def finish(b: ir.IRBuilder, *arguments: Value) -> None:
    """out[corner:] = max(sums + bias[column:] + residual[corner:], floor) for `rows` rows, leaving zeros in `sums`."""
    out, corner, c_out, sums, rows, width, bias, column, residual, has_residual, floor = arguments
    floor = splat(b, floor)

    def emit(count: int) -> None:
        biases = [b.load(p, align=4) for p in vectors_at(b, at(b, bias, column), count)]
        with cgutils.for_range(b, rows) as loop:
            place = b.add(corner, b.mul(loop.index, c_out))
            pointers = (at(b, sums, loop.index, width), at(b, residual, place), at(b, out, place))
            for shift, total, extra, target in zip(biases, *(vectors_at(b, p, count) for p in pointers), strict=True):
                cell = cgutils.alloca_once_value(b, b.fadd(b.load(total, align=4), shift))
                with b.if_then(has_residual):
                    b.store(b.fadd(b.load(cell), b.load(extra, align=4)), cell)
                value = b.load(cell)
                b.store(b.select(b.fcmp_ordered("<", value, floor), floor, value), target, align=4)
                b.store(VECTOR(None), total, align=4)

    each_width(b, width, emit)
