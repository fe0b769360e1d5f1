"""The ARPA text format of back-off n-gram models."""

import math
import re
from collections.abc import Sequence

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.core.jit import bare
from rescorer.formats.encodings import decode
from rescorer.formats.lm.spellings import standard_words
from rescorer.formats.scanning import (
    NEWLINE,
    SPACE,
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
_BACKSLASH, _MINUS, _LOWER_I = b"\\-i"
_NEVER = -99.0
_AGAIN = "write or copy the model again"
_FAULTS = (
    "",
    "expected a log probability, {n} words and perhaps a back-off weight; " + _AGAIN,
    "a word of this {n}-gram is not among the 1-grams; add it there",
    "the word is listed twice among the 1-grams; remove one",
    "more {n}-grams than the {count:,} that the header counts; correct it",
)
_SYNTAX, _UNLISTED, _REPEATED, _TOO_MANY = range(1, len(_FAULTS))


def parse(data: bytes) -> NGramModel:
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


def _tables(data: bytes) -> tuple[list[str], list[Table]]:
    """Return the words as they are spelled, and what `NGramModel.from_tables` takes."""
    data = terminated(data)[0]
    counts, at = _counts(data)
    text = np.frombuffer(data, np.uint8)
    (spans, slots), tally = word_table(counts[0]), np.zeros(1, np.int64)
    tables: list[Table] = []
    for n, count in enumerate(counts, 1):
        grams, values = np.zeros((count, n), np.int32), np.zeros((2, count), np.float32)
        section = _SECTION.match(data, at)
        found = 0
        if section and section[1] and int(section[1]) == n:
            fault, at, found = _scan(text, section.end(), spans, slots, tally, grams, values)
            if fault:
                raise RescoreError(_FAULTS[fault].format(n=n, count=count), line=line_at(data, at))
        if found != count:
            problem = f"the header counts {count:,} {n}-grams, but {found:,} follow; {_AGAIN}"
            raise RescoreError(problem, line=line_at(data, at - 1))
        values *= math.log(10)
        tables.append((grams, values[0], values[1]))
    section = _SECTION.match(data, at)
    if not section or section[1]:
        problem = f"expected \\end\\, so the file may be truncated; {_AGAIN}"
        raise RescoreError(problem, line=line_at(data, at - 1))
    return decode_words(data[first:stop] for first, stop in spans[1:].tolist()), tables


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
    if sum(2 * (n + 1) * count for n, count in enumerate(counts, 1)) > len(data):
        raise RescoreError(f"is truncated: too short for its counts; {_AGAIN}", line=line)
    return list(counts), header.end()


@bare
def _scan(
    text: Ints, at: int, spans: Ints, slots: Ints, tally: Ints, grams: Ints, values: Floats
) -> tuple[int, int, int]:
    """Scan one order's lines. Return a fault, the place reached, and the number of n-grams."""
    row, n = 0, grams.shape[1]
    while at < len(text):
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
                word = intern(text, first, at, spans, slots, tally) - 1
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
                values[1 if field else 0, row] = value
            field += 1
        if 0 < field <= n:
            return _SYNTAX, at, row
        row += field > 0
        at += 1
    return 0, at, row
