from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from rescorer.features.cepstra import FrontEnd
from rescorer.features.noise import add_noise
from rescorer.features.recording import Recording
from rescorer.hmm.forced import Alignment
from rescorer.scorers.examples import Example, TrainingSet
from rescorer.scorers.kernel import KernelScorer

RATE, FRAMES = 8000, 12
PITCHES = np.array([0, 300, 700, 1300])  # Phone 0 is silence, and phone 3 is in no pair.


def example(seed):
    """Tones, as a clean recording and with noise."""
    rng = np.random.default_rng(seed)
    phones = np.array([0, 0, *rng.permutation([1, 1, 1, 2, 2, 2, 3, 3]), 0, 0])
    pitch = np.repeat(PITCHES[phones], FRAMES * RATE // 100)
    clean = np.sin(np.cumsum(2 * np.pi * pitch / RATE)) * (pitch > 0)
    clean = add_noise(clean.astype(np.float32), "white", 50, rng)
    versions = [clean, add_noise(clean, "white", 3, rng)]
    edges = np.arange(0, FRAMES * len(phones) + 1, FRAMES // 3)
    return Example(
        [Recording.of(samples, FrontEnd.for_rate(RATE)) for samples in versions],
        Alignment(phones, np.arange(len(phones)), edges),
        fold=seed % 3,
    )


@pytest.fixture(scope="module")
def data():
    models = SimpleNamespace(phones=("sil", "a", "b", "c"), vowels=np.zeros(4, bool))
    return TrainingSet(models, [example(seed) for seed in range(12)], np.array([[1, 2]]))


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
    assert scores.mean() == pytest.approx(0, abs=1e-5)


def test_nothing_is_spent_where_it_cannot_matter(scorer, contest):
    clean, noisy, segments = contest
    assert not scorer.score(clean, segments).any()
    assert len(scorer.score(noisy, segments[:0])) == 0
    posterior, phone = segments.posterior.copy(), segments.phone.copy()
    posterior[:2], phone[2] = (0.9999, 0.0001), 3
    scores = scorer.score(noisy, replace(segments, posterior=posterior, phone=phone))
    assert not scores[:3].any() and scores[3:].all()


def test_no_pairs_give_no_scores(data, contest):
    idle = KernelScorer.train(replace(data, pairs=np.zeros((0, 2), int)))
    assert not KernelScorer.from_arrays(idle.to_arrays(), 4).score(*contest[1:]).any()


def test_arrays_of_another_phone_set_are_refused(scorer):
    with pytest.raises(ValueError, match="do not fit"):
        KernelScorer.from_arrays(scorer.to_arrays(), 5)
