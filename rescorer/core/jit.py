"""Numba compilation, set up the same way for every loop.

This is the one module that uses Numba's private interfaces. The public `cache=True` loads the whole
compiler on every start, fails on a full disk, and keeps a loop whose callees have changed.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from rescorer.core.version import __version__


def compiled[Loop: Callable[..., Any]](loop: Loop, **options: Any) -> Loop:
    """Compile on first use, cache on disk and release the GIL. Indices are not checked.

    The loop may not call BLAS or `numpy.random`, whose symbols a cached start does not load.
    """
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(loop)
    with suppress(RuntimeError):  # Where no folder at all can be written, each run compiles.
        dispatcher._cache = _Cache(loop)
    return cast(Loop, dispatcher)


def vectorised[Loop: Callable[..., Any]](loop: Loop) -> Loop:
    """As `compiled`, but let sums be reordered, so that they run in SIMD lanes."""
    return compiled(loop, fastmath={"reassoc", "contract", "nsz", "arcp"})


def bare[Loop: Callable[..., Any]](loop: Loop) -> Loop:
    """As `compiled`, for a loop that neither makes nor returns arrays. Callers inline it.

    Numba otherwise counts references, atomically, at each call, which can double a scan's time.
    """
    return compiled(loop, _nrt=False, forceinline=True)


class _Cache(FunctionCache):
    """Numba's cache: beside the source, else in the user's cache folder or `NUMBA_CACHE_DIR`."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Load without first importing all of Numba's compiler, which takes a quarter second."""
        rtsys.initialize(target_context)
        with suppress(OSError):
            if (code := self._load_overload(sig, target_context)) is not None:
                return code
        _announce()
        target_context.refresh()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk is no reason to stop.
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        """Numba watches a loop's own file alone, but a release may change what the loop calls."""
        return super()._index_key(sig, codegen), __version__


@cache
def _announce() -> None:
    logging.getLogger("rescorer").warning("Compiling for this machine; later runs start at once.")
