"""Words: how they compare, which of them are only markers, and their record in a transcript."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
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
def fold(word: str) -> str:
    """Return the key by which words compare: caseless, composed (NFC), with no variant number.

    >>> fold("CAFE\\u0301(2)")
    'café'
    """
    return unicodedata.normalize("NFC", without_variant(word).casefold())


@lru_cache(maxsize=1 << 16)
def is_marker(word: str) -> bool:
    """Tell whether a label is a null, a sentence's end, silence or a filler. `<unk>` is a word."""
    return _MARKER.fullmatch(fold(word)) is not None
