"""Loops over a graph's shape alone. Nodes are int32 and must lie in range."""

import numpy as np

from rescorer.arrays import Bools, Ints
from rescorer.jit import compiled


@compiled
def is_sorted(source: Ints, target: Ints) -> bool:
    """Tell whether every arc leads to a higher node, and the arcs are sorted by target."""
    previous = 0
    for arc in range(len(source)):
        if source[arc] >= target[arc] or target[arc] < previous:
            return False
        previous = target[arc]
    return True


@compiled
def group(node: Ints, n_nodes: int) -> tuple[Ints, Ints]:
    """Sort arcs stably by `node`. Those of node n are `order[first[n]:first[n + 1]]`."""
    first = np.zeros(n_nodes + 2, np.int32)
    for arc in range(len(node)):
        first[node[arc] + 2] += 1
    for index in range(2, n_nodes + 2):
        first[index] += first[index - 1]
    order = np.zeros(len(node), np.int32)
    for arc in range(len(node)):
        order[first[node[arc] + 1]] = arc
        first[node[arc] + 1] += 1
    return order, first[:-1]


def ranks(source: Ints, target: Ints, n_nodes: int) -> Ints:
    """Number the nodes so that arcs lead upward, keeping a numbering that does. -1 marks cycles."""
    rank = np.arange(n_nodes, dtype=np.int32)
    if (source < target).all():
        return rank
    if (source > target).all():
        return n_nodes - 1 - rank
    order, first = group(source, n_nodes)
    return _kahn(first, target[order], n_nodes)


@compiled
def _kahn(first: Ints, successors: Ints, n_nodes: int) -> Ints:
    waiting = np.zeros(n_nodes, np.int32)
    for index in range(len(successors)):
        waiting[successors[index]] += 1
    rank, queue, size = np.zeros(n_nodes, np.int32), np.zeros(n_nodes, np.int32), 0
    for node in range(n_nodes):
        rank[node] = -1
        if waiting[node] == 0:
            queue[size] = node
            size += 1
    for done in range(n_nodes):
        if done == size:
            break
        rank[queue[done]] = done
        for index in range(first[queue[done]], first[queue[done] + 1]):
            waiting[successors[index]] -= 1
            if waiting[successors[index]] == 0:
                queue[size] = successors[index]
                size += 1
    return rank


@compiled
def on_paths(source: Ints, target: Ints, keep: Bools, n_nodes: int, start: int, end: int) -> Bools:
    """Mark the kept arcs that lie on a path of kept arcs from start to end. Arcs are sorted."""
    reached, leads_on = np.zeros(n_nodes, np.bool_), np.zeros(n_nodes, np.bool_)
    reached[start] = leads_on[end] = True
    for arc in range(len(source)):
        if keep[arc] & reached[source[arc]]:
            reached[target[arc]] = True
    useful = np.zeros(len(source), np.bool_)
    for arc in range(len(source) - 1, -1, -1):
        if keep[arc] & reached[source[arc]] & leads_on[target[arc]]:
            useful[arc] = leads_on[source[arc]] = True
    return useful


@compiled
def touched(source: Ints, target: Ints, keep: Bools, n_nodes: int) -> Bools:
    """Mark the nodes at either end of a kept arc."""
    used = np.zeros(n_nodes, np.bool_)
    for arc in range(len(source)):
        if keep[arc]:
            used[source[arc]] = used[target[arc]] = True
    return used
