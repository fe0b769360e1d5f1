"""From aligned words to aligned phones, through a dictionary.

Words that are right give right phones. Each run of word errors is spelled out on both sides, with
the pronunciations that are nearest each other, and aligned by itself. So a homophone or another
pronunciation is no confusion, and the work grows with the errors, not with an utterance's length.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from rescorer.core.arrays import Bools, Floats, Ints, offsets_of, ragged_rows
from rescorer.core.phones import is_silence, is_vowel, phone_class
from rescorer.evaluation.alignment import HIT, Alignment
from rescorer.evaluation.edits import GAP, HRESULTS, Sequences, edit_columns

type Pronunciations = Mapping[str, Sequence[Sequence[str]]]

_MAX_TRIALS = 16  # Combinations of pronunciations that are tried for a run of errors.
# Against 7 for a gap: of equally long alignments, that which pairs like with like wins.
_SAME_CLASS, _BOTH_CONSONANTS, _UNLIKE = 9, 10, 13


@dataclass(frozen=True, eq=False)
class PhoneAlignment:
    """The phones of the same utterances as a word alignment.

    `ref_origins` and `hyp_origins` give, for each column, the column of the word that its reference
    and hypothesis phones came from, or `GAP`. Runs of errors with an `unknown` word are left out.
    """

    alignment: Alignment
    ref_origins: Ints
    hyp_origins: Ints
    unknown: tuple[str, ...]


def align_phones(words: Alignment, dictionary: Pronunciations | None) -> PhoneAlignment:
    """Spell out a word alignment. Without a dictionary, its labels are the phones."""
    if dictionary is None:
        columns = np.arange(len(words.reference))
        ref, hyp = np.where(np.stack([words.reference, words.hypothesis]) == GAP, GAP, columns)
        return PhoneAlignment(words, ref, hyp, ())
    lexicon = _Lexicon(words.labels, dictionary)
    wrong = words.edits != HIT
    opens = np.ones(len(wrong), bool)  # A run is one right word, or all of some adjacent errors.
    opens[1:] = ~(wrong[1:] & wrong[:-1]) | (np.diff(words.owners) > 0)
    runs = np.cumsum(opens) - 1
    unknown = np.append(lexicon.choices == 0, False)
    usable = ~np.isin(runs, runs[unknown[words.reference] | unknown[words.hypothesis]])

    right = np.flatnonzero(usable & ~wrong)
    spelled = lexicon.spelled.take(lexicon.firsts[words.reference[right]])
    hits, places = spelled.codes, np.repeat(right, spelled.lengths)
    errors = _align_runs(words, np.flatnonzero(usable & wrong), opens, lexicon)
    ref, hyp, ref_origins, hyp_origins = (
        np.concatenate(both) for both in zip((hits, hits, places, places), errors, strict=True)
    )
    origin = np.maximum(ref_origins, hyp_origins)
    order = np.argsort(runs[origin], kind="stable")
    bounds = offsets_of(np.bincount(words.owners[origin], minlength=len(words.bounds) - 1))
    return PhoneAlignment(
        Alignment(lexicon.phones, ref[order], hyp[order], bounds),
        ref_origins[order],
        hyp_origins[order],
        tuple(words.labels[code] for code in np.flatnonzero(unknown)),
    )


class _Lexicon:
    """Word w has `choices[w]` pronunciations: those of `spelled` from `firsts[w]` on."""

    def __init__(self, words: Sequence[str], dictionary: Pronunciations) -> None:
        codes: dict[str, int] = {}
        known = [dictionary.get(word, ()) for word in words]
        spelled = [
            [codes.setdefault(phone, len(codes)) for phone in phones if not is_silence(phone)]
            for phones in chain.from_iterable(known)
        ]
        self.phones = tuple(codes)
        self.choices = np.array([len(each) for each in known], np.int64)
        self.firsts = offsets_of(self.choices)
        self.spelled = Sequences(
            np.fromiter(chain.from_iterable(spelled), np.int32),
            offsets_of(np.array([len(each) for each in spelled], np.int64)),
        )

    def costs(self) -> Ints:
        """Return the cost of pairing any two phones, with a last row and column for a gap."""
        classes = np.array([phone_class(phone) for phone in self.phones], str)
        vowels = np.array([is_vowel(phone) for phone in self.phones], bool)
        costs = np.where(vowels[:, None] == vowels, _BOTH_CONSONANTS, _UNLIKE)
        costs[classes[:, None] == classes] = _SAME_CLASS
        np.fill_diagonal(costs, 0)
        return np.pad(costs, (0, 1), constant_values=HRESULTS.gap)


def _align_runs(
    words: Alignment, columns: Ints, opens: Bools, lexicon: _Lexicon
) -> tuple[Ints, Ints, Ints, Ints]:
    """Align every trial of every run, and keep each run's cheapest: phones, and their words."""
    codes = np.stack([words.reference[columns], words.hypothesis[columns]], axis=1)
    runs = Sequences(np.arange(len(columns)), np.append(np.flatnonzero(opens[columns]), len(codes)))
    run_of, trials, picks = _trials(runs, np.append(lexicon.choices, 1)[codes])
    sides, origins = [], []
    for code, pick in zip(codes[trials.codes].T, picks.T, strict=True):
        there = code != GAP
        spelled = lexicon.spelled.take(lexicon.firsts[code[there]] + pick[there])
        sides.append(Sequences(spelled.codes, spelled.bounds[offsets_of(there)[trials.bounds]]))
        origins.append(np.repeat(columns[trials.codes[there]], spelled.lengths))

    costs = lexicon.costs()
    ref, hyp, bounds = edit_columns(sides[0], sides[1], HRESULTS, costs)
    ref_origins, hyp_origins = np.full((2, len(ref)), GAP)
    ref_origins[ref != GAP], hyp_origins[hyp != GAP] = origins
    ranked = np.lexsort((np.diff(offsets_of(costs[ref, hyp])[bounds]), run_of))
    cheapest = ranked[np.searchsorted(run_of, np.arange(len(runs.lengths)))]
    kept = ragged_rows(bounds, cheapest)[0]
    return ref[kept], hyp[kept], ref_origins[kept], hyp_origins[kept]


def _trials(runs: Sequences, choices: Ints) -> tuple[Ints, Sequences, Ints]:
    """Repeat each run for each combination of its words' `choices`, of shape (columns, 2).

    Trial t of a run picks the digits of t, in the mixed radix of those choices. Returns each
    trial's run, its columns, and their picks.
    """

    def combinations(bits: Floats) -> Ints:
        return np.rint(np.exp2(np.minimum(bits, np.log2(_MAX_TRIALS)))).astype(np.int64)

    bits = np.append(0, np.cumsum(np.log2(choices)))
    edges = bits[2 * runs.bounds]
    counts = combinations(np.diff(edges))
    strides = combinations(bits[:-1].reshape(-1, 2) - np.repeat(edges[:-1], runs.lengths)[:, None])
    run_of = np.repeat(np.arange(len(counts)), counts)
    trials = runs.take(run_of)
    number = np.repeat(np.arange(len(run_of)) - offsets_of(counts)[run_of], trials.lengths)
    return run_of, trials, number[:, None] // strides[trials.codes] % choices[trials.codes]
