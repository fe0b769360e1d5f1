"""Loops over a graph's shape alone. Nodes are int32 and must lie in range."""

import numpy as np

from rescorer.core.arrays import Bools, Ints
from rescorer.core.jit import compiled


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


@compiled
def moves(node: Ints, n_nodes: int) -> tuple[Ints, Ints]:
    """Sort arcs stably by `node`. Return the places that change, and where their arcs come from."""
    order = group(node, n_nodes)[0]
    places, count = np.empty(len(node), np.int32), 0
    for place in range(len(node)):
        if order[place] != place:
            places[count], order[count], count = place, order[place], count + 1
    return places[:count], order[:count]


@compiled
def ranks(source: Ints, order: Ints, first: Ints, backward: bool) -> Ints:
    """Number the nodes so that arcs lead upward. Return no numbers if there is a cycle.

    `order` and `first` group the arcs by target. Nodes keep their turn, counted from the back if
    `backward`, except that a node's ancestors go before it.
    """
    n_nodes, waiting, active = len(first) - 1, -1, -2
    rank, done = np.zeros(n_nodes, np.int32), 0
    stack, next_arc = np.empty(n_nodes, np.int32), np.empty(n_nodes, np.int32)
    for node in range(n_nodes):
        rank[node] = waiting
    for turn in range(n_nodes):
        root = n_nodes - 1 - turn if backward else turn
        stack[0], next_arc[0], top = root, first[root], 0 if rank[root] == waiting else -1
        while top >= 0:
            node, index = stack[top], next_arc[top]
            rank[node] = active
            while index < first[node + 1] and rank[source[order[index]]] >= 0:
                index += 1
            if index == first[node + 1]:
                rank[node], done, top = done, done + 1, top - 1
                continue
            before = source[order[index]]
            if rank[before] == active:
                return rank[:0]
            next_arc[top], top = index, top + 1
            stack[top], next_arc[top] = before, first[before]
    return rank


@compiled
def renumber(indices: Ints, number: Ints) -> None:
    """Replace each index by its number, in place."""
    for at in range(len(indices)):
        indices[at] = number[indices[at]]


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


@compiled
def in_form(source: Ints, target: Ints, n_nodes: int, start: int, end: int) -> tuple[Ints, int]:
    """Renumber the nodes in place as a `Lattice` has them, and return its arcs in their order.

    Also returns its number of nodes, or -1 if there is a cycle.
    """
    order, first = group(target, n_nodes)
    rank = ranks(source, order, first, False)
    if not len(rank):
        return order[:0], -1
    renumber(source, rank)
    renumber(target, rank)
    order = group(target, n_nodes)[0]
    every = np.ones(len(order), np.bool_)
    useful = on_paths(source[order], target[order], every, n_nodes, rank[start], rank[end])
    order = order[useful]
    used = touched(source[order], target[order], every, n_nodes)
    number = np.cumsum(used).astype(np.int32) - np.int32(1)
    renumber(source, number)
    renumber(target, number)
    return order, int(used.sum())
