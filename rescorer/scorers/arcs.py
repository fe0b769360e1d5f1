"""Scoring a lattice's arcs: each distinct segment once, and costly scorers only where it counts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rescorer.arrays import Bools, Floats, Ints, distinct
from rescorer.features.recording import Recording
from rescorer.hmm.forced import neighbours
from rescorer.hmm.models import SILENCE
from rescorer.lattice.graph import Lattice
from rescorer.lattice.paths import posteriors, regrets
from rescorer.scorers.base import Scorer, Segments
from rescorer.scorers.cutting import NO_CUT, arc_frames, cut_arcs
from rescorer.scorers.lexicon import Lexicon
from rescorer.scorers.trellis import TrellisScorer

PHONES = "phones"
"""The column that counts an arc's phones. Its weight offsets scores that are summed over them."""

BEAM = 10.0
"""Once the aligner has spoken, an arc is in contention if a path within this of the best has it."""

_FAINT = 1e-4  # The least say that a scored arc has in what is neutral.


@dataclass(frozen=True, eq=False)
class ArcScores:
    """(arcs,) scores by scorer, with `PHONES`; and the words that have no pronunciation."""

    columns: Mapping[str, Floats]
    unknown: tuple[str, ...]


def score_arcs(
    lattice: Lattice,
    first_pass: Floats,
    recording: Recording,
    lexicon: Lexicon,
    aligner: TrellisScorer,
    scorers: Mapping[str, Scorer],
) -> ArcScores:
    """Sum each scorer's segment scores over each arc. `first_pass` is (arcs,) log probabilities.

    Scores are never positive, so zero would favour an arc that was not scored. An unknown word gets
    the posterior-weighted mean score of the other arcs in its frames. An arc out of contention gets
    the plain mean of those that are in it, which is lower.
    """
    cuts, pieces = cut_arcs(lattice, recording, lexicon, aligner)
    left, right = neighbours(pieces.phone, np.diff(pieces.cut, prepend=-1) != 0)
    one, segment = distinct(pieces.start, pieces.end - pieces.start, pieces.phone, left, right)
    unset = np.zeros(len(one), bool)
    segments = Segments(
        *(column[one] for column in (pieces.phone, pieces.start, pieces.end, left, right)),
        after_vowel=unset,
        before_vowel=unset,
        posterior=np.ones(len(one)),
    )
    spans, known, n_cuts = arc_frames(lattice, recording), cuts != NO_CUT, cuts.max() + 2

    def by_arc(values: Floats | Bools) -> Floats:
        return np.bincount(pieces.cut, values[segment], n_cuts)[cuts]

    def by_segment(values: Floats | Bools) -> Floats:
        by_cut = np.bincount(cuts[known], values[known], n_cuts)
        return np.bincount(segment, by_cut[pieces.cut], len(one))

    def completed(values: Floats, scored: Bools, say: Floats) -> Floats:
        return _with_neutral(values, scored, say, *spans, len(recording))

    say = posteriors(lattice, first_pass, 1.0) + _FAINT
    aligned = completed(by_arc(aligner.score(recording, segments)), known, say)
    guess = first_pass + aligner.weight * aligned
    posterior = posteriors(lattice, guess, 1.0)
    contends = known & (regrets(lattice, guess) <= BEAM) if aligner.weight else known
    segments = _in_context(replace(segments, posterior=by_segment(posterior)), lexicon)
    wanted, say = by_segment(contends) > 0, posterior + _FAINT

    columns = {PHONES: completed(by_arc(segments.phone != SILENCE), known, say)}
    for name, scorer in scorers.items():
        if scorer is aligner:
            columns[name] = aligned
            continue
        values = np.zeros(len(segments))
        if wanted.any():
            values[wanted] = scorer.score(recording, segments[wanted])
        sums = by_arc(values)
        columns[name] = completed(sums, contends, np.ones(lattice.n_arcs))
        if not known.all():
            columns[name][~known] = completed(sums, contends, say)[~known]
    strangers = np.unique(lattice.word[~known & (spans[1] > spans[0])])
    return ArcScores(columns, tuple(lattice.vocabulary[word] for word in strangers))


def _in_context(segments: Segments, lexicon: Lexicon) -> Segments:
    """Mark the vowels beside each segment. Across a word's edge, the likelier neighbours decide."""
    vowels, size = lexicon.models.vowels, int(segments.end.max(initial=0)) + 1
    votes = np.where(vowels[segments.phone], 1, -1) * (segments.posterior + 1e-30)
    ending = np.bincount(segments.end, votes * (segments.right == SILENCE), size) > 0
    opening = np.bincount(segments.start, votes * (segments.left == SILENCE), size) > 0
    return replace(
        segments,
        after_vowel=np.where(segments.left, vowels[segments.left], ending[segments.start]),
        before_vowel=np.where(segments.right, vowels[segments.right], opening[segments.end]),
    )


def _with_neutral(
    values: Floats, scored: Bools, say: Floats, starts: Ints, ends: Ints, frames: int
) -> Floats:
    """Give each arc that was not scored the scored arcs' mean score a frame, over its frames."""
    first, last, weights = starts[scored], ends[scored], say[scored]
    rates = values[scored] / (last - first)

    def over_time(amounts: Floats) -> Floats:
        steps = np.bincount(first, amounts, frames + 1) - np.bincount(last, amounts, frames + 1)
        return np.cumsum(steps)

    typical, faint = weights @ rates / max(weights.sum(), _FAINT), _FAINT / 100
    rate = (over_time(weights * rates) + faint * typical) / (over_time(weights) + faint)
    totals = np.concatenate(([0], np.cumsum(rate)))
    return np.where(scored, values, totals[ends] - totals[starts])
