r"""Strings as HTK spells them: in quotes, with `\c` for a character and `\ooo` for a byte."""

import re

_FIELD = re.compile(
    r""" "((?:\\.|[^"\\])+)"(?!\S) | '((?:\\.|[^'\\])+)'(?!\S) | ((?:\\.|\S)+) """, re.VERBOSE
)
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")


def unescape(text: str) -> str:
    r"""Undo the backslashes. Raises `UnicodeDecodeError` where the bytes are not UTF-8.

    >>> unescape(r"\'caf\303\251")
    "'café"
    """
    if "\\" not in text:
        return text

    def character(match: re.Match[bytes]) -> bytes:
        return bytes([int(match[1], 8)]) if len(match[1]) == 3 else match[1]

    return _ESCAPE.sub(character, text.encode()).decode()


def split_fields(line: str) -> list[tuple[str, bool]]:
    """Return a line's fields, each with whether it stood bare. An unclosed quote is a letter."""
    return [
        (unescape(double or single or bare), bool(bare) and "\\" not in bare)
        for double, single, bare in _FIELD.findall(line)
    ]


def quote(text: str) -> str:
    """Put a string in double quotes."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\012") + '"'
