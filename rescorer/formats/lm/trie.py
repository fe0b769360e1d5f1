"""PocketSphinx's binary language model, a bit-packed trie with quantised scores.

Little-endian, in order: the magic text; the order; the counts; 65,536 values for each table of
probabilities or back-off weights; the unigrams; one packed array for each higher order; the words.
Logarithms are to the base 1.0001.
"""

import math

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.core.jit import compiled
from rescorer.formats.encodings import decode
from rescorer.lattice.ngram import MAX_ORDER, NGramModel

MAGIC = b"Trie Language Model"

_UNIT = np.float32(math.log(1.0001))
_BITS = 16
_UNIGRAM = np.dtype([("logp", "<f4"), ("backoff", "<f4"), ("first", "<u4")])
_DAMAGED = "is a truncated or damaged PocketSphinx model; copy or convert it again"


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, len(MAGIC)

    def take(self, dtype: np.dtype | str, count: int) -> np.ndarray:
        if self.at + count * np.dtype(dtype).itemsize > len(self.data):
            raise RescoreError(_DAMAGED)
        values = np.frombuffer(self.data, dtype, count, self.at)
        self.at += values.nbytes
        return values


def parse(data: bytes) -> NGramModel:
    cursor = _Cursor(data)
    order = int(cursor.take("u1", 1)[0])
    counts = cursor.take("<u4", order).tolist()
    if not 1 <= order <= MAX_ORDER or not counts[0] or sum(counts) * _BITS > 8 * len(data):
        raise RescoreError(_DAMAGED)
    cursor.take("<u4", order > 1)
    tables = cursor.take("<f4", max(2 * order - 3, 0) << _BITS).reshape(-1, 1 << _BITS)
    unigrams = cursor.take(_UNIGRAM, counts[0] + 1)
    if not all(
        (abs(v) < 1e12).all() for v in (tables, unigrams["logp"][:-1], unigrams["backoff"][:-1])
    ):
        raise RescoreError(_DAMAGED)
    tables, size = tables * _UNIT, sum(counts)
    word, first = np.zeros(size, np.int32), np.zeros(size + 1, np.int32)
    logp, backoff = np.zeros(size, np.float32), np.zeros(size, np.float32)
    start, stop = 0, counts[0]
    word[:stop], first[: stop + 1] = np.arange(stop), unigrams["first"] * (order > 1)
    logp[:stop], backoff[:stop] = unigrams["logp"][:-1] * _UNIT, unigrams["backoff"][:-1] * _UNIT
    for level in range(1, order):
        # The header may count more n-grams than were stored. The last pointer tells.
        stored, pointers = int(first[stop]), first[start : stop + 1]
        if stored > counts[level] or pointers[0] != 0 or (pointers[1:] < pointers[:-1]).any():
            raise RescoreError(_DAMAGED)
        first[start:stop] += stop
        start, stop = stop, stop + stored
        inner = level < order - 1
        word_bits = counts[0].bit_length()
        pointer_bits = counts[level + 1].bit_length() if inner else 0
        width = word_bits + (1 + inner) * _BITS + pointer_bits
        packed = cursor.take("u1", ((counts[level] + 1) * width + 7) // 8 + 8)
        octets = np.ndarray((len(packed) - 7,), "<i8", packed, strides=(1,))
        columns = word[start:stop], logp[start:stop], backoff[start:stop], first[start : stop + 1]
        _unpack(octets, word_bits, pointer_bits, inner, tables[2 * level - 2 :], *columns)
    first[start : stop + 1] = stop
    text = cursor.take("u1", int(cursor.take("<u4", 1)[0])).tobytes()
    words = decode(text).split("\0")[:-1]
    if len(words) != counts[0]:
        raise RescoreError(_DAMAGED)
    return NGramModel(
        tuple(words), order, word[:stop], first[: stop + 1], logp[:stop], backoff[:stop]
    )


@compiled
def _unpack(
    octets: Ints,
    word_bits: int,
    pointer_bits: int,
    inner: bool,
    tables: Floats,
    word: Ints,
    logp: Floats,
    backoff: Floats,
    first: Ints,
) -> None:
    """Unpack entries of word, back-off, probability and pointer; the last order has two of these.

    `octets[i]` is the eight bytes from byte i. One more pointer follows the last entry.
    """
    width, mask = word_bits + (1 + inner) * _BITS + pointer_bits, (1 << _BITS) - 1
    for entry in range(len(word)):
        bit = entry * width
        word[entry] = octets[bit >> 3] >> (bit & 7) & (1 << word_bits) - 1
        bit += word_bits
        codes = octets[bit >> 3] >> (bit & 7)
        if inner:
            backoff[entry], codes = tables[1, codes & mask], codes >> _BITS
        logp[entry] = tables[0, codes & mask]
    for entry in range(len(first) if inner else 0):
        bit = (entry + 1) * width - pointer_bits
        first[entry] = octets[bit >> 3] >> (bit & 7) & (1 << pointer_bits) - 1
