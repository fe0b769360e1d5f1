"""A set of hypotheses scored against references: the one result that every report is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Literal

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.words import Word
from rescorer.evaluation.alignment import (
    DEFAULT_RULES,
    HIT,
    Alignment,
    Rules,
    Vocabulary,
    align,
)
from rescorer.evaluation.confidence import normalised_cross_entropy
from rescorer.evaluation.edits import GAP
from rescorer.evaluation.significance import Difference, paired_bootstrap


@dataclass(frozen=True)
class Counts:
    """Totals of an alignment. Rates are percentages of the reference's length."""

    hits: int
    substitutions: int
    deletions: int
    insertions: int

    @property
    def length(self) -> int:
        return self.hits + self.substitutions + self.deletions

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def error_rate(self) -> float:
        return self._percent(self.errors)

    @property
    def correct(self) -> float:
        return self._percent(self.hits)

    @property
    def accuracy(self) -> float:
        return self._percent(self.hits - self.insertions)

    def _percent(self, count: int) -> float:
        return 100 * count / max(self.length, 1)


def total(alignment: Alignment) -> Counts:
    """Add up an alignment's counts."""
    return Counts(*alignment.counts.sum(axis=0).tolist())


@dataclass(frozen=True, eq=False)
class Score:
    """Utterance `names[k]` is pair k of `alignment`, and `hypotheses[k]` is what was recognised.

    The `missing` utterances had no hypothesis, and count as empty ones. The `unscored` hypotheses
    had no reference.
    """

    names: tuple[str, ...]
    hypotheses: tuple[Sequence[Word], ...]
    alignment: Alignment
    rules: Rules
    missing: tuple[str, ...]
    unscored: tuple[str, ...]

    @cached_property
    def counts(self) -> Counts:
        return total(self.alignment)

    @property
    def correct_utterances(self) -> int:
        return int(np.count_nonzero(self.alignment.errors == 0))

    @cached_property
    def empty(self) -> tuple[str, ...]:
        """The utterances whose hypothesis is there, but has no words where the reference has."""
        hits, substitutions, deletions, insertions = self.alignment.counts.T
        silent = np.flatnonzero((hits + substitutions + insertions == 0) & (deletions > 0))
        missing = set(self.missing)
        return tuple(self.names[k] for k in silent if self.names[k] not in missing)

    def of_words(self, field: Literal["start", "end", "confidence"]) -> Floats:
        """(columns,) a field of the hypothesis's word, or NaN where that or the word is missing."""
        values, read = np.full(len(self.alignment.hypothesis), np.nan), attrgetter(field)
        if any(read(words[0]) is not None for words in self.hypotheses if words):
            codes = Vocabulary(self.rules)
            found = [read(w) for words in self.hypotheses for w in words if codes[w.text] != GAP]
            values[self.alignment.hypothesis != GAP] = np.array(found, float)
        return values

    @cached_property
    def confidence_nce(self) -> float | None:
        """The normalised cross entropy of the confidences, where every word has one."""
        recognised = self.alignment.hypothesis != GAP
        if np.isnan(confidences := self.of_words("confidence")[recognised]).any():
            return None
        return normalised_cross_entropy(confidences, self.alignment.edits[recognised] == HIT)

    def against(self, baseline: Score) -> Difference:
        """Compare error rates with another system's on the same utterances."""
        if self.names != baseline.names:
            raise ValueError("the two scores must be of the same utterances, in the same order")
        ours = self.alignment
        return paired_bootstrap(ours.errors, baseline.alignment.errors, ours.lengths)


def score(
    references: Mapping[str, Sequence[Word]],
    hypotheses: Mapping[str, Sequence[Word]],
    rules: Rules = DEFAULT_RULES,
) -> Score:
    """Score every reference against the hypothesis of the same name.

    >>> score({"a": [Word("GO")], "b": [Word("STOP")]}, {"a": [Word("go")]}).counts
    Counts(hits=1, substitutions=0, deletions=1, insertions=0)
    """
    recognised = [hypotheses.get(name, ()) for name in references]
    spoken = [[word.text for word in words] for words in references.values()]
    decoded = [[word.text for word in words] for words in recognised]
    rules = rules.settled(spoken, decoded)
    alignment = align(spoken, decoded, rules)
    for pair, (_, places) in alignment.wordings.items():
        recognised[pair] = [recognised[pair][place] for place in places]
    missing = tuple(name for name in references if name not in hypotheses)
    unscored = tuple(name for name in hypotheses if name not in references)
    return Score(tuple(references), tuple(recognised), alignment, rules, missing, unscored)


@dataclass(frozen=True, eq=False)
class Comparison:
    """A system's score, and that of its baseline on the same utterances, if there is one."""

    system: Score
    baseline: Score | None = None

    @cached_property
    def difference(self) -> Difference | None:
        return self.system.against(self.baseline) if self.baseline else None

    @cached_property
    def changes(self) -> Ints:
        """Each utterance's errors less the baseline's: negative where it was fixed."""
        return self.system.alignment.errors - (self.baseline or self.system).alignment.errors
