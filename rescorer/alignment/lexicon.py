"""From a lattice's words to a model's phones, and to the words that are printed for them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rescorer.core.arrays import Seconds
from rescorer.core.dictionary import Dictionary, DictionarySource
from rescorer.core.phone_sets import PhoneSet
from rescorer.core.phones import is_silence
from rescorer.core.words import is_marker, may_be_speech
from rescorer.hmm.forced import Pronunciations
from rescorer.hmm.models import SILENCE, PhoneModels
from rescorer.lattice.graph import Lattice

PAUSE: Pronunciations = ((SILENCE,),)

_LONGEST_PHONE: Seconds = 0.15  # As a median. The names of letters last twice as long.


class _Known(NamedTuple):
    pronunciations: Pronunciations
    output: str


class Lexicon:
    """A word's pronunciations come from the first source that has them in the model's phones."""

    def __init__(self, models: PhoneModels, sources: Sequence[DictionarySource]) -> None:
        self.models, self._sources = models, sources
        self._phones = PhoneSet(models.phones)
        self._known: dict[str, _Known] = {}

    def phone(self, label: str) -> int | None:
        """The index of the phone that a recognizer's label stands for, if the model has it."""
        return _index(self._phones.find_unit(label) or label, self.models.index)

    def pronounce(self, words: Sequence[str]) -> list[Pronunciations]:
        """Each word's pronunciations as phone indices; none for a word that is unknown."""
        return [known.pronunciations for known in self._look_up(words)]

    def pronounce_labels(
        self, labels: Sequence[str], lattice: Lattice | None = None
    ) -> list[Pronunciations]:
        """As `pronounce`, unless the labels are phones. `lattice` is one of such labels."""
        if not self._are_phones(labels if lattice is None else lattice.vocabulary, lattice):
            return self.pronounce(labels)
        phones = (SILENCE if is_marker(label) else self.phone(label) for label in labels)
        return [() if phone is None else ((phone,),) for phone in phones]

    def dictionary(self, words: Iterable[str]) -> Dictionary:
        """The sources' entries of these words, each from the first source that has it."""
        found, wanted = Dictionary(), list(words)
        for source in self._sources:
            wanted = [word for word in wanted if word not in found]
            found = Dictionary(found.entries() + source(wanted).entries(wanted))
        return found

    def outputs(self, words: Sequence[str]) -> dict[str, str]:
        """What is printed for those words of which a dictionary says more than their spelling."""
        pairs = zip(words, self._look_up(words), strict=True)
        return {
            word: known.output for word, known in pairs if known.output != _unknown(word).output
        }

    def with_outputs(self, lattice: Lattice) -> Lattice:
        """Return the lattice with the dictionaries' output symbols for its words."""
        outputs = self.outputs(lattice.vocabulary)
        if outputs == lattice.outputs or self._are_phones(lattice.vocabulary, lattice):
            return lattice
        return replace(lattice, outputs=outputs)

    def _look_up(self, words: Sequence[str]) -> list[_Known]:
        """Only finished entries are kept, so threads may share them."""
        found = {word: _unknown(word) for word in words if word not in self._known}
        wanted = list(filter(may_be_speech, found))
        for source in self._sources:
            if wanted:
                dictionary = source(wanted)
                usable = {w: known for w in wanted if (known := self._usable(w, dictionary))}
                wanted = [word for word in wanted if word not in usable]
                found |= usable
        self._known.update(found)
        return [self._known[word] for word in words]

    def _usable(self, word: str, dictionary: Dictionary) -> _Known | None:
        if (output := dictionary.output(word)) is None:
            return None
        named = [[self._phones.find(p) or p for p in phones] for phones in dictionary[word]]
        pronunciations = index_pronunciations(named, self.models.index)
        if not output and (is_marker(word) or not pronunciations):
            return _Known(PAUSE, "")
        return _Known(pronunciations, output) if pronunciations else None

    def _are_phones(self, labels: Sequence[str], lattice: Lattice | None) -> bool:
        """B may be a phone or a letter. Letters are words, of one character each, and long."""
        spoken = [label for label in labels if not is_marker(label)]
        if not spoken or sum(self.phone(label) is not None for label in spoken) < 0.9 * len(spoken):
            return False
        are_words = [bool(pronunciations) for pronunciations in self.pronounce(spoken)]
        if lattice is not None and _typical_duration(lattice) > _LONGEST_PHONE:
            return not any(are_words)
        return not all(are_words) or 4 * sum(len(label) > 1 for label in spoken) >= len(spoken)


def index_pronunciations(
    pronunciations: Iterable[Sequence[str]], index: Mapping[str, int]
) -> Pronunciations:
    """Number the phones of those pronunciations that have no phone outside `index`."""
    usable = []
    for names in pronunciations:
        phones = tuple(phone for name in names if (phone := _index(name, index)) is not None)
        if len(phones) == len(names):
            usable.append(phones)
    return tuple(dict.fromkeys(usable))


def _index(phone: str, index: Mapping[str, int]) -> int | None:
    return SILENCE if is_silence(phone) else index.get(phone)


def _unknown(word: str) -> _Known:
    return _Known(PAUSE, "") if is_marker(word) else _Known((), word)


def _typical_duration(lattice: Lattice) -> Seconds:
    durations = (lattice.ends - lattice.starts)[lattice.is_word]
    return float(np.median(durations)) if len(durations) else 0.0
