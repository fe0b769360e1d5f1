"""The word network of a first pass: a grammar, or a loop over words or phones."""

from dataclasses import dataclass
from functools import partial

from rescorer.core.errors import RescoreError
from rescorer.core.phone_sets import PhoneSet
from rescorer.core.phones import is_silence
from rescorer.core.words import fold, is_marker
from rescorer.formats.dictionary import Dictionary, english_dictionary
from rescorer.formats.files import PathLike
from rescorer.formats.lm.reader import read_lm
from rescorer.formats.transcripts import read_references, read_transcripts
from rescorer.hmm.network import WordNetwork, bigram_loop, estimate_bigram, lm_bigram, word_loop
lazy from rescorer.formats.networks import read_network


@dataclass(frozen=True)
class Language:
    """At most one of: a grammar, an n-gram model, and transcripts to estimate a bigram from."""

    grammar: PathLike | None
    lm: PathLike | None
    bigram: PathLike | None

    def words(self, dictionary: Dictionary) -> WordNetwork:
        """The grammar, or a loop: over the dictionary's words, and any others that `bigram` has."""
        if self.grammar:
            return read_network(self.grammar)
        words = {
            e.word
            for e in dictionary.entries()
            if not is_marker(e.word) or dictionary.output(e.word)
        }
        if self.lm:
            return _lm_loop(sorted(words), self.lm)
        if self.bigram:
            sentences = _sentences(self.bigram, dictionary)
            new = {fold(w): w for sentence in sentences for w in sentence if w not in dictionary}
            return _counted_loop(sorted(words.union(new.values())), sentences)
        return word_loop(sorted(words))

    def phones(self, phones: list[str], dictionary: Dictionary) -> WordNetwork:
        """Transcripts may be of phones or of words. Without any, the dictionary is one sentence."""
        if self.lm:
            return _lm_loop(phones, self.lm)
        if not self.bigram:
            return _counted_loop(phones, [[p for e in dictionary.entries() for p in e.phones]])
        labels = [[w.text for w in each] for each in read_transcripts(self.bigram).values()]
        distinct = {label for sentence in labels for label in sentence}
        find = PhoneSet(phones).find_unit
        if all(find(label) or is_silence(label) for label in distinct):
            return _counted_loop(phones, [[*filter(None, map(find, each))] for each in labels])
        known = dictionary.extended(english_dictionary(distinct))
        return _counted_loop(
            phones, [[p for w in words if w in known for p in known[w][0]] for words in labels]
        )


def _sentences(path: PathLike, dictionary: Dictionary) -> list[list[str]]:
    transcripts = read_references(path, None, lambda _: dictionary)
    return [[word.text for word in each] for each in transcripts.values()]


def _counted_loop(words: list[str], sentences: list[list[str]]) -> WordNetwork:
    index = {fold(word): number for number, word in enumerate(words)}
    index |= {word: number for number, word in enumerate(words)}
    keys = ([word if word in index else fold(word) for word in each] for each in sentences)
    numbered = [[index[key] for key in each if key in index] for each in keys]
    return bigram_loop(words, partial(estimate_bigram, numbered, len(words)))


def _lm_loop(words: list[str], path: PathLike) -> WordNetwork:
    lm = read_lm(path)
    if not (known := [word for word in words if lm.index(word) is not None]):
        raise RescoreError(f"has none of the recognizer's labels, such as {words[0]}", path)
    return bigram_loop(known, partial(lm_bigram, lm, known))
