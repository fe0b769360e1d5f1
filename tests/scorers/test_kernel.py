from dataclasses import replace

import numpy as np
import pytest

from rescorer.scorers.kernel import KernelScorer
from tests.scorers.tones import example, training_set


@pytest.fixture(scope="module")
def data():
    return training_set()


@pytest.fixture(scope="module")
def scorer(data):
    return KernelScorer.from_arrays(KernelScorer.train(data).to_arrays(), 4)


@pytest.fixture(scope="module")
def contest(data):
    """Both recordings of a new utterance, and each /a/ and /b/ followed by its wrong twin."""
    unseen = example(99)
    truth = data.segments(unseen)
    twice = truth[np.repeat(np.flatnonzero(np.isin(truth.phone, [1, 2])), 2)]
    phones = np.where(np.arange(len(twice)) % 2, 3 - twice.phone, twice.phone)
    return *unseen.versions, replace(twice, phone=phones, posterior=np.full(len(twice), 0.5))


def test_the_true_phone_wins_in_noise(scorer, contest):
    _, noisy, segments = contest
    scores = scorer.score(noisy, segments)
    assert (scores[::2] > scores[1::2] + 1).all()
    of_pairs = replace(scorer, whole=None).score(noisy, segments)
    assert (of_pairs[::2] > of_pairs[1::2] + 1).all()
    assert of_pairs.mean() == pytest.approx(0, abs=1e-5)


def test_nothing_is_spent_where_it_cannot_matter(scorer, contest):
    clean, noisy, segments = contest
    assert not scorer.score(clean, segments).any()
    assert len(scorer.score(noisy, segments[:0])) == 0
    posterior, phone = segments.posterior.copy(), segments.phone.copy()
    posterior[:2], phone[2] = (0.9999, 0.0001), 3
    scores = replace(scorer, whole=None).score(
        noisy, replace(segments, posterior=posterior, phone=phone)
    )
    assert not scores[:3].any() and scores[3:].all()


def test_no_pairs_leave_only_the_scores_of_whole_segments(data, contest):
    idle = KernelScorer.train(replace(data, pairs=np.zeros((0, 2), int)))
    idle = KernelScorer.from_arrays(idle.to_arrays(), 4)
    assert not replace(idle, whole=None).score(*contest[1:]).any()
    assert idle.score(*contest[1:]).all()


def test_arrays_of_another_phone_set_are_refused(scorer):
    with pytest.raises(ValueError, match="do not fit"):
        KernelScorer.from_arrays(scorer.to_arrays(), 5)
