"""The compiled scanner of node and link lines. It knows SLF's syntax, but not its meaning."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

import numpy as np

from rescorer.core.arrays import Bools, Floats, Ints
from rescorer.core.jit import bare, pointer
from rescorer.formats.scanning import (
    NEWLINE,
    SPACE,
    STRIDE,
    Text,
    decimal,
    intern,
    natural,
    release,
    word_table,
)

MAX_WORDS = 1 << 21
MAX_NUMBER = 1e15

NUMBERS = ("t", "a", "l", "r", "n", "p", "ds", *(f"x{digit}" for digit in range(1, 10)))
_FIELDS = (*NUMBERS, "S", "E", "v", "I", "J", "W", "d", "L")
_LONG_NAMES = {
    "time": "t",
    "acoustic": "a",
    "language": "l",
    "ngram": "n",
    "START": "S",
    "END": "E",
    "var": "v",
    "WORD": "W",
    "div": "d",
}
_S, _E, _V, _I, _J, _W, _D, _L, _OTHER = range(len(NUMBERS), len(_FIELDS) + 1)
_SPELLINGS = {name: _FIELDS.index(_LONG_NAMES.get(name, name)) for name in (*_FIELDS, *_LONG_NAMES)}
_BY_LETTER = np.array([_SPELLINGS.get(chr(byte), _OTHER) for byte in range(256)])
_BY_BYTES = np.array([(int.from_bytes(k.encode()), v) for k, v in _SPELLINGS.items() if k[1:]])
_HASH, _EQUALS, _TILDE, _BACKSLASH, _QUOTE, _APOSTROPHE = b"#=~\\\"'"
_LETTER_J = ord("J")
_BLANKS, _HIGH_BITS = np.uint64(0x2121212121212121), np.uint64(0x8080808080808080)
_PAUSED = -1
_BITS = {name: 1 << field for field, name in enumerate(_FIELDS)}


class Fault(IntEnum):
    NONE = 0
    FIELD = 1
    NUMBER = 2
    INDEX = 3
    REPEAT = 4
    ENDPOINT = 5
    SUBLATTICE = 6
    WORDS = 7
    CUT = 8
    UNDEFINED = 9


@dataclass(frozen=True, eq=False)
class Rows:
    """The fields of nodes, by id, or of links, in the file's order. What a line lacks is zero.

    `present` names the fields that any line had. `word` counts from 1 into `Body.words`.
    `division` is (2, rows): where each `d=` starts and stops in the data.
    """

    count: int
    present: frozenset[str]
    numbers: Mapping[str, Floats]
    source: Ints
    target: Ints
    variant: Ints
    word: Ints
    division: Ints


@dataclass(frozen=True, eq=False)
class Body:
    """A lattice's lines. `stop` is where they end in the data, or where the fault is."""

    nodes: Rows
    links: Rows
    words: list[bytes]
    stop: int
    fault: Fault


def scan(
    data: Text, start: int, n_nodes: int, n_links: int, blank: float = 0.0, words_a_row: int = 1
) -> Body:
    """Scan from `start` to the next header. `data` must end with a newline.

    There is a row for node `n_nodes` too, since some writers count from 1. A missing time is NaN,
    and a missing score `blank`.
    """
    edge = n_nodes + 1
    rows = edge + n_links
    numbers = np.empty((len(NUMBERS), rows))  # A field's row is cleared when it first occurs.
    indices, divisions = np.zeros((4, rows), np.int32), np.zeros((2, rows), np.int64)
    spans, slots = word_table(min(rows * words_a_row, MAX_WORDS))
    tally, taken = np.zeros(6, np.int64), np.zeros(rows + 1, np.bool_)
    text = np.frombuffer(data, np.uint8)
    octets = np.ndarray((max(len(data) - 7, 0),), "<u8", data, strides=(1,))
    tables = numbers, indices, divisions, spans, slots, taken, tally
    fault, stop = _PAUSED, start
    while fault == _PAUSED:
        fault, stop = _scan(text, octets, stop, edge, blank, *tables)
        release(data)
    if fault == Fault.WORDS and rows * words_a_row < MAX_WORDS:  # Lines repeat their `W=`.
        return scan(data, start, n_nodes, n_links, blank, 4 * words_a_row)
    n_words, node_lines, link_lines, node_bits, link_bits, _ = tally.tolist()

    spare = taken[n_nodes] or not node_lines
    if not fault and node_lines == n_nodes:  # Then one row, the first or the last, is undefined.
        fault = Fault.UNDEFINED * (taken[:edge].argmin() in indices[:2, edge : edge + link_lines])

    def part(rows: slice, count: int, bits: int) -> Rows:
        present, places = _present(bits)
        columns = {name: numbers[place, rows] for name, place in places}
        source, target, variant, word = indices[:, rows]
        return Rows(count, present, columns, source, target, variant, word, divisions[:, rows])

    return Body(
        part(slice(edge if spare else n_nodes), node_lines, node_bits),
        part(slice(edge, None), link_lines, link_bits),
        [data[first:last] for first, last in spans[1 : n_words + 1].tolist()],
        stop,
        Fault(fault),
    )


@cache
def _present(bits: int) -> tuple[frozenset[str], list[tuple[str, int]]]:
    """The fields that some bits stand for, and the places of the numbers among them."""
    present = frozenset(name for name, bit in _BITS.items() if bits & bit)
    return present, [(name, place) for place, name in enumerate(NUMBERS) if name in present]


@bare
def _scan(
    data: Ints,
    octets: Ints,
    at: int,
    edge: int,
    blank: float,
    numbers: Floats,
    indices: Ints,
    divisions: Ints,
    spans: Ints,
    slots: Ints,
    taken: Bools,
    tally: Ints,
) -> tuple[int, int]:
    """Fill the tables, whose rows before `edge` are nodes. Return a fault or `_PAUSED`, and where.

    Every inner loop stops at a newline, and so cannot pass the end of the text.
    """
    text, stop, rows, pause = pointer(data), at, numbers.shape[1], at + STRIDE
    while at < len(data):
        if stop > pause:
            return _PAUSED, stop
        while text[at] <= SPACE and text[at] != NEWLINE:
            at += 1
        row, seen, link = -1, 0, text[at] == _LETTER_J
        while text[at] != NEWLINE and text[at] != _HASH:
            first, field = at, _BY_LETTER[text[at]]
            at += 1
            if text[at] != _EQUALS and text[at] != _TILDE:
                field, at = _long_name(text, first)
            if row < 0 and field != _I and field != _J:
                return 0, stop
            if text[at] <= SPACE or at == first:
                return Fault.FIELD.value, first
            binary = text[at] == _TILDE
            at += 1
            value = 0.0
            if binary:
                if at + 4 >= len(data):
                    return Fault.CUT.value, first
                value, at = _binary(text, at, field >= _S), at + 4
            elif field <= _J:
                whole, after = natural(text, at) if field >= _S else (-1, at)
                is_whole = whole >= 0 and text[after] <= SPACE
                value, at = (float(whole), after) if is_whole else decimal(text, at)
            else:
                begin, at = at, _string_end(text, octets, at, field == _D)
                if field == _W:
                    if at == begin:
                        return Fault.FIELD.value, first
                    indices[3, row] = intern(text, begin, at, text, spans, slots, tally)
                    if indices[3, row] == 0:
                        return Fault.WORDS.value, first
                elif field == _D:
                    divisions[0, row], divisions[1, row] = begin, at
                elif field == _L and not link:
                    return Fault.SUBLATTICE.value, first
            if field < _S:
                if not abs(value) <= MAX_NUMBER:
                    return Fault.NUMBER.value, first
                if not tally[5] >> field & 1:
                    tally[5] |= 1 << field
                    for each in range(rows):
                        numbers[field, each] = math.nan if field == 0 and each < edge else blank
                numbers[field, row] = value
            elif field == _V:
                if not abs(value) <= MAX_NUMBER:
                    return Fault.NUMBER.value, first
                indices[_V - _S, row] = int(value) if -1 <= value < 1 << 15 else 0
            elif field <= _J:
                limit = rows - edge + 1 if field == _J else edge
                if not 0 <= value < limit or value != int(value):
                    return Fault.INDEX.value, first
                if field <= _E:
                    indices[field - _S, row] = int(value)
                elif row >= 0:
                    return Fault.FIELD.value, first
                else:
                    key = int(value) + edge * link
                    row = edge + tally[2] if link else key
                    if taken[key] or row == rows:
                        return Fault.REPEAT.value if taken[key] else Fault.INDEX.value, first
                    taken[key] = True
            seen |= 1 << field
            while text[at] <= SPACE and text[at] != NEWLINE:
                at += 1
        while text[at] != NEWLINE:
            at += 1
        if row >= 0:
            if link and seen >> _S & 3 != 3:
                return Fault.ENDPOINT.value, at
            tally[1 + link] += 1
            tally[3 + link] |= seen
            stop = at + 1
        at += 1
    return 0, at


@bare
def _long_name(text: Ints, at: int) -> tuple[int, int]:
    """Return the field that a name stands for, and where the name ends."""
    first, packed = at, 0
    while text[at] > SPACE and text[at] != _EQUALS and text[at] != _TILDE:
        packed = packed << 8 | text[at]
        at += 1
    if at - first <= 8:
        for index in range(len(_BY_BYTES)):
            if _BY_BYTES[index, 0] == packed:
                return _BY_BYTES[index, 1], at
    return _OTHER, at


@bare
def _binary(text: Ints, at: int, integer: bool) -> float:
    """Decode four big-endian bytes: a signed integer, or an IEEE float."""
    bits = 0
    for index in range(at, at + 4):
        bits = bits << 8 | text[index]
    if integer:
        return float(bits - (bits >> 31 << 32))
    exponent = bits >> 23 & 255
    value = math.ldexp(float(bits & 0x7FFFFF | 0x800000), exponent - 150) if exponent else 0.0
    return -value if bits >> 31 else value


@bare
def _string_end(text: Ints, octets: Ints, at: int, long: bool) -> int:
    """Find a value's end. A quote opens a string only if one closes it: `'em` is a bare word.

    `octets[i]` is the eight bytes from i, which lets a `long` value be skipped eight at a time.
    """
    quote = text[at]
    if (quote == _QUOTE) | (quote == _APOSTROPHE):
        end = at + 1
        while text[end] != NEWLINE and text[end] != quote:
            end += 2 if text[end] == _BACKSLASH and text[end + 1] != NEWLINE else 1
        if text[end] == quote and text[end + 1] <= SPACE:
            return end + 1
    if long:
        while at < len(octets) and not (octets[at] - _BLANKS) & ~octets[at] & _HIGH_BITS:
            at += 8
    while text[at] > SPACE:
        is_escape = text[at] == _BACKSLASH and not long
        at += 2 if is_escape and (text[at + 1] == SPACE or text[at + 1] == _BACKSLASH) else 1
    return at
