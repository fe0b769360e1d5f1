"""HTK's spelling of strings within SLF: quotes, backslashes and octal bytes."""

import re
from collections.abc import Sequence
from functools import lru_cache

from rescorer.formats.htk_strings import unescape
from rescorer.lattice.graph import NULL

_QUOTED = re.compile(r"""(["'])((?:(?!\1)[^\\]|\\.)+)\1""")
_NEEDS_QUOTES = re.compile(r"""[\s"\\]""")
_SPECIAL = re.compile(r"""["'\\]""")
_UNSAFE = re.compile(rb"""^["']|\\|[\x00-\x20]""")


def parse(token: str) -> str:
    r"""Return the string that a value stands for in HTK.

    >>> parse(r'"caf\303\251 noir"'), parse(r"\'em"), parse("'em")
    ('café noir', "'em", "'em")
    """
    quoted = _QUOTED.fullmatch(token)
    return unescape(quoted[2] if quoted else token)


def parse_words(tokens: Sequence[str]) -> list[str]:
    """Parse all the words of one file.

    HTK writes no apostrophes around a word that needs none. So unless the file quotes every word,
    they are the word's own, from a writer that escapes nothing.

    >>> parse_words(["rock", "'n'", "'NEW YORK'"]), parse_words(["'yes'", "'no'", "!NULL"])
    (['rock', "'n'", 'NEW YORK'], ['yes', 'no', '!NULL'])
    """
    if not _SPECIAL.search("".join(tokens)):
        return list(tokens)
    words = {*tokens} - {NULL}
    quotes_all = len(words) > 1 and all(word[0] == "'" == word[-1] for word in words)
    return list(map(parse if quotes_all else _parse_word, tokens))


@lru_cache(maxsize=1 << 16)
def _parse_word(token: str) -> str:
    is_spelled_so = token[0] == "'" and token[1:-1] != NULL and not _NEEDS_QUOTES.search(token)
    return token if is_spelled_so else parse(token)


@lru_cache(maxsize=1 << 16)
def encode(text: str) -> bytes:
    r"""Spell a string as one token, in raw UTF-8, which both HTK and SRILM read.

    >>> print(encode("'em all").decode())
    \'em\040all
    """
    return _UNSAFE.sub(
        lambda m: b"\\" + m[0] if m[0] > b" " else b"\\%03o" % m[0][0], text.encode()
    )
