"""Type aliases for arrays, and the index arithmetic that NumPy lacks."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]
type Seconds = float


class Rows:
    """Base of a record whose fields have one value a row. `[]` picks rows, and `+` joins them."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Ints | Bools) -> Self:
        return type(self)(*(values[rows] for values in vars(self).values()))

    def __add__(self, other: Self) -> Self:
        return type(self)(*(np.append(own, vars(other)[name]) for name, own in vars(self).items()))


def ragged_rows(offsets: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Pick rows of a ragged array, whose row r is the items `offsets[r]:offsets[r + 1]`.

    Returns the picked items' positions, and the offsets of the picked rows among them.
    """
    return ragged_spans(offsets[rows], offsets[rows + 1])


def ragged_spans(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """As `ragged_rows`, for rows that are `starts[r]:stops[r]`."""
    picked = offsets_of(sizes := stops - starts)
    return np.arange(picked[-1]) + np.repeat(starts - picked[:-1], sizes), picked


def offsets_of(sizes: ArrayLike) -> Ints:
    """Where rows of these sizes start when laid end to end, and where the last one ends."""
    return np.concatenate(([0], np.cumsum(sizes, dtype=np.int64)))


def distinct(*columns: Ints) -> tuple[Ints, Ints]:
    """Group equal rows of non-negative columns: one row of each group, and each row's group."""
    keys = np.ravel_multi_index(columns, [int(column.max(initial=0)) + 1 for column in columns])
    order = keys.argsort()
    fresh = np.ones(len(keys), bool)
    fresh[1:] = keys[order[1:]] != keys[order[:-1]]
    group = np.empty(len(keys), np.int64)
    group[order] = fresh.cumsum() - 1
    return order[fresh], group
