"""Whether one system's gain over another is more than the luck of the test set."""

from dataclasses import dataclass

import numpy as np

from rescorer.core.arrays import Ints

LEVEL = 0.95
_BLOCKS, _BLOCK = 20, 500  # 10,000 resamples, a block at a time.


@dataclass(frozen=True)
class Difference:
    """A system's error rate less its baseline's, in percentage points: negative is better.

    `low` and `high` bound the interval that holds the share `level` of the resamples, and
    `probability_better` is the share in which the system has fewer errors. Resampling a few
    utterances overstates both, so `p_value` is that of a paired permutation test, and `differing`
    counts the utterances on which it rests.
    """

    points: float
    low: float
    high: float
    level: float
    probability_better: float
    p_value: float = 1.0
    differing: int = 0

    @property
    def is_significant(self) -> bool:
        """Whether the interval leaves out zero, and the permutation test agrees."""
        return not self.low <= 0 <= self.high and self.p_value <= 1 - self.level

    @property
    def lacks_evidence(self) -> bool:
        """Whether the systems differ on too few utterances for the interval to be trusted."""
        none_could_pass = self.differing > 0 and 2 * 0.5**self.differing > 1 - self.level
        return none_could_pass or not (self.is_significant or self.low <= 0 <= self.high)


def paired_bootstrap(errors: Ints, baseline_errors: Ints, words: Ints) -> Difference:
    """Resample utterances with replacement, the same ones for both systems.

    Each array has a count for every utterance (or for every speaker, to resample those). The
    statistic is 100 (Σ errors - Σ baseline errors) / Σ words, and the interval its percentiles.
    Utterances with equal counts are drawn together, so that time hardly grows with their number.
    """
    rows = np.column_stack([np.subtract(errors, baseline_errors), words])
    kinds, sizes = np.unique(rows, axis=0, return_counts=True)
    random = np.random.default_rng(0)
    totals = np.vstack(
        [random.multinomial(len(rows), sizes / len(rows), _BLOCK) @ kinds for _ in range(_BLOCKS)]
    )
    points = _points(totals)
    low, high = np.quantile(points, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
    changes = rows[rows[:, 0] != 0, 0]
    return Difference(
        float(_points(rows.sum(axis=0))),
        low,
        high,
        LEVEL,
        float(np.mean(points < 0)),
        _permutation_test(changes, random),
        len(changes),
    )


def _permutation_test(changes: Ints, random: np.random.Generator) -> float:
    """How often the sum is as far from zero if each change takes its sign from a coin."""
    sizes, counts = np.unique(np.abs(changes), return_counts=True)
    sums = (2 * random.binomial(counts, 0.5, (_BLOCKS * _BLOCK, len(counts))) - counts) @ sizes
    return (int(np.sum(np.abs(sums) >= abs(changes.sum()))) + 1) / (len(sums) + 1)


def _points(totals: Ints) -> np.ndarray:
    return 100 * totals[..., 0] / np.maximum(totals[..., 1], 1)
