"""Tying of triphone states by decision trees (Young, Odell and Woodland, 1994)."""

import heapq

import numpy as np
lazy from scipy.cluster.hierarchy import linkage
lazy from scipy.sparse import coo_array

from rescorer.core.arrays import Bools, Floats, Ints
from rescorer.hmm.models import SILENCE, STATES, moments

_MIN_FRAMES = 60


def tie_states(features: Floats, contexts: Ints, n_phones: int, leaves: int) -> Ints:
    """Group states in context into at most `leaves` classes, where the frames allow.

    Each row of `contexts` is a frame's (left neighbour, HMM state, right neighbour). The result is
    a table indexed the same way, for unseen contexts too. Silence keeps its own states.
    """
    shape = (n_phones, STATES * n_phones, n_phones)
    seen, row = np.unique(np.ravel_multi_index(tuple(contexts.T), shape), return_inverse=True)
    frames = len(row)
    sums = coo_array((np.ones(frames), (row, np.arange(frames)))).tocsr() @ moments(features)
    left, state, right = np.unravel_index(seen, shape)
    floor = 0.05 * features.var(axis=0) + 1e-6
    questions = _questions(sums, state, n_phones, floor)
    table = np.broadcast_to(np.arange(shape[1], dtype=np.int16)[:, None], shape).copy()
    candidates: list[tuple[float, int, int, int, Ints]] = []

    def consider(leaf: int, rows: Ints) -> None:
        answers = np.vstack([questions[:, left[rows]], questions[:, right[rows]]])
        total, yes = sums[rows].sum(axis=0), answers @ sums[rows]
        gain = _fit(yes, floor) + _fit(total - yes, floor) - _fit(total, floor)
        gain[np.minimum(yes[:, -1], total[-1] - yes[:, -1]) < _MIN_FRAMES] = 0
        if gain.max() > 0:
            side, question = divmod(int(gain.argmax()), len(questions))
            heapq.heappush(candidates, (-gain.max(), leaf, side, question, rows))

    for root in range(STATES * (SILENCE + 1), shape[1]):
        consider(root, np.flatnonzero(state == root))
    for new in range(shape[1], leaves):
        if not candidates:
            break
        _, leaf, side, question, rows = heapq.heappop(candidates)
        asked = questions[question]
        plane = table[:, state[rows[0]]]
        plane[(plane == leaf) & (asked if side else asked[:, None])] = new
        moved = asked[(right if side else left)[rows]]
        consider(new, rows[moved])
        consider(leaf, rows[~moved])
    return table


def _fit(sums: Floats, floor: Floats) -> Floats:
    """The log likelihood, less a constant a frame, of frames under their own Gaussian."""
    mean, square = np.split(sums[..., :-1] / np.maximum(sums[..., -1:], 1), 2, axis=-1)
    return -0.5 * sums[..., -1] * np.log(np.maximum(square - mean**2, 0) + floor).sum(axis=-1)


def _questions(sums: Floats, state: Ints, n_phones: int, floor: Floats) -> Bools:
    """Sets of phones that sound alike in one state. Clustering finds them, in any phone set."""
    totals = np.zeros((STATES * n_phones, sums.shape[1]))
    np.add.at(totals, state, sums)
    means = totals[:, : len(floor)] / np.maximum(totals[:, -1:], 1) / np.sqrt(floor)
    singles, questions = list(np.eye(n_phones, dtype=bool)), []
    for position in range(STATES):
        sets = singles.copy()
        for a, b, _, _ in linkage(means[position::STATES], "ward"):
            sets.append(sets[int(a)] | sets[int(b)])
        questions += sets
    return np.unique(questions, axis=0)
