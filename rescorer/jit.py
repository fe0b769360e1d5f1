"""Numba compilation, set up the same way for every loop."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Loop = TypeVar("Loop", bound=Callable[..., Any])


def compiled(loop: Loop) -> Loop:
    """Compile on first use, cache on disk and release the GIL. Indices are not checked."""
    return cast(Loop, numba.njit(cache=True, nogil=True, error_model="numpy")(loop))


def vectorised(loop: Loop) -> Loop:
    """As `compiled`, but let sums be reordered, so that they run in SIMD lanes."""
    flags = {"reassoc", "contract", "nsz", "arcp"}
    return cast(Loop, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=flags)(loop))
