"""The ARPA text format of back-off n-gram models."""

import math
import re
from collections.abc import Sequence

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.core.jit import bare, pointer
from rescorer.formats.encodings import decode
from rescorer.formats.files import Content
from rescorer.formats.lm.spellings import standard_words
from rescorer.formats.scanning import (
    NEWLINE,
    SPACE,
    Lines,
    decimal,
    decode_words,
    intern,
    line_at,
    terminated,
    word_table,
)
from rescorer.lattice.ngram import MAX_ORDER, NGramModel, Table

MAX_NGRAMS = 200_000_000

_DATA = re.compile(rb"\\data\\[ \t\r]*\n((?:\s*ngram\s+\d{1,4}\s*=\s*\d{1,18}[ \t\r]*\n)++)")
_COUNT = re.compile(rb"(\d+)\s*=\s*(\d+)")
_BINARY_COUNT = re.compile(rb"\s*ngram\s+\d+~")
_SECTION = re.compile(rb"\s*\\(?:(\d{1,4})-grams:|end\\)")
_AFTER_UNIGRAMS = re.compile(rb"\n[\t ]*+\\(?:2-grams:|end\\)")
_BACKSLASH, _MINUS, _LOWER_I = b"\\-i"
_NEVER = -99.0
_LN_10 = np.float32(math.log(10))
_AGAIN = "write or copy the model again"
_FAULTS = (
    "",
    "expected a log probability, {n} words and perhaps a back-off weight; " + _AGAIN,
    "a word of this {n}-gram is not among the 1-grams; add it there",
    "the word is listed twice among the 1-grams; remove one",
    "more {n}-grams than the {count:,} that the header counts; correct it",
)
_SYNTAX, _UNLISTED, _REPEATED, _TOO_MANY = range(1, len(_FAULTS))


def parse(data: bytes | Content) -> NGramModel:
    """Of a file's `Content`, only the 1-grams and one block are in memory at a time."""
    spellings, tables = _tables(data)
    return NGramModel.from_tables(standard_words(spellings), tables)


def format_arpa(words: Sequence[str], tables: Sequence[Table]) -> str:
    """Return the text of the model that `NGramModel.from_tables` would build."""
    lines = ["\\data\\", *(f"ngram {n}={len(table[0])}" for n, table in enumerate(tables, 1))]
    spelled = np.array(words, object)
    for n, (grams, logp, backoff) in enumerate(tables, 1):
        texts = map(" ".join, spelled[grams].tolist())
        rows = zip(
            texts, *((each / math.log(10)).tolist() for each in (logp, backoff)), strict=True
        )
        lines += ["", f"\\{n}-grams:"]
        lines += (f"{p:.7g}\t{text}\t{b:.7g}" if b else f"{p:.7g}\t{text}" for text, p, b in rows)
    return "\n".join([*lines, "", "\\end\\", ""])


def standard_text(data: bytes) -> str:
    """Return a model's text with plain line ends, and its words spelled as `parse` gives them."""
    spellings, text = _tables(data)[0], decode(terminated(data)[0]).replace("\r", "")
    pairs = zip(spellings, standard_words(spellings), strict=True)
    if renamed := {old: new for old, new in pairs if old != new}:
        return re.sub(r"[^\x00-\x20]+", lambda token: renamed.get(token[0], token[0]), text)
    return text


def _tables(data: bytes | Content) -> tuple[list[str], list[Table]]:
    """Return the words as they are spelled, and what `NGramModel.from_tables` takes."""
    lines = Lines(data)
    lines.read_to(_AFTER_UNIGRAMS)
    counts, at = _counts(unigrams := lines.block)
    known = np.frombuffer(unigrams, np.uint8)
    (spans, slots), tally = word_table(counts[0]), np.zeros(1, np.int64)
    tables: list[Table] = []
    for n, count in enumerate(counts, 1):
        grams, values = np.zeros((count, n), np.int32), np.zeros((2, count), np.float32)
        section = _SECTION.match(lines.block, at)
        found = 0
        if section and section[1] and int(section[1]) == n:
            at, table = section.end(), (known, spans, slots, tally, grams, values)
            while True:
                fault, at, found = _scan(np.frombuffer(lines.block, np.uint8), at, found, *table)
                if fault:
                    raise RescoreError(
                        _FAULTS[fault].format(n=n, count=count), line=lines.number(at)
                    )
                if at < len(lines.block) or not lines.advance():
                    break
                at = 0
        if found != count:
            problem = f"the header counts {count:,} {n}-grams, but {found:,} follow, so the file"
            raise RescoreError(f"{problem} may be truncated; {_AGAIN}", line=lines.number(at - 1))
        tables.append((grams, values[0], values[1]))
    section = _SECTION.match(lines.block, at)
    if not section or section[1]:
        problem = f"expected \\end\\, so the file may be truncated; {_AGAIN}"
        raise RescoreError(problem, line=lines.number(at - 1))
    return decode_words(unigrams[first:stop] for first, stop in spans[1:].tolist()), tables


def _counts(data: bytes) -> tuple[list[int], int]:
    """Return the header's count of each order, and where the header ends."""
    header = _DATA.search(data)
    if not header:
        raise RescoreError(
            "is not a language model: it has no \\data\\ section with counts; give an ARPA file, "
            "a PocketSphinx binary model, or en-us"
        )
    if _BINARY_COUNT.match(data, header.end()):
        raise RescoreError("is in HTK's binary form; convert it with `LNorm -f text`")
    orders, counts = zip(*((int(n), int(c)) for n, c in _COUNT.findall(header[1])), strict=True)
    line = line_at(data, header.start())
    if orders != tuple(range(1, len(orders) + 1)) or not counts[0]:
        raise RescoreError("the counts must run from the 1-grams upward; correct them", line=line)
    if len(counts) > MAX_ORDER or sum(counts) > MAX_NGRAMS:
        problem = f"passes the limits of order {MAX_ORDER} and {MAX_NGRAMS:,} n-grams; prune it"
        raise RescoreError(problem, line=line)
    if len("0 a\n") * counts[0] > len(data):
        raise RescoreError(f"is truncated: too short for its counts; {_AGAIN}", line=line)
    return list(counts), header.end()


@bare
def _scan(
    data: Ints,
    at: int,
    row: int,
    known: Ints,
    spans: Ints,
    slots: Ints,
    tally: Ints,
    grams: Ints,
    values: Floats,
) -> tuple[int, int, int]:
    """Scan one order's lines from `row` on. Return a fault, the place reached, and the next row."""
    text, n = pointer(data), grams.shape[1]
    while at < len(data):
        field = 0
        while text[at] != NEWLINE:
            if text[at] <= SPACE:
                at += 1
                continue
            if field == 0 and text[at] == _BACKSLASH:
                return 0, at, row
            if row == len(grams):
                return _TOO_MANY, at, row
            first = at
            if 1 <= field <= n:
                while text[at] > SPACE:
                    at += 1
                word = intern(text, first, at, known, spans, slots, tally) - 1
                if word < 0 or (n == 1 and word != row):
                    return _UNLISTED if word < 0 else _REPEATED, first, row
                grams[row, field - 1] = word
            else:
                value, at = decimal(text, at)
                if text[first] == _MINUS and text[first + 1] | 32 == _LOWER_I:  # -inf
                    value = _NEVER
                    while text[at] > SPACE:
                        at += 1
                if field > n + 1 or not abs(value) < 1e12:
                    return _SYNTAX, first, row
                values[1 if field else 0, row] = np.float32(value) * _LN_10
            field += 1
        if 0 < field <= n:
            return _SYNTAX, at, row
        row += field > 0
        at += 1
    return 0, at, row
