"""The word network of a first pass: a grammar, or a loop over words or phones."""

from dataclasses import dataclass
from functools import partial

from rescorer.core.errors import RescoreError
from rescorer.core.phones import base_phone, is_silence
from rescorer.core.words import fold, is_marker
from rescorer.formats.dictionary import Dictionary, english_dictionary
from rescorer.formats.files import PathLike
from rescorer.formats.lm.reader import read_lm
from rescorer.formats.transcripts import read_transcripts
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
        entries = reversed(dictionary.entries())
        words = {fold(entry.word): entry.word for entry in entries if not is_marker(entry.word)}
        if self.lm:
            return _lm_loop(sorted(words.values()), self.lm)
        if self.bigram:
            sentences = _sentences(self.bigram)
            words = {fold(word): word for sentence in sentences for word in sentence} | words
            return _counted_loop(sorted(words.values()), sentences)
        return word_loop(sorted(words.values()))

    def phones(self, phones: list[str], dictionary: Dictionary) -> WordNetwork:
        """Transcripts may be of phones or of words. Without any, the dictionary is one sentence."""
        if self.lm:
            return _lm_loop(phones, self.lm)
        if not self.bigram:
            return _counted_loop(phones, [[p for e in dictionary.entries() for p in e.phones]])
        labels = _sentences(self.bigram)
        distinct = {label for sentence in labels for label in sentence}
        if all(base_phone(label) in phones or is_silence(label) for label in distinct):
            return _counted_loop(phones, [list(map(base_phone, sentence)) for sentence in labels])
        known = dictionary.extended(english_dictionary(distinct))
        return _counted_loop(
            phones, [[p for w in words if w in known for p in known[w][0]] for words in labels]
        )


def _sentences(path: PathLike) -> list[list[str]]:
    return [[word.text for word in each] for each in read_transcripts(path).values()]


def _counted_loop(words: list[str], sentences: list[list[str]]) -> WordNetwork:
    index = {fold(word): number for number, word in enumerate(words)}
    numbered = [[index[key] for key in map(fold, each) if key in index] for each in sentences]
    return bigram_loop(words, partial(estimate_bigram, numbered, len(words)))


def _lm_loop(words: list[str], path: PathLike) -> WordNetwork:
    lm = read_lm(path)
    if not (known := [word for word in words if lm.index(word) is not None]):
        raise RescoreError(f"has none of the recognizer's labels, such as {words[0]}", path)
    return bigram_loop(known, partial(lm_bigram, lm, known))
