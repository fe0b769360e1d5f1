"""Transcripts that were typed as prose: taking the punctuation of any script off their words."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache

from rescorer.core.alternatives import BEGIN, END, NULL_WORD, OR, TAGS
from rescorer.core.words import Transcripts, Word, bare_word, is_marker, spelled

type IsWord = Callable[[str], bool]
"""Tells the labels that a dictionary or a recognizer has."""

_APOSTROPHES = "'’‘"
# Punctuation to Unicode, but spoken, part of a spelling, or a letter of some transliteration.
_WRITTEN = "#%&*@/\\_-‐‑§‰{}׳" + _APOSTROPHES
_JOINERS = ".·:!()[]״־་"  # These stay between letters: U.S.A, col·lecció, F(X).
# Invisible characters, and Armenian's marks, which stand on a vowel of their word.
_UNSPOKEN = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff՛՜՞"))
_BREAK = re.compile(r"--+|\.\.+|^[-‐‑/]$")
_QUOTE = re.compile(r"^\W*‘|(?:^|[.,;:!?…—])['’]\W*$")  # These are no word's apostrophe.
_NUMBER_SIGN = re.compile(r"\d\W\d")
_INITIALS = re.compile(r"(?:[^\W\d]\.)+")


def is_prose(transcripts: Mapping[str, Sequence[Word]], vocabulary: Collection[str]) -> bool:
    """Whether over a tenth of the utterances have punctuation that cannot be part of a word.

    That is a last word's full stop, or any other mark at a word's end. The stop of initials counts
    only among words in both cases, since recognizers have words such as `A.`.
    """
    marked = {label for label in vocabulary if _is_mark(label[-1]) and not is_marker(label)}
    marked = {label for label in marked if _is_mark(spelled(label)[-1])}
    if not marked:
        return False

    def is_punctuated(labels: list[str]) -> bool:
        if any(label in marked and not label.endswith(".") for label in labels):
            return True
        text = "".join(labels)
        has_both_cases = not (text.isupper() or text.islower())
        return labels[-1] in marked and (has_both_cases or not _INITIALS.fullmatch(labels[-1]))

    utterances = [[word.text for word in words] for words in transcripts.values() if words]
    return 10 * sum(map(is_punctuated, utterances)) > len(utterances)


def without_punctuation(
    transcripts: Transcripts, vocabulary: Collection[str], is_word: IsWord, prose: bool
) -> Transcripts:
    """Return the words as a recognizer has them. `vocabulary` holds their distinct labels.

    A label keeps as much of its punctuation as `is_word` knows it with. Hyphens stay, and so do
    apostrophes that are no quotes. Where a full stop in `prose` may be the word's or the
    sentence's, both readings are returned, as alternatives. Elsewhere, initials keep theirs.
    sclite's `@` is an alternation of nothing.

    >>> typed = {"u": [Word(text) for text in "«Mr. Lee»—we’re 'in' C++.".split()]}
    >>> plain = without_punctuation(typed, {w.text for w in typed["u"]}, {"Mr."}.__contains__, True)
    >>> [word.text for word in plain["u"]]
    ['Mr.', 'Lee', 'we’re', 'in', 'C++']
    """

    def is_whole(label: str) -> bool:
        return (
            is_word(label) or is_marker(label) or (not prose and bool(_INITIALS.fullmatch(label)))
        )

    def readings(quotes: str) -> dict[str, list[str]]:
        found = {label: list(_words(label, quotes, is_whole)) for label in signed}
        for label, words in found.items():
            if prose and label.endswith(".") and words and words[-1].endswith("."):
                found[label] = [*words[:-1], *_with_or_without_stop(words[-1], is_word)]
        if NULL_WORD in found and not is_word(NULL_WORD):
            found[NULL_WORD] = [BEGIN, END]
        return {label: words for label, words in found.items() if words != [label]}

    signed = [label for label in vocabulary if not label.isalnum() and label not in TAGS]
    plain, quoted = readings(""), readings(_APOSTROPHES)
    if not (changed := plain.keys() | quoted.keys()):
        return transcripts

    quotable = {label for label in changed if plain.get(label) != quoted.get(label)}

    def cleaned(words: list[Word]) -> list[Word]:
        labels = [word.text for word in words]
        if changed.isdisjoint(labels):
            return words
        table = quoted if not quotable.isdisjoint(labels) and _has_quotes(labels) else plain
        return [new for word in words for new in _respelled(word, table.get(word.text))]

    return {name: cleaned(words) for name, words in transcripts.items()}


def possible_words(vocabulary: Iterable[str]) -> set[str]:
    """Return the labels, and all else that `without_punctuation` may ask a dictionary for."""
    asked = set(vocabulary)

    def note(word: str) -> bool:
        asked.add(word)
        return False

    for label in [label for label in asked if not label.isalnum()]:
        for quotes in ("", _APOSTROPHES):
            asked.update(_words(label, quotes, note))
    return asked


@cache
def _is_mark(character: str) -> bool:
    return unicodedata.category(character).startswith("P") and character not in _WRITTEN


def _words(label: str, quotes: str, is_whole: IsWord) -> Iterator[str]:
    """Split a label at the marks between its words, and trim each of them."""
    label = label.translate(_UNSPOKEN)
    quotes = _APOSTROPHES if _QUOTE.search(label) else quotes
    trimmed = _trimmed(label, quotes, is_whole)
    if trimmed and is_whole(trimmed):
        yield trimmed
        return
    spaced = "".join(
        " " if _separates(label, place) else character for place, character in enumerate(label)
    )
    parts = _BREAK.sub(" ", spaced).split()
    yield from filter(None, (_trimmed(part, quotes, is_whole) for part in parts))


def _separates(label: str, place: int) -> bool:
    character = label[place]
    in_number = place > 0 and _NUMBER_SIGN.match(label, place - 1)
    return _is_mark(character) and character not in _JOINERS and not in_number


def _trimmed(label: str, quotes: str, is_whole: IsWord) -> str:
    """Take off as few marks at the ends as leave a known word; failing that, all of them."""
    loose = "".join(c for c in label if _is_mark(c) or c in quotes)
    first, last = len(label) - len(label.lstrip(loose)), len(label.rstrip(loose))
    if first >= last:
        return label if is_whole(label) else ""
    for stop in range(min(len(label), last + 2), last - 1, -1):
        for start in range(max(0, first - 3), first + 1):
            if is_whole(label[start:stop]):
                return label[start:stop]
    if label[last:].startswith(")") and "(" in label[first:last]:  # READ(2)
        last += 1
    if label[:first].endswith(".") and label[first].isdigit():  # .5
        first -= 1
    return label[first:last]


def _with_or_without_stop(word: str, is_word: IsWord) -> list[str]:
    return [BEGIN, word, OR, word[:-1], END] if word[:-1] and is_word(word[:-1]) else [word]


def _has_quotes(labels: Sequence[str]) -> bool:
    """Whether an apostrophe opens a word, and another closes it or a later one."""
    opening = (place for place, label in enumerate(labels) if _ends(label)[0])
    return any(_ends(label)[1] for label in labels[next(opening, len(labels)) :])


@lru_cache(maxsize=1 << 16)
def _ends(label: str) -> tuple[bool, bool]:
    """Whether there is an apostrophe at each end of a label, among its other marks."""
    inner = label.strip("".join(filter(_is_mark, label)))
    return inner.startswith(tuple(_APOSTROPHES)), inner.endswith(tuple(_APOSTROPHES))


def _respelled(word: Word, labels: list[str] | None) -> list[Word]:
    if labels is None:
        return [word]
    is_bare = word.start is None and word.confidence is None
    return [bare_word(label) if is_bare else replace(word, text=label) for label in labels]
