"""x86 register tiles for rows of 16-bit integers, as `shorts` lays them out. Pointers are to pairs, as int32."""

from llvmlite import ir
from numba.core import cgutils

from pointsight.ops.sparse.tiles import ROWS, each_width
from pointsight.ops.vectors import (
    AVX512,
    I32,
    I64,
    LANES,
    VECTOR,
    Value,
    at,
    listed,
    multiply_add,
    pick,
    splat,
    summed,
    vector_kernel,
    vectors_at,
)

ROW_LENGTH = 32600.0  # Euclidean, before rounding
ROUNDER = 1.5 * 2**23  # adding this to a float leaves the nearest integer in its low bits
TINY = 1e-30  # the squared length of a row of zeros
HALF = LANES // 2

_FLOAT, _SHORT, _SUMS = ir.FloatType(), ir.IntType(16), ir.VectorType(I32, LANES)


@vector_kernel
def add_products(b: ir.IRBuilder, *arguments: Value) -> None:
    """sums[corner:][dst[p]] += x[src[p]] @ weights[start:], for `pairs` pairs from `first`, in whole tiles."""
    sums, corner, c_out, width, x, stride, steps, weights, start, src, dst, first, pairs = arguments

    def emit(count: int) -> None:
        block, across = at(b, weights, start), I64(LANES * count)
        with cgutils.for_range_slice(b, first, b.add(first, pairs), I64(ROWS)) as (p, _):
            places = [b.add(p, I64(r)) for r in range(ROWS)]
            rows = [at(b, x, listed(b, src, place), stride) for place in places]

            def operands(c: Value) -> tuple[list[Value], Value]:
                return [at(b, at(b, row, 1), c) for row in rows], at(b, block, c, across)

            products = summed(b, [[_SUMS(None)] * count] * ROWS, steps, operands, _add_pairs)
            for place, row, totals in zip(places, rows, products, strict=True):
                unit, target = _unit(b, row), at(b, at(b, sums, corner), listed(b, dst, place), c_out)
                for total, cell in zip(totals, vectors_at(b, target, count), strict=True):
                    b.store(multiply_add(b, b.sitofp(total, VECTOR), unit, b.load(cell, align=4)), cell, align=4)

    each_width(b, width, emit)


@vector_kernel
def finish(b: ir.IRBuilder, *arguments: Value) -> None:
    """Rows from `first` of max(sums * units + bias + residual, 0) to `shorts`, or if `plain`, of the sum to `floats`.

    It leaves zeros in `sums`.
    """
    shorts, floats, first, rows, c_out, sums, units, bias, residual, has_residual, plain = arguments
    stride = b.add(b.lshr(c_out, I64(1)), I64(1))
    with cgutils.for_range(b, rows) as loop:
        number, row = b.add(first, loop.index), at(b, sums, loop.index, c_out)
        extra, squares = at(b, residual, number, stride), cgutils.alloca_once_value(b, VECTOR(None))
        with cgutils.for_range_slice(b, I64(0), c_out, I64(LANES)) as (column, _):
            total, unit, shift = (_vector(b, p, column) for p in (row, units, bias))
            value = cgutils.alloca_once_value(b, multiply_add(b, *(b.load(p, align=4) for p in (total, unit, shift))))
            with b.if_then(has_residual):
                more = b.sitofp(b.load(_values(b, extra, column), align=4), VECTOR)
                b.store(multiply_add(b, more, _unit(b, extra), b.load(value)), value)
            value = b.load(value)
            with b.if_else(plain) as (is_plain, otherwise):
                with is_plain:
                    b.store(value, _vector(b, at(b, floats, number, c_out), column), align=4)
                    b.store(VECTOR(None), total, align=4)
                with otherwise:
                    value = b.select(b.fcmp_ordered("<", value, VECTOR(None)), VECTOR(None), value)
                    b.store(value, total, align=4)
                    b.store(multiply_add(b, value, value, b.load(squares)), squares)
        with b.if_then(b.not_(plain)):
            _shorten(b, at(b, shorts, number, stride), row, c_out, b.load(squares), clear=True)


@vector_kernel
def shorten(b: ir.IRBuilder, *arguments: Value) -> None:
    """`out` from rows of floats, whose width is a multiple of HALF."""
    out, x, rows, width = arguments
    stride, kind = b.add(b.lshr(width, I64(1)), I64(1)), ir.VectorType(_FLOAT, HALF)
    with cgutils.for_range(b, rows) as loop:
        row, squares = at(b, x, loop.index, width), cgutils.alloca_once_value(b, kind(None))
        with cgutils.for_range_slice(b, I64(0), width, I64(HALF)) as (column, _):
            value = b.load(_vector(b, row, column, HALF), align=4)
            b.store(multiply_add(b, value, value, b.load(squares)), squares)
        _shorten(b, at(b, out, loop.index, stride), row, width, b.load(squares), clear=False)


def _shorten(b: ir.IRBuilder, out: Value, row: Value, width: Value, squares: Value, *, clear: bool) -> None:
    lanes = count = squares.type.count
    while count := count // 2:
        squares = b.fadd(pick(b, squares, range(count)), pick(b, squares, range(count, 2 * count)))
    root = b.module.declare_intrinsic("llvm.sqrt", [_FLOAT])
    unit = b.fmul(b.call(root, [b.fadd(b.extract_element(squares, I32(0)), _FLOAT(TINY))]), _FLOAT(1 / ROW_LENGTH))
    b.store(b.bitcast(unit, I32), out)
    factor, rounder = splat(b, b.fdiv(_FLOAT(1), unit), lanes), splat(b, _FLOAT(ROUNDER), lanes)
    with cgutils.for_range_slice(b, I64(0), width, I64(lanes)) as (column, _):
        cell = _vector(b, row, column, lanes)
        bits = b.bitcast(multiply_add(b, b.load(cell, align=4), factor, rounder), ir.VectorType(I32, lanes))
        b.store(b.trunc(bits, ir.VectorType(_SHORT, lanes)), _values(b, out, column, lanes), align=4)
        if clear:
            b.store(factor.type(None), cell, align=4)


def _add_pairs(b: ir.IRBuilder, x: Value, y: Value, total: Value) -> Value:
    """total + the dot products of pairs of shorts. LLVM before 16 does not find the instruction unless it is named."""
    lanes, name = (LANES, "llvm.x86.avx512.pmaddw.d.512") if AVX512 else (HALF, "llvm.x86.avx2.pmadd.wd")
    pairs = ir.VectorType(_SHORT, 2 * lanes)
    dot = cgutils.get_or_insert_function(b.module, ir.FunctionType(ir.VectorType(I32, lanes), [pairs] * 2), name)
    parts = [
        b.call(dot, [b.bitcast(pick(b, vector, range(start, start + lanes)), pairs) for vector in (x, y)])
        for start in range(0, LANES, lanes)
    ]
    return b.add(total, b.shuffle_vector(parts[0], parts[-1], _SUMS(list(range(LANES)))))


def _unit(b: ir.IRBuilder, row: Value) -> Value:
    return splat(b, b.bitcast(b.load(row), _FLOAT))


def _values(b: ir.IRBuilder, row: Value, column: Value, lanes: int = LANES) -> Value:
    return b.bitcast(at(b, at(b, row, 1), b.lshr(column, I64(1))), ir.VectorType(_SHORT, lanes).as_pointer())


def _vector(b: ir.IRBuilder, row: Value, column: Value, lanes: int = LANES) -> Value:
    return vectors_at(b, at(b, row, column), 1, ir.VectorType(_FLOAT, lanes))[0]
