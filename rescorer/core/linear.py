"""Linear layers with fixed weights, in 16-bit integers where the processor is quicker at those.

An x86 processor multiplies and adds two pairs of 16-bit integers in the time of one pair of
floats, and BLAS has no such product. BLAS also repacks the weights for every utterance.

Each row of the input and of the weights is scaled to a norm of at most `_NORM`. By the
Cauchy-Schwarz inequality no sum can then overflow 32 bits, and rounding moves a result by about
0.03%. The processor has more adders than multipliers, so the sums are Winograd's (1968):

    x₀w₀ + x₁w₁ = (x₀ + w₁)(x₁ + w₀) − x₀x₁ − w₀w₁

where the last two terms are summed just once for each row.
"""

import math
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rescorer.core.arrays import Floats, Ints
from rescorer.core.jit import bare, vectorised

_NORM = 32_000
_LARGEST = 16_000  # The sum of two numbers must fit 16 bits.
_LINE = 16  # Numbers in a cache line.
_FEATURES = binding.get_host_cpu_features()
HAS_INTEGER_PRODUCT = bool(_FEATURES.get("avx2"))
# A tile of sums stays in registers: `_ROWS` rows of `_VECTORS` vectors of `_LANES` 32-bit sums.
_ROWS, _VECTORS, _LANES = (4, 4, 16) if _FEATURES.get("avx512bw") else (4, 2, 8)
_COLUMNS = _VECTORS * _LANES
_STEP, _TERM, _BIAS = range(3)


class Linear:
    """x ↦ x @ weight.T + bias, for float32 rows. `weight` is (outputs, inputs)."""

    def __init__(self, weight: Floats, bias: Floats | None = None) -> None:
        bias = np.zeros(len(weight), np.float32) if bias is None else bias
        if bias.shape != weight.shape[:1] or weight.ndim != 2:
            raise ValueError(f"a bias of {bias.shape} does not fit weights of {weight.shape}")
        self._outputs, self._inputs = weight.shape
        self._bias, self._factors = bias, None
        self._weight: Any = weight
        if HAS_INTEGER_PRODUCT:
            self._weight, self._factors = _quantised(weight, _COLUMNS)
            self._factors[_BIAS, : len(bias)] = bias

    def __call__(self, x: Floats) -> Floats:
        if x.shape[1:] != (self._inputs,):
            raise ValueError(f"expected rows of {self._inputs} numbers, got {x.shape}")
        if self._factors is None:
            return x @ self._weight.T + self._bias
        rows, factors = _quantised(x, _ROWS)
        result = _aligned((factors.shape[1], self._factors.shape[1]), np.float32)
        _multiply(rows, factors, self._weight, self._factors, result)
        return np.ascontiguousarray(result[: len(x), : self._outputs])


def _aligned(shape: tuple[int, ...], kind: type) -> Any:
    """An empty array of 32-bit numbers that starts on a cache line."""
    size = math.prod(shape)
    memory: Any = np.empty(size + _LINE, kind)
    return memory[-memory.ctypes.data // 4 % _LINE :][:size].reshape(shape)


def _quantised(rows: Floats, size: int) -> tuple[Any, Floats]:
    """The rows as (panels, pairs of int16, `size` rows), and their (3, rows) factors.

    Those are each row's `_STEP`, its own `_TERM` of Winograd's sums, and room for a `_BIAS`.
    The rows that fill the last panel hold anything.
    """
    rows, panels = np.ascontiguousarray(rows, np.float32), -(-len(rows) // size)
    codes = np.zeros(rows.shape[1] + -rows.shape[1] % 4, np.int16)
    pairs = _aligned((panels, len(codes) // 2, size), np.int32)
    factors = np.zeros((3, panels * size), np.float32)
    _quantise(rows, rows.view(np.int32), codes, codes.view(np.int32), pairs, factors)
    return pairs, factors


@vectorised
def _quantise(
    rows: Floats, bits: Ints, codes: Ints, coded: Ints, pairs: Ints, factors: Floats
) -> None:
    """`coded` is the pairs of `codes`. Winograd's x₀ are a row's first half, x₁ its second."""
    half, size = len(codes) // 2, pairs.shape[2]
    for row in range(len(rows)):
        square, largest = np.float32(1e-30), np.int32(1)
        for i in range(rows.shape[1]):
            square += rows[row, i] * rows[row, i]
            largest = max(largest, np.int32(bits[row, i] & 0x7FFF_FFFF))  # Of floats is no SIMD.
        gain = min(
            np.float32(_NORM) / np.sqrt(square),
            np.float32(_LARGEST) / np.int32(largest).view(np.float32),
        )
        for i in range(rows.shape[1]):
            codes[i] = np.int32(np.rint(rows[row, i] * gain))
        term, second = np.int32(0), codes[half:]
        for i in range(half):
            term = np.int32(term + np.int32(codes[i]) * np.int32(second[i]))
        own = pairs[row // size, :, row % size]
        for i in range(half // 2):
            own[2 * i], own[2 * i + 1] = coded[i], coded[np.uint64(half // 2 + i)]
        factors[_STEP, row], factors[_TERM, row] = np.float32(1) / gain, term


@bare
def _multiply(
    rows: Ints, row_factors: Floats, panels: Ints, factors: Floats, result: Floats
) -> None:
    """A panel is (pairs, `_COLUMNS`): the weights of that many outputs, which stay in cache."""
    for number in range(len(panels)):
        panel, at = panels[number], number * _COLUMNS
        for part in range(len(rows)):
            row = part * _ROWS
            _tile(rows[part], row_factors[:, row:], panel, factors[:, at:], result[row:, at:])


@intrinsic
def _tile(_: Any, rows: Any, row_factors: Any, panel: Any, factors: Any, result: Any) -> Any:
    """Fill the first `_ROWS` × `_COLUMNS` of the result."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        x, of_rows, weights, of_columns, out = (
            _Matrix(builder, context.make_array(kind)(context, builder, value))
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        index = x.rows.type
        zero = ir.VectorType(ir.IntType(32), _LANES)(None)
        cells = [(row, column) for row in range(_ROWS) for column in range(0, _COLUMNS, _LANES)]
        sums = {cell: cgutils.alloca_once_value(builder, zero) for cell in cells}
        with cgutils.for_range_slice(builder, index(0), x.rows, index(2)) as (first, _):
            second = builder.add(first, index(1))
            for (row, column), total in sums.items():
                one = _short_sum(builder, x.repeated(first, row), weights.vector(second, column))
                other = _short_sum(builder, x.repeated(second, row), weights.vector(first, column))
                builder.store(
                    builder.add(builder.load(total), _pair_sums(builder, one, other)), total
                )
        for (row, column), total in sums.items():
            terms = builder.fadd(of_rows.repeated(_TERM, row), of_columns.vector(_TERM, column))
            steps = builder.fmul(of_rows.repeated(_STEP, row), of_columns.vector(_STEP, column))
            product = builder.fsub(builder.sitofp(builder.load(total), terms.type), terms)
            value = builder.fadd(builder.fmul(product, steps), of_columns.vector(_BIAS, column))
            builder.store(value, out.lanes(row, column), align=4)

    return types.void(rows, row_factors, panel, factors, result), generate


class _Matrix:
    """Generates the loads from an array of 32-bit numbers whose rows are contiguous."""

    def __init__(self, builder: ir.IRBuilder, array: Any) -> None:
        self._builder, self._data = builder, array.data
        self.rows = builder.extract_value(array.shape, 0)
        self._stride = builder.lshr(builder.extract_value(array.strides, 0), self.rows.type(2))
        self._vector = ir.VectorType(array.data.type.pointee, _LANES)

    def lanes(self, row: int | ir.Value, column: int | ir.Value) -> ir.Value:
        """The address of the `_LANES` numbers from this one on."""
        return self._builder.bitcast(self._place(row, column), self._vector.as_pointer())

    def vector(self, row: int | ir.Value, column: int | ir.Value) -> ir.Value:
        return self._builder.load(self.lanes(row, column), align=4)

    def repeated(self, row: int | ir.Value, column: int | ir.Value) -> ir.Value:
        """One number in every lane."""
        builder, zeros = self._builder, ir.VectorType(ir.IntType(32), _LANES)(None)
        number = builder.load(self._place(row, column))
        first = builder.insert_element(self._vector(None), number, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, zeros)

    def _place(self, *indices: int | ir.Value) -> ir.Value:
        row, column = (self.rows.type(i) if isinstance(i, int) else i for i in indices)
        offset = self._builder.add(self._builder.mul(row, self._stride), column)
        return self._builder.gep(self._data, [offset])


def _short_sum(builder: ir.IRBuilder, first: ir.Value, second: ir.Value) -> ir.Value:
    """Add two vectors of pairs as int16."""
    short = ir.VectorType(ir.IntType(16), 2 * _LANES)
    return builder.add(builder.bitcast(first, short), builder.bitcast(second, short))


def _pair_sums(builder: ir.IRBuilder, first: ir.Value, second: ir.Value) -> ir.Value:
    """The inner product of each two pairs of int16. LLVM makes one instruction of this."""
    wide, places = (ir.VectorType(ir.IntType(32), n * _LANES) for n in (2, 1))
    products = builder.mul(builder.sext(first, wide), builder.sext(second, wide))
    even, odd = (
        builder.shuffle_vector(products, products, places(list(range(k, 2 * _LANES, 2))))
        for k in (0, 1)
    )
    return builder.add(even, odd)
