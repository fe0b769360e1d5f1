"""Examples of errors: the words around them, and the stretch of audio that holds them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rescorer.core.arrays import Ints, Seconds, offsets_of
from rescorer.evaluation.alignment import HIT
from rescorer.evaluation.analysis import Analysis, Confusion, error_columns
from rescorer.evaluation.edits import GAP

_EXAMPLES = 4
_CONTEXT_WORDS = 4
_SHORT_WORDS = 30
_MAX_WORDS = 80
_MARGIN: Seconds = 0.2


class Clip(NamedTuple):
    """A stretch of an utterance. Without an end, it is the whole."""

    name: str
    start: Seconds = 0.0
    end: Seconds | None = None


class Token(NamedTuple):
    """A column of aligned words. With neither word, it stands for some that are left out."""

    reference: str | None = None
    hypothesis: str | None = None
    is_focus: bool = False


class Excerpt(NamedTuple):
    """Some words of the utterance `clip.name`."""

    tokens: list[Token]
    clip: Clip


class Examples:
    """Finds examples in one system's output."""

    def __init__(self, analysis: Analysis) -> None:
        self._score, self._words = analysis.score, analysis.score.alignment
        self._phones = analysis.phones
        self._word_errors = error_columns(self._words)
        self._phone_errors = error_columns(self._phones.alignment)
        self._hyp_words_before = offsets_of(self._words.hypothesis != GAP)

    def of_words(self, error: Confusion) -> list[Excerpt]:
        """Return a few instances of a word error."""
        return [self._around([column]) for column in _spread(self._word_errors.get(error, ()))]

    def of_phones(self, error: Confusion) -> list[Excerpt]:
        """Return a few instances of a phone error, as the words that hold it."""
        origins = dict.fromkeys(
            frozenset((self._phones.ref_origins[column], self._phones.hyp_origins[column])) - {GAP}
            for column in self._clearest(self._phone_errors.get(error, []))
        )
        return [self._around(sorted(columns)) for columns in origins]

    def of_utterance(self, place: int) -> Excerpt:
        """Return an utterance, without its long stretches of right words."""
        columns = np.arange(*self._words.bounds[place : place + 2])
        if len(columns) > _SHORT_WORDS and (self._words.edits[columns] != HIT).any():
            wrong = columns[self._words.edits[columns] != HIT]
            near = wrong[:, None] + np.arange(-_CONTEXT_WORDS, _CONTEXT_WORDS + 1)
            columns = np.intersect1d(columns, near)
        return Excerpt(self._tokens(place, columns[:_MAX_WORDS]), Clip(self._score.names[place]))

    def _clearest(self, columns: list[int]) -> Sequence[int]:
        """An error between two right phones shows a confusion best."""
        sides = np.array(columns, int)[:, None] + [-1, 1]
        noise = (self._phones.alignment.edits.take(sides, mode="clip") != HIT).sum(axis=1)
        order = np.argsort(noise, kind="stable")[: max(_EXAMPLES, np.sum(noise == 0))]
        return _spread([columns[k] for k in order])

    def _around(self, focus: Sequence[int]) -> Excerpt:
        place = int(self._words.owners[focus[0]])
        first, last = self._words.bounds[place : place + 2]
        low, high = max(first, focus[0] - _CONTEXT_WORDS), min(last, focus[-1] + _CONTEXT_WORDS + 1)
        tokens = self._tokens(place, np.arange(low, high)[:_MAX_WORDS], focus)
        return Excerpt(tokens, self._clip(place, focus))

    def _tokens(self, place: int, columns: Ints, focus: Sequence[int] = ()) -> list[Token]:
        words, tokens = self._words, []
        expected, last = words.bounds[place : place + 2]
        for column in columns.tolist():
            if column != expected:
                tokens.append(Token())
            ref, hyp = words.reference[column], words.hypothesis[column]
            tokens.append(Token(words.label(ref), words.label(hyp), column in focus))
            expected = column + 1
        return tokens if expected == last else [*tokens, Token()]

    def _clip(self, place: int, focus: Sequence[int]) -> Clip:
        """The recognised words' own times. A deleted word's clip spans its two neighbours."""
        name, before = self._score.names[place], self._hyp_words_before
        offset = before[self._words.bounds[place]]
        first = before[focus[0]] - offset - (self._words.hypothesis[focus[0]] == GAP)
        words = self._score.counted_words(place)[max(first, 0) : before[focus[-1]] - offset + 1]
        if not words or words[0].start is None or words[-1].end is None:
            return Clip(name)
        return Clip(name, max(0.0, words[0].start - _MARGIN), words[-1].end + _MARGIN)


def _spread(columns: Sequence[int]) -> Sequence[int]:
    """Take evenly from the whole set, so that the examples are not all one speaker's."""
    return columns[:: max(1, len(columns) // _EXAMPLES)][:_EXAMPLES]
