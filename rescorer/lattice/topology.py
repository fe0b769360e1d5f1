"""Loops over a graph's shape alone. Nodes are int32 and must lie in range."""

import numpy as np

from rescorer.core.arrays import Bools, Ints
from rescorer.core.jit import compiled


@compiled
def survey(source: Ints, target: Ints, word: Ints) -> tuple[int, int, bool]:
    """The highest node and word, taking negative ones as huge; and whether arcs are in order.

    They are if every arc leads to a higher node, and the arcs are sorted by target.
    """
    top_node = top_word = np.uint32(0)
    in_order = True
    for arc in range(len(source)):
        top_node = max(top_node, np.uint32(source[arc]), np.uint32(target[arc]))
        top_word = max(top_word, np.uint32(word[arc]))
        in_order &= (source[arc] < target[arc]) & (target[max(arc - 1, 0)] <= target[arc])
    return int(top_node), int(top_word), in_order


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
def sort(source: Ints, target: Ints, n_nodes: int) -> tuple[Ints, Ints, Ints]:
    """Renumber the nodes in place so that arcs lead upward, and find how to sort arcs by target.

    Returns each node's new number, or none if there is a cycle; the places of the arcs that change;
    and where their arcs come from.
    """
    falling = 0
    for arc in range(len(source)):
        falling += source[arc] > target[arc]
    order, first = group(target, n_nodes)
    rank = ranks(source, order, first, 2 * falling > len(source))
    if not len(rank):
        return rank, rank, rank
    renumber(source, rank)
    renumber(target, rank)
    places, count = order, 0
    order = group(target, n_nodes)[0]
    for place in range(len(order)):
        if order[place] != place:
            places[count], order[count], count = place, order[place], count + 1
    return rank, places[:count], order[:count]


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
def gathered(values: np.ndarray, indices: Ints) -> np.ndarray:
    """`values[indices]`, for which NumPy would first copy the indices to 64 bits."""
    found = np.empty(len(indices), values.dtype)
    for at in range(len(indices)):
        found[at] = values[indices[at]]
    return found


@compiled
def move(values: np.ndarray, places: Ints, origins: Ints) -> None:
    """`values[places] = values[origins]`."""
    moved = gathered(values, origins)
    for at in range(len(places)):
        values[places[at]] = moved[at]


@compiled
def difference(having: Ints, lacking: Ints, n_nodes: int) -> Ints:
    """The nodes that are among `having` but not among `lacking`, in order."""
    marks, nodes, count = np.zeros(n_nodes, np.bool_), np.empty(n_nodes, np.int32), 0
    for node in having:
        marks[node] = True
    for node in lacking:
        marks[node] = False
    for node in range(n_nodes):
        nodes[count] = node
        count += marks[node]
    return nodes[:count]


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
