"""Splitting a lattice's nodes by what came before them, for scores that no n-gram model gives."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from math import inf

import numpy as np

from rescorer.core.arrays import Floats
from rescorer.lattice.graph import Lattice, connect
from rescorer.lattice.paths import best_completions

_TIE = 1e-6


def split_by_history[History: Hashable](
    lattice: Lattice,
    start: History,
    advance: Callable[[History, str], History],
    guide: Floats,
    beam: float = inf,
) -> tuple[Lattice, list[History]]:
    """Give each node a copy for each history that `advance` makes of the words on the way to it.

    Paths that fall short of the best by more than `beam` under `guide` are left out. The last
    node stays one. Returns the new lattice, and the history after each of its arcs.
    """
    onward, last = best_completions(lattice, guide).tolist(), lattice.n_nodes - 1
    floor, printed = onward[0] - beam - _TIE, lattice.printed
    states: list[dict[History, int]] = [{start: 0}, *({} for _ in range(last))]
    best, nodes, made = [0.0], [0], []
    columns = lattice.source, lattice.target, lattice.word, guide
    for arc, (source, target, word, score) in enumerate(
        zip(*(column.tolist() for column in columns), strict=True)
    ):
        for history, state in states[source].items():
            if (total := best[state] + score) + onward[target] < floor:
                continue
            after = advance(history, printed[word]) if printed[word] else history
            new = states[target].setdefault(start if target == last else after, len(best))
            if new == len(best):
                best.append(total)
                nodes.append(target)
            best[new] = max(best[new], total)
            made.append((arc, state, new, after))
    arcs, sources, targets, histories = zip(*made, strict=True)
    draft = lattice.take(np.array(arcs), np.array(sources), np.array(targets), lattice.times[nodes])
    split = connect(draft.with_scores(made=np.arange(len(made), dtype=float)))
    scores = dict(split.scores)
    order = scores.pop("made").astype(int).tolist()
    return replace(split, scores=scores), [histories[place] for place in order]
