r"""Strings as HTK spells them: in quotes, with `\c` for a character and `\ooo` for a byte."""

import re

from rescorer.formats.encodings import decode

_FIELD = re.compile(
    r""" "((?:\\.|[^"\\])+)"(?!\S) | '((?:\\.|[^'\\])+)'(?!\S) | ((?:\\.|\S)+) """, re.VERBOSE
)
_ESCAPE = re.compile(r"((?:\\[0-3][0-7]{2})+)|\\(.)")


def unescape(text: str) -> str:
    r"""Undo the backslashes.

    >>> unescape(r"\'caf\303\251"), unescape(r"caf\351")
    ("'café", 'café')
    """
    return _ESCAPE.sub(_unescaped, text) if "\\" in text else text


def _unescaped(match: re.Match[str]) -> str:
    return match[2] or decode(bytes(int(code, 8) for code in match[1].split("\\")[1:]))


def split_fields(line: str) -> list[tuple[str, bool]]:
    """Return a line's fields, each with whether it stood bare. An unclosed quote is a letter."""
    return [
        (unescape(double or single or bare), bool(bare) and "\\" not in bare)
        for double, single, bare in _FIELD.findall(line)
    ]


def quote(text: str) -> str:
    """Put a string in double quotes."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\012") + '"'
