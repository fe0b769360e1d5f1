"""One system's errors, taken apart: by phone, by word, by context and by speaker."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rescorer.core.arrays import Ints
from rescorer.core.phones import is_vowel
from rescorer.evaluation.alignment import HIT, Alignment
from rescorer.evaluation.confusions import Confusions
from rescorer.evaluation.edits import GAP
from rescorer.evaluation.phone_alignment import PhoneAlignment
from rescorer.evaluation.scoring import Counts, Score

#: The reference's label and the hypothesis's. None is a gap.
type Confusion = tuple[str | None, str | None]

#: No vowel beside the phone, one before it, one after it, and both.
CONTEXTS = ("NV", "PV", "FV", "PV+FV")


@dataclass(frozen=True, eq=False)
class Analysis:
    """A score of words, with the same utterances aligned as phones."""

    score: Score
    phones: PhoneAlignment

    @cached_property
    def confusions(self) -> Confusions:
        return Confusions.from_alignment(self.phones.alignment)

    @cached_property
    def word_errors(self) -> Counter[Confusion]:
        """How often each substitution, deletion and insertion of a word was made."""
        words = self.score.alignment
        return Counter({error: len(where) for error, where in error_columns(words).items()})

    @cached_property
    def contexts(self) -> Ints:
        """Each phone column's index into `CONTEXTS`, by its neighbours in the reference."""
        phones = self.phones.alignment
        spoken = np.flatnonzero(phones.reference != GAP)
        vowel = np.array([is_vowel(label) for label in phones.labels], bool)[
            phones.reference[spoken]
        ]
        adjacent = np.diff(phones.owners[spoken]) == 0
        contexts = np.full(len(phones.reference), GAP, np.int8)
        contexts[spoken] = 0
        contexts[spoken[1:]] += vowel[:-1] & adjacent
        contexts[spoken[:-1]] += 2 * (vowel[1:] & adjacent)
        return contexts

    def by_context(self) -> dict[str, Counts]:
        """Count the reference's phones in each context. An insertion has none."""
        edits = self.phones.alignment.edits
        return {
            name: Counts(*np.bincount(edits[self.contexts == place], minlength=4).tolist())
            for place, name in enumerate(CONTEXTS)
        }

    @cached_property
    def errors_in_context(self) -> Counter[tuple[Confusion, str]]:
        """How often each spoken phone went wrong in each way and context."""
        return Counter(
            (error, CONTEXTS[context])
            for error, columns in error_columns(self.phones.alignment).items()
            if error[0] is not None
            for context in self.contexts[columns].tolist()
        )

    def by_speaker(self, speakers: Mapping[str, str]) -> dict[str, Counts]:
        """Add up the word counts of each speaker's utterances."""
        names, places = np.unique(
            [speakers[name] for name in self.score.names], return_inverse=True
        )
        totals = np.zeros((len(names), 4), np.int64)
        np.add.at(totals, places, self.score.alignment.counts)
        return {
            name: Counts(*row) for name, row in zip(names.tolist(), totals.tolist(), strict=True)
        }


def error_columns(alignment: Alignment) -> dict[Confusion, list[int]]:
    """Return the columns in which each error occurs."""
    wrong = np.flatnonzero(alignment.edits != HIT)
    labels = np.array([*alignment.labels, None], object)
    errors = zip(
        labels[alignment.reference[wrong]], labels[alignment.hypothesis[wrong]], strict=True
    )
    columns: dict[Confusion, list[int]] = {}
    for error, column in zip(errors, wrong.tolist(), strict=True):
        columns.setdefault(error, []).append(column)
    return columns
