"""Which spellings are one word. That depends on the conventions of the files that they are in."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from rescorer.core.words import fold, is_marker, spelled

# A capital inside a word that starts no second word, as it does in McDonald and YouTube.
_INNER_CAPITAL = re.compile(r"[a-z](?:[AEIOU]|[A-Z]{2,})[a-z]|[a-z][A-Z][a-z](?![a-z])")
_TURKISH_I = re.compile("[ıİ]")
_TELLING_SHARE = 0.1  # Of a file's distinct words. Names and loans stay well below it.
_SAMPLE = 5000
_FEW_WORDS = 20  # So few may lack capitals by chance.


@dataclass(frozen=True)
class Spelling:
    """How words compare. By default, without regard to case, and markers are no words.

    Attributes:
        literal: every label is a word, and equals only itself.
        cased: a capital is another letter, as in Buckwalter's Arabic.
        turkish: I is the capital of ı, and İ that of i.
        ss: ß equals ss, which is how capitals write it.
        distinct: spellings that a dictionary tells apart by their case.
        markers: whether a label is a marker, where a dictionary says so.
    """

    literal: bool = False
    cased: bool = False
    turkish: bool = False
    ss: bool = False
    distinct: frozenset[str] = frozenset()
    markers: Mapping[str, bool] = frozendict()

    @classmethod
    def of(cls, *vocabularies: Collection[str], distinct: Collection[str] = ()) -> Spelling:
        """Find the conventions under which some files compare, from each one's distinct words.

        Case tells words apart only if every file makes use of it.

        >>> Spelling.of({"ktAb", "AlSf"}, {"ktAb", "Alsf"}).cased
        True
        >>> Spelling.of({"an", "iPhone"}, {"an", "iphone"}).cased
        False
        """
        files = [_sample(words) for words in vocabularies]
        texts = [" ".join(words) for words in files]
        in_capitals = [text for text in texts if text.isupper()]
        uses_case = not in_capitals and not any(
            text.islower() and len(words) > _FEW_WORDS
            for text, words in zip(texts, files, strict=True)
        )
        has_no_sharp_s = any("ẞ" not in text for text in in_capitals)
        return cls(
            cased=uses_case and any(_is_common(_INNER_CAPITAL, words) for words in files),
            turkish=any(_is_common(_TURKISH_I, words) for words in files),
            ss=has_no_sharp_s and not any(map(_contrasts_ss, vocabularies)),
            distinct=frozenset(distinct if uses_case else ()),
        )

    def is_marker(self, label: str) -> bool:
        """Whether a label stands for no word."""
        return not self.literal and self.markers.get(label, is_marker(label))

    def key(self, word: str) -> str:
        """Return what two spellings of one word have in common."""
        if self.literal:
            return word
        word = spelled(word)
        if self.cased or word in self.distinct:
            return word
        word = fold(word.replace("I", "ı") if self.turkish else word)
        return word.replace("ß", "ss") if self.ss else word


LITERAL = Spelling(literal=True)


def _sample(words: Collection[str]) -> list[str]:
    """Enough words to show the conventions, whatever their order."""
    return [word for word in sorted(words)[:: len(words) // _SAMPLE + 1] if not _is_tag(word)]


def _is_tag(label: str) -> bool:
    """Markers, and labels such as `<UNK>`, have a case of their own."""
    return is_marker(label) or label[:1] + label[-1:] == "<>"


def _is_common(sign: re.Pattern[str], words: Collection[str]) -> bool:
    return sum(1 for word in words if sign.search(word)) > _TELLING_SHARE * len(words)


def _contrasts_ss(words: Collection[str]) -> bool:
    """Whether two of the words differ only in ß against ss."""
    doubled = {fold(word).replace("ß", "ss") for word in words if "ß" in word}
    return bool(doubled) and not doubled.isdisjoint(map(fold, words))
