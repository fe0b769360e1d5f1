"""Which phones a recognizer takes for which, and the pairs that are worth a classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rescorer.core.arrays import Ints
from rescorer.core.dictionary import Dictionary
from rescorer.core.phones import is_silence, phonetic_order
from rescorer.core.words import Word, vocabulary_of
from rescorer.evaluation.alignment import Alignment, Rules
from rescorer.evaluation.labels import speech_phones, spelling_of
from rescorer.evaluation.phone_alignment import align_phones
from rescorer.evaluation.scoring import score

DEFAULT_PAIRS = 100


class Pair(NamedTuple):
    """Two phones, and how often either was taken for the other."""

    first: str
    second: str
    confusions: int = 0


@dataclass(frozen=True, eq=False)
class Confusions:
    """`counts[r, h]` is how often `phones[r]` was recognised as `phones[h]`.

    One more column holds the deletions, and one more row the insertions. Phones are in the order
    of their phonetic classes.
    """

    phones: tuple[str, ...]
    counts: Ints

    @classmethod
    def from_alignment(cls, alignment: Alignment) -> Confusions:
        """Count the columns of aligned phone strings."""
        labels, ref, hyp = alignment.labels, alignment.reference, alignment.hypothesis
        order = sorted(range(len(labels)), key=lambda code: phonetic_order(labels[code]))
        size = len(labels) + 1
        counts = np.bincount(ref % size * size + hyp % size, minlength=size * size)
        ranks = np.ix_([*order, -1], [*order, -1])
        return cls(tuple(labels[code] for code in order), counts.reshape(size, size)[ranks])

    @classmethod
    def from_labels(cls, truth: Sequence[str], decided: Sequence[str]) -> Confusions:
        """Count a classifier's decisions: one true and one decided label for each segment."""
        if len(truth) != len(decided):
            raise ValueError(f"{len(truth)} true labels, but {len(decided)} decisions")
        labels, codes = np.unique([*truth, *decided], return_inverse=True)
        ref, hyp, bounds = codes[: len(truth)], codes[len(truth) :], np.array([0, len(truth)])
        return cls.from_alignment(Alignment(tuple(labels.tolist()), ref, hyp, bounds))

    @cached_property
    def _places(self) -> dict[str | None, int]:
        return {phone: place for place, phone in enumerate((*self.phones, None))}

    def count(self, ref: str | None, hyp: str | None) -> int:
        """Return one cell. None is a gap, and a phone that never occurred counts nothing."""
        known = ref in self._places and hyp in self._places
        return int(self.counts[self._places[ref], self._places[hyp]]) if known else 0

    def pairs(self, limit: int | None = DEFAULT_PAIRS, min_count: int = 1) -> list[Pair]:
        """Return the most confused pairs of speech phones, by substitutions both ways.

        Of two pairs with equal counts, that of the rarer phones comes first: a larger share of
        them goes wrong. Within a pair, the phones are in alphabetical order.
        """
        both_ways = self.counts[:-1, :-1] + self.counts[:-1, :-1].T
        spoken = self.counts[:-1].sum(axis=1)
        ranked = []
        for a, b in np.argwhere(np.triu(both_ways, 1) >= max(min_count, 1)):
            first, second = sorted((self.phones[a], self.phones[b]))
            if not is_silence(first) and not is_silence(second):
                ranked.append((-int(both_ways[a, b]), spoken[a] + spoken[b], first, second))
        return [Pair(first, second, -count) for count, _, first, second in sorted(ranked)[:limit]]


def phone_confusions(
    references: Mapping[str, Sequence[Word]],
    hypotheses: Mapping[str, Sequence[Word]],
    dictionary: Dictionary | None = None,
) -> Confusions:
    """Count phone confusions in the utterances that have both transcripts.

    Words become phones through `dictionary`. Without one, the labels are phones already.
    """
    files: Sequence[Mapping[str, Sequence[Word]]]
    files = [{name: words for name, words in references.items() if name in hypotheses}, hypotheses]
    if dictionary is None:
        files, rules = speech_phones(files, Rules())
    else:
        rules = Rules(spelling=spelling_of(list(map(vocabulary_of, files)), dictionary))
    words = score(files[0], files[1], rules).alignment
    return Confusions.from_alignment(align_phones(words, dictionary).alignment)
