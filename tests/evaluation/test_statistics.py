import math

import numpy as np
import pytest
from scipy import stats

from rescorer.evaluation.confidence import normalised_cross_entropy
from rescorer.evaluation.significance import Difference, paired_bootstrap


def test_the_interval_equals_scipys():
    random = np.random.default_rng(0)
    words = random.integers(1, 20, 150)
    baseline = random.binomial(words, 0.3)
    errors = random.binomial(baseline, 0.7) + random.binomial(words, 0.05)
    ours = paired_bootstrap(errors, baseline, words)
    theirs = stats.bootstrap(
        (errors - baseline, words),
        lambda change, length, axis: 100 * change.sum(axis) / length.sum(axis),
        paired=True,
        method="percentile",
        random_state=0,
    )
    assert ours.points == pytest.approx(100 * (errors.sum() - baseline.sum()) / words.sum())
    assert (ours.low, ours.high) == pytest.approx(theirs.confidence_interval, abs=0.1)
    assert ours.is_significant
    assert ours == paired_bootstrap(errors, baseline, words)


def test_a_system_is_no_better_than_itself():
    errors, words = np.array([0, 5, 2]), np.array([0, 9, 4])
    assert paired_bootstrap(errors, errors, words) == Difference(0, 0, 0, 0.95, 0)


def test_one_fixed_utterance_is_within_chance():
    difference = paired_bootstrap(np.zeros(50, int), np.eye(50, dtype=int)[0], np.full(50, 4))
    assert not difference.is_significant
    assert difference.probability_better == pytest.approx(1 - 0.98**50, abs=0.02)


def test_normalised_cross_entropy():
    correct = np.array([True, True, True, False])
    most = -3 * math.log2(0.75) - math.log2(0.25)
    expected = (most + math.log2(0.9 * 0.8 * 0.6 * 0.7)) / most
    assert normalised_cross_entropy(np.array([0.9, 0.8, 0.6, 0.3]), correct) == pytest.approx(
        expected
    )
    assert normalised_cross_entropy(np.full(4, 0.75), correct) == pytest.approx(0)
    assert normalised_cross_entropy(correct * 1.0, correct) == 1
    assert -10 < normalised_cross_entropy(np.ones(4), correct) < -1
    assert normalised_cross_entropy(np.ones(3), correct[:3]) is None


@pytest.mark.parametrize("fixed", range(1, 8))
def test_fewer_than_six_utterances_are_too_little_evidence(fixed):
    difference = paired_bootstrap(np.zeros(fixed, int), np.full(fixed, 9), np.full(fixed, 10))
    assert (difference.is_significant, difference.lacks_evidence) == (fixed >= 6, fixed < 6)


def test_the_p_value_equals_scipys_exact_one():
    changes = np.array([-3, -1, -1, -2, -1, -4, 2, 0, 0])
    exact = stats.permutation_test((changes,), np.sum, permutation_type="samples").pvalue
    ours = paired_bootstrap(5 + changes, np.full(9, 5), np.full(9, 10))
    assert (ours.p_value, ours.differing) == (pytest.approx(exact, abs=0.01), 7)
    assert not ours.is_significant
