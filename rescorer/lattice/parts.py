"""Dividing a long lattice by time, whether or not its paths ever meet."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rescorer.core.arrays import Bools, Floats, Ints, Seconds
from rescorer.lattice.graph import Lattice
from rescorer.lattice.paths import best_beginnings, best_completions


class Part(NamedTuple):
    """The lattice of one span, whose times count from `start`. Its arcs are copies of `arcs`.

    Attributes:
        end: that of the span, or infinity for the last.
        is_own: the arcs for which this part was made. Each arc is one part's own.
        is_cut: those that cross an end of the span. Their `scores` include the best way on.
    """

    lattice: Lattice
    start: Seconds
    end: Seconds
    arcs: Ints
    scores: Floats
    is_own: Bools
    is_cut: Bools


def parts(lattice: Lattice, scores: Floats, length: Seconds, margin: Seconds) -> Iterator[Part]:
    """Each part owns the arcs that start within `length`, and has `margin` more on either side.

    Every arc of a part has the regret that it has in the whole. Parts start on whole seconds.
    """
    times, starts, ends = lattice.times, lattice.starts, lattice.ends
    before, after = best_beginnings(lattice, scores), best_completions(lattice, scores)
    for first, stop in pairwise([*np.arange(0, max(float(starts.max()), 1), length), np.inf]):
        if not (is_own := (first <= starts) & (starts < stop)).any():
            continue
        start, end = max(float(first - margin) // 1, 0), float(ends[is_own].max()) + margin
        end = end if end < times[-1] else np.inf
        is_inner = (times >= start) & (times < end)
        is_inner[[0, -1]] = False
        arcs = np.flatnonzero((ends >= start) & (starts < end))
        number, last = np.cumsum(is_inner), np.count_nonzero(is_inner) + 1
        target = np.where(is_inner, number, last)[lattice.target[arcs]]
        arcs, target = arcs[order := np.argsort(target, kind="stable")], target[order]
        source = (number * is_inner)[lattice.source[arcs]]
        entering, leaving = before[lattice.source[arcs]], after[lattice.target[arcs]]
        own = scores[arcs] + _from_best(entering, source == 0) + _from_best(leaving, target == last)
        edges = np.concatenate([[max(start, times[0])], times[is_inner], [min(end, times[-1])]])
        part = lattice.take(arcs, source, target, edges - start)
        is_cut = (starts[arcs] < start) | (ends[arcs] > end)
        yield Part(part, start, end, arcs, own, is_own[arcs], is_cut)


def _from_best(scores: Floats, counted: Bools) -> Floats:
    return np.where(counted, scores - scores[counted].max(), 0)
