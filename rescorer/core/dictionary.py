"""A pronunciation dictionary, and how a word is found in it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from rescorer.core.phones import is_silence
from rescorer.core.spelling import Spelling
from rescorer.core.words import fold, is_marker, may_be_speech, spelled, without_variant

type Pronunciation = tuple[str, ...]
type DictionarySource = Callable[[Iterable[str]], Dictionary]
"""Returns a dictionary that has those of the given words that it knows."""


class Entry(NamedTuple):
    """One pronunciation. `output` is what a recognizer prints for the word: "" is nothing."""

    word: str
    phones: Pronunciation
    probability: float = 1.0
    output: str | None = None


def headword(word: str) -> str:
    """Return what a word is filed under. Under any `Spelling`, equal words share it."""
    if word.isascii():
        return without_variant(word).lower()
    return fold(word).replace("ß", "ss").replace("ı", "i").replace("i\u0307", "i")


class Dictionary(Mapping[str, tuple[Pronunciation, ...]]):
    """Each word's pronunciations, in the order in which lattices number them.

    A word finds the entries that are spelled as it is, or else those in another case. `spelling`
    is that of the whole dictionary, where the entries are a part of one.

    >>> words = Dictionary([Entry("Polish", ("p", "ow")), Entry("polish", ("p", "aa"))])
    >>> words["Polish"], words["POLISH(2)"]
    ((('p', 'ow'),), (('p', 'ow'), ('p', 'aa')))
    """

    def __init__(self, entries: Iterable[Entry] = (), spelling: Spelling | None = None) -> None:
        self._spelling = spelling
        self._entries: dict[str, list[Entry]] = {}
        for entry in entries:
            self._entries.setdefault(headword(entry.word), []).append(entry)

    def __getitem__(self, word: str) -> tuple[Pronunciation, ...]:
        if not (entries := self._find(word)):
            raise KeyError(word)
        return tuple(entry.phones for entry in entries)

    def __iter__(self) -> Iterator[str]:
        """Yield each word folded, or as it is spelled where that tells it from another."""
        for entries in self._entries.values():
            spellings = dict.fromkeys(spelled(entry.word) for entry in entries)
            yield from spellings if len(spellings) > 1 else map(self.spelling.key, spellings)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return bool(self._entries)

    @cached_property
    def spelling(self) -> Spelling:
        return self._spelling or Spelling.of({entry.word for entry in self.entries()})

    @cached_property
    def phones(self) -> frozenset[str]:
        """All the speech phones in use."""
        used = {phone for entry in self.entries() for phone in entry.phones}
        return frozenset(phone for phone in used if not is_silence(phone))

    def entries(self, words: Iterable[str] | None = None) -> list[Entry]:
        """Return the entries of all words, or of those among `words` that are known."""
        if words is None:
            return [entry for entries in self._entries.values() for entry in entries]
        found = {id(entry): entry for word in words for entry in self._find(word)}
        return list(found.values())

    def output(self, word: str) -> str | None:
        """Return what a recognizer prints for a word: "" is nothing, and None that it is unknown.

        `sil` and `sp` are words where each of their pronunciations has several speech phones.
        """
        if not (entries := self._find(word)):
            return None
        sizes = (sum(not is_silence(phone) for phone in entry.phones) for entry in entries)
        if is_marker(word) and not (may_be_speech(word) and min(sizes) > 1):
            return ""
        return word if entries[0].output is None else entries[0].output

    def is_marker(self, word: str) -> bool:
        """Whether a label stands for no word: by its entries, or without any by its spelling."""
        return is_marker(word) if (output := self.output(word)) is None else not output

    def contrasts(self, words: Iterable[str]) -> set[str]:
        """Return the spellings of those words that sound different in another case."""
        found: set[str] = set()
        for entries in (self._entries.get(key, ()) for key in set(map(headword, words))):
            spellings = {spelled(entry.word) for entry in entries}
            if len({frozenset(self[spelling]) for spelling in spellings}) > 1:
                found |= spellings
        return found

    def extended(self, other: Dictionary) -> Dictionary:
        """Add the words that only `other` has."""
        return Dictionary(self.entries() + [e for e in other.entries() if e.word not in self])

    def within(self, phones: Iterable[str]) -> Dictionary:
        """Keep the pronunciations whose speech phones are all among `phones`."""
        foreign = self.phones.difference(phones)
        kept = (entry for entry in self.entries() if foreign.isdisjoint(entry.phones))
        return Dictionary(kept, self._spelling)

    def _find(self, word: str) -> list[Entry]:
        if not (entries := self._entries.get(headword(word))):
            return []
        letters = spelled(word)
        if exact := [entry for entry in entries if spelled(entry.word) == letters]:
            return exact
        key = (replace(self.spelling, ss=True) if word.isupper() else self.spelling).key
        return [entry for entry in entries if key(entry.word) == key(word)]
