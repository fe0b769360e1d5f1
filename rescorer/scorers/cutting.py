"""Cutting a lattice's arcs into phones: by the recognizer's own alignment, else by ours."""

from dataclasses import dataclass, fields

import numpy as np

from rescorer.arrays import Bools, Ints, distinct, offsets_of, ragged_rows
from rescorer.features.frames import to_frames
from rescorer.features.recording import Recording
from rescorer.hmm.chains import align_chains
from rescorer.hmm.forced import neighbours
from rescorer.hmm.models import SILENCE, STATES
from rescorer.lattice.graph import Lattice
from rescorer.scorers.lexicon import Lexicon
from rescorer.scorers.trellis import TrellisScorer

NO_CUT = -1


@dataclass(frozen=True, eq=False)
class Pieces:
    """Phones with their frames, in order. Each belongs to a cut: one way to divide one span."""

    cut: Ints
    phone: Ints
    start: Ints
    end: Ints


def arc_frames(lattice: Lattice, recording: Recording) -> tuple[Ints, Ints]:
    """Each arc's first frame and the one after its last, within the recording."""
    frames = np.minimum(to_frames(lattice.times), len(recording))
    return frames[lattice.source], frames[lattice.target]


def cut_arcs(
    lattice: Lattice, recording: Recording, lexicon: Lexicon, aligner: TrellisScorer
) -> tuple[Ints, Pieces]:
    """Return each arc's cut, and the cuts' pieces. Arcs of one word and span share a cut.

    An arc has `NO_CUT` if it takes no time, or if its word is unknown.
    """
    starts, ends = arc_frames(lattice, recording)
    given, theirs = _given(lattice, lexicon, starts, ends)
    cuts = np.where(given, np.arange(lattice.n_arcs), NO_CUT)
    pronunciations = lexicon.pronounce_labels(lattice.vocabulary)
    ways = np.array([*map(len, pronunciations)])
    arcs = np.flatnonzero(~given & (ends > starts) & (ways[lattice.word] > 0))
    one, group = distinct(lattice.word[arcs], starts[arcs], (ends - starts)[arcs])
    cuts[arcs], one = lattice.n_arcs + group, arcs[one]

    spellings = [phones for word in pronunciations for phones in word]
    phones = np.array([phone for spelling in spellings for phone in spelling], np.int64)
    offsets = offsets_of([*map(len, spellings)])
    first = np.zeros(len(phones), bool)
    first[offsets[:-1]] = True
    left, right = neighbours(phones, first)
    states = aligner.states(left, phones, right)

    tried, groups = ragged_rows(offsets_of(ways), lattice.word[one])
    span = np.repeat(np.arange(len(one)), np.diff(groups))
    places, chains = ragged_rows(offsets, tried)
    start, end = starts[one][span], ends[one][span]
    totals, entries, exits = align_chains(
        aligner.trellis(recording), states[places].ravel(), STATES * chains, start, end, SILENCE
    )
    best = np.lexsort((-totals, span))[groups[:-1]]
    chosen, rows = ragged_rows(chains, best)

    # Each cut is a pause, its phones and a pause. Most of the pauses are empty, and go.
    cut = np.repeat(np.arange(len(one)), np.diff(rows) + 2)
    lead, trail = rows[:-1] + 2 * np.arange(len(one)), rows[1:] + 2 * np.arange(len(one)) + 1
    inner = np.ones(len(cut), bool)
    inner[lead] = inner[trail] = False
    phone, begin = np.full((2, len(cut)), SILENCE)
    phone[inner], begin[inner] = phones[places[chosen]], entries[STATES * chosen]
    pause = phone[lead + 1] == SILENCE
    begin[lead], begin[trail] = start[best], np.where(pause, end[best], exits[best])
    begin[lead[pause] + 1] = start[best][pause]
    finish = np.roll(begin, -1)
    finish[trail] = end[best]
    ours = Pieces(lattice.n_arcs + cut, phone, begin, finish)
    columns = [np.append(getattr(theirs, f.name), getattr(ours, f.name)) for f in fields(Pieces)]
    lasting = columns[3] > columns[2]
    return cuts, Pieces(*(column[lasting] for column in columns))


def _given(lattice: Lattice, lexicon: Lexicon, starts: Ints, ends: Ints) -> tuple[Bools, Pieces]:
    """The arcs whose `d=` fills their span with phones of our model, and those phones."""
    if (marks := lattice.phones) is None:
        return np.zeros(lattice.n_arcs, bool), Pieces(*np.zeros((4, 0), np.int64))
    known = [-1 if (phone := lexicon.phone(label)) is None else phone for label in marks.labels]
    phone = np.array(known)[marks.label]
    arc = np.repeat(np.arange(lattice.n_arcs), np.diff(marks.offsets))
    elapsed = np.concatenate(([0], np.cumsum(marks.durations)))
    origin = lattice.starts - elapsed[marks.offsets[:-1]]
    start, end = (to_frames(origin[arc] + times) for times in (elapsed[:-1], elapsed[1:]))
    filled = np.abs(to_frames(origin + elapsed[marks.offsets[1:]]) - ends) <= 1
    given = filled & (ends > starts) & (np.diff(marks.offsets) > 0)
    given[arc[phone < 0]] = False
    start, end = (np.clip(frames, starts[arc], ends[arc]) for frames in (start, end))
    return given, Pieces(*(column[given[arc]] for column in (arc, phone, start, end)))
