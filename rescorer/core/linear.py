"""Linear layers with fixed weights: in floats, or rounded to 8 bits where that is quicker.

An x86 processor multiplies and adds four pairs of bytes in the time of one pair of floats, and
BLAS has no such product. Its sums have only 16 bits. So rows are cut into blocks, a block's
products go into two sums by turns, and each block is scaled until the numbers of either sum have a
norm of at most `_NORM`. By the Cauchy-Schwarz inequality, both sums then fit.
"""

import math
from typing import Any

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.byte_product import COLUMNS, IS_QUICK, ROWS, ZERO, multiply
from rescorer.core.jit import vectorised

_BLOCK = 256
_NORM = int(math.sqrt(2**15) - math.sqrt(_BLOCK / 2) / 2)  # Less the most that rounding adds.
_LARGEST_INPUT, _LARGEST_WEIGHT = 127, 64  # Two products saturate where they exceed 16 bits.
_LINE = 16  # Numbers of 32 bits in a cache line.


class Linear:
    """x ↦ x @ weight.T + bias, for float32 rows. `weight` is (outputs, inputs)."""

    def __init__(self, weight: Floats, bias: Floats) -> None:
        if bias.shape != weight.shape[:1] or weight.ndim != 2:
            raise ValueError(f"a bias of {bias.shape} does not fit weights of {weight.shape}")
        self._outputs, self._inputs = weight.shape
        self._arrays = self._prepared(weight, bias)

    def __call__(self, x: Floats) -> Floats:
        if x.shape[1:] != (self._inputs,):
            raise ValueError(f"expected rows of {self._inputs} numbers, got {x.shape}")
        return self._product(x)

    def _prepared(self, weight: Floats, bias: Floats) -> tuple[Any, ...]:
        return weight, bias

    def _product(self, x: Floats) -> Floats:
        weight, bias = self._arrays
        result = x @ weight.T
        result += bias
        return result


class ByteLinear(Linear):
    """Rounding moves a result by about 3% of the spread that unrelated rows would give it."""

    def _prepared(self, weight: Floats, bias: Floats) -> tuple[Any, ...]:
        codes, steps = map(_panels, _quantised(weight, COLUMNS, _LARGEST_WEIGHT, 0))
        sums = codes.view(np.int8).reshape(*steps.shape[:2], -1, 4 * COLUMNS).sum(2, np.int16)
        starts = -ZERO * (sums[..., ::2] + sums[..., 1::2])
        biases = np.pad(bias, (0, -len(bias) % COLUMNS)).reshape(-1, 1, COLUMNS)
        return codes, starts.view(np.int32), steps, biases.astype(np.float32)

    def _product(self, x: Floats) -> Floats:
        codes, steps = _quantised(x, ROWS, _LARGEST_INPUT, ZERO)
        panels, starts, panel_steps, biases = self._arrays
        result = _aligned((len(codes), biases.size), np.float32)
        multiply(codes, steps, panels, starts, panel_steps, biases, result)
        return np.ascontiguousarray(result[: len(x), : self._outputs])


QuickLinear: type[Linear] = ByteLinear if IS_QUICK else Linear


def _aligned(shape: tuple[int, ...], kind: Any) -> Any:
    """An empty array of 32-bit numbers that starts on a cache line."""
    size = math.prod(shape)
    memory: Any = np.empty(size + _LINE, kind)
    return memory[-memory.ctypes.data // 4 % _LINE :][:size].reshape(shape)


def _panels(rows: Any) -> Any:
    """Transpose each `COLUMNS` rows."""
    panels = _aligned((len(rows) // COLUMNS, rows.shape[1], COLUMNS), rows.dtype)
    panels[:] = rows.reshape(-1, COLUMNS, rows.shape[1]).mT
    return panels


def _quantised(rows: Floats, multiple: int, largest: int, zero: int) -> tuple[Ints, Floats]:
    """The rows' bytes, four to an int32, and each block's step. Zeros fill up a `multiple`."""
    count, blocks = len(rows) + -len(rows) % multiple, -(-rows.shape[1] // _BLOCK)
    if spare := -rows.shape[1] % (4 * blocks):
        rows = np.pad(rows, ((0, 0), (0, spare)))
    numbers = np.ascontiguousarray(rows, np.float32).reshape(-1, rows.shape[1] // blocks)
    codes, steps = np.zeros((count, rows.shape[1]), np.int8), np.zeros((count, blocks), np.float32)
    _quantise(numbers, largest, zero, codes.reshape(-1, numbers.shape[1]), steps.ravel())
    return codes.view(np.int32), steps


@vectorised
def _quantise(blocks: Floats, largest: int, zero: int, codes: Ints, steps: Floats) -> None:
    """Of every four numbers, two go into the first sum and two into the second."""
    for block in range(len(blocks)):
        both, second, peak = np.float32(1e-30), np.float32(0), np.int32(1)
        for i in range(blocks.shape[1]):
            square = np.float32(blocks[block, i] * blocks[block, i])
            both += square
            second += square if np.int32(i) & 2 else np.float32(0)
            peak = max(peak, square.view(np.int32))  # The maximum of floats is no SIMD.
        gain = min(
            np.float32(_NORM) / np.sqrt(max(both - second, second)),
            np.float32(largest) / np.sqrt(np.int32(peak).view(np.float32)),
        )
        for i in range(blocks.shape[1]):
            codes[block, i] = np.int32(np.rint(blocks[block, i] * gain)) + zero
        steps[block] = np.float32(1) / gain
