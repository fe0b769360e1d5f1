"""Compiled pieces for scanning large text files. The text is bytes, and ends with a newline.

Scanners need only that ASCII stands for itself, so just the words that they find are decoded.
"""

import math
import mmap
import re
import sys
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from rescorer.core.arrays import Ints
from rescorer.core.jit import bare
from rescorer.formats.encodings import decode
from rescorer.formats.files import MAX_BYTES, Content, reading

type Text = bytes | mmap.mmap

NEWLINE, SPACE = b"\n "
_MAP_FROM = 1 << 24
STRIDE = 1 << 24
"""Bytes of a text after which a scanner stops, so that `release` can bound its memory."""
_PLUS, _MINUS, _POINT, _ZERO, _LOWER_E = b"+-.0e"
_POWERS = 10.0 ** np.arange(309)


def all_lines(content: Content) -> tuple[Text, bool]:
    """Return a file's content with a final newline, and whether it had one.

    A large plain file is mapped into memory, which saves copying it.
    """
    with suppress(OSError, ValueError):  # What cannot be mapped is read, or refused, below.
        if not content.is_ended and _MAP_FROM <= content.plain_size <= MAX_BYTES:
            with reading(content.path) as file:
                mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if mapped[-1] == NEWLINE and mapped[:1].isascii():
                return mapped, True
    return terminated(content.whole())


class Lines:
    """A text in blocks of whole lines, of which `block` is the present one."""

    def __init__(self, source: bytes | Content) -> None:
        self._earlier, self._content = 0, None
        if isinstance(source, bytes):
            self.block = terminated(source)[0]
        elif source.data[:1].isascii() and b"\n" in source.data:
            self._content = source
            self._take()
        else:
            self.block = terminated(source.whole())[0]

    def read_to(self, pattern: re.Pattern[bytes]) -> None:
        """Lengthen the block until it has a match, or is the whole rest."""
        while self._content and not pattern.search(self.block) and self._content.extend():
            self._take()

    def advance(self) -> bool:
        """Go on to the next block. False if there is none."""
        if not self._content or (
            self._content.is_ended and len(self.block) >= len(self._content.data)
        ):
            return False
        self._earlier += self.block.count(b"\n")
        self._content.extend(len(self.block))
        self._take()
        return True

    def number(self, place: int) -> int:
        """The number, from 1, of the line that holds byte `place` of the block."""
        return self._earlier + line_at(self.block, max(place, 0))

    def _take(self) -> None:
        assert self._content is not None
        data, is_last = self._content.data, self._content.is_ended
        self.block = data.removesuffix(b"\n") + b"\n" if is_last else data[: data.rfind(b"\n") + 1]


def release(text: Text | np.ndarray) -> None:
    """Give back the memory of a mapped text, or of an array of it. It is read again on use."""
    mapped = getattr(getattr(text, "base", None), "obj", text)
    if isinstance(mapped, mmap.mmap) and sys.platform != "win32":
        mapped.madvise(mmap.MADV_DONTNEED)


def terminated(data: bytes) -> tuple[bytes, bool]:
    """Return text with a final newline, and whether it had one. Its lines may end in CR alone."""
    if not data[:1].isascii():  # As with any byte-order mark.
        data = decode(data).encode()
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    return (data, True) if data.endswith(b"\n") else (data + b"\n", False)


def decode_words(words: Iterable[bytes]) -> list[str]:
    """Decode the words of one file together, so that they all get the same encoding."""
    return decode_lines(b"\n".join([b"", *words]))[1:]


def decode_lines(data: bytes) -> list[str]:
    """ASCII stands for itself here, which saves a tenth of a small lattice's time."""
    return (data.decode() if data.isascii() else decode(data)).split("\n")


def line_at(data: Text, place: int) -> int:
    """Return the number, from 1, of the line that holds byte `place`."""
    return 1 + int(np.count_nonzero(np.frombuffer(data, np.uint8)[:place] == NEWLINE))


def word_table(most: int) -> tuple[Ints, Ints]:
    """Return an empty hash table for `intern`: each word's span in the text, and the slots."""
    return np.empty((most + 1, 2), np.int64), np.zeros(2 << most.bit_length(), np.int32)


@bare
def natural(text: Ints, at: int) -> tuple[int, int]:
    """Parse a whole number of up to nine digits. -1 if there is none."""
    first, value = at, 0
    while _is_digit(text[at]) and at - first < 9:
        value, at = 10 * value + text[at] - _ZERO, at + 1
    return value if at > first else -1, at


@bare
def _is_digit(byte: int) -> bool:
    return (byte >= _ZERO) & (byte <= _ZERO + 9)


@bare
def decimal(text: Ints, at: int) -> tuple[float, int]:
    """As `number`, for one that fills its field."""
    value, at = number(text, at)
    return math.nan if text[at] > SPACE else value, at


@bare
def number(text: Ints, at: int) -> tuple[float, int]:
    """Parse a number, to the nearest float if it has at most 15 digits. NaN if there is none."""
    negative = text[at] == _MINUS
    if negative or text[at] == _PLUS:
        at += 1
    first, digits, exponent = at, 0, 0
    while _is_digit(text[at]):
        if digits < 10**17:
            digits = digits * 10 + text[at] - _ZERO
        else:
            exponent += 1
        at += 1
    if text[at] == _POINT:
        first, at = first + 1, at + 1
        while _is_digit(text[at]):
            if digits < 10**17:
                digits, exponent = digits * 10 + text[at] - _ZERO, exponent - 1
            at += 1
    if at == first:
        return math.nan, at
    if text[at] | 32 == _LOWER_E:
        sign = -1 if text[at + 1] == _MINUS else 1
        at += 2 if sign < 0 or text[at + 1] == _PLUS else 1
        first, power = at, 0
        while _is_digit(text[at]):
            if power < 10**6:
                power = power * 10 + text[at] - _ZERO
            at += 1
        if at == first:
            return math.nan, at
        exponent += sign * power
    value = float(digits)
    if exponent < 0:
        value = value / _POWERS[-exponent] if exponent > -len(_POWERS) else 0.0
    elif exponent > 0:
        value *= _POWERS[exponent if exponent < len(_POWERS) else -1]
    return -value if negative else value, at


@bare
def intern(
    text: Ints, first: int, stop: int, known: Ints, spans: Ints, slots: Ints, tally: Ints
) -> int:
    """Return a word's number from 1, or 0 if it is new and the table is full.

    `spans` and `slots` come from `word_table`, and `tally[0]` counts the words so far. Their
    spans lie in the text `known`, which must be `text` unless the table is full.
    """
    code = 0
    for at in range(first, stop):
        code = (code ^ text[at]) * 0x1E3779B97F4A7C15
    slot = code >> 32 & len(slots) - 1
    while slots[slot]:
        word = slots[slot]
        other, at = spans[word, 0], first
        if spans[word, 1] - other == stop - first:
            while at < stop and text[at] == known[other + at - first]:
                at += 1
            if at == stop:
                return word
        slot = slot + 1 & len(slots) - 1
    if tally[0] + 1 == len(spans):
        return 0
    tally[0] += 1
    slots[slot], spans[tally[0], 0], spans[tally[0], 1] = tally[0], first, stop
    return tally[0]
