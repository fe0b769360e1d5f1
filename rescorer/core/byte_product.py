"""The product of two matrices of bytes, in vector instructions that Numba would not find itself."""

from itertools import product
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rescorer.core.arrays import Floats, Ints
from rescorer.core.jit import bare

ZERO = 128
"""The left matrix's bytes are unsigned, and this one stands for 0."""

_FEATURES = binding.get_host_cpu_features()
IS_QUICK = bool(_FEATURES.get("avx2"))
# A tile of sums stays in registers: `ROWS` rows of `_VECTORS` vectors of `_LANES` columns.
ROWS, _VECTORS, _LANES = (4, 4, 16) if _FEATURES.get("avx512bw") else (4, 2, 8)
COLUMNS = _VECTORS * _LANES
_FUSED = ("contract",)


def _vector(bits: int, count: int = 1) -> ir.VectorType:
    """Of `count` integers in each lane."""
    return ir.VectorType(ir.IntType(bits), count * _LANES)


@bare
def multiply(
    rows: Ints,
    row_steps: Floats,
    panels: Ints,
    starts: Ints,
    steps: Floats,
    biases: Floats,
    result: Floats,
) -> None:
    """Add to the biases each block's product, times its row's and its column's step.

    Args:
        rows: (rows, fours of unsigned bytes), with `row_steps` of (rows, blocks).
        panels: (panels, fours of signed bytes, `COLUMNS`). One at a time stays in cache.
        starts: (panels, blocks, `COLUMNS`): the two 16-bit sums that make up for `ZERO`.
        steps: of that shape too. `biases` have one row in each panel.
    """
    for number in range(len(panels)):
        panel = panels[number], starts[number], steps[number], biases[number]
        for row in range(0, len(rows), ROWS):
            _tile((rows[row:], row_steps[row:], *panel, result[row:, number * COLUMNS :]))


@intrinsic
def _tile(_: Any, arrays: Any) -> Any:
    """Fill the first `ROWS` × `COLUMNS` of the result."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> None:
        x, x_steps, weights, starts, steps, biases, out = (
            _Matrix(builder, context.make_array(kind)(context, builder, value))
            for kind, value in zip(arrays, cgutils.unpack_tuple(builder, *arguments), strict=True)
        )
        cells = list(product(range(ROWS), range(0, COLUMNS, _LANES)))
        sums = {cell: cgutils.alloca_once(builder, _vector(16, 2)) for cell in cells}
        totals = {c: cgutils.alloca_once_value(builder, biases.vector(0, c[1])) for c in cells}
        length = builder.udiv(weights.rows, steps.rows)
        with cgutils.for_range(builder, steps.rows) as (block, _):
            for (_, column), pairs in sums.items():
                builder.store(builder.bitcast(starts.vector(block, column), _vector(16, 2)), pairs)
            with cgutils.for_range(builder, length) as (step, _):
                at = builder.add(builder.mul(block, length), step)
                for (row, column), pairs in sums.items():
                    more = _pair_products(builder, x.repeated(row, at), weights.vector(at, column))
                    builder.store(builder.add(builder.load(pairs), more), pairs)
            for (row, column), total in totals.items():
                scale = builder.fmul(x_steps.repeated(row, block), steps.vector(block, column))
                wide = builder.sext(builder.load(sums[row, column]), _vector(32, 2))
                whole = builder.sitofp(builder.add(*_alternate(builder, wide)), scale.type)
                value = builder.fmul(whole, scale, flags=_FUSED)
                builder.store(builder.fadd(builder.load(total), value, flags=_FUSED), total)
        for (row, column), total in totals.items():
            out.store(row, column, builder.load(total))

    return types.void(arrays), generate


class _Matrix:
    """Generates the loads and stores of an array of 32-bit numbers whose rows are contiguous."""

    def __init__(self, builder: ir.IRBuilder, array: Any) -> None:
        self._builder, self._data = builder, array.data
        self.rows = builder.extract_value(array.shape, 0)
        self._stride = builder.lshr(builder.extract_value(array.strides, 0), self.rows.type(2))
        self._vector = ir.VectorType(array.data.type.pointee, _LANES)

    def vector(self, row: int | ir.Value, column: int) -> ir.Value:
        """The `_LANES` numbers from this one on."""
        return self._builder.load(self._lanes(row, column), align=4)

    def store(self, row: int, column: int, vector: ir.Value) -> None:
        self._builder.store(vector, self._lanes(row, column), align=4)

    def repeated(self, row: int, column: ir.Value) -> ir.Value:
        """One number in every lane."""
        builder, number = self._builder, self._builder.load(self._place(row, column))
        first = builder.insert_element(self._vector(None), number, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _vector(32)(None))

    def _lanes(self, row: int | ir.Value, column: int) -> ir.Value:
        return self._builder.bitcast(self._place(row, column), self._vector.as_pointer())

    def _place(self, *indices: int | ir.Value) -> ir.Value:
        row, column = (self.rows.type(i) if isinstance(i, int) else i for i in indices)
        offset = self._builder.add(self._builder.mul(row, self._stride), column)
        return self._builder.gep(self._data, [offset])


def _pair_products(builder: ir.IRBuilder, unsigned: ir.Value, signed: ir.Value) -> ir.Value:
    """The inner product of each two pairs of bytes, in 16 bits. LLVM makes one instruction."""
    wide = _vector(32, 2)
    left, right = (
        _alternate(builder, builder.bitcast(v, _vector(8, 4))) for v in (unsigned, signed)
    )
    total = builder.add(
        *(
            builder.mul(builder.zext(u, wide), builder.sext(s, wide))
            for u, s in zip(left, right, strict=True)
        )
    )
    for test, limit in ((">", -(2**15)), ("<", 2**15 - 1)):
        bound = wide([limit] * wide.count)
        total = builder.select(builder.icmp_signed(test, total, bound), total, bound)
    return builder.trunc(total, _vector(16, 2))


def _alternate(builder: ir.IRBuilder, numbers: ir.Value) -> list[ir.Value]:
    """The numbers at even places, and those at odd ones."""
    count = numbers.type.count
    places = ir.VectorType(ir.IntType(32), count // 2)
    return [builder.shuffle_vector(numbers, numbers, places([*range(k, count, 2)])) for k in (0, 1)]
