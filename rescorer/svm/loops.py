"""The compiled loops on a Gram matrix. NumPy's would add half to the time of its product."""

import math

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.jit import vectorised

_LEAST, _MOST = np.float32(-60), np.float32(88)
_LN_2, _LOG2_E = np.float32(math.log(2)), np.float32(math.log2(math.e))
_C2, _C3, _C4, _C5, _C6 = (np.float32(1 / math.factorial(n)) for n in range(2, 7))


def exponentiate(values: Floats) -> None:
    """Replace each float32 x by eˣ, within 4e-7 of itself. Below e⁻⁶⁰ that is 0: no denormals."""
    if values.flags.c_contiguous:
        _exponentiate(values.reshape(-1))
    else:
        _exponentiate((copy := values.copy()).reshape(-1))
        values[:] = copy


@vectorised
def _exponentiate(values: Floats) -> None:
    """eˣ = 2ⁿ eʳ, where r is small enough for a short series, and 2ⁿ is made from its bits."""
    one = np.float32(1)
    for i in range(len(values)):
        x = min(max(values[i], _LEAST), _MOST)
        n = np.rint(x * _LOG2_E)
        r = x - n * _LN_2
        series = one + r * (one + r * (_C2 + r * (_C3 + r * (_C4 + r * (_C5 + r * _C6)))))
        power = np.int32((np.int32(n) + 127) << 23).view(np.float32)
        values[i] = np.float32(0) if x <= _LEAST else series * power


@vectorised
def add_terms(
    sums: Floats, gram: Floats, first: int, starts: Ints, pairs: Ints, weights: Floats
) -> None:
    """Add the weighted rows of `gram`, which are those of the vectors from `first`, to their pairs.

    A vector serves few of its class's pairs, so this is quicker than a dense product.
    """
    for row in range(len(gram)):
        values = gram[row]
        for term in range(starts[first + row], starts[first + row + 1]):
            target, weight = sums[pairs[term]], weights[term]
            for i in range(len(values)):
                target[i] += weight * values[i]
