"""Viterbi alignment of many short state chains, each within its own span of frames."""

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.jit import compiled


def align_chains(
    scores: Floats, states: Ints, offsets: Ints, starts: Ints, ends: Ints, pause: int | None = None
) -> tuple[Floats, Ints, Ints]:
    """Align chain c, `states[offsets[c]:offsets[c + 1]]`, to the frames `starts[c]:ends[c]`.

    `scores` is (frames, columns) and states are its columns. Every state takes at least one frame;
    where the span is too short for that, the states share it evenly. The column `pause`, if given,
    may also take any number of frames before and after the chain.

    Returns each chain's summed score, each state's first frame, and the frame after each chain.
    """
    states, offsets, starts, ends = (
        np.ascontiguousarray(array, np.int64) for array in (states, offsets, starts, ends)
    )
    if len(starts) and not (
        starts.min() >= 0
        and ends.max() <= len(scores)
        and (ends > starts).all()
        and (np.diff(offsets) > 0).all()
        and states.min() >= 0
        and max(states.max(), pause or 0) < scores.shape[1]
    ):
        raise ValueError("chains and spans must not be empty, and must lie within the scores")
    scores = np.ascontiguousarray(scores, np.float32)
    return _align(scores, states, offsets, starts, ends, -1 if pause is None else pause)


@compiled
def _align(
    scores: Floats, states: Ints, offsets: Ints, starts: Ints, ends: Ints, pause: int
) -> tuple[Floats, Ints, Ints]:
    totals = np.zeros(len(starts), np.float64)
    entries, exits = np.zeros(len(states), np.int64), np.zeros(len(starts), np.int64)
    value = np.zeros(0, np.float64)
    for chain in range(len(starts)):
        first, start = offsets[chain], starts[chain]
        size, frames = offsets[chain + 1] - first, ends[chain] - start
        exits[chain] = start + frames
        if frames < size:
            for i in range(size):
                entries[first + i] = start + i * frames // size
            for t in range(frames):
                state = states[first + (2 * t + 1) * size // (2 * frames)]
                totals[chain] += scores[start + t, state]
            continue

        # value[i * width + slack] is the best score with i states passed, `slack` frames later
        # than they could at the soonest have been. Row 0 is the pause before them.
        width = frames - size + 1
        if len(value) < (size + 1) * width:
            value = np.zeros(2 * (size + 1) * width, np.float64)
        value[0] = 0.0
        for slack in range(1, width):
            value[slack] = value[slack - 1] + (
                scores[start + slack - 1, pause] if pause >= 0 else -np.inf
            )
        for i in range(size):
            best, state, row = -np.inf, states[first + i], i * width
            for slack in range(width):
                best = max(best, value[row + slack]) + scores[start + i + slack, state]
                value[row + width + slack] = best

        slack, total, after = width - 1, value[size * width + width - 1], 0.0
        for earlier in range(width - 2 if pause >= 0 else -1, -1, -1):
            after += scores[start + size + earlier, pause]
            if value[size * width + earlier] + after > total:
                slack, total = earlier, value[size * width + earlier] + after
        totals[chain], exits[chain] = total, start + size + slack
        for i in range(size - 1, -1, -1):
            while slack > 0 and value[(i + 1) * width + slack - 1] > value[i * width + slack]:
                slack -= 1
            entries[first + i] = start + i + slack
    return totals, entries, exits
