"""Spreading array work over the cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import numpy as np  # noqa: F401  Loads the BLAS library that the controller looks for.
from threadpoolctl import ThreadpoolController

_lent: ContextVar[int] = ContextVar("lent", default=1)


@contextmanager
def repeatable() -> Iterator[int]:
    """Hold BLAS to one thread, and lend its threads to `thread_pool`. Gives their number.

    How BLAS rounds depends on how it splits a product among threads. Work that we split ourselves
    comes out the same on any number of cores.
    """
    threads = max((library.num_threads for library in _blas().lib_controllers), default=1)
    if threads == 1:
        yield _lent.get()
        return
    with _lent.set(threads), _blas().limit(limits=1):
        yield threads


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
            yield pool.map


def map_threads[Result](function: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    """Map a function over its arguments in a `thread_pool`."""
    columns = [list(column) for column in arguments]
    with thread_pool() as spread:
        return list((spread if len(columns[0]) > 1 else map)(function, *columns))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
