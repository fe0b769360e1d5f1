"""The path that comes closest to a reference: the least error that any rescoring could reach."""

from collections.abc import Callable, Sequence

import numpy as np

from rescorer.core.arrays import Ints
from rescorer.core.errors import RescoreError
from rescorer.core.jit import compiled
from rescorer.core.words import fold, is_marker
from rescorer.lattice.graph import Lattice

MAX_ORACLE_CELLS = 1 << 29  # Nodes times reference words, at four bytes each.
_SILENT, _FOREIGN = -1, -2


def oracle(
    lattice: Lattice, reference: Sequence[str], key: Callable[[str], str] = fold
) -> tuple[Ints, int]:
    """Return a path at the least edit distance from `reference`, and that distance.

    Words match if their `key` does. Markers, and words whose key is empty, count as nothing.
    """
    keys = [key(word) for word in reference if not is_marker(word) and key(word)]
    if lattice.n_nodes * (len(keys) + 1) > MAX_ORACLE_CELLS:
        raise RescoreError(
            f"{lattice.n_nodes:,} nodes against {len(keys):,} words pass the oracle's limit of "
            f"{MAX_ORACLE_CELLS:,} pairs; split the utterance"
        )
    codes = {word: code for code, word in enumerate(keys)} | {"": _SILENT}
    tokens = [_SILENT if is_marker(w) else codes.get(key(w), _FOREIGN) for w in lattice.vocabulary]
    token = np.array(tokens, np.int32)[lattice.word]
    wanted = np.array([codes[word] for word in keys], np.int32)
    costs = _costs(lattice.source, lattice.target, token, wanted, lattice.n_nodes)
    path = _trace(lattice.source, lattice.target, token, wanted, costs)
    return path, int(costs[-1, -1])


@compiled
def _costs(source: Ints, target: Ints, token: Ints, wanted: Ints, n_nodes: int) -> Ints:
    """(nodes, words + 1) the fewest errors of a path to each node against each prefix."""
    costs = np.zeros((n_nodes, len(wanted) + 1), np.int32)
    for done in range(len(wanted) + 1):
        costs[0, done] = done
    for arc in range(len(source)):
        before, after, word = costs[source[arc]], costs[target[arc]], token[arc]
        if arc == 0 or target[arc - 1] != target[arc]:
            after[:] = 1 << 30
        spoken = word != _SILENT
        after[0] = min(after[0], before[0] + spoken)
        for done in range(len(wanted)):
            matched = before[done] + (word != wanted[done])
            after[done + 1] = min(after[done + 1], matched, before[done + 1] + spoken)
        if arc + 1 == len(source) or target[arc + 1] != target[arc]:
            for done in range(len(wanted)):
                after[done + 1] = min(after[done + 1], after[done] + 1)
    return costs


@compiled
def _trace(source: Ints, target: Ints, token: Ints, wanted: Ints, costs: Ints) -> Ints:
    path = np.zeros(len(costs), np.int32)
    node = first = len(costs) - 1
    done, last = len(wanted), len(source) - 1
    while node > 0:
        while target[last] > node:
            last -= 1
        arc, step = last, -1
        while step < 0 and arc >= 0 and target[arc] == node:
            before, cost = costs[source[arc]], costs[node, done]
            if before[done] + (token[arc] != _SILENT) == cost:
                step = 0
            elif done > 0 and before[done - 1] + (token[arc] != wanted[done - 1]) == cost:
                step = 1
            else:
                arc -= 1
        if step < 0:
            done -= 1
        else:
            path[first] = arc
            node, done, first = source[arc], done - step, first - 1
    return path[first + 1 :]
