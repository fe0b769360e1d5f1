"""Several systems' alignments of the same references, laid in one set of columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rescorer.core.arrays import Ints, offsets_of
from rescorer.evaluation.alignment import Alignment
from rescorer.evaluation.edits import GAP, HRESULTS, Sequences, edit_columns


class JointColumns(NamedTuple):
    """Column c of system s lies at `places[s][c]`. Utterance k has `bounds[k]:bounds[k + 1]`."""

    places: list[Ints]
    bounds: Ints

    def spread(self, system: int, values: np.ndarray, fill: float) -> np.ndarray:
        """Lay out a value for each of a system's columns, with `fill` where it has none."""
        joint = np.full(self.bounds[-1], fill, values.dtype)
        joint[self.places[system]] = values
        return joint


def joint_columns(alignments: Sequence[Alignment]) -> JointColumns:
    """One or two systems share a column for each reference word, and for insertions at one place.

    >>> from rescorer.evaluation.alignment import align
    >>> both = [align([["A", "B"]], [words.split()]) for words in ("X A B", "A B Y")]
    >>> [each.tolist() for each in joint_columns(both).places]
    [[0, 1, 2], [1, 2, 3]]
    """
    if len(alignments) == 1:
        return JointColumns([np.arange(len(alignments[0].reference))], alignments[0].bounds)
    ranks, bounds = _reference_places(*alignments)
    # A slot is a reference word, or an utterance's end, with the insertions before it.
    firsts = bounds + np.arange(len(bounds))
    ends, slots = firsts[1:] - 1, []
    insertions = np.zeros(firsts[-1], np.int64)
    for each, rank in zip(alignments, ranks, strict=True):
        spoken = each.reference != GAP
        following = np.append(rank + each.owners[spoken], firsts[-1])[offsets_of(spoken)[:-1]]
        slots.append(slot := np.minimum(following, ends[each.owners]))
        insertions = np.maximum(insertions, np.bincount(slot[~spoken], minlength=firsts[-1]))
    widths = insertions + 1
    widths[ends] -= 1
    starts, places = offsets_of(widths), []
    for each, slot in zip(alignments, slots, strict=True):
        within = np.arange(len(slot)) - np.searchsorted(slot, slot)
        places.append(starts[slot] + np.where(each.reference != GAP, insertions[slot], within))
    return JointColumns(places, starts[firsts])


def _reference_places(*alignments: Alignment) -> tuple[list[Ints], Ints]:
    """Number the reference words of both. They differ only where alternatives were taken."""
    if not any(each.wordings for each in alignments):
        bounds = offsets_of(alignments[0].lengths)
        return [np.arange(bounds[-1])] * 2, bounds
    codes, sides = dict[str, int](), []
    for each in alignments:
        own = np.array([codes.setdefault(label, len(codes)) for label in each.labels], np.int32)
        sides.append(
            Sequences(own[each.reference[each.reference != GAP]], offsets_of(each.lengths))
        )
    *columns, bounds = edit_columns(sides[0], sides[1], HRESULTS)
    return [np.flatnonzero(side != GAP) for side in columns], bounds
