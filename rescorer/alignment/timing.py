"""Letting the aligner move word boundaries, while a path's score stays a sum over its arcs.

A recognizer's boundaries suit its own models, and a few frames on the wrong side of one lower a
right word's score a lot. So every node may move within a window. Two Viterbi passes find, for each
node and each time in its window, the best score from the start (α) and to the end (β).
Each arc then takes the start s and end e that it has on the best path through it. Its nodes have
their own best times, and the arc is charged what its neighbours lose by meeting it elsewhere:

    shift = α(source, s) − α(source, its best time) + β(target, e) − β(target, its best time)

This is exact for the best path through any one arc, and close for the others.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.jit import compiled
from rescorer.hmm.models import SILENCE
from rescorer.lattice.graph import Lattice

MAX_SLACK = 127

# Scores are integers: sums are exact however long the recording, and the low bits of each carry
# the place in the window where it entered the arc, so that one `max` keeps both.
_PLACES = 2 * (MAX_SLACK + 1)
_STEPS = 1024
_UNIT = _PLACES * _STEPS
_NEVER = -(1 << 61)


@dataclass(frozen=True, eq=False)
class Chains:
    """Chain c is `states[offsets[c]:offsets[c + 1]]`, and a pause may come on either side of it.

    Arc a may be any of the `counts[a]` chains from `firsts[a]`. An arc with none keeps its
    times, and its frames score `unknown_score`.
    """

    states: Ints
    offsets: Ints
    firsts: Ints
    counts: Ints
    unknown_score: float


@dataclass(frozen=True, eq=False)
class Timing:
    """For each arc: its best chain or -1, its frames, their summed score, and its `shift`.

    `nodes` has each node's best frame.
    """

    chain: Ints
    start: Ints
    end: Ints
    score: Floats
    shift: Floats
    nodes: Ints


def retime(
    lattice: Lattice, frames: Ints, others: Floats, trellis: Floats, chains: Chains, slack: int
) -> Timing:
    """Let each node move by up to `slack` from its frame in `frames`; the first and last stay.

    `trellis` is (frames, states) log scores, and `others` (arcs,) all further scores in that unit.
    """
    source, target, length = lattice.source, lattice.target, len(trellis)
    if not (
        0 <= slack <= MAX_SLACK
        and 0 <= frames.min() <= frames.max() <= length
        and (frames[target] >= frames[source]).all()
        and 0 <= chains.states.min(initial=0) <= chains.states.max(initial=0) < trellis.shape[1]
    ):
        raise ValueError("the nodes' frames and the chains' states must lie within the trellis")
    most = -_NEVER / 8 / _UNIT / lattice.n_nodes  # So that no path's sum can pass for _NEVER.
    costs = np.rint(np.clip(others, -most, most) * _STEPS).astype(np.int64) * _PLACES
    alpha, beta = np.full((2, lattice.n_nodes, 2 * slack + 1), _NEVER)
    alpha[0, slack] = beta[-1, slack] = 0
    found = np.full((4, lattice.n_arcs), _NEVER)
    shared: tuple[Any, ...] = (
        np.ascontiguousarray(trellis, np.float32),
        costs,
        round(chains.unknown_score * _STEPS) * _PLACES,
        *(np.asarray(part, np.int64) for part in (frames, chains.states, chains.offsets)),
        *(np.asarray(part, np.int64) for part in (chains.firsts, chains.counts)),
    )
    _sweep(-1, target, source, beta, alpha, found, *shared)
    _sweep(1, source, target, alpha, beta, found, *shared)
    total, chain, entered, left = found
    drift = np.abs(np.arange(-slack, slack + 1))
    best = (np.maximum(alpha + beta, _NEVER) - drift).argmax(axis=1)
    before, after = alpha[source, entered], beta[target, left]
    shift = before - alpha[source, best[source]] + after - beta[target, best[target]]
    start, end = frames[source] + entered - slack, frames[target] + left - slack
    score = (total - before - after - costs) / _UNIT
    return Timing(chain, start, end, score, shift / _UNIT, frames + best - slack)


@compiled
def _sweep(
    step: int, tails: Ints, heads: Ints, near: Ints, far: Ints, found: Ints, trellis: Floats,
    costs: Ints, unknown_score: int, frames: Ints, states: Ints, offsets: Ints, firsts: Ints,
    counts: Ints,
) -> None:  # fmt: skip
    """Fill `near`, (nodes, window), forwards in time if `step` is 1 and backwards if it is -1.

    Going forwards, with `far` already filled, also note in `found` each arc's best total, chain,
    and places in the windows of its two nodes.
    """
    slack, longest = near.shape[1] // 2, 0
    for chain in range(len(offsets) - 1):
        longest = max(longest, offsets[chain + 1] - offsets[chain])
    value, column = np.zeros(longest + 1, np.int64), np.zeros(longest + 1, np.int64)
    for turn in range(len(tails)):
        arc = turn if step > 0 else len(tails) - 1 - turn
        tail, head = tails[arc], heads[arc]
        span = abs(frames[head] - frames[tail])
        if counts[arc] == 0:
            score = near[tail, slack] + costs[arc] + unknown_score * span
            near[head, slack] = max(near[head, slack], score)
            found[0, arc], found[1, arc] = score + far[head, slack], -1
            found[2, arc] = found[3, arc] = slack
        for chain in range(firsts[arc], firsts[arc] + counts[arc]):
            whole = offsets[chain + 1] - offsets[chain]
            size = min(whole, span)  # A span too short for every state gets some of them.
            for i in range(size):
                place = i if step > 0 else size - 1 - i
                column[i + 1] = states[offsets[chain] + (2 * place + 1) * whole // (2 * size)]
            for i in range(size + 1):
                value[i] = _NEVER
            leaving = np.int64(_NEVER)
            first = min(max(frames[tail] - step * slack, 0), len(trellis))
            last = min(max(frames[head] + step * slack, 0), len(trellis))
            for time in range(first, last + step, step):
                place = time - frames[tail] + slack
                if 0 <= place <= 2 * slack:
                    value[0] = max(value[0], near[tail, place] + costs[arc] + place)
                leaving = max(leaving, value[size])
                place = time - frames[head] + slack
                if 0 <= place <= 2 * slack and leaving > _NEVER // 2:
                    entered = leaving % _PLACES
                    near[head, place] = max(near[head, place], leaving - entered)
                    if step > 0 and leaving - entered + far[head, place] > found[0, arc]:
                        found[0, arc], found[1, arc] = leaving - entered + far[head, place], chain
                        found[2, arc], found[3, arc] = entered, place
                if time == last:
                    break
                scores = trellis[time if step > 0 else time - 1]
                pause, earlier = np.int64(scores[SILENCE] * _STEPS) * _PLACES, value[0]
                value[0] += pause
                leaving += pause
                for i in range(1, size + 1):
                    score = np.int64(scores[np.uint64(column[i])] * _STEPS) * _PLACES
                    earlier, value[i] = value[i], max(value[i], earlier) + score
