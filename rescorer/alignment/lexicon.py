"""From a lattice's words to a model's phones."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from rescorer.core.phones import base_phone, is_silence
from rescorer.core.words import is_marker
from rescorer.formats.dictionary import Dictionary
from rescorer.hmm.forced import Pronunciations
from rescorer.hmm.models import SILENCE, PhoneModels

type DictionarySource = Callable[[Iterable[str]], Dictionary]
"""Returns a dictionary that has those of the given words that it knows."""

PAUSE: Pronunciations = ((SILENCE,),)


class Lexicon:
    """A word's pronunciations come from the first source that has them in the model's phones."""

    def __init__(self, models: PhoneModels, sources: Sequence[DictionarySource]) -> None:
        self.models, self._sources = models, sources
        self._usable = partial(index_pronunciations, index=models.index)
        self._known: dict[str, Pronunciations] = {}

    def phone(self, label: str) -> int | None:
        """The index of the phone that a recognizer's label stands for, if the model has it."""
        return _index(label, self.models.index)

    def pronounce(self, words: Sequence[str]) -> list[Pronunciations]:
        """Each word's pronunciations as phone indices; none for a word that is unknown."""
        wanted = [word for word in dict.fromkeys(words) if word not in self._known]
        self._known |= {word: PAUSE if is_marker(word) else () for word in wanted}
        for source in self._sources:
            if wanted := [word for word in wanted if not self._known[word]]:
                dictionary = source(wanted)
                self._known |= {word: self._usable(dictionary.get(word, ())) for word in wanted}
        return [self._known[word] for word in words]

    def pronounce_labels(self, labels: Sequence[str]) -> list[Pronunciations]:
        """As `pronounce`, unless the labels are phones: B may be either, but AA and IY tell."""
        spoken = [label for label in labels if not is_marker(label)]
        phones = [phone for label in spoken if (phone := self.phone(label)) is not None]
        vowels = {label for label in spoken if self.models.vowels[self.phone(label) or SILENCE]}
        if len(phones) < 0.9 * len(spoken) or all(
            word in self._sources[0]([word]) for word in vowels
        ):
            return self.pronounce(labels)
        return [PAUSE if is_marker(label) else self._usable([(label,)]) for label in labels]


def index_pronunciations(
    pronunciations: Iterable[Sequence[str]], index: Mapping[str, int]
) -> Pronunciations:
    """Number the phones of those pronunciations that have no phone outside `index`."""
    usable = []
    for labels in pronunciations:
        phones = tuple(phone for label in labels if (phone := _index(label, index)) is not None)
        if len(phones) == len(labels):
            usable.append(phones)
    return tuple(dict.fromkeys(usable))


def _index(label: str, index: Mapping[str, int]) -> int | None:
    return SILENCE if is_silence(label) else index.get(label, index.get(base_phone(label)))
