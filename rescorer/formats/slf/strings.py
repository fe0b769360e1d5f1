"""HTK's spelling of strings within SLF: quotes, backslashes and octal bytes."""

import re
from functools import lru_cache

from rescorer.formats.htk_strings import unescape

_QUOTED = re.compile(rb"""(["'])((?:(?!\1)[^\\]|\\.)+)\1""")
_UNSAFE = re.compile(rb"""^["']|\\|[\x00-\x20]""")


@lru_cache(maxsize=1 << 16)
def decode(token: bytes) -> str:
    r"""Return the string that a value stands for.

    >>> decode(rb'"caf\303\251 noir"'), decode(rb"\'em"), decode(b"'em")
    ('café noir', "'em", "'em")
    """
    quoted = _QUOTED.fullmatch(token)
    return unescape((quoted[2] if quoted else token).decode())


@lru_cache(maxsize=1 << 16)
def encode(text: str) -> bytes:
    r"""Spell a string as one token, in raw UTF-8, which both HTK and SRILM read.

    >>> print(encode("'em all").decode())
    \'em\040all
    """
    return _UNSAFE.sub(
        lambda m: b"\\" + m[0] if m[0] > b" " else b"\\%03o" % m[0][0], text.encode()
    )
