"""The path that comes closest to a reference: the least error that any rescoring could reach."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rescorer.core.alternatives import NO_WORD, word_network
from rescorer.core.arrays import Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.core.jit import bare, compiled
from rescorer.core.words import fold, is_marker
from rescorer.lattice.graph import Lattice
from rescorer.lattice.paths import best_completions

MAX_ORACLE_CELLS = 1 << 29  # Nodes times reference words: four bytes each, or eight with scores.
_SILENT, _FOREIGN = -1, -2
_ERROR_BITS = 40  # With scores, a cost holds the errors above these bits and the score below.


class Closest(NamedTuple):
    """A path, its errors, and the length of the reference that they are counted against."""

    path: Ints
    errors: int
    length: int


def _caseless(word: str) -> str:
    return "" if is_marker(word) else fold(word)


def oracle(
    lattice: Lattice, reference: Sequence[str], key: Callable[[str], str] = _caseless
) -> tuple[Ints, int]:
    """Return a path at the least edit distance from `reference`, and that distance."""
    return closest_path(lattice, reference, key)[:2]


def closest_path(
    lattice: Lattice,
    reference: Sequence[str],
    key: Callable[[str], str],
    scores: Floats | None = None,
) -> Closest:
    """Find the oracle's path. Of those that are equally close, it is the best by any `scores`.

    Words match if their `key` does, and count as nothing if it is empty. The reference may have
    alternatives, of which the closest count.
    """
    arcs = word_network(reference)
    if lattice.n_nodes * (len(arcs) + 1) > MAX_ORACLE_CELLS:
        raise RescoreError(
            f"{lattice.n_nodes:,} nodes against {len(arcs):,} words pass the oracle's limit of "
            f"{MAX_ORACLE_CELLS:,} pairs; split the utterance"
        )
    keys = ["" if arc.place == NO_WORD else key(reference[arc.place]) for arc in arcs]
    codes = {word: code for code, word in enumerate(keys)} | {"": _SILENT}
    tokens = [codes.get(word and key(word), _FOREIGN) for word in lattice.printed]
    token = np.array(tokens, np.int32)[lattice.word]
    earliest: dict[int, int] = {}
    rows = [
        (arc.source, arc.target, codes[word], earliest.setdefault(arc.target, number))
        for number, (arc, word) in enumerate(zip(arcs, keys, strict=True))
    ]
    wanted = np.array(rows, np.int32).reshape(-1, 4)
    kind: type[np.integer] = np.int32 if scores is None else np.int64
    error = 1 if scores is None else 1 << _ERROR_BITS
    losses: Ints = np.zeros(lattice.n_arcs, kind) if scores is None else _losses(lattice, scores)
    costs = np.full((lattice.n_nodes, len(wanted) + 1), np.iinfo(kind).max // 2, kind)
    graph = lattice.source, lattice.target, token, losses, wanted, error
    _fill(costs, *graph)
    path, length = _trace(costs, *graph)
    return Closest(path, int(costs[-1, -1]) // error, length)


def _losses(lattice: Lattice, scores: Floats) -> Ints:
    """(arcs,) integers that along a path grow with its shortfall, and stay below one error."""
    onward = best_completions(lattice, scores)
    shortfall = np.maximum(onward[lattice.source] - scores - onward[lattice.target], 0)
    worst = best_completions(lattice, shortfall)[0]
    return (shortfall * (1 << _ERROR_BITS - 1) / max(worst, 1)).astype(np.int64)


@compiled
def _fill(
    costs: Ints, source: Ints, target: Ints, token: Ints, losses: Ints, wanted: Ints, error: int
) -> None:
    """(nodes, reference's nodes) the least cost of a path to each against a wording to each.

    `wanted` is (arcs, 4): the source, target and word of the reference's arcs, and the first of
    them that has the same target.
    """
    costs[0, 0] = 0
    _delete(costs[0], wanted, error)
    for arc in range(len(source)):
        before, after, word = costs[source[arc]], costs[target[arc]], token[arc]
        spoken, loss = word != _SILENT, losses[arc]
        for done in range(len(after)):
            after[done] = min(after[done], before[done] + loss + error * spoken)
        for step in range(len(wanted) * spoken):
            first, last, right = wanted[step, 0], wanted[step, 1], wanted[step, 2]
            after[last] = min(after[last], before[first] + loss + error * (word != right))
        if arc + 1 == len(source) or target[arc + 1] != target[arc]:
            _delete(after, wanted, error)


@bare
def _delete(costs: Ints, wanted: Ints, error: int) -> None:
    for step in range(len(wanted)):
        first, last, right = wanted[step, 0], wanted[step, 1], wanted[step, 2]
        costs[last] = min(costs[last], costs[first] + error * (right != _SILENT))


@compiled
def _trace(
    costs: Ints, source: Ints, target: Ints, token: Ints, losses: Ints, wanted: Ints, error: int
) -> tuple[Ints, int]:
    """Follow the costs back. Returns the path, and how many reference words it passed."""
    path = np.zeros(len(costs), np.int32)
    node = first = len(costs) - 1
    done, last, length = len(wanted), len(source) - 1, 0
    while node > 0 or done > 0:
        while last >= 0 and target[last] > node:
            last -= 1
        arc, step, cost = last, -1, costs[node, done]
        while arc >= 0 and target[arc] == node:
            before, word, rest = costs[source[arc]], token[arc], cost - losses[arc]
            if before[done] + error * (word != _SILENT) == rest:
                break
            step = _step_into(done, wanted, before, word, rest, error)
            if step >= 0:
                break
            arc -= 1
        if arc >= 0 and target[arc] == node:
            path[first] = arc
            node, first = source[arc], first - 1
        else:
            step = _step_into(done, wanted, costs[node], _SILENT, cost, error)
        if step >= 0:
            done, length = wanted[step, 0], length + (wanted[step, 2] != _SILENT)
    return path[first + 1 :], length


@bare
def _step_into(node: int, wanted: Ints, before: Ints, word: int, cost: int, error: int) -> int:
    """The reference's arc into `node` that, set against `word`, gives `cost`; or -1."""
    if node == 0:
        return -1
    for step in range(wanted[node - 1, 3], node):
        first, last, right = wanted[step, 0], wanted[step, 1], wanted[step, 2]
        if last == node and before[first] + error * (word != right) == cost:
            return step
    return -1
