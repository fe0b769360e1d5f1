"""Best path, posteriors and pruning.

Each function takes `scores`, (arcs,) natural logs that add up along a path, and by default uses
the lattice's own. A path is the indices of its arcs, in order.

Of equal paths, such as those of homophones, the later arcs win. That is the choice that HVite,
PocketSphinx and Kaldi make in the lattices that they write.
"""

import math

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.core.jit import compiled
from rescorer.core.words import Word
from rescorer.lattice.graph import Lattice

_TIE = 1e-6  # Rounding must not push a path that ties with the best out of a beam.


def checked_scores(lattice: Lattice, scores: Floats | None) -> Floats:
    """Return `scores`, or else the lattice's own, fit for a compiled loop."""
    scores = lattice.arc_scores() if scores is None else lattice.per_arc(scores)
    if not math.isfinite(np.add.reduce(scores)):
        raise RescoreError("an arc's score is not finite; check the scales")
    return scores


def best_path(lattice: Lattice, scores: Floats | None = None) -> Ints:
    """Return the path of the highest score."""
    scores = checked_scores(lattice, scores)
    return _best(lattice.source, lattice.target, scores, lattice.n_nodes)


def path_labels(lattice: Lattice, path: Ints) -> list[str]:
    """Return the texts of `path_words`."""
    return list(filter(None, map(lattice.printed.__getitem__, lattice.word[path].tolist())))


def path_words(lattice: Lattice, path: Ints, confidences: Floats | None = None) -> list[Word]:
    """Return a path's words without markers. `confidences` has one value for each such word."""
    path = np.asarray(path)
    arcs = path[lattice.word_class(path) > 0]
    unknown = [None] * len(arcs)
    columns = (
        [lattice.printed[word] for word in lattice.word[arcs].tolist()],
        lattice.times[lattice.source[arcs]].tolist() if lattice.is_timed else unknown,
        lattice.times[lattice.target[arcs]].tolist() if lattice.is_timed else unknown,
        unknown if confidences is None else confidences.tolist(),
    )
    return [Word(*fields) for fields in zip(*columns, strict=True)]


def posteriors(
    lattice: Lattice, scores: Floats | None = None, scale: float | None = None
) -> Floats:
    """(arcs,) the probability of the paths through each arc, where P(path) ∝ exp(score / scale).

    `scale` defaults to the lattice's posterior scale.
    """
    shares = entry_shares(lattice, scores, scale)
    _spread(lattice.source, lattice.target, shares, lattice.n_nodes)
    return shares


def entry_shares(lattice: Lattice, scores: Floats | None, scale: float | None) -> Floats:
    """(arcs,) the probability that a path came by each arc, given that it reached its target."""
    scale = lattice.scales.posterior_scale if scale is None else float(scale)
    if not 1e-6 <= scale < math.inf:
        raise RescoreError(f"the posterior scale is {scale:g}; give one of at least 1e-6")
    scores = checked_scores(lattice, scores)
    return _shares(lattice.source, lattice.target, scores, 1 / scale, lattice.n_nodes)


def regrets(lattice: Lattice, scores: Floats | None = None) -> Floats:
    """(arcs,) how far the best path through each arc falls short of the best path of all."""
    scores = checked_scores(lattice, scores)
    before, after = best_beginnings(lattice, scores), best_completions(lattice, scores)
    return np.maximum(before[-1] - (before[lattice.source] + scores + after[lattice.target]), 0)


def best_beginnings(lattice: Lattice, scores: Floats) -> Floats:
    """(nodes,) the score of the best path from the start to each node."""
    return _viterbi(lattice.source, lattice.target, lattice.per_arc(scores), lattice.n_nodes)[0]


def best_completions(lattice: Lattice, scores: Floats) -> Floats:
    """(nodes,) the score of the best path from each node to the end."""
    return _backward(lattice.source, lattice.target, lattice.per_arc(scores), lattice.n_nodes)


def prune(
    lattice: Lattice,
    scores: Floats | None = None,
    *,
    beam: float | None = None,
    posterior: float | None = None,
    density: float | None = None,
    size: float = math.inf,
) -> Lattice:
    """Keep the best path, and the arcs that pass every test given.

    Args:
        beam: the arc lies on a path whose score is within this of the best.
        posterior: the arc's posterior is at least this.
        density: at most this many arcs remain for each second, by narrowing the beam.
        size: likewise, at most this many arcs remain in all.
    """
    scores = checked_scores(lattice, scores)
    keep = np.ones(lattice.n_arcs, np.bool_)
    if posterior is not None:
        keep &= posteriors(lattice, scores) >= posterior
    if density is not None:
        lattice.require_times()
        size = min(density * (lattice.times[-1] - lattice.times[0]), size)
    if beam is not None or size < lattice.n_arcs:
        regret = regrets(lattice, scores)
        if beam is not None:
            keep &= regret <= beam + _TIE
        if size < lattice.n_arcs:
            keep &= regret < np.partition(regret, int(size))[int(size)] - _TIE
    keep[best_path(lattice, scores)] = True
    return lattice.select(keep)


@compiled
def _viterbi(source: Ints, target: Ints, scores: Floats, n_nodes: int) -> tuple[Floats, Ints]:
    """Return each node's best score from the start, and the arc by which that enters."""
    best, entering = np.zeros(n_nodes, np.float64), np.zeros(n_nodes, np.int32)
    previous = 0
    for arc in range(len(source)):
        node, score = target[arc], best[source[arc]] + scores[arc]
        if node != previous or score >= best[node]:
            best[node], entering[node] = score, arc
        previous = node
    return best, entering


@compiled
def _best(source: Ints, target: Ints, scores: Floats, n_nodes: int) -> Ints:
    entering = _viterbi(source, target, scores, n_nodes)[1]
    path = np.zeros(len(entering), np.int32)
    node = first = len(entering) - 1
    while node > 0:
        path[first] = entering[node]
        node, first = source[entering[node]], first - 1
    return path[first + 1 :]


@compiled
def _backward(source: Ints, target: Ints, scores: Floats, n_nodes: int) -> Floats:
    best = np.zeros(n_nodes, np.float64)
    for node in range(n_nodes - 1):
        best[node] = -math.inf
    for arc in range(len(source) - 1, -1, -1):
        score = scores[arc] + best[target[arc]]
        if score > best[source[arc]]:
            best[source[arc]] = score
    return best


@compiled
def _shares(source: Ints, target: Ints, scores: Floats, factor: float, n_nodes: int) -> Floats:
    """The forward pass, with one exponential an arc: a softmax over the arcs into each node."""
    forward, shares = np.zeros(n_nodes, np.float64), np.zeros(len(source), np.float64)
    stop = 0
    for node in range(1, n_nodes):
        first, peak, total = stop, -math.inf, 0.0
        while stop < len(source) and target[stop] == node:
            shares[stop] = forward[source[stop]] + factor * scores[stop]
            peak = shares[stop] if shares[stop] > peak else peak
            stop += 1
        for arc in range(first, stop):
            shares[arc] = math.exp(shares[arc] - peak)
            total += shares[arc]
        for arc in range(first, stop):
            shares[arc] /= total
        forward[node] = peak + math.log(total)
    return shares


@compiled
def _spread(source: Ints, target: Ints, shares: Floats, n_nodes: int) -> None:
    """The backward pass: turn shares into posteriors, in place."""
    mass = np.zeros(n_nodes, np.float64)
    mass[-1] = 1.0
    for arc in range(len(source) - 1, -1, -1):
        shares[arc] *= mass[target[arc]]
        mass[source[arc]] += shares[arc]
