"""Moving word boundaries, against every path with every timing."""

from functools import cache
from itertools import product

import numpy as np
import pytest

from rescorer.alignment.timing import Chains, retime
from rescorer.lattice.graph import Lattice
from rescorer.lattice.paths import regrets
from tests.hmm.test_alignment import best_passage

FRAMES, SLACK = np.array([0, 4, 5, 9, 13]), 1
SOURCE, TARGET = np.array([0, 0, 1, 2, 2, 1, 3]), np.array([1, 2, 3, 3, 3, 4, 4])
PATHS = [[0, 2, 6], [1, 3, 6], [1, 4, 6], [0, 5]]
LATTICE = Lattice("u", FRAMES / 100, SOURCE, TARGET, [0] * 7, [0] * 7, ("a",), {})


@pytest.mark.parametrize("seed", range(10))
def test_the_best_path_through_each_arc_gets_its_best_timing(seed):
    rng = np.random.default_rng(seed)
    trellis, others = np.float32(rng.integers(-9000, 0, (13, 4)) / 1024), rng.integers(-5, 0, 7)
    states, counts = rng.integers(1, 4, (8, 2)), np.array([1, 1, 1, 1, 1, 1, 2])
    chains = Chains(states.ravel(), 2 * np.arange(9), np.arange(7), counts, -2.0)
    timing = retime(LATTICE, FRAMES, others, trellis, chains, SLACK)

    @cache
    def spoken(arc, start, end):
        ways = product([[], [0]], states[arc : arc + counts[arc]], [[], [0]])
        return max(best_passage(trellis[start:end], [*a, *word, *b]) for a, word, b in ways)

    def freely(path, pin=None):
        windows = [range(frame - SLACK, frame + SLACK + 1) for frame in FRAMES[TARGET[path[:-1]]]]
        timings = [[0, *inner, 13] for inner in product(*windows)]
        timings = [at for at in timings if not pin or at[pin[0] : pin[0] + 2] == [*pin[1:]]]
        return others[path].sum() + max(
            sum(map(spoken, path, at, at[1:], strict=False)) for at in timings
        )

    totals = np.array([freely(path) for path in PATHS])
    through = [
        max(t for t, path in zip(totals, PATHS, strict=True) if arc in path) for arc in range(7)
    ]
    scores, best = others + timing.score + timing.shift, PATHS[totals.argmax()]
    assert scores[best].sum() == pytest.approx(totals.max())
    assert timing.score == pytest.approx(
        [*map(spoken, range(7), timing.start, timing.end, strict=False)]
    )
    for arc, start, end in zip(range(7), timing.start, timing.end, strict=True):
        pinned = max(freely(path, (path.index(arc), start, end)) for path in PATHS if arc in path)
        assert pinned == pytest.approx(through[arc])
    assert regrets(LATTICE, scores) == pytest.approx(totals.max() - through, abs=1.5)


def test_an_arc_with_no_chain_keeps_its_times():
    chains = Chains(np.array([1]), np.array([0, 1]), np.zeros(7, int), np.arange(7) != 2, -2.0)
    timing = retime(LATTICE, FRAMES, np.zeros(7), np.full((13, 2), -1.0), chains, SLACK)
    assert (timing.chain[2], timing.start[2], timing.end[2], timing.score[2]) == (-1, 4, 9, -10)


def test_frames_are_checked_before_the_loop():
    chains = Chains(np.array([1]), np.array([0, 1]), np.zeros(7, int), np.ones(7, int), -2.0)
    with pytest.raises(ValueError, match="within the trellis"):
        retime(LATTICE, FRAMES, np.zeros(7), np.zeros((12, 2)), chains, SLACK)
