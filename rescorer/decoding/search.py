"""The compiled loops of the built-in recognizer: a beam search, and the lattice within it."""

from typing import NamedTuple

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.jit import compiled


class SearchGraph(NamedTuple):
    """A network whose nodes are chains of HMM states.

    Node n has the states `states[state_offsets[n]:state_offsets[n + 1]]`, and the links
    `link_offsets[n]:link_offsets[n + 1]`, each with a `target` and a log `weight`. The first
    `spoken` nodes have states. The others are null, and in an order in which links lead onward:
    the first of them is the start, and the last the end.
    """

    spoken: int
    state_offsets: Ints
    states: Ints
    link_offsets: Ints
    target: Ints
    weight: Floats


class Exits(NamedTuple):
    """Each time that a path left a node, with the best frame at which to have entered it.

    Those at frame boundary t are `offsets[t]:offsets[t + 1]`, in the order of their nodes.
    `acoustic` is the score within the node, and `total` that of the best path up to the exit.
    """

    offsets: Ints
    node: Ints
    start: Ints
    acoustic: Floats
    total: Floats

    @classmethod
    def empty(cls, frames: int, capacity: int) -> Exits:
        node, start = np.empty((2, capacity), np.int32)
        return cls(np.zeros(frames + 2, np.int64), node, start, *np.empty((2, capacity)))


class Tokens(NamedTuple):
    """The search between two frames.

    Each state has its best path's score, and the score and the frame with which that entered the
    node. Each node may be `alive`. `floor` holds the one score at which the beam ends.
    """

    value: Floats
    entered_with: Floats
    entered_at: Ints
    alive: Ints
    floor: Floats

    @classmethod
    def at_start(cls, graph: SearchGraph) -> Tokens:
        states, nodes = len(graph.states), len(graph.link_offsets) - 1
        places = np.zeros(states, np.int32), np.zeros(nodes, np.int32)
        return cls(np.full(states, -np.inf), np.zeros(states), *places, np.full(1, -np.inf))


@compiled
def search(
    graph: SearchGraph, tokens: Tokens, exits: Exits, scores: Floats, first: int,
    stay: Floats, leave: Floats, beam: float,
) -> bool:  # fmt: skip
    """Pass tokens over the (frames, states) `scores` from frame `first`, and add to `exits`.

    Returns False if those did not fit.
    """
    nodes, states, offsets = len(graph.link_offsets) - 1, graph.states, graph.state_offsets
    value, entered_with, entered_at, alive, _ = tokens
    entry, floor, count = np.empty(nodes), tokens.floor[0], exits.offsets[first]
    stop, frames = first + len(scores), len(exits.offsets) - 2
    for t in range(first, stop + (stop == frames)):
        entry[:] = -np.inf
        if t == 0:
            entry[graph.spoken] = 0.0
        for node in range(nodes):
            total, before, start = entry[node], entry[node], t
            if node < graph.spoken:
                if not alive[node]:
                    continue
                last = offsets[node + 1] - 1
                total = value[last] + leave[states[last]]
                before, start = entered_with[last], entered_at[last]
            if total <= floor:
                continue
            if count == len(exits.node):
                return False
            exits.node[count], exits.start[count] = node, start
            exits.acoustic[count], exits.total[count] = total - before, total
            count += 1
            for link in range(graph.link_offsets[node], graph.link_offsets[node + 1]):
                if total + graph.weight[link] > entry[graph.target[link]]:
                    entry[graph.target[link]] = total + graph.weight[link]
        exits.offsets[t + 1] = count
        if t == frames:
            break

        top = -np.inf
        for node in range(graph.spoken):
            if not alive[node] and entry[node] <= floor:
                continue
            alive[node] = 0
            for i in range(offsets[node + 1] - 1, offsets[node] - 1, -1):  # Downwards: in place.
                best = value[i] + stay[states[i]]
                if i == offsets[node]:
                    if entry[node] > best:
                        best = entered_with[i] = entry[node]
                        entered_at[i] = t
                elif value[i - 1] + leave[states[i - 1]] > best:
                    best = value[i - 1] + leave[states[i - 1]]
                    entered_with[i], entered_at[i] = entered_with[i - 1], entered_at[i - 1]
                value[i] = -np.inf
                if best > floor:
                    value[i], alive[node] = best + scores[t - first, states[i]], 1
                    if value[i] > top:
                        top = value[i]
        floor = tokens.floor[0] = top - beam
    return True


@compiled
def link_exits(graph: SearchGraph, exits: Exits, finals: int, beam: float, arcs: Ints) -> int:
    """Find the arcs on paths within `beam` of the best, backwards from the last `finals` exits.

    Fills rows of `arcs` with (source exit, target exit, link), and returns their number, or -1
    if there are more than fit. An exit is kept in two linked lists: by the frame where its node was
    entered and, once the pass reaches that frame, by node.
    """
    count, frames = exits.offsets[-1], len(exits.offsets) - 2
    floor = exits.total[count - 1] - beam
    onward = np.empty(count)  # The best score from entering the exit's node to the end.
    by_frame, by_node = np.empty(frames + 1, np.int32), np.empty(len(graph.link_offsets), np.int32)
    next_by_frame, next_by_node = np.empty(count, np.int32), np.empty(count, np.int32)
    by_frame[:] = -1
    found = 0
    for t in range(frames, -1, -1):
        if by_frame[t] < 0 and t < frames:
            continue
        by_node[:] = -1
        other = by_frame[t]
        while other >= 0:
            next_by_node[other], by_node[exits.node[other]] = by_node[exits.node[other]], other
            other = next_by_frame[other]
        for this in range(exits.offsets[t + 1] - 1, exits.offsets[t] - 1, -1):
            node, best = exits.node[this], 0.0 if this >= count - finals else -np.inf
            for link in range(graph.link_offsets[node], graph.link_offsets[node + 1]):
                other = by_node[graph.target[link]]
                while other >= 0:
                    score = graph.weight[link] + onward[other]
                    if exits.total[this] + score >= floor:
                        if found == len(arcs):
                            return -1
                        arcs[found, 0], arcs[found, 1], arcs[found, 2] = this, other, link
                        found += 1
                        if score > best:
                            best = score
                    other = next_by_node[other]
            if best > -np.inf:
                onward[this], start = exits.acoustic[this] + best, exits.start[this]
                if start == t:
                    next_by_node[this], by_node[node] = by_node[node], this
                else:
                    next_by_frame[this], by_frame[start] = by_frame[start], this
    return found
