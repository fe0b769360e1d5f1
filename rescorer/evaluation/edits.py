"""Edit alignment of integer sequences, with the weights and tie rules of HResults and sclite.

The table is filled one anti-diagonal at a time, for many pairs of sequences at once. Each step
is then a few whole-array operations, whether the input is many short pairs or one long one, and
nothing has to be compiled before a small file is scored.
"""

from dataclasses import dataclass

import numpy as np

from rescorer.core.arrays import Ints, offsets_of, ragged_rows
from rescorer.core.errors import RescoreError

GAP = -1
MAX_CELLS = 1 << 31  # One byte each: 46,000 words a side, or about five hours of speech.
_BATCH_CELLS = 1 << 25
_BATCH_FRONT = 1 << 16  # Cells on an anti-diagonal of a batch: few enough to stay in cache.

# A move is kept in the two low bits of a cell's value, so that the larger move wins a tie.
_OTHER_GAP, _PREFERRED_GAP, _DIAGONAL, _STOP = range(4)


@dataclass(frozen=True)
class EditCosts:
    """Edit costs. A tie goes to the diagonal, then to the gap that `deletion_first` names."""

    substitution: int
    gap: int
    deletion_first: bool

    @property
    def gap_moves(self) -> tuple[int, int]:
        """The moves that stand for a deletion and an insertion."""
        moves = _PREFERRED_GAP, _OTHER_GAP
        return moves if self.deletion_first else (moves[1], moves[0])


HRESULTS = EditCosts(substitution=10, gap=7, deletion_first=True)
SCLITE = EditCosts(substitution=4, gap=3, deletion_first=False)


@dataclass(frozen=True)
class Sequences:
    """Sequences of codes laid end to end: sequence k is `codes[bounds[k]:bounds[k + 1]]`."""

    codes: Ints
    bounds: Ints

    @property
    def lengths(self) -> Ints:
        return np.diff(self.bounds)

    def take(self, chosen: Ints) -> Sequences:
        """Return the chosen sequences, in the order given."""
        places, bounds = ragged_rows(self.bounds, chosen)
        return Sequences(self.codes[places], bounds)

    def padded(self, chosen: Ints) -> Ints:
        """Return the chosen sequences as columns, shape (longest, chosen), with any padding."""
        starts = self.bounds[chosen]
        longest = (self.bounds[chosen + 1] - starts).max()
        return self.codes.take(starts + np.arange(longest)[:, None], mode="clip")


def edit_columns(
    references: Sequences, hypotheses: Sequences, weights: EditCosts, costs: Ints | None = None
) -> tuple[Ints, Ints, Ints]:
    """Align each reference with its hypothesis at the least cost.

    `costs[r, h]`, where given, is the cost of pairing two codes, in place of the weights' own.
    Returns the reference's and the hypothesis's code in every column, `GAP` where a side has
    none, and the bounds of each pair's columns.
    """
    rows, columns = references.lengths, hypotheses.lengths
    sizes = np.maximum(rows, columns) + 1
    order = np.argsort(-sizes, kind="stable")
    lengths = np.zeros(len(order), np.int64)
    traced = [np.empty(0, np.uint8)]
    done = 0
    while done < len(order):
        size = int(sizes[order[done]])
        chosen = order[done : done + max(1, min(_BATCH_FRONT // size, _BATCH_CELLS // size**2))]
        table, offsets = _fill(references.padded(chosen), hypotheses.padded(chosen), weights, costs)
        paths = _trace(table, offsets, rows[chosen], columns[chosen], weights)
        used = paths != _STOP
        lengths[chosen] = used.sum(axis=1)
        traced.append(paths[used])
        done += len(chosen)

    restored = Sequences(np.concatenate(traced), offsets_of(lengths[order])).take(np.argsort(order))
    moves = restored.codes
    deletion, insertion = weights.gap_moves
    reference, hypothesis = np.full((2, len(moves)), GAP, np.int32)
    reference[moves != insertion] = references.codes
    hypothesis[moves != deletion] = hypotheses.codes
    return reference, hypothesis, restored.bounds


def _fill(
    reference: Ints, hypothesis: Ints, weights: EditCosts, costs: Ints | None
) -> tuple[Ints, Ints]:
    """Find the best move into every cell, for a batch of shapes (n, batch) and (m, batch).

    A cell's value is what it saves against gaps alone, (i + j) gap - cost, so that gaps add
    nothing and the borders are zero. The move into cell (i, j) is `table[offsets[i + j] + i]`.
    """
    (n, batch), m = reference.shape, len(hypothesis)
    if n * m > MAX_CELLS:
        raise RescoreError(
            f"aligning {n:,} labels with {m:,} is past the limit of {MAX_CELLS:,} cells;"
            " split the utterance"
        )
    diagonals = np.arange(n + m + 1)
    first = np.maximum(0, diagonals - m)
    starts = offsets_of(np.minimum(n, diagonals) - first + 1)
    offsets = starts[:-1] - first
    table = np.empty((starts[-1], batch), np.uint8)
    deletion, insertion = weights.gap_moves
    table[offsets[: m + 1]] = insertion
    table[offsets[: n + 1] + diagonals[: n + 1]] = deletion
    table[0] = _STOP

    free = 8 * weights.gap + _DIAGONAL
    kind = np.int16 if free * (min(n, m) + 1) < 1 << 15 else np.int32
    gains = None if costs is None else (free - 4 * costs).astype(kind)
    hit_bonus, miss = kind(4 * weights.substitution), kind(free - 4 * weights.substitution)
    backwards = np.ascontiguousarray(hypothesis[::-1])
    older, old, new = np.zeros((3, n + 1, batch), kind)
    for diagonal, offset in enumerate(offsets[2:].tolist(), 2):
        low, high = max(1, diagonal - m), min(n + 1, diagonal)
        ref = reference[low - 1 : high - 1]
        hyp = backwards[m - diagonal + low : m - diagonal + high]
        best = (ref == hyp) * hit_bonus + miss if gains is None else gains[ref, hyp]
        best += older[low - 1 : high - 1]
        above, left = old[low - 1 : high - 1], old[low:high]
        preferred, other = (above, left) if weights.deletion_first else (left, above)
        np.maximum(best, other, out=best)
        np.maximum(best, preferred + _PREFERRED_GAP, out=best)
        np.bitwise_and(best, ~3, out=new[low:high])
        table[offset + low : offset + high] = best & 3
        older, old, new = old, new, older
    return table, offsets


def _trace(table: Ints, offsets: Ints, rows: Ints, columns: Ints, weights: EditCosts) -> Ints:
    """Follow the moves back from each pair's last cell. Paths are rows, led by `_STOP`s."""
    up, back = np.zeros((2, 4), np.int64)
    up[[_DIAGONAL, weights.gap_moves[0]]] = 1
    back[:_STOP] = 1
    back[_DIAGONAL] = 2
    row, diagonal, pair = rows.copy(), rows + columns, np.arange(len(rows))
    paths = np.full((diagonal.max(), len(rows)), _STOP, np.uint8)
    for step in paths[::-1]:
        step[:] = table[offsets[diagonal] + row, pair]
        row -= up[step]
        diagonal -= back[step]
        if not diagonal.any():
            break
    return paths.T
