"""Spreading array work over the cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np  # noqa: F401  Loads the BLAS library that the controller looks for.
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")


@contextmanager
def thread_pool() -> Iterator[Callable[..., Iterator[Any]]]:
    """Give a `map` that runs on as many threads as BLAS may use, each with single-threaded BLAS.

    Results do not depend on the number of threads. Within a pool, another one is serial.
    """
    threads = min((library.num_threads for library in _blas().lib_controllers), default=1)
    if threads == 1:
        yield map
        return
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        yield pool.map


def map_threads(function: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    """Map a function over its arguments in a `thread_pool`."""
    columns = [list(column) for column in arguments]
    with thread_pool() as spread:
        return list((spread if len(columns[0]) > 1 else map)(function, *columns))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
