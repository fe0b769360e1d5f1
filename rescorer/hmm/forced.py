"""Forced alignment of a whole utterance to its word transcript."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from rescorer.core.arrays import Bools, Floats, Ints
from rescorer.core.jit import compiled
from rescorer.hmm.models import EDGE, SILENCE, STATES

type Pronunciations = Sequence[Sequence[int]]
"""One word's pronunciations, each as phone indices; none for an unknown word."""

type StateColumns = Callable[[Ints, Ints, Ints], Ints]
"""From n phones with their left and right neighbours to the (n, 3) columns of their states."""

MAX_CELLS = 1 << 30
"""Frames × states of the largest alignment: about five minutes of speech in one utterance."""
UNKNOWN = -1
"""The phone of a word with no pronunciation. It fits any frame nearly as well as the best state."""

_UNKNOWN_COST = 4.0
_BEAMS = (150.0, np.inf)
_NO_WORD = -1


@dataclass(frozen=True)
class ForcedAlignment:
    """An utterance's phones in order. Phone i lies in word `words[i]`, or -1 for a pause, and its
    states start at the frames `edges[STATES * i:][:STATES]`. The last edge is the end.
    """

    phones: Ints
    words: Ints
    edges: Ints

    @property
    def starts(self) -> Ints:
        """Each phone's first frame."""
        return self.edges[:-1:STATES]

    @property
    def ends(self) -> Ints:
        """The frame after each phone's last."""
        return self.edges[STATES::STATES]

    @property
    def word_edges(self) -> Ints:
        """(words, 2): each word's first frame, and the one after its last."""
        spoken = np.flatnonzero(self.words != _NO_WORD)
        firsts = spoken[np.diff(self.words[spoken], prepend=-1) != 0]
        lasts = spoken[np.diff(self.words[spoken], append=-1) != 0]
        return np.column_stack([self.starts[firsts], self.ends[lasts]])

    @property
    def states(self) -> Ints:
        """Each frame's HMM state, or -1 in an unknown word."""
        return np.repeat(np.maximum(states_of(self.phones), -1), np.diff(self.edges))


@dataclass(frozen=True)
class Transcript:
    """A transcript as a graph of phones, with every pronunciation and optional pauses.

    Node i may follow the nodes `sources[offsets[i]:offsets[i + 1]]`, where -1 is the start. The
    list after the last node's names the nodes that may end the utterance.
    """

    phones: Ints
    words: Ints
    offsets: Ints
    sources: Ints

    @classmethod
    def of(cls, words: Sequence[Pronunciations]) -> Transcript:
        """Build the graph of a word sequence."""
        return cls.of_graph([(place, place + 1, word) for place, word in enumerate(words)])

    @classmethod
    def of_graph(cls, arcs: Sequence[tuple[int, int, Pronunciations | None]]) -> Transcript:
        """Build it from the source, target and word of arcs that are sorted by target.

        They lead from node 0 to the last one's target, and a word of None is no word.
        """
        nodes: list[tuple[int, int, list[int]]] = [(SILENCE, _NO_WORD, [-1])]
        frontiers = {0: (frontier := [-1, 0])}
        for target, entering in groupby(enumerate(arcs), lambda numbered: numbered[1][1]):
            ends, passed = [], []
            for position, (source, _, pronunciations) in entering:
                if pronunciations is None or not frontiers.get(source):
                    passed += frontiers.get(source, [])
                    continue
                for pronunciation in pronunciations or [[UNKNOWN] * 4]:
                    before = frontiers[source]
                    for phone in pronunciation:
                        nodes.append((phone, position, before))
                        before = [len(nodes) - 1]
                    ends += before
            if ends:
                nodes.append((SILENCE, _NO_WORD, ends))
                passed = [*ends, len(nodes) - 1, *passed]
            frontiers[target] = frontier = list(dict.fromkeys(passed))
        phones, positions, sources = zip(*nodes, strict=True)
        lists = [*sources, [node for node in frontier if node >= 0]]
        offsets = np.cumsum([0, *map(len, lists)])
        return cls(np.array(phones), np.array(positions), offsets, np.concatenate(lists))

    def open_ended(self) -> Transcript:
        """Let the frames end after any phone."""
        sources = np.append(self.sources[: self.offsets[-2]], np.arange(len(self.phones)))
        return replace(self, offsets=np.append(self.offsets[:-1], len(sources)), sources=sources)

    def first_pronunciations(self) -> Ints:
        """The phones of each word's first pronunciation, with no pauses."""
        node, phones = self.sources[self.offsets[-2]], []
        while node >= 0 and self.words[node] != _NO_WORD:
            phones.append(self.phones[node])
            node = self.sources[self.offsets[node]]
        return np.array(phones[::-1], np.int64)

    def align(
        self, scores: Floats, stay: Floats, tied: StateColumns | None = None
    ) -> ForcedAlignment | None:
        """The best alignment to (frames, states) log scores, or None where none fits the frames.

        Where states are `tied`, the columns of `scores` are the tied states.
        """
        states = columns = states_of(self.phones)
        if len(scores) * len(states) > MAX_CELLS:
            return None
        if tied is not None:
            left, right = self.neighbours.T
            columns = np.where(states < 0, states, tied(left, self.phones, right).ravel())
        if UNKNOWN in self.phones:  # Its states are negative, so they index these last columns.
            anything = scores.max(axis=1, keepdims=True) - _UNKNOWN_COST
            scores = np.hstack([scores, *[anything] * STATES])
        chances = np.append(stay, [0.5] * STATES)[states]
        for beam in _BEAMS:
            path = _viterbi(
                scores, columns, *log_transitions(chances), self.offsets, self.sources, beam
            )
            if len(path):
                edges = np.flatnonzero(np.diff(path, prepend=-1, append=-1))
                nodes = path[edges[:-1:STATES]] // STATES
                return ForcedAlignment(self.phones[nodes], self.words[nodes], edges)
        return None

    @property
    def neighbours(self) -> Ints:
        """(nodes, 2): the phones before and after each node within its word, or `EDGE`."""
        source = self.sources[self.offsets[:-2]]
        joined = (source >= 0) & (self.words[source] == self.words) & (self.words != _NO_WORD)
        return np.column_stack(neighbours(self.phones, ~joined))


def neighbours(phones: Ints, first: Bools) -> tuple[Ints, Ints]:
    """Each phone's left and right neighbour, or `EDGE`, where `first` marks the words' starts."""
    padded, opens = np.concatenate(([EDGE], phones, [EDGE])), np.append(first, True)
    return np.where(opens[:-1], EDGE, padded[:-2]), np.where(opens[1:], EDGE, padded[2:])


def states_of(phones: Ints) -> Ints:
    """The HMM states of a phone sequence, in order."""
    return (STATES * np.asarray(phones, np.int64)[:, None] + np.arange(STATES)).ravel()


def log_transitions(stay: Floats) -> tuple[Floats, Floats]:
    """Log probabilities of staying in and of leaving each state."""
    return np.log(stay, dtype=np.float64), np.log1p(-stay, dtype=np.float64)


@compiled
def _viterbi(
    scores: Floats, states: Ints, stay: Floats, leave: Floats, offsets: Ints, sources: Ints,
    beam: float,
) -> Ints:  # fmt: skip
    """Each frame's position in `states`, or nothing if no path survives the beam."""
    frames, size = len(scores), len(states)
    reach = np.arange(size) + 1  # The furthest position that one step from here or before attains.
    for node in range(size // STATES):
        for source in sources[offsets[node] : offsets[node + 1]]:
            last = max(STATES * source + STATES - 1, 0)
            reach[last] = max(reach[last], STATES * node)
    for i in range(1, size):
        reach[i] = max(reach[i], reach[i - 1])

    back = np.empty((frames, size), np.uint16)  # How many positions back the best step began.
    value = np.full(size, -np.inf)
    low, high = 0, 0
    for t in range(frames):
        high = min(reach[high], size - 1)
        top = -np.inf
        for i in range(high, low - 1, -1):  # Downwards, so that `value` updates in place.
            best, origin = value[i] + stay[i], i
            if i % STATES:
                if value[i - 1] + leave[i - 1] > best:
                    best, origin = value[i - 1] + leave[i - 1], i - 1
            else:
                for k in range(offsets[i // STATES], offsets[i // STATES + 1]):
                    j = STATES * sources[k] + STATES - 1
                    if j < 0 and t == 0:
                        best = 0.0
                    elif j >= 0 and value[j] + leave[j] > best:
                        best, origin = value[j] + leave[j], j
            value[i] = best + scores[t, states[i]]
            back[t, i] = i - origin
            top = max(top, value[i])
        while low < high and value[low] < top - beam:
            value[low] = -np.inf
            low += 1
        while high > low and value[high] < top - beam:
            value[high] = -np.inf
            high -= 1

    position = -1
    for source in sources[offsets[-2] :]:
        j = STATES * source + STATES - 1
        if value[j] > (value[position] if position >= 0 else -np.inf):
            position = j
    path = np.empty(frames if position >= 0 else 0, np.int64)
    for t in range(len(path) - 1, -1, -1):
        path[t] = position
        position -= back[t, position]
    return path
