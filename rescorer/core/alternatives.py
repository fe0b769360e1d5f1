"""Transcripts that allow several wordings. As in NIST's CTM, tags stand among the words.

`{ a / b c / @ }` is `BEGIN a OR b c OR END`. Alternations may nest, and their tags are balanced.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

BEGIN, OR, END = "<ALT_BEGIN>", "<ALT>", "<ALT_END>"
TAGS = frozenset((BEGIN, OR, END))
NULL_WORD = "@"
"""How sclite writes that there is no word."""
NO_WORD = -1


class Arc(NamedTuple):
    """The word at `place` in a transcript, or `NO_WORD`, between two nodes."""

    source: int
    target: int
    place: int


def first_wording(labels: Sequence[str]) -> Iterator[int]:
    """Yield the places of the words that remain if each first alternative is taken.

    >>> list(first_wording(["a", BEGIN, "b", OR, "c", END, "d"]))
    [0, 2, 6]
    """
    is_first: list[bool] = []
    for place, label in enumerate(labels):
        if label == BEGIN:
            is_first.append(True)
        elif label == OR:
            is_first[-1] = False
        elif label == END:
            is_first.pop()
        elif all(is_first):
            yield place


def word_network(labels: Sequence[str]) -> list[Arc]:
    """Return a network whose paths are the wordings, from node 0 to the last arc's target.

    Every arc into a node comes before every arc out of it. Some nodes may be without arcs.

    >>> [tuple(arc) for arc in word_network(["a", BEGIN, "b", OR, END])]
    [(0, 1, 0), (1, 3, 2), (1, 3, -1)]
    """
    arcs: list[tuple[int, int]] = []  # Source and place. Arc k leads to node k + 1, or its join.
    joins: dict[int, int] = {}
    unclosed: list[tuple[int, list[int]]] = []  # Where alternatives start, and where they ended.
    node = 0
    for place, label in enumerate(labels):
        if label == BEGIN:
            unclosed.append((node, []))
        elif label not in TAGS:
            arcs.append((node, place))
            node = len(arcs)
        else:
            start, ends = unclosed[-1]
            if node == start:
                arcs.append((start, NO_WORD))
            ends.append(len(arcs))
            node = start if label == OR else len(arcs)
            if label == END:
                joins |= dict.fromkeys(unclosed.pop()[1], node)
    for end in sorted(joins, reverse=True):
        joins[end] = joins.get(joins[end], joins[end])
    return [Arc(source, joins.get(k, k), place) for k, (source, place) in enumerate(arcs, 1)]
