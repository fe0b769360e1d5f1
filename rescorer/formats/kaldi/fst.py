"""A lattice as Kaldi stores it, in either form, and the way to and from a `Lattice`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rescorer.core.arrays import Floats, Ints, ragged_spans
from rescorer.core.errors import RescoreError
from rescorer.core.jit import bare, compiled
from rescorer.formats.kaldi.decode_folder import Decoding
from rescorer.formats.kaldi.symbols import MAX_SYMBOL, SymbolTable
from rescorer.lattice import topology
from rescorer.lattice.divisions import Spans
from rescorer.lattice.graph import CYCLE, NO_PATH, NULL, Lattice, Scales
from rescorer.lattice.graph_scores import ASSUMED_SCALE, GRAPH_SCORES, KALDI_LM_SCALE
from rescorer.lattice.paths import best_path

FINAL = -1
"""The target of the arc that stands for a state's final weight."""
LARGEST_COST = 1e15
AGAIN = "write or copy the archive again"

_ASSUMED = Scales(lm=KALDI_LM_SCALE)
_MARGIN = 0.002  # Above the rounding of Kaldi's single precision, and of no other consequence.


class Fst(NamedTuple):
    """A weighted acceptor of words.

    Attributes:
        arcs: (3, arcs) int32: source, target and label. A final weight is an arc to `FINAL`.
        costs: (2, arcs) the graph's and the acoustic ones, which are negative logs.
        ids, spans: arc a has the transition ids `ids[spans[0, a]:spans[1, a]]`.
        is_compact: false if there is an arc for each frame.
        spellings: what the labels stand for, if the file had words and not their numbers.
    """

    start: int
    n_states: int
    arcs: Ints
    costs: Floats
    ids: Ints
    spans: Ints
    is_compact: bool = True
    spellings: tuple[str, ...] = ()


class LatticeBuilder:
    """Turns the FSTs of one archive into lattices."""

    def __init__(self, decoding: Decoding, symbols: SymbolTable | None) -> None:
        self._shift, self._scales = decoding.frame_shift, decoding.scales or _ASSUMED
        self._symbols = symbols
        self._comments = (GRAPH_SCORES, *(() if decoding.scales else (ASSUMED_SCALE,)))
        self._places = np.zeros(MAX_SYMBOL + 1, np.int32)  # Only the pages in use take memory.

    def build(self, name: str, key: str, fst: Fst) -> Lattice:
        """The FST's arrays become the lattice's."""
        if not fst.is_compact:
            fst = _compacted(fst)
        start, n_states, arcs, costs, ids, spans, _, spellings = fst
        times, labels = np.zeros(n_states + 1), np.empty(arcs.shape[1], np.int32)
        count, n_nodes = _put_in_form(arcs, costs, spans, start, times, self._shift)
        if count <= 0:
            raise RescoreError(CYCLE if count else NO_PATH)
        n_words = _number_labels(arcs, count, self._places, labels)
        return Lattice(
            name,
            times[:n_nodes],
            arcs[0, :count],
            arcs[1, :count],
            arcs[2, :count],
            np.zeros(count, np.int32),
            self._vocabulary(spellings, labels[:n_words].tolist()),
            {"acoustic": costs[1, :count], "lm": costs[0, :count]},
            self._scales,
            header={"UTTERANCE": key},
            comments=self._comments,
            transition_ids=Spans(ids, spans[0, :count], spans[1, :count]),
            origin=None if spellings else self._symbols,
        )

    def _vocabulary(self, spellings: tuple[str, ...], labels: list[int]) -> tuple[str, ...]:
        if spellings or not any(labels):
            return tuple((spellings or (NULL,))[label] for label in labels)
        if self._symbols is None:
            raise MissingSymbols("has numbers for words; give the graph's words.txt as --words")
        return self._symbols.spell(labels)


class MissingSymbols(RescoreError):
    """No lattice of the archive can be read."""


def to_fst(lattice: Lattice, symbols: SymbolTable | None) -> Fst:
    """Without `symbols`, the labels are spelled. Arcs are sorted by source.

    Kaldi knows no scale but the LM's, so all others go into the costs. In a rescored lattice the
    best path gets a margin, so that it also wins ties in Kaldi.
    """
    scales, acoustic = lattice.scales, lattice.scales.acoustic * lattice.scores["acoustic"]
    others = replace(scales, acoustic=0.0, lm=scales.lm or 1.0)
    costs = np.zeros((2, lattice.n_arcs + 1))
    costs[:, :-1] -= lattice.arc_scores(others) / others.lm, acoustic
    if lattice.is_rescored:
        costs[0, :-1] += _MARGIN
        costs[0, best_path(lattice)] -= _MARGIN
    if not np.abs(costs).max() < LARGEST_COST:
        raise RescoreError(f"a score is beyond ±{LARGEST_COST:g}; check the scales")
    label, spellings = lattice.word, lattice.vocabulary
    if symbols is not None:
        label, spellings = symbols.numbers(spellings)[label], ()
        if label.min() < 0:
            word = lattice.vocabulary[lattice.word[label.argmin()]]
            raise RescoreError(f"has no number for {word}; give one that has", symbols.path)
    end, none = lattice.n_nodes - 1, np.zeros(lattice.n_arcs, np.int64)
    ids = (lattice.transition_ids or Spans(np.zeros(0, np.int32), none, none)).padded(1)
    arcs = np.c_[[lattice.source, lattice.target, label], [end, FINAL, 0]].astype(np.int32)
    order = topology.group(arcs[0], end + 1)[0]
    spans = np.array([ids.start, ids.stop], np.int64)[:, order]
    return Fst(0, end + 1, arcs[:, order], costs[:, order], ids.values, spans, True, spellings)


def _compacted(fst: Fst) -> Fst:
    """Join each run of arcs that has no branch and at most one word, as Kaldi's `Factor` does.

    If most arcs have no cost, the lattice was compact before, and each cost starts an arc of it.
    """
    (source, target, label), size = fst.arcs, fst.n_states + 1
    follows = (label == 0) & (target != FINAL) & (source != fst.start)
    follows &= (np.bincount(source, minlength=size) == 1)[source]
    follows &= (np.bincount(target + 1, minlength=size) == 1)[source + 1]
    if 2 * (has_cost := fst.costs.any(axis=0)).sum() < len(has_cost):
        follows &= ~has_cost
    after = np.full(size, -1)
    after[source[follows]] = np.flatnonzero(follows)
    members, edges = _runs(np.flatnonzero(~follows), after[target])
    places, offsets = ragged_spans(*fst.spans[:, members])
    firsts, lasts = members[edges[:-1]], members[edges[1:] - 1]
    return fst._replace(
        arcs=np.array([source[firsts], target[lasts], label[firsts]]),
        costs=np.add.reduceat(fst.costs[:, members], edges[:-1], axis=1).copy(),
        ids=fst.ids[places],
        spans=np.array([offsets[edges[:-1]], offsets[edges[1:]]]),
    )


@compiled
def _runs(firsts: Ints, following: Ints) -> tuple[Ints, Ints]:
    """Follow each of `firsts` until -1. Returns the arcs run by run, and the runs' edges."""
    members, edges = np.empty(len(following), np.int64), np.zeros(len(firsts) + 1, np.int64)
    count = 0
    for run in range(len(firsts)):
        arc = firsts[run]
        while arc >= 0:
            members[count], arc, count = arc, following[arc], count + 1
        edges[run + 1] = count
    return members[:count], edges


@bare
def _join_finals(arcs: Ints, costs: Floats, spans: Ints, n_states: int) -> int:
    """Lead the final weights to a new state, and return the lattice's end.

    That is the new state, unless there is one final state and it has no weight.
    """
    count, finals, last = arcs.shape[1], 0, 0
    for arc in range(count):
        if arcs[1, arc] == FINAL:
            arcs[1, arc], finals, last = n_states, finals + 1, arc
    is_lone = finals == 1 < count and spans[0, last] == spans[1, last]
    if is_lone and costs[0, last] == 0 and costs[1, last] == 0:
        return arcs[0, last]
    return n_states


@compiled
def _put_in_form(
    arcs: Ints, costs: Floats, spans: Ints, start: int, times: Floats, shift: float
) -> tuple[int, int]:
    """As `connect`, in one call, since most lattices are small. Costs become scores.

    A node's time counts the transition ids on the way to it. Returns the numbers of arcs, which
    is -1 for a cycle, and of nodes.
    """
    end = _join_finals(arcs, costs, spans, len(times) - 1)
    order, n_nodes = topology.in_form(arcs[0], arcs[1], len(times), start, end)
    old_arcs, old_costs, old_spans = arcs.copy(), costs.copy(), spans.copy()
    for arc, old in enumerate(order):
        source, target = old_arcs[0, old], old_arcs[1, old]
        arcs[0, arc], arcs[1, arc], arcs[2, arc] = source, target, old_arcs[2, old]
        for row in range(2):
            costs[row, arc], spans[row, arc] = 0 - old_costs[row, old], old_spans[row, old]
        times[target] = max(times[target], times[source] + spans[1, arc] - spans[0, arc])
    for node in range(n_nodes):
        times[node] /= 1 / shift
    return len(order) if n_nodes >= 0 else -1, n_nodes


@bare
def _number_labels(arcs: Ints, count: int, places: Ints, labels: Ints) -> int:
    """Replace each label by its place in `labels`, and count those. `places` stays all zero."""
    found = 0
    for arc in range(count):
        label = arcs[2, arc]
        if not places[label]:
            labels[found], places[label], found = label, found + 1, found + 1
        arcs[2, arc] = places[label] - 1
    for place in range(found):
        places[labels[place]] = 0
    return found
