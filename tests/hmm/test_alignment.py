"""Chains, forced alignment and tying, against brute force."""

from itertools import combinations, product

import numpy as np
import pytest

from rescorer.features.cepstra import FrontEnd, mfcc
from rescorer.hmm.chains import align_chains
from rescorer.hmm.forced import UNKNOWN, Transcript, states_of
from rescorer.hmm.training import align, train_phone_models
from rescorer.hmm.tying import tie_states
from tests import toy


def best_passage(scores, states, stay=None):
    """The best score of giving each state at least one frame, by trying every division."""
    totals = [-np.inf]
    for inner in combinations(range(1, len(scores)), len(states) - 1):
        sizes = np.diff([0, *inner, len(scores)])
        total = scores[np.arange(len(scores)), np.repeat(states, sizes)].sum()
        if stay is not None:
            total += (sizes - 1) @ np.log(stay[states]) + np.log1p(-stay[states[:-1]]).sum()
        totals.append(total)
    return max(totals)


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("pause", [None, 0])
def test_chain_takes_the_best_division(seed, pause):
    rng = np.random.default_rng(seed)
    scores, states = rng.normal(size=(12, 5)).astype(np.float32), rng.integers(1, 5, 3).tolist()
    (total,), entries, (leaving,) = align_chains(scores, states, [0, 3], [2], [11], pause)
    edges = [[]] if pause is None else [[], [pause]]
    expected = max(best_passage(scores[2:11], [*a, *states, *b]) for a, b in product(edges, edges))
    path = np.repeat([0, *states, 0], np.diff([2, *entries, leaving, 11]))
    assert total == pytest.approx(expected, abs=1e-5)
    assert scores[np.arange(2, 11), path].sum() == pytest.approx(expected, abs=1e-5)


def test_chain_longer_than_its_span_shares_it_evenly():
    scores = np.arange(12, dtype=np.float32).reshape(2, 6)
    assert align_chains(scores, range(6), [0, 6], [0], [2])[0] == [scores[0, 1] + scores[1, 4]]


@pytest.mark.parametrize(("states", "end"), [([5], 3), ([0], 4), ([-1], 3), ([0], 0)])
def test_chains_are_checked_before_the_loop(states, end):
    with pytest.raises(ValueError, match="within the scores"):
        align_chains(np.zeros((3, 5)), states, [0, 1], [0], [end])


@pytest.mark.parametrize("seed", range(8))
def test_forced_alignment_chooses_pronunciations_and_pauses(seed):
    rng = np.random.default_rng(seed)
    scores, stay = rng.normal(size=(13, 12)).astype(np.float32), rng.uniform(0.2, 0.8, 12)
    words, pauses = [[[1], [2, 3]], [[3]]], [[], [0]]
    expected = max(
        best_passage(scores, states_of(np.array([*a, *first, *b, 3, *c])), stay)
        for a, first, b, c in product(pauses, words[0], pauses, pauses)
    )
    found = Transcript.of(words).align(scores, stay)
    states, sizes = states_of(found.phones), np.diff(found.edges)
    total = scores[np.arange(13), found.states].sum() + (sizes - 1) @ np.log(stay[states])
    assert total + np.log1p(-stay[states[:-1]]).sum() == pytest.approx(expected, abs=1e-4)


def test_transcript_too_long_for_its_frames_has_no_alignment():
    assert Transcript.of([[[1, 2]]]).align(np.zeros((5, 9), np.float32), np.full(9, 0.5)) is None


def test_unknown_word_takes_the_frames_that_its_neighbours_do_not_fit():
    truth = np.repeat([3, 4, 5, 8, 6, 3, 4, 5], [2, 2, 2, 8, 8, 2, 2, 2])
    scores = np.where(np.arange(9) == truth[:, None], 0, -20).astype(np.float32)
    found = Transcript.of([[[1]], [], [[1]]]).align(scores, np.full(9, 0.5))
    assert set(found.phones[found.words == 1]) == {UNKNOWN}
    assert found.states.tolist() == np.where(truth > 5, -1, truth).tolist()


def test_training_from_words_alone_finds_the_true_boundaries():
    phones, front_end = ("sil", *toy.SOUNDS), FrontEnd.for_rate(toy.RATE)
    spoken = [toy.speak(seed) for seed in range(30)]
    features = [mfcc(front_end.spectra(each.samples)) for each in spoken]
    ways = {word: [[*map(phones.index, text.split())]] for word, text in toy.WORDS.items()}
    transcripts = [Transcript.of([ways[word] for word in each.words]) for each in spoken]
    found = align(train_phone_models(phones, features, transcripts), features, transcripts)
    truth = [phones.index(p) for each in spoken for p, frames in each.phones for _ in range(frames)]
    assert np.mean(np.concatenate([each.states for each in found]) // 3 == truth) > 0.8


def test_tying_splits_a_state_only_by_the_neighbour_that_matters():
    rng = np.random.default_rng(0)
    contexts = rng.integers((0, 3, 0), (3, 9, 3), (6000, 3))
    features = rng.normal(size=(6000, 2)) + contexts[:, 1:2]
    features[(contexts[:, 1] == 4) & (contexts[:, 2] == 2)] += 6
    table = tie_states(features, contexts, 3, leaves=10)
    assert (table[:, 4, 2] != table[:, 4, 0]).all()
    assert len(np.unique(table[:, 4, :2])) == 1
    assert len(np.unique(table)) == 10
