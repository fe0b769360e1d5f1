"""The phones of a lattice's arcs: the recognizer's own where it gave them, else a dictionary's."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rescorer.alignment.aligner import Aligner
from rescorer.alignment.lexicon import PAUSE, Lexicon
from rescorer.alignment.timing import Chains, Timing
from rescorer.core.arrays import Bools, Floats, Ints, Rows, distinct, offsets_of, ragged_rows
from rescorer.features.frames import to_frames
from rescorer.hmm.chains import align_chains
from rescorer.hmm.forced import neighbours
from rescorer.hmm.models import SILENCE, STATES
from rescorer.lattice.graph import Lattice

NO_CUT = -1
_UNKNOWN_SCORE = -2.0  # Of a frame of an unknown word, while boundaries are placed: a fair match.


@dataclass(frozen=True, eq=False)
class Pieces(Rows):
    """Phones with their frames, in order. Each belongs to a cut: one way to divide one span."""

    cut: Ints
    phone: Ints
    start: Ints
    end: Ints


@dataclass(frozen=True, eq=False)
class ArcPronunciations:
    """Pronunciation p is `phones[offsets[p]:offsets[p + 1]]`, which is empty for a pause.

    Arc a has `counts[a]` of them from `firsts[a]`, and none if its word is unknown. `given` marks
    the arcs whose phones the recognizer gave; `marks` are their pieces, with the arc as the cut.
    """

    phones: Ints
    offsets: Ints
    firsts: Ints
    counts: Ints
    given: Bools
    marks: Pieces
    aligner: Aligner

    @classmethod
    def of(cls, lattice: Lattice, lexicon: Lexicon, aligner: Aligner) -> ArcPronunciations:
        pronounced = lexicon.pronounce_labels(lattice.vocabulary, lattice)
        words = [((),) if word == PAUSE else word for word in pronounced]
        listed = [phones for word in words for phones in word]
        firsts = offsets_of([*map(len, words)])
        given, marks = _recognizers_phones(lattice, lexicon)
        spoken = marks[marks.phone != SILENCE]
        sizes = np.bincount(spoken.cut, minlength=lattice.n_arcs)[given]
        return cls(
            np.append([phone for phones in listed for phone in phones], spoken.phone).astype(int),
            offsets_of(np.append([*map(len, listed)], sizes).astype(int)),
            np.where(given, len(listed) + np.cumsum(given) - 1, firsts[lattice.word]),
            np.where(given, 1, np.diff(firsts)[lattice.word]),
            given,
            marks,
            aligner,
        )

    @cached_property
    def chains(self) -> Chains:
        """The pronunciations as the aligner's states."""
        first = np.zeros(len(self.phones) + 1, bool)
        first[self.offsets] = True
        left, right = neighbours(self.phones, first[:-1])
        states = self.aligner.states(left, self.phones, right).ravel()
        return Chains(states, STATES * self.offsets, self.firsts, self.counts, _UNKNOWN_SCORE)

    def cut(self, timing: Timing, wanted: Bools, trellis: Floats) -> tuple[Ints, Pieces]:
        """Divide the wanted arcs into phones. Returns each arc's cut or `NO_CUT`, and the pieces.

        Arcs of one pronunciation and span share a cut. An aligner that leaves the recognizer's
        word boundaries alone leaves its phone boundaries too.
        """
        cuts, ready = np.full(len(wanted), NO_CUT), wanted & self.given & (self.aligner.slack == 0)
        cuts[ready] = np.flatnonzero(ready)
        arcs = np.flatnonzero(wanted & ~ready & (timing.end > timing.start))
        chain, start, end = timing.chain[arcs], timing.start[arcs], timing.end[arcs]
        one, group = distinct(chain, start, end - start)
        cuts[arcs] = len(wanted) + group
        ours = self._aligned(len(wanted), chain[one], start[one], end[one], trellis)
        pieces = self.marks[ready[self.marks.cut]] + ours
        pieces = replace(pieces, end=np.minimum(pieces.end, len(trellis)))
        return cuts, pieces[pieces.end > pieces.start]

    def _aligned(
        self, first_cut: int, chain: Ints, start: Ints, end: Ints, trellis: Floats
    ) -> Pieces:
        """Each cut is a pause, the pronunciation's phones and a pause. Any of them may be empty."""
        places, rows = ragged_rows(self.offsets, chain)
        states, spoken = self.chains.states.reshape(-1, STATES)[places].ravel(), np.diff(rows) > 0
        edges = STATES * np.append(rows[:-1][spoken], rows[-1])
        _, entries, exits = align_chains(
            trellis, states, edges, start[spoken], end[spoken], SILENCE
        )
        cut = np.repeat(np.arange(len(chain)), np.diff(rows) + 2)
        bounds = rows + 2 * np.arange(len(rows))
        lead, trail, inner = bounds[:-1], bounds[1:] - 1, np.arange(rows[-1]) + 1
        inner += 2 * np.repeat(np.arange(len(chain)), np.diff(rows))
        phone, begin = np.full((2, len(cut)), SILENCE)
        phone[inner], begin[inner] = self.phones[places], entries[::STATES]
        begin[lead], begin[trail] = start, end
        begin[trail[spoken]] = exits
        finish = np.roll(begin, -1)
        finish[trail] = end
        return Pieces(first_cut + cut, phone, begin, finish)


def _recognizers_phones(lattice: Lattice, lexicon: Lexicon) -> tuple[Bools, Pieces]:
    """The arcs whose `d=` fills their span with phones of our model, and those phones."""
    if (marks := lattice.phones) is None:
        return np.zeros(lattice.n_arcs, bool), Pieces(*np.zeros((4, 0), np.int64))
    known = [-1 if index is None else index for index in map(lexicon.phone, marks.labels)]
    phone, starts, ends = np.array(known)[marks.label], *to_frames([lattice.starts, lattice.ends])
    arc = np.repeat(np.arange(lattice.n_arcs), np.diff(marks.offsets))
    elapsed = np.concatenate(([0], np.cumsum(marks.durations)))
    origin = lattice.starts - elapsed[marks.offsets[:-1]]
    start, end = (to_frames(origin[arc] + times) for times in (elapsed[:-1], elapsed[1:]))
    filled = np.abs(to_frames(origin + elapsed[marks.offsets[1:]]) - ends) <= 1
    given = filled & (ends > starts) & (np.diff(marks.offsets) > 0)
    given[arc[phone < 0]] = False
    start, end = (np.clip(frames, starts[arc], ends[arc]) for frames in (start, end))
    return given, Pieces(arc, phone, start, end)[given[arc]]
