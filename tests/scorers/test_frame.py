from dataclasses import replace

import numpy as np

from rescorer.scorers.frame import FrameScorer
from tests.scorers.tones import example, training_set


def test_the_true_phone_scores_best_clean_and_in_noise():
    data, unseen = training_set(), example(99)
    scorer = FrameScorer.from_arrays(FrameScorer.train(data).to_arrays(), 4)
    truth = data.segments(unseen)
    for recording in unseen.versions:
        guesses = [replace(truth, phone=np.full(len(truth), phone)) for phone in range(4)]
        scores = np.array([scorer.score(recording, guess) for guess in guesses])
        np.testing.assert_array_equal(scores.argmax(axis=0), truth.phone)
