"""The built-in recognizer: HMMs over a word network, giving lattices with phone times."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import chain, compress, islice, pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from rescorer.alignment.aligner import ScoresOnDemand
from rescorer.core.arrays import Bools, Floats, Ints, Seconds
from rescorer.core.errors import RescoreError
from rescorer.core.phones import is_silence
from rescorer.core.words import is_marker
from rescorer.decoding.search import Exits, SearchGraph, Tokens, link_exits, search
from rescorer.features.frames import FRAME_RATE, to_seconds
from rescorer.features.recording import PART_FRAMES
from rescorer.formats.dictionary import Dictionary
from rescorer.hmm.chains import align_chains
from rescorer.hmm.forced import StateColumns, log_transitions, neighbours, states_of
from rescorer.hmm.models import SILENCE, STATES, PhoneModels
from rescorer.hmm.network import MAX_LINKS, WordNetwork
from rescorer.lattice.divisions import Divisions
from rescorer.lattice.graph import NULL, Lattice, Scales, connect

type Scores = Floats | ScoresOnDemand

MAX_EXITS = 1 << 26
_SPARE_DENSITY = 1.5  # What is kept during the search, as a multiple of the lattice's density.
_NARROWING = 0.85
_TIE = 1e-4  # Rounding must not push the best path itself out of the lattice beam.


@dataclass(frozen=True)
class Beams:
    """How much to keep: by acoustic log likelihood below the best, and in arcs a second."""

    search: float = 250.0
    lattice: float = 120.0
    density: float = 400.0


class _Unit(NamedTuple):
    """A node of the search: a pronunciation, a pause (`NULL` with a phone) or a null."""

    word: str = NULL
    phones: tuple[int, ...] = ()
    variant: int = 0
    log_probability: float = 0.0

    @property
    def is_speech(self) -> bool:
        return any(phone != SILENCE for phone in self.phones)


class Recognizer:
    """A Viterbi beam search. A pause may come first, and after any word.

    The lattice holds, for each word and frame where it may end, the word's best start, linked to
    every word that may end just there and come before it. `models` give the phones and their
    transitions; where states are `tied`, a phone's states depend on its neighbours in the word.
    """

    def __init__(
        self,
        models: PhoneModels,
        network: WordNetwork,
        dictionary: Dictionary,
        scales: Scales,
        beams: Beams = Beams(),
        tied: StateColumns | None = None,
    ) -> None:
        if scales.acoustic <= 0:
            raise RescoreError("the acoustic scale of a first pass must be above 0")
        self.models, self.scales, self.beams, self._tied = models, scales, beams, tied
        choices = _pronunciations(network.vocabulary, dictionary, models)
        units, source, target, lm = _expand(network, choices)
        rank = _ranks(np.array([not unit.phones for unit in units]), source, target, lm)
        self._units = [units[node] for node in np.unique(rank, return_index=True)[1]]
        source, target = rank[source], rank[target]
        links = np.flatnonzero((source != target) | (source < sum(bool(u.phones) for u in units)))
        links = links[np.argsort(source[links], kind="stable")]
        source, target, self._lm = source[links], target[links], lm[links]

        own = [
            scales.pronunciation * unit.log_probability + scales.word_penalty * (unit.word != NULL)
            for unit in self._units
        ]
        self._graph = SearchGraph(
            spoken=sum(bool(unit.phones) for unit in self._units),
            state_offsets=STATES * np.cumsum([0, *(len(unit.phones) for unit in self._units)]),
            states=(columns := self._columns(self._units)),
            link_offsets=np.searchsorted(source, np.arange(len(self._units) + 1)),
            target=target,
            weight=(scales.lm * self._lm + np.array(own)[target]) / scales.acoustic,
        )
        phones = np.array([phone for unit in self._units for phone in unit.phones])
        self._stay = np.full(columns.max() + 1, 0.5)
        self._stay[columns] = models.stay[states_of(phones)]

    def decode(self, scores: Scores, name: str = "") -> Lattice | None:
        """Recognize (frames, states) log scores. None if no sentence fits into the frames."""
        if (exits := self._search(scores)) is None:
            return None
        arcs = self._link(exits, 1, self.beams.lattice, self.beams.density)[0]
        kept, ends = np.unique(arcs[:, :2], return_inverse=True)
        source, target = ends.reshape(-1, 2).T
        frames = np.searchsorted(exits.offsets, kept, "right") - 1
        units = [self._units[node] for node in exits.node[kept]]
        divisions = None
        if not {":", ","} & set("".join(self.models.phones)):  # d= has no escape.
            divisions = self._divisions(scores, units, exits.start[kept], frames).take(target)
        arc_scores = {"acoustic": exits.acoustic[kept][target], "lm": self._lm[arcs[:, 2]]}
        if any(unit.log_probability for unit in units):
            arc_scores["pronunciation"] = np.array([u.log_probability for u in units])[target]
        vocabulary, words = np.unique([unit.word for unit in units], return_inverse=True)
        draft = Lattice(
            name=name,
            times=to_seconds(frames),
            source=source,
            target=target,
            word=words[target],
            variant=np.array([unit.variant for unit in units])[target],
            vocabulary=tuple(vocabulary.tolist()),
            scores=arc_scores,
            scales=self.scales,
            divisions=divisions,
        )
        return connect(draft)

    def _columns(self, units: list[_Unit]) -> Ints:
        """The columns of scores of the units' states, in order."""
        phones = np.array([phone for unit in units for phone in unit.phones], np.int64)
        if self._tied is None:
            return states_of(phones)
        first = np.array([not place for unit in units for place in range(len(unit.phones))], bool)
        left, right = neighbours(phones, first)
        return self._tied(left, phones, right).ravel().astype(np.int64)

    def _search(self, scores: Scores) -> Exits | None:
        """Search within the beam; without one, if that leaves no path to the network's end."""
        frames, nodes = len(scores), len(self._units)
        exits = Exits.empty(frames, min((frames + 1) * nodes + len(self._graph.states), MAX_EXITS))
        for beam in (float(self.beams.search), np.inf):
            tokens, lattice_beam = Tokens.at_start(self._graph), self.beams.lattice
            for first in range(0, max(frames, 1), PART_FRAMES):
                if first:
                    wider = min(lattice_beam / _NARROWING, self.beams.lattice)
                    lattice_beam = self._prune(exits, tokens, first, wider)
                self._advance(tokens, exits, scores[first : first + PART_FRAMES], first, beam)
            first, last = exits.offsets[-2:]
            if first < last and exits.node[last - 1] == nodes - 1:
                return exits
        return None

    def _advance(
        self, tokens: Tokens, exits: Exits, scores: Floats, first: int, beam: float
    ) -> None:
        """Room is left for `_prune` to add an exit for each state."""
        if scores.shape[1] < len(self._stay):
            raise ValueError(f"expected scores of {len(self._stay)} states, got {scores.shape}")
        room = exits._replace(node=exits.node[: -len(tokens.value)])
        if not search(self._graph, tokens, room, scores, first, *log_transitions(self._stay), beam):
            change = "narrow" if beam < np.inf else "no sentence lies within the beam, so widen"
            raise RescoreError(
                f"the search passed its limit of {MAX_EXITS:,} word ends; "
                f"{change} --beam, or cut the recording into spans"
            )

    def _prune(self, exits: Exits, tokens: Tokens, frame: int, beam: float) -> float:
        """Keep the exits that lie within the beam of some token's own best path. Returns the beam.

        For that, each token is given an exit at this frame, as if all had the same score.
        """
        if not len(active := np.flatnonzero(tokens.value > -np.inf)):
            return beam
        count, offsets = exits.offsets[frame], exits.offsets[: frame + 2]
        offsets[-1] = count + len(active)
        ends = slice(count, offsets[-1])
        exits.node[ends] = np.searchsorted(self._graph.state_offsets, active, "right") - 1
        exits.start[ends], exits.acoustic[ends] = (
            tokens.entered_at[active],
            -tokens.entered_with[active],
        )
        exits.total[ends] = 0
        density = _SPARE_DENSITY * self.beams.density
        arcs, beam = self._link(exits._replace(offsets=offsets), len(active), beam, density)
        is_kept = np.zeros(count, bool)
        is_kept[arcs[:, 0]] = True
        kept = np.flatnonzero(is_kept)
        for values in exits[1:]:
            values[: len(kept)] = values[kept]
        offsets[:] = np.searchsorted(kept, offsets)
        return beam

    def _link(self, exits: Exits, finals: int, beam: float, density: float) -> tuple[Ints, float]:
        """Return the lattice's arcs and its beam, which is narrowed until they are few enough."""
        seconds = max(len(exits.offsets) / FRAME_RATE, 1)
        arcs = np.empty((int(min(density * seconds + 1, MAX_EXITS)), 3), np.int32)
        while (found := link_exits(self._graph, exits, finals, beam + _TIE, arcs)) < 0:
            if beam > 1:
                beam *= _NARROWING
            else:  # The best paths alone are more than were asked for.
                arcs = np.empty((2 * len(arcs), 3), np.int32)
        return arcs[:found], beam

    def _divisions(self, scores: Scores, units: list[_Unit], starts: Ints, ends: Ints) -> Divisions:
        """Align each unit to its span again, for the search keeps no phone boundaries."""
        cuts = np.unique(
            [0, *np.searchsorted(ends, np.arange(0, ends[-1], PART_FRAMES)), len(ends)]
        )
        spans = (slice(*span) for span in pairwise(cuts))
        timed = (self._timed_phones(scores, units[own], starts[own], ends[own]) for own in spans)
        return Divisions.of(chain.from_iterable(timed))

    def _timed_phones(
        self, scores: Scores, units: list[_Unit], starts: Ints, ends: Ints
    ) -> Iterator[Iterable[tuple[str, Seconds]]]:
        """A unit of one phone, which may be a very long pause, needs no scores."""
        sizes = np.array([len(unit.phones) for unit in units])
        durations, divided = np.repeat(ends - starts, sizes), sizes > 1
        if divided.any():
            first, edges = starts[divided].min(), np.cumsum([0, *sizes[divided]])
            # A state is left once whatever its length, so its self-loop is all that matters here.
            staying = log_transitions(self._stay)[0].astype(np.float32)
            trellis = scores[first : ends[-1]][:, : len(staying)] + staying
            states = self._columns(list(compress(units, divided))), STATES * edges
            spans = starts[divided] - first, ends[divided] - first
            begins = align_chains(trellis, *states, *spans)[1][::STATES]
            finishes = np.roll(begins, -1)
            finishes[edges[1:] - 1] = spans[1]
            durations[np.repeat(divided, sizes)] = finishes - begins
        labels = [self.models.phones[phone] for unit in units for phone in unit.phones]
        timed = zip(labels, to_seconds(durations).tolist(), strict=True)
        return (islice(timed, size) for size in sizes.tolist())


def _pronunciations(
    words: list[str], dictionary: Dictionary, models: PhoneModels
) -> dict[str | None, list[_Unit]]:
    """Each word's pronunciations. A marker that the dictionary lacks, such as <s>, is a null."""
    choices: dict[str | None, list[_Unit]] = {None: [_Unit()]}
    for word in words:
        units: dict[tuple[str, tuple[int, ...]], _Unit] = {}
        for variant, entry in enumerate(dictionary.entries([word]), 1):
            phones = tuple(
                SILENCE if is_silence(p) else models.index.get(p, -1) for p in entry.phones
            )
            label = word if entry.output is None or is_marker(word) else entry.output or NULL
            unit = _Unit(label, phones, variant, math.log(entry.probability))
            if -1 not in phones:  # Variants that differed only in a last pause are now one.
                twin = units.get((label, phones), unit)
                units[label, phones] = max(twin, unit, key=lambda each: each.log_probability)
        choices[word] = [*units.values()] or [_Unit()] * is_marker(word)
    if missing := [word for word in words if not choices[word]]:
        raise RescoreError(
            f"{len(missing)} word(s) have no pronunciation in the model's phones "
            f"({' '.join(models.phones)}), such as {', '.join(missing[:5])}; give them with --dict"
        )
    return choices


def _expand(
    network: WordNetwork, choices: dict[str | None, list[_Unit]]
) -> tuple[list[_Unit], Ints, Ints, Floats]:
    """Give each pronunciation and each pause a node. The first node starts, and the last ends."""
    pause = _Unit(phones=(SILENCE,))
    units, inner = [_Unit(), pause], [(0, 1)]
    # For each network node, and for a new start and end: where its units begin, and how many
    # of them can be entered. All of them can be left.
    first, entries = [], []
    for word in network.words:
        first.append(len(units))
        entries.append(len(choices[word]))
        spoken = [node for node, unit in enumerate(choices[word], len(units)) if unit.is_speech]
        units += choices[word] + [pause] * bool(spoken)
        inner += [(node, len(units) - 1) for node in spoken]
    start, end = len(first), len(first) + 1
    leaving = np.append(np.diff([*first, len(units)]), [2, 1])
    begin, entering = np.array([*first, 0, len(units)]), np.array([*entries, 1, 1])
    units.append(_Unit())

    source = np.append(network.source, [start, network.end])
    target = np.append(network.target, [network.start, end])
    copies = leaving[source] * entering[target]
    if copies.sum() > MAX_LINKS:
        raise RescoreError(f"the network has more links than the limit of {MAX_LINKS:,}; shrink it")
    link = np.repeat(np.arange(len(copies)), copies)
    copy = np.arange(len(link)) - (np.cumsum(copies) - copies)[link]
    left, entered = np.divmod(copy, entering[target[link]])
    into_pauses = np.array(inner).T
    return (
        units,
        np.append(begin[source[link]] + left, into_pauses[0]),
        np.append(begin[target[link]] + entered, into_pauses[1]),
        np.append(np.append(network.log_probability, [0, 0])[link], np.zeros(len(inner))),
    )


def _ranks(is_null: Bools, source: Ints, target: Ints, lm: Floats) -> Ints:
    """Number the nodes as `SearchGraph` wants them. Nulls that form a cycle become one."""
    silent = is_null[source] & is_null[target]
    source, target, count = source[silent], target[silent], len(is_null)
    links = coo_array((np.ones(len(source)), (source, target)), (count, count))
    group = connected_components(links, connection="strong")[1]
    cyclic = group[source] == group[target]
    if lm[silent][cyclic].any():
        raise RescoreError("the network has a cycle with probabilities but no word; remove it")
    sorter: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(group[is_null].tolist(), ()))
    for before, after in zip(group[source[~cyclic]], group[target[~cyclic]], strict=True):
        sorter.add(after, before)
    nulls = [each for each in sorter.static_order() if each not in (group[0], group[-1])]
    order = np.array([*group[~is_null], group[0], *nulls, group[-1]])
    return np.argsort(order)[group]
