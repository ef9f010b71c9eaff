"""The register tile of a perceptron: a few rows times a block of columns, over the listed input channels only."""

from functools import reduce

from llvmlite import ir
from numba.core import cgutils

from pointsight.ops.vectors import (
    AVX512,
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

ROWS, BLOCK = (4, 4 * LANES) if AVX512 else (6, LANES)  # 16 of 32 registers, or 12 of 16
STORE, POOL, POOL_AND_NAME = range(3)


@vector_kernel
def layer_tile(b: ir.IRBuilder, *arguments: Value) -> None:
    """y = max(x[row : row + ROWS] @ weights + bias, floor), for the `width` columns from `column`.

    `packed[start:]` is (c_in + 1, BLOCK), with the bias last. `channels[first : first + count]` are the input channels
    that are not zero. By its `ending`, y is stored in the same rows of `out`, or is pooled into `out[corner:]`, and
    `winners[corner:]` may note which of `names` won.
    """
    x, row, x_width, packed, start, c_in, channels, first, count, floor, *rest = arguments
    out, out_width, column, width, ending, corner, winners, names = rest
    rows, block, floor = [b.add(row, I64(r)) for r in range(ROWS)], at(b, packed, start), splat(b, floor)
    inputs = [at(b, x, r, x_width) for r in rows]

    def operands(step: Value) -> tuple[list[Value], Value]:
        channel = listed(b, channels, b.add(first, step))
        return [at(b, each, channel) for each in inputs], at(b, block, channel, I64(BLOCK))

    def larger(one: Value, other: Value) -> Value:
        return b.select(b.fcmp_ordered(">", other, one), other, one)

    def finished(total: Value, bias: Value) -> Value:
        return larger(b.fadd(total, b.load(bias, align=4)), floor)

    for vectors in range(1, BLOCK // LANES + 1):
        with b.if_then(b.icmp_signed("==", width, I64(LANES * vectors))):
            cells = [[cgutils.alloca_once_value(b, VECTOR(None)) for _ in range(vectors)] for _ in rows]
            outer_products(b, cells, count, operands)
            sums = [list(map(b.load, row_cells)) for row_cells in cells]
            biases = vectors_at(b, at(b, block, c_in, I64(BLOCK)), vectors)
            maxima, owners = (vectors_at(b, at(b, array, b.add(corner, column)), vectors) for array in (out, winners))
            with b.if_then(b.icmp_signed("==", ending, I64(STORE))):
                for r, totals in zip(rows, sums, strict=True):
                    targets = vectors_at(b, at(b, at(b, out, column), r, out_width), vectors)
                    for target, total, bias in zip(targets, totals, biases, strict=True):
                        b.store(finished(total, bias), target, align=4)
            with b.if_then(b.icmp_signed("==", ending, I64(POOL))):
                for best, bias, *totals in zip(maxima, biases, *sums, strict=True):
                    b.store(larger(b.load(best, align=4), finished(reduce(larger, totals), bias)), best, align=4)
            with b.if_then(b.icmp_signed("==", ending, I64(POOL_AND_NAME))):
                row_names = [splat(b, b.load(at(b, names, r))) for r in rows]
                for best, owner, bias, *totals in zip(maxima, owners, biases, *sums, strict=True):
                    _keep_largest(b, best, owner, [finished(total, bias) for total in totals], row_names)


def _keep_largest(b: ir.IRBuilder, best: Value, winner: Value, candidates: list[Value], owners: list[Value]) -> None:
    """Row numbers are only moved, so they travel as the floats that have their bits."""
    most, owner = b.load(best, align=4), b.load(winner, align=4)
    for value, name in zip(candidates, owners, strict=True):
        wins = b.fcmp_ordered(">", value, most)
        most, owner = b.select(wins, value, most), b.select(wins, name, owner)
    b.store(most, best, align=4)
    b.store(owner, winner, align=4)


@vector_kernel
def add_row(b: ir.IRBuilder, *arguments: Value) -> None:
    """target[to] += factor * source[row], for rows of `width` floats in whole vectors."""
    target, to, source, row, factor, width = arguments
    rows, factor = (at(b, target, to, width), at(b, source, row, width)), splat(b, factor)
    with cgutils.for_range_slice(b, I64(0), width, I64(LANES)) as (column, _):
        (total,), (term,) = (vectors_at(b, at(b, each, column), 1) for each in rows)
        b.store(b.fadd(b.load(total, align=4), b.fmul(factor, b.load(term, align=4))), total, align=4)
