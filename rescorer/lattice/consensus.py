"""Minimum Bayes risk decoding, confusion networks and word confidences.

The method is that of Xu, Povey, Mangu and Zhu, "Minimum Bayes risk decoding and system combination
based on a recursion for edit distance" (2011). The whole lattice is aligned with a hypothesis,
whose words and the gaps around them are the slots. Each slot then takes its likeliest word, and
that repeats until nothing changes. So the result need not be a path of the lattice.

Two shortcuts make the work linear in the lattice's size: arcs of negligible posterior are left out,
and an arc is aligned only with slots that are within `REACH` words of it in time.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.core.jit import bare, compiled, pointer
from rescorer.core.words import Word
from rescorer.lattice.graph import Lattice
from rescorer.lattice.paths import best_path, checked_scores, entry_shares, path_words, posteriors
from rescorer.lattice.topology import group

REACH = 4
MAX_CELLS = 1 << 28  # Nodes times slots within reach, at sixteen bytes each.

_MAX_ROUNDS = 20
_NEGLIGIBLE = 1e-4  # The share of all posterior mass that may be left out.
_GAP = 0
_INSERTION_BIAS = 1e-5  # Makes a word take an empty slot sooner than fall between two.
_TIE = 1e-9  # Rounding must not choose between equal alignments.
_MATCH, _INSERT, _DELETE = range(3)


@dataclass(frozen=True, eq=False)
class ConfusionNetwork:
    """The lattice, pinched into slots. In entry e, `arc[e]` fills `slot[e]` with `mass[e]`.

    What a slot's masses leave of 1 is the probability that it holds no word. The hypothesis has
    its words in the odd slots. `expected_errors` is an upper bound on its expected edit distance.
    """

    lattice: Lattice
    n_slots: int
    slot: Ints
    arc: Ints
    mass: Floats
    expected_errors: float

    def slots(self) -> list[list[Word]]:
        """Return each slot's words, likeliest first, each with the times of its likeliest arc."""
        slot, arc, mass = _ranked(*self._candidates)
        slots: list[list[Word]] = [[] for _ in range(self.n_slots)]
        for index, word in zip(slot.tolist(), path_words(self.lattice, arc, mass), strict=True):
            slots[index].append(word)
        return slots

    def words(self) -> list[Word]:
        """Return each slot's likeliest word, unless no word is likelier. Times never overlap."""
        words = path_words(self.lattice, *self._winners[1:])
        if not self.lattice.is_timed:
            return words
        edges = np.maximum.accumulate(np.array([(w.start, w.end) for w in words], float).ravel())
        spans = zip(words, edges[::2].tolist(), edges[1::2].tolist(), strict=True)
        return [Word(word.text, start, end, word.confidence) for word, start, end in spans]

    @cached_property
    def _candidates(self) -> tuple[Ints, Ints, Floats]:
        """Each slot's distinct words: slot, likeliest arc and probability."""
        words, by_slot = self.lattice.word_class(self.arc), group(self.slot, self.n_slots)
        likeliest, mass = _merged(*by_slot, words, self.mass, len(self.lattice.vocabulary) + 1)
        return self.slot[likeliest], self.arc[likeliest], np.minimum(mass, 1.0)

    @cached_property
    def _winners(self) -> tuple[Ints, Ints, Floats]:
        slot, arc, mass = self._candidates
        beats_none = mass > 1 - np.bincount(slot, mass, self.n_slots)[slot]
        slot, arc, mass = _ranked(slot[beats_none], arc[beats_none], mass[beats_none])
        wins = np.diff(slot, prepend=-1) > 0
        return slot[wins], arc[wins], mass[wins]


def _ranked(slot: Ints, arc: Ints, mass: Floats) -> tuple[Ints, Ints, Floats]:
    order = np.lexsort((arc, -mass.round(9), slot))  # Homophones tie as they do in `best_path`.
    return slot[order], arc[order], mass[order]


def consensus(
    lattice: Lattice, scores: Floats | None = None, scale: float | None = None
) -> list[Word]:
    """Return the words of least expected error, with their posteriors as confidences."""
    return confusion_network(lattice, scores, scale).words()


def confusion_network(
    lattice: Lattice, scores: Floats | None = None, scale: float | None = None
) -> ConfusionNetwork:
    """Pinch the lattice around its consensus. `scores` and `scale` are as for `posteriors`."""
    scores = checked_scores(lattice, scores)
    path = best_path(lattice, scores)
    aligner, hypothesis = _Aligner(lattice, scores, scale, path), path[lattice.word_class(path) > 0]
    for _ in range(_MAX_ROUNDS):
        network = aligner.align(hypothesis)
        former, hypothesis = hypothesis, network._winners[1]
        if np.array_equal(lattice.word_class(former), lattice.word_class(hypothesis)):
            break
    return network


def confidences(
    lattice: Lattice, path: Ints, scores: Floats | None = None, scale: float | None = None
) -> Floats:
    """Return the posterior of each of a path's words, markers aside, as `path_words` takes them.

    It counts every arc of that word in that place, whatever its exact times or pronunciation.
    """
    hypothesis = path[lattice.word_class(path) > 0]
    network = _Aligner(lattice, checked_scores(lattice, scores), scale, path).align(hypothesis)
    wanted = _with_gaps(lattice.word_class(hypothesis))
    agrees = lattice.word_class(network.arc) == wanted[network.slot]
    return np.minimum(np.bincount(network.slot, network.mass * agrees, len(wanted))[1::2], 1.0)


def best_words(lattice: Lattice, confident: bool = True) -> list[Word]:
    """Return the best path's words, if `confident` with their posteriors as confidences."""
    path = best_path(lattice)
    return path_words(lattice, path, confidences(lattice, path) if confident else None)


def _with_gaps(words: Ints) -> Ints:
    slots = np.full(2 * len(words) + 1, _GAP, np.int32)
    slots[1::2] = words
    return slots


class _Aligner:
    """Aligns the likely part of one lattice with one hypothesis after another."""

    def __init__(self, lattice: Lattice, scores: Floats, scale: float | None, path: Ints) -> None:
        posterior = posteriors(lattice, scores, scale)
        floor, allowed = 1e-4, _NEGLIGIBLE * posterior.sum()
        while posterior @ (posterior < floor) > allowed:
            floor /= 10
        keep = posterior >= floor
        keep[path] = True
        self.lattice, self.arcs = lattice, np.flatnonzero(lattice.connected(keep))
        self.part = lattice.select(keep)
        self.shares = entry_shares(self.part, scores[self.arcs], scale)
        self.word = lattice.word_class(self.arcs)
        self.timed = self.part.is_timed and bool((self.part.starts <= self.part.ends).all())

    def align(self, hypothesis: Ints) -> ConfusionNetwork:
        """`hypothesis` has an arc of the whole lattice for each of its words."""
        lattice, part = self.lattice, self.part
        wanted = _with_gaps(lattice.word_class(hypothesis))
        width = min(len(wanted) + 1, 4 * REACH + 2) if self.timed else len(wanted) + 1
        if part.n_nodes * width > MAX_CELLS:
            raise RescoreError(f"a confusion network needs more than {MAX_CELLS:,} cells; prune it")
        ends = lattice.times[lattice.source[hypothesis]], lattice.times[lattice.target[hypothesis]]
        passed = np.searchsorted(np.maximum.accumulate(sum(ends) / 2), part.times)
        low = np.clip(2 * (passed - REACH), 0, len(wanted) + 1 - width)
        low[0], low[-1] = 0, len(wanted) + 1 - width
        costs, flow = np.zeros((2, part.n_nodes, width))
        slot, arc, mass = _align(
            part.source, part.target, self.word, self.shares, wanted, low, costs, flow
        )
        return ConfusionNetwork(
            lattice, len(wanted), slot, self.arcs[arc], mass, float(costs[-1, -1])
        )


@compiled
def _merged(
    order: Ints, first: Ints, word: Ints, mass: Floats, n_words: int
) -> tuple[Ints, Floats]:
    """For each word of each slot, its likeliest entry and its mass. Entries are grouped by slot."""
    likeliest, sums, count = np.empty(len(order), np.int32), np.zeros(len(order)), 0
    place = np.zeros(n_words, np.int32)  # From 1: where each word was last put.
    for slot in range(len(first) - 1):
        earlier = count
        for entry in order[first[slot] : first[slot + 1]]:
            if place[word[entry]] <= earlier:
                likeliest[count], count = entry, count + 1
                place[word[entry]] = count
            own = place[word[entry]] - 1
            sums[own] += mass[entry]
            if mass[entry] > mass[likeliest[own]]:
                likeliest[own] = entry
    return likeliest[:count], sums[:count]


@compiled
def _align(
    source: Ints,
    target: Ints,
    word: Ints,
    shares: Floats,
    wanted: Ints,
    low: Ints,
    costs: Floats,
    flow: Floats,
) -> tuple[Ints, Ints, Floats]:
    """Return the entries (slot, arc, mass) of the arcs that have a word.

    `costs[n, k]` becomes the expected edit distance between the paths to node n and the first
    `low[n] + k` slots, and `flow[n, k]` the probability that the alignment passes that point.
    """
    width, longest = costs.shape[1], len(wanted) + 1
    row, firsts = np.zeros(longest), np.zeros(len(source) + 1, np.int64)
    for arc in range(len(source)):
        firsts[arc + 1] = firsts[arc] + max(low[target[arc]] + width - low[source[arc]], 1)
    moves = np.empty(firsts[-1], np.int8)  # Each arc's, from the first slot of its source.
    for k in range(1, width):
        costs[0, k] = costs[0, k - 1] + (wanted[k - 1] != _GAP)
    for arc in range(len(source)):
        start, end, share = source[arc], target[arc], shares[arc]
        own = moves[firsts[arc] : firsts[arc + 1]]
        _extend(costs[start], word[arc], wanted[low[start] :], row[low[start] :], own)
        for k in range(width):
            pointer(costs[end])[k] += share * pointer(row)[low[end] + k]
    slots, arcs, masses = [np.int32(0)][:0], [0][:0], [0.0][:0]
    flow[-1, -1] = 1.0
    for arc in range(len(source) - 1, -1, -1):
        start, end, mass = source[arc], target[arc], 0.0
        before, after, shift = pointer(flow[start]), pointer(flow[end]), low[end] - low[start]
        for k in range(shift + width - 1, -1, -1):
            if k >= shift:
                mass += shares[arc] * after[k - shift]
            if mass == 0 or moves[firsts[arc] + k] == _DELETE:
                continue
            if moves[firsts[arc] + k] == _INSERT:
                before[k] += mass
            else:
                before[k - 1] += mass
                if word[arc] != _GAP:
                    slots.append(np.int32(low[start] + k - 1))
                    arcs.append(arc)
                    masses.append(mass)
            mass = 0.0
    return np.array(slots), np.array(arcs), np.array(masses)


@bare
def _extend(costs: Floats, word: int, wanted: Ints, row: Floats, moves: Ints) -> None:
    """One step of edit distance: a node's costs followed by a word, against a slot a move."""
    width, insertion = len(costs), 0.0 if word == _GAP else 1.0 + _INSERTION_BIAS
    known, slots = pointer(costs), pointer(wanted)
    best = row[0] = costs[0] + insertion
    moves[0] = _INSERT
    for k in range(1, len(moves)):
        delete = best + (slots[k - 1] != _GAP)
        match = known[k - 1] + (word != slots[k - 1]) if k <= width else math.inf
        insert = known[k] + insertion if k < width else math.inf
        best, move = (match, _MATCH) if match <= insert + _TIE else (insert, _INSERT)
        if delete < best - _TIE:
            best, move = delete, _DELETE
        pointer(row)[k], pointer(moves)[k] = best, move
