"""Words: how they compare, which of them are only markers, and their record in a transcript."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
#: The scripts that have no spaces: Thai, Lao, Tibetan, Myanmar, Khmer, kana, Bopomofo and Han.
UNSPACED = (
    "[\u0e00-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u312f\u31f0-\u31ff\u3400-\u9fff"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]"
)
_APOSTROPHES = str.maketrans(dict.fromkeys("’‘ʼ´", "'"))
_MARKER = re.compile(
    r"""
      !null | <eps> | \#0                                       # nothing
    | </?s> | !?sent[_-](start|end) | !enter | !exit            # a sentence's ends
    | !?sil | sp | !silence | <(sil|sp|silence)> | -pau- | h\#  # silence
    | <(spoken_)?noise> | \[.+\] | \+.+\+                       # fillers: [NOISE], ++UM++
    """,
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Word:
    """One label of a transcript. Times are in seconds; the confidence is a probability."""

    text: str
    start: float | None = None
    end: float | None = None
    confidence: float | None = None


type Transcripts = dict[str, list[Word]]
"""Each utterance's words, by its name."""


def vocabulary_of(transcripts: Mapping[str, Iterable[Word]]) -> set[str]:
    """Return the distinct labels."""
    return {word.text for words in transcripts.values() for word in words}


@lru_cache(maxsize=1 << 18)
def bare_word(text: str) -> Word:
    """Return a word without times. All its uses share one record, which saves time and memory."""
    return Word(text)


def without_variant(word: str) -> str:
    """Drop the number of a pronunciation.

    >>> without_variant("Read(2)")
    'Read'
    """
    return _VARIANT.sub("", word) if word.endswith(")") else word


@lru_cache(maxsize=1 << 16)
def spelled(word: str) -> str:
    """Return a word's letters: composed (NFC), with one apostrophe and no variant number.

    >>> spelled("L’E\\u0301TE\\u0301(2)")
    "L'ÉTÉ"
    """
    word = without_variant(word)
    return word if word.isascii() else unicodedata.normalize("NFC", word).translate(_APOSTROPHES)


@lru_cache(maxsize=1 << 16)
def fold(word: str) -> str:
    """Return a word's letters without their case. ß is a letter of its own.

    >>> fold("Maße(2)"), fold("MASSE")
    ('maße', 'masse')
    """
    if word.isascii():
        return without_variant(word).lower()
    parts = spelled(word).replace("İ", "i").lower().split("ß")
    return unicodedata.normalize("NFC", "ß".join(map(str.casefold, parts)))


def is_one_case(labels: Iterable[str]) -> bool:
    """Whether labels have no capitals, or nothing but capitals."""
    text = " ".join(labels).replace("ß", "")
    return text in (text.lower(), text.upper())


@lru_cache(maxsize=1 << 16)
def is_marker(word: str) -> bool:
    """Tell whether a label is a null, a sentence's end, silence or a filler. `<unk>` is a word."""
    return _MARKER.fullmatch(fold(word)) is not None


def may_be_speech(word: str) -> bool:
    """Whether a label is no marker, or one that is also a word of some language."""
    return not is_marker(word) or fold(word) in ("sil", "sp")


def is_unspaced(letter: str) -> bool:
    return re.match(UNSPACED, letter) is not None
