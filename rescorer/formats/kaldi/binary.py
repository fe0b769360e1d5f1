"""OpenFst's binary form of a lattice: a header, then each state's final weight and arcs.

After the header all is in words of 32 bits. An arc is two labels, a weight and a target. A weight
is two costs of one or two words each, and in a compact lattice a count and that many transition
ids. Elsewhere the first label is the transition id.
"""

import re
import struct

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.core.jit import bare
from rescorer.formats.kaldi.fst import AGAIN, FINAL, LARGEST_COST, Fst
from rescorer.formats.kaldi.symbols import MAX_SYMBOL
from rescorer.lattice.graph import MAX_LINKS, MAX_NODES

MAGIC = b"\xd6\xfd\xb2\x7e"

_COUNTS = struct.Struct("<iiQqqq")  # Version, flags, properties, start, states and arcs.
_VERSION, _EXPANDED_AND_MUTABLE = 2, 3
_SHORT, _DAMAGED = -1, -2
_INFINITY, _WIDE_INFINITY = 0x7F800000, 0x7FF00000  # Their most significant words.


def _opening(arc_type: bytes) -> bytes:
    return MAGIC + b"".join(struct.pack("<i", len(name)) + name for name in (b"vector", arc_type))


#: For each opening of a header: whether the lattice is compact, and the words of a cost.
_KINDS = {
    _opening(b"compactlattice44"): (True, 1),
    _opening(b"compactlattice84"): (True, 2),
    _opening(b"lattice4"): (False, 1),
    _opening(b"lattice8"): (False, 2),
}
_OPENING = re.compile(b"|".join(map(re.escape, _KINDS)))
_LONGEST_HEADER = max(map(len, _KINDS)) + _COUNTS.size


def parse(data: bytes, at: int) -> tuple[Fst | RescoreError, int] | None:
    """Return the FST at a place, or why it is unusable, and its end. None if `data` ends within it.

    Raises if its end cannot be told.
    """
    opening = (found := _OPENING.match(data, at)) and found[0]
    if opening is None and len(data) >= at + _LONGEST_HEADER:
        raise RescoreError("is no lattice, but other binary data; give an archive of lattices")
    if opening is None or len(data) < (body := at + len(opening) + _COUNTS.size):
        return None
    _, flags, _, start, n_states, _ = _COUNTS.unpack_from(data, body - _COUNTS.size)
    if flags or not (-1 <= start < max(n_states, 1) and 0 <= n_states <= MAX_NODES):
        problem = f"has a damaged header, symbols, or more than the limit of {MAX_NODES:,} states"
        raise RescoreError(f"{problem}; {AGAIN}")
    words = np.frombuffer(data, np.int32, (len(data) - body) // 4, body)
    is_compact, width = _KINDS[opening]
    size, count = _scan(words, n_states, is_compact, width, *_NOWHERE)
    if size == _SHORT:
        return None
    if size == _DAMAGED:
        raise RescoreError(f"is damaged, or has more than the limit of {MAX_LINKS:,} arcs; {AGAIN}")
    arcs, bits, spans = _arrays(count, width)
    _scan(words, n_states, is_compact, width, arcs, bits, spans)
    costs = bits.view(np.float32).astype(np.float64) if width == 1 else bits.view(np.float64)
    if not _are_finite(costs):
        return RescoreError(f"has a cost that is not finite; {AGAIN}"), body + 4 * size
    return Fst(max(start, 0), n_states, arcs, costs, words, spans, is_compact), body + 4 * size


def format_fst(fst: Fst) -> bytes:
    """Return a compact lattice in single precision. Its arcs must be sorted by source."""
    counts = _COUNTS.pack(_VERSION, 0, _EXPANDED_AND_MUTABLE, fst.start, fst.n_states, 0)
    size = 5 * fst.n_states + 6 * fst.arcs.shape[1] + np.subtract(*fst.spans[::-1]).sum()
    words, costs = np.zeros(size, np.int32), fst.costs.astype(np.float32, "C").view(np.int32)
    size = _fill(words, fst.n_states, fst.arcs, costs, fst.ids, fst.spans)
    return b"".join([_opening(b"compactlattice44"), counts, words[:size].data])


def _arrays(count: int, width: int) -> tuple[Ints, Ints, Ints]:
    """Room for an `Fst`'s arcs, the words of its costs, and its spans."""
    costs = np.empty((2, count * width), np.int32)
    return np.empty((3, count), np.int32), costs, np.empty((2, count), np.int64)


_NOWHERE = _arrays(0, 1)


@bare
def _scan(
    words: Ints, n_states: int, is_compact: bool, width: int, arcs: Ints, costs: Ints, spans: Ints
) -> tuple[int, int]:
    """Return the body's size or a fault, and the number of arcs. Fills arrays that have room."""
    at = count = 0
    for state in range(n_states):
        place, n_arcs = -1, 0
        while place < n_arcs:  # Place -1 is the final weight. It has no labels, and a count after.
            weight = at + 2 * (place >= 0)
            first = stop = weight + 2 * width + is_compact
            if first > len(words):
                return _SHORT, 0
            if is_compact:
                stop += words[first - 1]
            if stop < first or count > MAX_LINKS:
                return _DAMAGED, 0
            after = stop + 1 + (place < 0)
            if after > len(words):
                return _SHORT, 0
            if place < 0:
                target, label, n_arcs = FINAL, 0, words[stop]
                is_there = words[weight + width - 1] != (_INFINITY, _WIDE_INFINITY)[width - 1]
                if n_arcs < 0 or words[stop + 1]:
                    return _DAMAGED, 0
            else:
                target, label, is_there = words[stop], words[at + 1], True
                if not (0 <= target < n_states and 0 <= label <= MAX_SYMBOL):
                    return _DAMAGED, 0
                if not is_compact:
                    first, stop = at, at + (words[at] != 0)
            if is_there and count < arcs.shape[1]:
                arcs[0, count], arcs[1, count], arcs[2, count] = state, target, label
                spans[0, count], spans[1, count] = first, stop
                for part in range(width):
                    costs[0, width * count + part] = words[weight + part]
                    costs[1, width * count + part] = words[weight + width + part]
            at, place, count = after, place + 1, count + is_there
    return at, count


@bare
def _are_finite(costs: Floats) -> bool:
    are_finite = True
    for arc in range(costs.shape[1]):
        are_finite &= abs(costs[0, arc]) + abs(costs[1, arc]) < LARGEST_COST
    return are_finite


@bare
def _fill(words: Ints, n_states: int, arcs: Ints, costs: Ints, ids: Ints, spans: Ints) -> int:
    """Write the body into zeros, and return its size. A final weight has no transition ids."""
    at = arc = 0
    for state in range(n_states):
        head, at = at, at + 5
        words[head] = words[head + 1] = _INFINITY
        while arc < arcs.shape[1] and arcs[0, arc] == state:
            if arcs[1, arc] == FINAL:
                words[head], words[head + 1] = costs[0, arc], costs[1, arc]
            else:
                length = spans[1, arc] - spans[0, arc]
                words[at] = words[at + 1] = arcs[2, arc]
                words[at + 2], words[at + 3], words[at + 4] = costs[0, arc], costs[1, arc], length
                for frame in range(length):
                    words[at + 5 + frame] = ids[spans[0, arc] + frame]
                words[at + 5 + length] = arcs[1, arc]
                words[head + 3] += 1
                at += 6 + length
            arc += 1
    return at
