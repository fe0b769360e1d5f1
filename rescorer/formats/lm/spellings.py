"""How toolkits spell a language model's words, and the one spelling that is used here."""

import re
from collections.abc import Sequence

from rescorer.formats.htk_strings import unescape
from rescorer.lattice.ngram import END, START, UNKNOWN

_ALIASES = {
    START: ("!ENTER", "!SENT_START", "SENT-START", "SENT_START"),
    END: ("!EXIT", "!SENT_END", "SENT-END", "SENT_END"),
    UNKNOWN: ("!!UNK",),
}
# HTK escapes a leading quote, or else puts the word in quotes of the other kind.
_HTK_WORD = re.compile(
    r"""(?:\\["']|(?!["'])) (?:[^\\]|\\\\|\\[0-3][0-7]{2})* | "'.*" | '".*' """, re.VERBOSE
)
_HTK_SIGN = re.compile(r"""\\|^"'|^'\"""", re.MULTILINE)


def standard_words(spellings: Sequence[str]) -> list[str]:
    r"""Undo HTK's escapes, and rename the sentence's ends and the unknown word.

    Other toolkits escape nothing, so a backslash is a letter unless HTK could have written every
    word.

    >>> standard_words(["!ENTER", r"\'EM", r"CAF\303\211"]), standard_words([r"A\B", r"\'EM"])
    (['<s>', "'EM", 'CAFÉ'], ['A\\B', "\\'EM"])
    """
    words = list(spellings)
    if _HTK_SIGN.search("\n".join(words)) and all(map(_HTK_WORD.fullmatch, words)):
        words = [unescape(word[1:-1] if word[0] in "\"'" else word) for word in words]
    known = set(words)
    for name, aliases in _ALIASES.items():
        found = [alias for alias in aliases if alias in known]
        if found and known.isdisjoint((name, name.upper())):
            words[words.index(found[0])] = name
    return words
