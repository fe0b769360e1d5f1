"""Scoring a lattice's arcs: each distinct segment once, and costly scorers only where it counts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rescorer.alignment.aligner import Aligner
from rescorer.alignment.cutting import NO_CUT, ArcPronunciations, Pieces
from rescorer.alignment.lexicon import Lexicon
from rescorer.alignment.placing import in_order, place_arcs
from rescorer.alignment.segments import Segments
from rescorer.alignment.timing import Timing
from rescorer.core.arrays import Bools, Floats, Ints, Seconds, distinct, offsets_of
from rescorer.features.frames import to_frames, to_seconds
from rescorer.features.recording import PART_FRAMES, Recording
from rescorer.hmm.forced import neighbours
from rescorer.hmm.models import EDGE
from rescorer.lattice.graph import Lattice
from rescorer.lattice.parts import parts
from rescorer.lattice.paths import posteriors, regrets
from rescorer.scorers.base import Scorer

PHONES = "phones"
"""The column that counts an arc's phones. Its weight offsets scores that are summed over them."""

BEAM = 8.0
"""An arc is in contention if, with the aligner's scores, a path within this of the best has it."""

_MARGIN: Seconds = 4.0
_LEAST_SHARE = 1e-4  # The least share that a scored arc has in a neutral score.


@dataclass(frozen=True, eq=False)
class ArcScores:
    """(arcs,) scores by scorer, with `PHONES`; and the words that have no pronunciation.

    `times` and `mismatch` are as in a `Placing`.
    """

    columns: Mapping[str, Floats]
    unknown: tuple[str, ...]
    times: Floats
    mismatch: float


def score_arcs(
    lattice: Lattice,
    first_pass: Floats,
    recording: Recording,
    lexicon: Lexicon,
    aligner: Aligner,
    scorers: Mapping[str, Scorer],
    rivals_only: bool = False,
) -> ArcScores:
    """Sum each scorer's segment scores over each arc. `first_pass` is (arcs,) log probabilities.

    Zero is no neutral score: where a scorer's scores are negative, it would favour an arc that was
    not scored. An unknown word gets the posterior-weighted mean score of the other arcs in its
    frames. An arc out of contention gets the plain mean of those that are in it, which is lower.
    With `rivals_only`, a segment that has no rival scores 0 but for the aligner.
    """
    score = partial(
        _score_span, lexicon=lexicon, aligner=aligner, scorers=scorers, rivals_only=rivals_only
    )
    if len(recording) <= PART_FRAMES:
        return score(lattice, first_pass, np.zeros(lattice.n_arcs, bool), recording)
    columns: dict[str, Floats] = {}
    times, unknown, mismatches = lattice.times.copy(), set[str](), []
    for part in parts(lattice, first_pass, float(to_seconds(PART_FRAMES)), _MARGIN):
        first, stop = to_frames([part.start, min(part.end, float(to_seconds(len(recording))))])
        found = score(part.lattice, part.scores, part.is_cut, recording.part(first, stop))
        arcs = part.arcs[part.is_own]
        for name, values in found.columns.items():
            columns.setdefault(name, np.zeros(lattice.n_arcs))[arcs] = values[part.is_own]
        moves = (found.times - part.lattice.times)[part.lattice.source[part.is_own]]
        times[lattice.source[arcs]] = lattice.starts[arcs] + moves
        unknown.update(found.unknown)
        mismatches.append((found.mismatch, stop - first))
    each, lengths = zip(*mismatches, strict=True)
    mismatch = float(np.average(each, weights=lengths))
    return ArcScores(columns, tuple(sorted(unknown)), in_order(lattice, times), mismatch)


def _score_span(
    lattice: Lattice,
    first_pass: Floats,
    is_cut: Bools,
    recording: Recording,
    lexicon: Lexicon,
    aligner: Aligner,
    scorers: Mapping[str, Scorer],
    rivals_only: bool,
) -> ArcScores:
    """An arc that `is_cut` has only a piece of its word here, and counts as an unknown one."""
    pronunciations = ArcPronunciations.of(lattice, lexicon, aligner)
    pronunciations.counts[is_cut] = 0
    trellis = aligner.trellis(recording)
    placing = place_arcs(lattice, first_pass, recording, pronunciations.chains, aligner)
    timing = placing.timing
    known, lasting = timing.chain >= 0, timing.end > timing.start

    def completed(values: Floats, scored: Bools, shares: Floats) -> Floats:
        return _with_neutral(values, scored & lasting, shares, timing, len(recording))

    aligned, phones = timing.score, np.diff(pronunciations.offsets)[timing.chain].astype(float)
    if not known.all():
        shares = posteriors(lattice, first_pass, 1.0) + _LEAST_SHARE
        aligned, phones = completed(aligned, known, shares), completed(phones, known, shares)
    aligned = aligned + timing.shift
    columns = {PHONES: phones} | {name: aligned for name in scorers if scorers[name] is aligner}
    if others := {name: scorer for name, scorer in scorers.items() if scorer is not aligner}:
        guess = first_pass + aligner.weight * aligned
        posterior = posteriors(lattice, guess, 1.0)
        contends = known & (regrets(lattice, guess) <= BEAM) if aligner.weight else known
        segments, by_arc = _segments(
            *pronunciations.cut(timing, contends, trellis), posterior, lexicon
        )
        wanted = _is_rivalled(segments) | (not rivals_only)
        for name, scorer in others.items():
            values = np.zeros(len(segments))
            if wanted.any():
                values[wanted] = scorer.score(recording, segments[wanted])
            sums = by_arc(values)
            columns[name] = completed(sums, contends, np.ones(lattice.n_arcs))
            if not known.all():
                columns[name][~known] = completed(sums, contends, posterior + _LEAST_SHARE)[~known]
    unknown = (lattice.vocabulary[w] for w in np.unique(lattice.word[~known & ~is_cut & lasting]))
    return ArcScores(columns, tuple(unknown), placing.times, placing.mismatch)


def _segments(
    cuts: Ints, pieces: Pieces, posterior: Floats, lexicon: Lexicon
) -> tuple[Segments, Callable[[Floats], Floats]]:
    """The distinct segments among the pieces, and a function that sums their values by arc."""
    left, right = neighbours(pieces.phone, np.diff(pieces.cut, prepend=-1) != 0)
    one, segment = distinct(pieces.start, pieces.end - pieces.start, pieces.phone, left, right)
    size, unset = cuts.max() + 2, np.zeros(len(one), bool)
    by_cut = np.bincount(cuts[cuts != NO_CUT], posterior[cuts != NO_CUT], size)
    segments = Segments(
        pieces.phone[one],
        pieces.start[one],
        pieces.end[one],
        left[one],
        right[one],
        after_vowel=unset,
        before_vowel=unset,
        posterior=np.bincount(segment, by_cut[pieces.cut], len(one)).astype(float),
    )

    def by_arc(values: Floats) -> Floats:
        return np.bincount(pieces.cut, values[segment], size).astype(float)[cuts]

    return _in_context(segments, lexicon), by_arc


def _in_context(segments: Segments, lexicon: Lexicon) -> Segments:
    """Mark the vowels beside each segment. Across a word's edge, the likelier neighbours decide."""
    vowels, size = lexicon.models.vowels, int(segments.end.max(initial=0)) + 1
    votes = np.where(vowels[segments.phone], 1, -1) * (segments.posterior + 1e-30)
    ending = np.bincount(segments.end, votes * (segments.right == EDGE), size) > 0
    opening = np.bincount(segments.start, votes * (segments.left == EDGE), size) > 0
    return replace(
        segments,
        after_vowel=np.where(segments.left, vowels[segments.left], ending[segments.start]),
        before_vowel=np.where(segments.right, vowels[segments.right], opening[segments.end]),
    )


def _is_rivalled(segments: Segments) -> Bools:
    """Whether another segment overlaps each, or most of the paths pass it by."""
    size = int(segments.end.max(initial=0)) + 1
    depth = np.cumsum(
        np.bincount(segments.start, None, size) - np.bincount(segments.end, None, size)
    )
    shared = offsets_of(depth > 1)
    return (shared[segments.end] > shared[segments.start]) | (segments.posterior < 0.5)


def _with_neutral(
    values: Floats, scored: Bools, shares: Floats, timing: Timing, frames: int
) -> Floats:
    """Give each arc that was not scored the scored arcs' mean score a frame, over its frames."""
    first, last, weights = timing.start[scored], timing.end[scored], shares[scored]
    rates = values[scored] / (last - first)

    def over_time(amounts: Floats) -> Floats:
        steps = np.bincount(first, amounts, frames + 1) - np.bincount(last, amounts, frames + 1)
        return np.cumsum(steps)

    typical, floor = weights @ rates / max(float(weights.sum()), _LEAST_SHARE), _LEAST_SHARE / 100
    rate = (over_time(weights * rates) + floor * typical) / (over_time(weights) + floor)
    totals = np.concatenate(([0], np.cumsum(rate)))
    return np.where(scored, values, totals[timing.end] - totals[timing.start])
