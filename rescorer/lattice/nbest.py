"""The best distinct word strings of a lattice."""

import heapq
from itertools import pairwise

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.jit import compiled
from rescorer.lattice import topology
from rescorer.lattice.graph import Lattice
from rescorer.lattice.paths import best_completions, best_path, checked_scores


def nbest(lattice: Lattice, n: int, scores: Floats | None = None) -> list[Ints]:
    """Return the best path of each of the `n` best word strings, starting with `best_path`.

    Strings that differ only in markers, times or pronunciations count as one.
    """
    scores = checked_scores(lattice, scores)
    after = best_completions(lattice, scores)
    loss = after[lattice.source] - (scores + after[lattice.target])
    by_loss = np.argsort(loss, kind="stable")
    order, first = topology.group(lattice.source[by_loss], lattice.n_nodes)
    order, word = by_loss[order], lattice.word_class(slice(None))
    target, spoken = np.array([lattice.target[order], word[order]], np.int64)
    steps, edges = _search(first.astype(np.int64), target, spoken, loss[order], n)
    paths = [order[steps[a:b][::-1]] for a, b in pairwise(edges)]

    def string(path: Ints) -> bytes:
        return word[path][word[path] > 0].tobytes()

    best = best_path(lattice, scores)  # The search may break a tie for first place another way.
    return [best, *(path for path in paths if string(path) != string(best))][:n]


@compiled
def _search(first: Ints, target: Ints, word: Ints, loss: Floats, n: int) -> tuple[Ints, Ints]:
    """A* with an exact heuristic over pairs of node and word prefix, each of which is visited once.

    Node v's arcs are `first[v]:first[v + 1]`, by rising loss, so that an arc is queued only once
    its better sibling has been tried. Ties go to the furthest node, which keeps homophones from
    multiplying. Returns the arcs of each path, backwards, and the paths' edges among them.
    """
    end = len(first) - 2
    parents, entries, prefixes, losses = [0], [0], [0], [0.0]  # By visit.
    longer, visited = {(0, 0): 0}, {(0, 0): 0}
    queue = [(0.0, 0, 0, 0)]
    steps, edges = [0][:0], [0]
    while queue and len(edges) <= n:
        total, _, visit, arc = heapq.heappop(queue)
        node, prefix = target[arc], prefixes[visit]
        if arc + 1 < first[(target[entries[visit]] if visit else 0) + 1]:
            sibling = losses[visit] + loss[arc + 1], -target[arc + 1], visit, arc + 1
            heapq.heappush(queue, sibling)
        if word[arc]:
            prefix = longer.setdefault((prefix, word[arc]), len(longer))
        if (node, prefix) in visited:
            continue
        visited[node, prefix] = 0
        parents.append(visit)
        entries.append(arc)
        prefixes.append(prefix)
        losses.append(total)
        visit = len(parents) - 1
        if node < end:
            arc = first[node]
            heapq.heappush(queue, (total, -target[arc], visit, arc))
            continue
        while visit:
            steps.append(entries[visit])
            visit = parents[visit]
        edges.append(len(steps))
    return np.array(steps), np.array(edges)
