"""One word a node, as HTK needs it, and back again.

Where different words end at one node, each gets a node of its own, and a null link with no score
joins that to the old one. A comment counts these links, so that reading can take them out again.
"""

import re
from dataclasses import dataclass, replace

import numpy as np

from rescorer.core.arrays import Ints
from rescorer.core.jit import compiled
from rescorer.lattice.graph import NULL, Lattice

COMMENT = "The last {} links only join different words that end together."
_COMMENT = re.compile(COMMENT.format(r"(\d{1,9})"))


@dataclass(frozen=True, eq=False)
class WordNodes:
    """The written nodes, in order. Those of a lattice node are its words' and then its own.

    Attributes:
        origin: (written,) the lattice node that each stands for.
        arc: (written,) an arc that has the node's word and variant, or -1 for a null.
        own: (nodes,) the written node that a lattice node's arcs leave.
        entered: (arcs,) the written node that each arc enters.
    """

    origin: Ints
    arc: Ints
    own: Ints
    entered: Ints


def word_nodes(lattice: Lattice) -> WordNodes:
    null = lattice.vocabulary.index(NULL) if NULL in lattice.vocabulary else -1
    sizes = lattice.n_nodes, len(lattice.vocabulary)
    return WordNodes(*_split(lattice.target, lattice.word, lattice.variant, null, *sizes))


def undo(draft: Lattice) -> Lattice:
    """Take out the joining links that a comment announces, unless they have since been edited."""
    counts = [int(found[1]) for text in draft.comments if (found := _COMMENT.fullmatch(text))]
    if not counts:
        return draft
    draft = replace(draft, comments=tuple(c for c in draft.comments if not _COMMENT.fullmatch(c)))
    kept = draft.n_arcs - counts[0]
    if kept < 1:
        return draft
    source, target = draft.source[kept:], draft.target[kept:]
    if (
        draft.word[kept:].any()
        or any(values[kept:].any() for values in draft.scores.values())
        or (np.bincount(draft.source)[source] != 1).any()
        or (draft.times[source] != draft.times[target]).any()
        or np.isin(target, source, kind="table").any()
    ):
        return draft
    merged = np.arange(draft.n_nodes, dtype=np.int32)
    merged[source] = target
    return draft.take(
        np.arange(kept), draft.source[:kept], merged[draft.target[:kept]], draft.times
    )


@compiled
def _split(
    target: Ints, word: Ints, variant: Ints, null: int, n_nodes: int, n_words: int
) -> tuple[Ints, Ints, Ints, Ints]:
    most = n_nodes + len(target)
    origin, example, earlier = (
        np.zeros(most, np.int32),
        np.zeros(most, np.int32),
        np.zeros(most, np.int32),
    )
    own, entered = np.zeros(n_nodes, np.int32), np.zeros(len(target), np.int32)
    latest = np.zeros(n_words, np.int32)  # A word's written nodes are chained through `earlier`.
    example[0], size, stop = -1, 1, 0
    for node in range(1, n_nodes):
        first_arc, first_node, has_null = stop, size, False
        while stop < len(target) and target[stop] == node:
            if word[stop] == null:
                has_null = True
            else:
                found = latest[word[stop]]
                while found >= first_node and variant[example[found]] != variant[stop]:
                    found = earlier[found]
                if found < first_node:
                    origin[size], example[size], earlier[size] = node, stop, latest[word[stop]]
                    latest[word[stop]] = found = size
                    size += 1
                entered[stop] = found
            stop += 1
        if has_null or size > first_node + 1:
            origin[size], example[size] = node, -1
            size += 1
            for arc in range(first_arc, stop):
                if word[arc] == null:
                    entered[arc] = size - 1
        own[node] = size - 1
    return origin[:size], example[:size], own, entered
