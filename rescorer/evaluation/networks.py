"""Aligning a reference and a hypothesis that have alternatives, as sclite does.

Two word networks are aligned arc against arc, in single precision and with a tiny cost for passing
an empty alternative. Those are sclite's rules, and they decide between equally good wordings.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from rescorer.core.alternatives import word_network
from rescorer.core.arrays import Floats, Ints, offsets_of
from rescorer.core.errors import RescoreError
from rescorer.core.jit import bare, compiled
from rescorer.evaluation.edits import GAP, MAX_CELLS, EditCosts

_EMPTY_COST = 0.001
_MAX_CELLS = MAX_CELLS // 4

type _Network = tuple[Ints, Ints, Ints]
"""Each arc's code; and `before[first[a]:first[a + 1]]`, the arcs that lead to arc a. Arc 0 is the
start, and one more entry of `first` is for the end."""


def network_columns(
    labels: tuple[Sequence[str], Sequence[str]],
    codes: tuple[Sequence[int], Sequence[int]],
    weights: EditCosts,
) -> Ints:
    """(2, columns) the places of the two sides' words in the cheapest alignment, or `GAP`.

    `codes` are equal where the labels are one word, and `GAP` where a label does not count.
    """
    (ref, ref_places), (hyp, hyp_places) = map(_network, labels, codes, strict=True)
    if len(ref_places) * len(hyp_places) > _MAX_CELLS:
        raise RescoreError(
            f"aligning {len(ref_places):,} labels that have alternatives with {len(hyp_places):,}"
            f" is past the limit of {_MAX_CELLS:,} cells; split the utterance"
        )
    prices = np.array([0, weights.substitution, weights.gap, _EMPTY_COST], np.float32)
    arcs = _align(ref, hyp, prices, weights.deletion_first)
    return np.array([ref_places[arcs[0]], hyp_places[arcs[1]]])


def _network(labels: Sequence[str], codes: Sequence[int]) -> tuple[_Network, Ints]:
    arcs = word_network(labels)
    entering = {0: [0]}
    for number, arc in enumerate(arcs, 1):
        entering.setdefault(arc.target, []).append(number)
    before = [[], *(entering[arc.source] for arc in arcs), entering[len(arcs)]]
    places = np.array([GAP, *(arc.place for arc in arcs)])
    first = offsets_of(np.fromiter(map(len, before), np.int64))
    words = np.array([*codes, GAP], np.int64)[places]
    return (words, first, np.fromiter(chain.from_iterable(before), np.int64)), places


@compiled
def _align(ref: _Network, hyp: _Network, prices: Floats, deletion_first: bool) -> Ints:
    """(2, columns) the arcs whose words the cheapest alignment sets side by side; 0 is a gap."""
    rows, columns = len(ref[0]), len(hyp[0])
    costs = np.zeros((rows, columns), np.float32)
    for a in range(rows):
        for b in range(0 if a else 1, columns):
            costs[a, b] = _step(costs, ref, hyp, a, b, prices, deletion_first)[0]
    arcs, first = np.zeros((2, rows + columns), np.int64), rows + columns
    _, a, b = _cheapest(costs, ref, hyp, rows, columns, True, True)
    while a > 0 or b > 0:
        _, i, j = _step(costs, ref, hyp, a, b, prices, deletion_first)
        said, heard = a * (i != a and ref[0][a] != GAP), b * (j != b and hyp[0][b] != GAP)
        if said or heard:
            first -= 1
            arcs[0, first], arcs[1, first] = said, heard
        a, b = i, j
    return arcs[:, first:]


@bare
def _step(
    costs: Floats,
    ref: _Network,
    hyp: _Network,
    a: int,
    b: int,
    prices: Floats,
    deletion_first: bool,
) -> tuple[float, int, int]:
    """The least cost up to arcs a and b, and the cell that it comes from."""
    hit, substitution, gap, empty = prices[0], prices[1], prices[2], prices[3]
    said, heard = ref[0][a], hyp[0][b]
    best, row, column = _cheapest(costs, ref, hyp, a, b, True, True)
    best += hit if said == heard and said != GAP else substitution
    for deletes in (deletion_first, not deletion_first):
        cost, i, j = _cheapest(costs, ref, hyp, a, b, deletes, not deletes)
        cost += empty if (said if deletes else heard) == GAP else gap
        if cost < best:
            best, row, column = cost, i, j
    return best, row, column


@bare
def _cheapest(
    costs: Floats, ref: _Network, hyp: _Network, a: int, b: int, up: bool, left: bool
) -> tuple[float, int, int]:
    """The first of the cheapest cells one arc back in the reference, the hypothesis or both."""
    best, row, column = np.float32(np.inf), 0, 0
    for m in range(ref[1][a], ref[1][a + 1] if up else ref[1][a] + 1):
        for n in range(hyp[1][b], hyp[1][b + 1] if left else hyp[1][b] + 1):
            i, j = ref[2][m] if up else a, hyp[2][n] if left else b
            if costs[i, j] < best:
                best, row, column = costs[i, j], i, j
    return best, row, column  # type: ignore[return-value]
