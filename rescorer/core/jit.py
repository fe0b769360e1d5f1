"""Numba compilation, set up the same way for every loop.

Numba's private cache interfaces are used here alone. The public `cache=True` loads the whole
compiler on every start, fails on a full disk, keeps a loop whose callees have changed, and cannot
be filled when the package is built.
"""

import hashlib
import logging
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import numba
from llvmlite.binding import add_symbol
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import _nrt_python
from numba.core.serialize import dumps
from numba.extending import intrinsic

from rescorer.core.version import __version__

PRECOMPILED = Path(__file__).parents[1] / "data" / "compiled"
"""Machine code that was compiled as the package was built. Another processor passes it over."""

LOOPS: dict[str, Any] = {}
"""Every loop that has been defined, by `module:name`."""


def compiled[Loop: Callable[..., Any]](loop: Loop, **options: Any) -> Loop:
    """Compile on first use, cache on disk and release the GIL. Indices are not checked.

    The loop may not call BLAS or `numpy.random`, whose symbols a cached start does not load.
    """
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(loop)
    dispatcher._cache = _Cache(loop)
    dispatcher._compilation_chain_init_hook = lambda: None  # It searches all packages for plug-ins.
    LOOPS[f"{loop.__module__}:{loop.__name__}"] = dispatcher
    return cast(Loop, dispatcher)


def vectorised[Loop: Callable[..., Any]](loop: Loop) -> Loop:
    """As `compiled`, but let sums be reordered, so that they run in SIMD lanes."""
    return compiled(loop, fastmath={"reassoc", "contract", "nsz", "arcp"})


def bare[Loop: Callable[..., Any]](loop: Loop) -> Loop:
    """As `compiled`, for a loop that neither makes nor returns arrays. Callers inline it.

    Numba otherwise counts references, atomically, at each call, which can double a scan's time.
    """
    return compiled(loop, _nrt=False, forceinline=True)


@intrinsic
def pointer(_: Any, array: Any) -> Any:
    """Within a loop, a contiguous array's data. Indexing that has no test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(signature.args[0])(context, builder, arguments[0]).data

    return numba.types.CPointer(array.dtype)(array), generate


def callees(loop: Callable[..., Any]) -> list[Any]:
    """The loops that a loop's function calls, by their own names or through a module's."""
    names = loop.__code__.co_names
    named = [*map(loop.__globals__.get, names)]
    named += [vars(each).get(name) for each in named if type(each) is ModuleType for name in names]
    return list(filter(numba.extending.is_jitted, named))


def signature_text(types: Any) -> str:
    """Argument types as Python, in terms of `numba.types` and of the loop's own module."""

    def text(kind: Any) -> str:
        if isinstance(kind, numba.types.BaseNamedTuple):
            return f"BaseTuple.from_types({signature_text(kind)}, {kind.instance_class.__name__})"
        is_plain = isinstance(kind, numba.types.Array) and kind.mutable and kind.aligned
        if is_plain and kind.layout == "C":
            return f"{kind.dtype}[{':, ' * (kind.ndim - 1)}::1]"
        return repr(kind)

    return f"[{', '.join(map(text, types))}]"


def cached_file(name: str, signature: str) -> Path:
    """Compile one of `LOOPS` for a `signature_text`, unless that has been done, and find it."""
    loop = LOOPS[name]
    types = tuple(eval(signature, vars(numba.types) | loop.py_func.__globals__))
    loop.compile(types)
    return loop._cache.path(types, loop.targetctx)


class _Cache(NullCache):
    """A file for each signature: in `PRECOMPILED`, or else where Numba would keep its own."""

    def __init__(self, loop: Callable[..., Any]) -> None:
        self._loop = loop

    @cached_property
    def _folder(self) -> Path | None:
        """`NUMBA_CACHE_DIR`, or beside the source, or the user's cache; if any can be written."""
        with suppress(RuntimeError):
            return Path(CompileResultCacheImpl(self._loop).locator.get_cache_path())
        return None

    def path(self, types: Any, context: Any) -> Path | None:
        versions = __version__, numba.__version__, sys.implementation.cache_tag
        target = context.codegen().magic_tuple(), numba.config.BOUNDSCHECK
        facts = versions, target, sorted(_sources(self._loop)), (*types,)
        name = f"{self._loop.__name__}-{_digest(repr(facts).encode())}.nbc"
        folder = PRECOMPILED if (PRECOMPILED / name).exists() else self._folder
        return folder and folder / name

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Load without first importing all of Numba's compiler, which takes a quarter second."""
        _declare_runtime()
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            if path := self.path(sig, target_context):
                return CompileResult._rebuild(target_context, *pickle.loads(path.read_bytes()))
        _announce()
        target_context.refresh()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk is no reason to stop.
            path = self.path(sig, data.target_context)
            if path and not data.library.has_dynamic_globals:
                _save(path, data)


def _save(path: Path, result: Any) -> None:
    """Callees' environments serve only calls from Python, and each would import the compiler."""
    *parts, _ = result._reduce()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.urandom(8).hex()}")
    try:
        partial.write_bytes(dumps((*parts, ())))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@cache
def _declare_runtime() -> None:
    """The part of starting Numba's runtime that cached code needs. The rest compiles a library."""
    for name, address in _nrt_python.c_helpers.items():
        add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


@cache
def _sources(loop: Callable[..., Any]) -> frozenset[str]:
    """The digests of the files that hold a loop and the loops that it calls."""
    others = (_sources(each.py_func) for each in callees(loop))
    return frozenset([_file_digest(loop.__code__.co_filename)]).union(*others)


@cache
def _file_digest(path: str) -> str:
    return _digest(Path(path).read_bytes())


def _digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=12).hexdigest()


@cache
def _announce() -> None:
    logging.getLogger("rescorer").warning("Compiling what this job needs; it is kept for reuse.")
