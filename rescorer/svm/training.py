"""Training a `Machine`: one binary SVM for each chosen pair of classes, on all cores."""

import itertools
import threading
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rescorer.core.arrays import Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.core.threads import map_threads
from rescorer.svm.kernels import Kernel, as_rows, centre
from rescorer.svm.machine import REST, Machine
from rescorer.svm.solver import CACHE_FLOATS, solve

MAX_TABLE_ROWS = 20_000
"""Up to this many rows (1.6 GB), a costly kernel's whole Gram matrix is computed beforehand."""
_TABLE_BLOCK = 256


@dataclass(frozen=True, eq=False)
class _Table(Kernel):
    """A kernel's values, looked up. A row is the number of an example."""

    values: Floats

    @classmethod
    def of(cls, kernel: Kernel, prepared: Floats) -> _Table:
        values = np.empty((len(prepared), len(prepared)), np.float32)

        def fill(start: int) -> None:
            block = slice(start, start + _TABLE_BLOCK)
            values[block, start:] = strip = kernel.gram(prepared[block], prepared[start:])
            values[start:, block] = strip.T

        map_threads(fill, range(0, len(prepared), _TABLE_BLOCK))
        return cls(values)

    def gram(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        places = a.astype(np.intp) * len(self.values) + b.astype(np.intp).T
        return self.values.take(places, out=out, mode="clip")


def train(
    x: ArrayLike,
    labels: ArrayLike,
    kernel: Kernel,
    cost: ArrayLike = 1.0,
    pairs: ArrayLike | None = None,
    *,
    n_classes: int | None = None,
    tolerance: float = 1e-3,
) -> Machine:
    """Fit soft-margin SVMs. The result does not depend on the number of threads.

    Args:
        x: (n, d) examples.
        labels: (n,) classes, numbered from 0.
        cost: the penalty C, for all rows or (n,) for each.
        pairs: (P, 2) classes to tell apart, the second of which may be `REST`. By default all
            pairs of the classes that occur, in scikit-learn's order.
        n_classes: by default, one more than the largest label.
        tolerance: libsvm's `tol`. Decisions are about this exact; 0.1 is much faster.

    >>> from rescorer.svm.kernels import RBF
    >>> machine = train([[0.0], [1.0], [4.0]], [0, 1, 2], RBF(1.0), cost=10)
    >>> machine.decisions([[0.0]]).round().astype(int).tolist()
    [[1, 1, 0]]
    """
    rows, classes = as_rows(x), np.asarray(labels)
    if classes.shape != (len(rows),) or classes.dtype.kind not in "iub" or (classes < 0).any():
        raise RescoreError(f"expected {len(rows)} labels, each a class number from 0")
    classes = classes.astype(np.int32)
    costs = np.broadcast_to(np.asarray(cost, np.float64), classes.shape)
    if not (np.isfinite(costs) & (costs > 0)).all() or not tolerance > 0:
        raise RescoreError("the penalty C and the tolerance must be positive and finite")
    counts = np.bincount(classes, minlength=n_classes or 0)
    chosen = _checked_pairs(pairs, counts)
    order = np.argsort(classes, kind="stable")
    classes, costs = classes[order], costs[order]
    prepared = kernel.prepare(rows[order], centre(rows))
    members = np.split(np.arange(len(rows)), np.cumsum(counts)[:-1])
    sizes = np.where(chosen[:, 1] == REST, len(rows), counts[chosen].sum(axis=1))
    working = kernel
    if kernel.costly and len(rows) <= MAX_TABLE_ROWS and len(chosen) > 1:
        working, prepared = _Table.of(kernel, prepared), np.arange(len(rows), dtype=float)[:, None]
    largest, scratch = int(sizes.max(initial=0)), threading.local()

    def fit(k: int) -> tuple[Ints, Floats, float]:
        if not hasattr(scratch, "store"):
            scratch.store = np.empty(max(min(largest**2, CACHE_FLOATS), largest), np.float32)
        first, second = chosen[k]
        used = np.concatenate(members if second == REST else [members[first], members[second]])
        signs = np.where(classes[used] == first, 1.0, -1.0)
        weights, bias = solve(working, prepared[used], signs, costs[used], tolerance, scratch.store)
        return used[weights != 0], weights[weights != 0], bias

    queue = np.argsort(-sizes, kind="stable").tolist()
    solved = dict(zip(queue, map_threads(fit, queue), strict=True))
    fits = [solved[k] for k in range(len(chosen))]
    terms = np.concatenate([np.empty(0, int), *(fit[0] for fit in fits)])
    support, indices = np.unique(terms, return_inverse=True)
    return Machine(
        kernel,
        len(counts),
        chosen,
        vectors=rows[order[support]],
        labels=classes[support],
        starts=np.cumsum([0, *(len(fit[0]) for fit in fits)]),
        indices=indices.astype(np.int32),
        weights=np.concatenate([[], *(fit[1] for fit in fits)]).astype(np.float32),
        biases=np.array([fit[2] for fit in fits], np.float32),
    )


def _checked_pairs(pairs: ArrayLike | None, counts: Ints) -> Ints:
    present = np.flatnonzero(counts).tolist()
    if len(present) < 2:
        raise RescoreError(f"an SVM needs examples of two classes, and got {len(present)} class")
    if pairs is None:
        return np.array(list(itertools.combinations(present, 2)), np.int32)
    chosen = np.asarray(pairs, np.int32).reshape(-1, 2)
    seen = set()
    for first, second in chosen.tolist():
        if first == second or first not in present or second not in [*present, REST]:
            raise RescoreError(f"the pair ({first}, {second}) needs two classes with examples")
        if frozenset((first, second)) in seen:
            raise RescoreError(f"the pair ({first}, {second}) is listed twice; keep one")
        seen.add(frozenset((first, second)))
    return chosen
