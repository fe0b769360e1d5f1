"""An encoder's linear layers, in 16-bit integers where the processor is quicker at those.

An x86 processor multiplies and adds two pairs of 16-bit integers in the time of one pair of
floats, and BLAS has no such product. BLAS also repacks the weights for every utterance.

Each row of the input and of the weights is scaled to the norm `_NORM`. By the Cauchy-Schwarz
inequality no sum can then overflow 32 bits, and rounding moves a result by about 0.03%.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rescorer.core.arrays import Floats, Ints
from rescorer.core.jit import vectorised

_NORM = 32_000
_FEATURES = binding.get_host_cpu_features()
HAS_INTEGER_PRODUCT = bool(_FEATURES.get("avx2"))
# A tile of sums stays in registers: `_ROWS` rows of `_VECTORS` vectors of `_LANES` 32-bit sums.
_ROWS, _VECTORS, _LANES = (6, 4, 16) if _FEATURES.get("avx512bw") else (4, 2, 8)
_COLUMNS = _VECTORS * _LANES


class Linear:
    """x ↦ x @ weight.T + bias, for float32 rows. `weight` is (outputs, inputs)."""

    def __init__(self, weight: Floats, bias: Floats) -> None:
        if bias.shape != weight.shape[:1] or weight.ndim != 2:
            raise ValueError(f"a bias of {bias.shape} does not fit weights of {weight.shape}")
        self._bias, self._inputs = bias, weight.shape[1]
        self._weight: Any = weight
        self._steps = None
        if HAS_INTEGER_PRODUCT:
            pairs, self._steps = _quantised(weight, _COLUMNS)
            panels = pairs.reshape(-1, _COLUMNS, pairs.shape[1])
            self._weight = np.ascontiguousarray(panels.swapaxes(1, 2))

    def __call__(self, x: Floats) -> Floats:
        if x.shape[1:] != (self._inputs,):
            raise ValueError(f"expected rows of {self._inputs} numbers, got {x.shape}")
        if self._steps is None:
            return x @ self._weight.T + self._bias
        result = np.empty((len(x), len(self._bias)), np.float32)
        _multiply(*_quantised(x, _ROWS), self._weight, self._steps, self._bias, result)
        return result


def _quantised(rows: Floats, multiple: int) -> tuple[Any, Floats]:
    """Rows of int16 pairs as int32, padded to a multiple of rows; and each row's step."""
    count, width = rows.shape
    codes = np.zeros((count + -count % multiple, width + width % 2), np.int16)
    steps = np.empty(count, np.float32)
    _quantise(np.ascontiguousarray(rows, np.float32), codes, steps)
    return codes.view(np.int32), steps


@vectorised
def _quantise(rows: Floats, codes: Ints, steps: Floats) -> None:
    for row in range(len(rows)):
        square = np.float32(1e-30)
        for i in range(rows.shape[1]):
            square += rows[row, i] * rows[row, i]
        gain = np.float32(_NORM) / np.sqrt(square)
        steps[row] = np.float32(1) / gain
        for i in range(rows.shape[1]):
            codes[row, i] = np.int32(np.rint(rows[row, i] * gain))


@vectorised
def _multiply(
    rows: Ints, row_steps: Floats, panels: Ints, steps: Floats, bias: Floats, result: Floats
) -> None:
    """A panel is (pairs, `_COLUMNS`): the weights of that many outputs, which stay in cache."""
    tile = np.empty((_ROWS, _COLUMNS), np.int32)
    for panel in range(len(panels)):
        outputs = slice(panel * _COLUMNS, (panel + 1) * _COLUMNS)
        own_steps, own_bias = steps[outputs], bias[outputs]
        for first in range(0, len(rows), _ROWS):
            _sum_tile(rows[first:], panels[panel], tile)
            for row in range(min(_ROWS, len(result) - first)):
                target, step = result[first + row, outputs], row_steps[first + row]
                for i in range(len(target)):
                    target[i] = np.float32(tile[row, i]) * step * own_steps[i] + own_bias[i]


@intrinsic
def _sum_tile(_: Any, rows: Any, panel: Any, tile: Any) -> Any:
    """tile = rows[:_ROWS] @ panel. LLVM turns `_pair_sums` into the processor's own instruction."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        x, weights, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        vector, pairs = ir.VectorType(ir.IntType(32), _LANES), builder.extract_value(x.shape, 1)

        def place(array: Any, row: ir.Value, width: ir.Value, column: ir.Value) -> ir.Value:
            return builder.gep(array.data, [builder.add(builder.mul(row, width), column)])

        def vector_at(array: Any, row: ir.Value, number: int) -> ir.Value:
            first = place(array, row, pairs.type(_COLUMNS), pairs.type(number * _LANES))
            return builder.bitcast(first, vector.as_pointer())

        cells = [(row, number) for row in range(_ROWS) for number in range(_VECTORS)]
        sums = {cell: cgutils.alloca_once_value(builder, vector(None)) for cell in cells}
        with cgutils.for_range(builder, pairs) as loop:
            for (row, number), total in sums.items():
                pair = builder.load(place(x, pairs.type(row), pairs, loop.index))
                pair = builder.insert_element(vector(None), pair, ir.IntType(32)(0))
                repeated = builder.shuffle_vector(pair, pair, vector(None))
                own = builder.load(vector_at(weights, loop.index, number), align=4)
                products = _pair_sums(builder, repeated, own)
                builder.store(builder.add(builder.load(total), products), total)
        for (row, number), total in sums.items():
            builder.store(builder.load(total), vector_at(out, pairs.type(row), number), align=4)

    return types.void(rows, panel, tile), generate


def _pair_sums(builder: ir.IRBuilder, first: ir.Value, second: ir.Value) -> ir.Value:
    """In each 32-bit lane, the inner product of the two pairs of int16."""
    short, wide = (ir.VectorType(ir.IntType(bits), 2 * _LANES) for bits in (16, 32))
    products = builder.mul(
        *(builder.sext(builder.bitcast(v, short), wide) for v in (first, second))
    )
    even, odd = (
        builder.shuffle_vector(products, products, first.type(list(range(k, 2 * _LANES, 2))))
        for k in (0, 1)
    )
    return builder.add(even, odd)
