"""Spreading array work over the cores."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numpy as np  # noqa: F401  Loads the BLAS library that the controller looks for.
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")


def map_threads(function: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    """`map` on as many threads as BLAS may use, each with single-threaded BLAS.

    The results do not depend on the number of threads. Nested calls run serially.
    """
    threads = min((library.num_threads for library in _blas().lib_controllers), default=1)
    if threads == 1:
        return list(map(function, *arguments))
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, *arguments))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
