"""Spreading array work over the cores."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

import numpy as np  # noqa: F401  Loads the BLAS library that the controller looks for.
from threadpoolctl import ThreadpoolController

_AHEAD = 8  # Items for each thread that are taken before their results are asked for.
_lent: ContextVar[int] = ContextVar("lent", default=1)


class _OneBlasThread:
    """BLAS's threads are the process's, so the first holder limits them and the last restores."""

    def __init__(self) -> None:
        self._lock, self._holders, self._limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> int:
        """Return the number of threads that BLAS had."""
        with self._lock:
            threads = max((library.num_threads for library in _blas().lib_controllers), default=1)
            if threads > 1:
                self._limit.enter_context(_blas().limit(limits=1))
            self._holders += 1
        return threads

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._limit.close()


_one_blas_thread = _OneBlasThread()


@contextmanager
def repeatable() -> Iterator[int]:
    """Hold BLAS to one thread, and lend its threads to `thread_pool`. Gives their number.

    How BLAS rounds depends on how it splits a product among threads. Work that we split ourselves
    comes out the same on any number of cores.
    """
    with _one_blas_thread as threads, _lent.set(max(threads, _lent.get())):
        yield _lent.get()


@contextmanager
def thread_pool() -> Iterator[Callable[..., Iterator[Any]]]:
    """Give a `map` that runs on as many threads as BLAS may use, each with single-threaded BLAS.

    Within a pool's threads, another pool is serial.
    """
    with repeatable() as threads:
        if threads == 1:
            yield map
            return
        with ThreadPoolExecutor(threads) as pool:
            yield partial(pool.map, buffersize=_AHEAD * threads)


def map_threads[Result](function: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    """Map a function over its arguments in a `thread_pool`."""
    columns = [list(column) for column in arguments]
    with thread_pool() as spread:
        return list((spread if len(columns[0]) > 1 else map)(function, *columns))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
