"""The register tile of a perceptron: a few rows times a block of columns, over the listed input channels only."""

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


@vector_kernel
def layer_tile(b: ir.IRBuilder, *arguments: Value) -> None:
    """y = max(x[row : row + ROWS] @ weights + bias, floor), for the `width` columns from `column`.

    `packed[start:]` is (c_in + 1, BLOCK), with the bias last. `channels[first : first + count]` are the input channels
    that are not zero. If `pool`, y raises `out[corner:]`, and `winners[corner:]` notes which of `names` did.
    Otherwise y is written to the same rows of `out`.
    """
    x, row, x_width, packed, start, c_in, channels, first, count, floor, *rest = arguments
    out, out_width, column, width, pool, corner, winners, names = rest
    rows, block, floor = [b.add(row, I64(r)) for r in range(ROWS)], at(b, packed, start), splat(b, floor)
    inputs = [at(b, x, r, x_width) for r in rows]

    def operands(step: Value) -> tuple[list[Value], Value]:
        channel = listed(b, channels, b.add(first, step))
        return [at(b, each, channel) for each in inputs], at(b, block, channel, I64(BLOCK))

    def finished(total: Value, bias: Value) -> Value:
        value = b.fadd(b.load(total), b.load(bias, align=4))
        return b.select(b.fcmp_ordered("<", value, floor), floor, value)

    for vectors in range(1, BLOCK // LANES + 1):
        with b.if_then(b.icmp_signed("==", width, I64(LANES * vectors))):
            sums = [[cgutils.alloca_once_value(b, VECTOR(None)) for _ in range(vectors)] for _ in rows]
            outer_products(b, sums, count, operands)
            biases = vectors_at(b, at(b, block, c_in, I64(BLOCK)), vectors)
            values = [list(map(finished, row_sums, biases)) for row_sums in sums]
            with b.if_else(pool) as (pooling, storing):
                with pooling:
                    place, owners = b.add(corner, column), [splat(b, b.load(at(b, names, r))) for r in rows]
                    targets = (vectors_at(b, at(b, array, place), vectors) for array in (out, winners))
                    for best, winner, *candidates in zip(*targets, *values, strict=True):
                        _keep_largest(b, best, winner, candidates, owners)
                with storing:
                    for r, row_values in zip(rows, values, strict=True):
                        place = b.add(b.mul(r, out_width), column)
                        for target, value in zip(vectors_at(b, at(b, out, place), vectors), row_values, strict=True):
                            b.store(value, target, align=4)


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
