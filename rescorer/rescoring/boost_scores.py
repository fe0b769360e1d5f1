"""The column that favours listed words and phrases."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rescorer.core.arrays import Floats
from rescorer.core.spelling import Spelling
from rescorer.core.words import is_marker
from rescorer.lattice.columns import columns_of, with_columns
from rescorer.lattice.graph import Lattice
from rescorer.lattice.histories import split_by_history
from rescorer.rescoring.language import BOOST, LanguageSource
from rescorer.scorers.arcs import PHONES

_LONG_WORD = 6  # Phones.

type Phrase = tuple[str, ...]


class BoostScores(LanguageSource):
    """An entry's weight goes on the arc of its last word. Entries may overlap.

    A short word is easily matched by chance, so by itself it gets only a share of its weight.
    """

    name = BOOST
    defaults = frozendict({BOOST: 4.5})

    def __init__(self, weights: Mapping[Phrase, float]) -> None:
        spelling = Spelling.of({word for phrase in weights for word in phrase})
        self._key = replace(spelling, cased=False).key  # Names have inner capitals of their own.
        self._weights, self._titles = dict[Phrase, float](), dict[Phrase, str]()
        self._by_first: dict[str, list[Phrase]] = {}
        for phrase, weight in weights.items():
            if keys := tuple(self._key(word) for word in phrase if not is_marker(word)):
                self._weights[keys], self._titles[keys] = weight, " ".join(phrase)
        for keys in self._weights:
            self._by_first.setdefault(keys[0], []).append(keys)

    @property
    def entries(self) -> list[str]:
        return list(self._titles.values())

    def score(self, lattice: Lattice, guide: Floats) -> Lattice:
        lattice, endings, which = self._matched(lattice)
        words, phrases = np.zeros((2, len(endings)))
        for number, entries in enumerate(endings):
            for entry in entries:
                (phrases if entry[1:] else words)[number] += self._weights[entry]
        share = np.minimum(columns_of(lattice).get(PHONES, _LONG_WORD) / _LONG_WORD, 1)
        return with_columns(lattice, {BOOST: share * words[which] + phrases[which]})

    def found(self, lattice: Lattice) -> set[str]:
        """The entries that lie on some path."""
        _, endings, which = self._matched(lattice)
        return {self._titles[phrase] for k in np.unique(which).tolist() for phrase in endings[k]}

    def _matched(self, lattice: Lattice) -> tuple[Lattice, list[list[Phrase]], np.ndarray]:
        """Split the nodes within phrases. Arc a then ends the entries `endings[which[a]]`."""
        keys = {word: self._key(word) for word in lattice.printed}
        present = set(keys.values())
        possible = {p for key in present for p in self._by_first.get(key, ()) if present >= {*p}}
        if all(len(phrase) == 1 for phrase in possible):
            singles = [(keys[word],) for word in lattice.printed]
            return lattice, [[each] * (each in possible) for each in singles], lattice.word
        openings = {phrase[:size] for phrase in possible for size in range(1, len(phrase) + 1)}

        def advance(history: Phrase, word: str) -> Phrase:
            """The longest run of last words that opens an entry."""
            history = *history, keys[word]
            while history and history not in openings:
                history = history[1:]
            return history

        start: Phrase = ()
        lattice, histories = split_by_history(lattice, start, advance, np.zeros(lattice.n_arcs))
        numbers = {history: k for k, history in enumerate(dict.fromkeys([start, *histories]))}
        endings = [[h[k:] for k in range(len(h)) if h[k:] in possible] for h in numbers]
        return lattice, endings, np.array([*map(numbers.get, histories)]) * lattice.is_word
