"""The built-in recognizer against exhaustive search, on tiny random models."""

import itertools
import math
from functools import cache

import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM

from rescorer.core.errors import RescoreError
from rescorer.decoding import recognizer
from rescorer.decoding.recognizer import Beams, Recognizer
from rescorer.formats.dictionary import parse_dictionary
from rescorer.formats.grammars import parse_hparse
from rescorer.formats.lm.reader import read_lm
from rescorer.formats.slf.writer import format_lattice
from rescorer.hmm.exchange import from_hmmlearn, to_hmmlearn
from rescorer.hmm.forced import Transcript, states_of
from rescorer.hmm.models import PhoneModels
from rescorer.hmm.network import WordNetwork, bigram_loop, estimate_bigram, lm_bigram, word_loop
from rescorer.lattice.graph import Scales
from rescorer.lattice.paths import best_path, path_words, regrets

DICTIONARY = parse_dictionary("A a\nA 0.3 b\nB b c\nC c\n")
SCALES = Scales(acoustic=0.5, lm=2.0, word_penalty=-1.0)
WIDE = Beams(search=1e9, lattice=20, density=1e6)


def random_models(seed):
    rng = np.random.default_rng(seed)
    weights = rng.dirichlet([2, 2], 12)
    means, variances = 2 * rng.normal(size=(12, 2, 3)), rng.uniform(0.5, 2, (12, 2, 3))
    return PhoneModels(("sil", "a", "b", "c"), weights, means, variances, rng.uniform(0.2, 0.8, 12))


def spoken(models, phones, frames=2, noise=1.0):
    states = np.repeat(states_of([models.index[phone] for phone in phones]), frames)
    return models.means[states, 0] + noise * np.random.default_rng(0).normal(size=(len(states), 3))


def scorer(models, features):
    """The best score of phones over a span, by trying every length of every state."""
    scores = models.log_likelihoods(features).astype(float)

    @cache
    def best(states, start, end):
        if not states:
            return 0.0 if start == end else -math.inf
        stay = models.stay[states[0]]
        return max(
            (
                scores[start:cut, states[0]].sum() + (cut - start - 1) * math.log(stay)
                + math.log(1 - stay) + best(states[1:], cut, end)
                for cut in range(start + 1, end + 1)
            ),
            default=-math.inf,
        )  # fmt: skip

    return lambda phones, start, end: best(
        tuple(states_of([models.index[p] for p in phones])), start, end
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_best_path_is_the_best_of_all_sentences(seed):
    models, words = random_models(seed), ["A", "B", "C"]
    features = spoken(models, ["b", "sil"], noise=3.0)
    table = np.log(np.random.default_rng(seed).dirichlet(np.ones(4), 4))
    acoustic, totals = scorer(models, features), []
    for size in range(5):
        for entries in itertools.product(DICTIONARY.entries(), repeat=size):
            path = [3, *(words.index(entry.word) for entry in entries), 3]
            language = SCALES.lm * table[path[:-1], path[1:]].sum() + size * SCALES.word_penalty
            language += sum(math.log(entry.probability) for entry in entries)
            for first, *pauses in itertools.product([(), ("sil",)], repeat=size + 1):
                phones = sum(
                    (e.phones + pause for e, pause in zip(entries, pauses, strict=True)), first
                )
                if 0 < len(phones) <= 4:
                    totals.append(language + SCALES.acoustic * acoustic(phones, 0, 12))
    network = bigram_loop(words, lambda: table)
    lattice = Recognizer(models, network, DICTIONARY, SCALES, WIDE).decode(
        models.log_likelihoods(features)
    )
    assert lattice.arc_scores()[best_path(lattice)].sum() == pytest.approx(max(totals))


def test_every_arc_has_the_score_and_phones_of_its_span():
    models = random_models(0)
    features = spoken(models, ["sil", "b", "c", "a"], noise=2.0)
    lattice = Recognizer(models, word_loop("ABC"), DICTIONARY, SCALES, WIDE).decode(
        models.log_likelihoods(features)
    )
    acoustic, phones = scorer(models, features), lattice.phones
    assert lattice.n_arcs > 50
    assert regrets(lattice).max() <= SCALES.acoustic * WIDE.lattice + 1e-3
    for arc in range(lattice.n_arcs):
        own = slice(*phones.offsets[arc : arc + 2])
        labels = tuple(phones.labels[label] for label in phones.label[own])
        edges = np.rint(100 * np.cumsum([lattice.starts[arc], *phones.durations[own]])).astype(int)
        assert edges[-1] == round(100 * lattice.ends[arc])
        if lattice.is_word[arc]:
            assert (
                labels
                == DICTIONARY[lattice.vocabulary[lattice.word[arc]]][lattice.variant[arc] - 1]
            )
        by_phone = sum(acoustic([p], *edges[k : k + 2]) for k, p in enumerate(labels))
        best = acoustic(labels, edges[0], edges[-1])
        assert lattice.scores["acoustic"][arc] == pytest.approx(best) == by_phone


def recognized(network, phones, dictionary=DICTIONARY, beams=WIDE):
    models = random_models(1)
    lattice = Recognizer(models, network, dictionary, SCALES, beams).decode(
        models.log_likelihoods(spoken(models, phones, 4, 0.1))
    )
    return lattice and [(word.text, word.start) for word in path_words(lattice, best_path(lattice))]


def test_grammars_markers_and_output_symbols():
    dictionary = DICTIONARY.extended(parse_dictionary("START [] sil\nSEE [C!] c"))
    network = parse_hparse("( \\<s\\> START { A } SEE )")
    assert recognized(network, ["sil", "a", "sil", "c"], dictionary) == [("A", 0.12), ("C!", 0.36)]
    assert recognized(word_loop("ABC"), ["sil"]) == []
    assert recognized(parse_hparse("( B B B )"), ["a"]) is None


def test_a_beam_that_loses_the_grammar_is_widened_and_the_best_path_always_stays():
    beams = Beams(search=0.1, lattice=0, density=0.1)
    assert [word for word, _ in recognized(parse_hparse("( C C )"), "aa", beams=beams)] == [
        "C",
        "C",
    ]


def test_null_nodes_may_form_a_cycle():
    links = [(0, 1, 0), (1, 0, 0), (1, 2, 0), (2, 0, 0)]
    assert recognized(WordNetwork.of([None, None, "C"], links, 0, 1), "c") == [("C", 0)]


def test_density_bounds_the_lattice():
    models = random_models(0)
    features = spoken(models, "abc" * 12, noise=3.0)
    sizes = [
        Recognizer(models, word_loop("ABC"), DICTIONARY, SCALES, Beams(density=density))
        .decode(models.log_likelihoods(features))
        .n_arcs
        for density in (100, 1e4)
    ]
    assert 100 < sizes[0] <= 220 < sizes[1]


def test_words_that_cannot_be_said_are_named():
    with pytest.raises(RescoreError, match=r"2 word.*D, E; give them with --dict"):
        recognized(word_loop("ADE"), "a", DICTIONARY.extended(parse_dictionary("D zh")))


def test_an_estimated_bigram_follows_witten_and_bell():
    table = np.exp(estimate_bigram([[0, 0, 1], [0]], 3))
    np.testing.assert_allclose(table.sum(axis=1), 1)
    assert table[0, 1] == pytest.approx((1 + 3 * 2 / 10) / (3 + 3))
    assert table[2].tolist() == pytest.approx([0.4, 0.2, 0.1, 0.3])


def test_an_arpa_bigram_backs_off(tmp_path):
    (tmp_path / "lm").write_text(
        "\\data\\\nngram 1=4\nngram 2=2\n\\1-grams:\n-99 <s> -0.5\n-1 </s>\n-2 a -0.25\n-3 b\n"
        "\\2-grams:\n-0.1 a b\n-0.2 <s> a\n\\end\\\n"
    )
    table = lm_bigram(read_lm(tmp_path / "lm"), ["A", "B"]) / math.log(10)
    np.testing.assert_allclose(
        table, [[-2.25, -0.1, -1.25], [-2, -3, -1], [-0.2, -3.5, -1.5]], 1e-6
    )


def test_likelihoods_equal_hmmlearns():
    models = random_models(2)
    features = spoken(models, "abc", noise=2.0)
    theirs = np.hstack(
        [hmm._compute_log_likelihood(features) for hmm in to_hmmlearn(models).values()]
    )
    np.testing.assert_allclose(models.log_likelihoods(features), theirs, atol=1e-3)


def test_viterbi_equals_hmmlearns():
    """hmmlearn's path may end anywhere, so the clip is one where it ends in the last state."""
    models = random_models(3)
    features = spoken(models, "b", frames=7, noise=0.7)
    hmm = to_hmmlearn(models)["b"]
    score, states = hmm.decode(features)
    assert states[-1] == 2
    score += ((states == 2).sum() - 1) * math.log(hmm.last_stay_) + math.log(1 - hmm.last_stay_)
    alignment = Transcript.of([[[2]]]).align(models.log_likelihoods(features), models.stay)
    assert (alignment.states - 6).tolist() == states.tolist()
    lattice = Recognizer(models, parse_hparse("( X )"), parse_dictionary("X b"), Scales()).decode(
        models.log_likelihoods(features)
    )
    assert lattice.arc_scores()[best_path(lattice)].sum() == pytest.approx(score, abs=1e-3)


def test_models_come_back_from_hmmlearn_unchanged():
    models = random_models(4)
    back = from_hmmlearn({phone.upper(): hmm for phone, hmm in to_hmmlearn(models).items()})
    assert back.phones == models.phones
    for name in ("weights", "means", "variances", "stay"):
        np.testing.assert_allclose(getattr(back, name), getattr(models, name))


def test_models_fitted_by_hmmlearn_convert():
    models = random_models(5)
    hmms = dict(reversed(to_hmmlearn(models).items()))
    hmms["a"] = GMMHMM(3, 1, init_params="mcw", params="mctw", random_state=0, n_iter=2)
    hmms["a"].startprob_, hmms["a"].transmat_ = hmms["b"].startprob_, hmms["b"].transmat_
    hmms["a"].fit(features := spoken(models, "a", frames=30))
    back = from_hmmlearn(hmms)
    assert back.phones == ("sil", "c", "b", "a")
    expected = hmms["a"]._compute_log_likelihood(features)
    np.testing.assert_allclose(back.log_likelihoods(features)[:, 9:], expected, 1e-4, 1e-3)
    hmms["a"].transmat_ = np.full((3, 3), 1 / 3)
    with pytest.raises(RescoreError, match=r"model of a must .* left to right"):
        from_hmmlearn(hmms)


@pytest.mark.parametrize("grammar", ["( < A | B | C > )", "( A < B > C < A | B > )"])
@pytest.mark.parametrize("seed", range(3))
def test_a_search_in_parts_gives_the_same_lattice(seed, grammar, monkeypatch):
    models = random_models(seed)
    scores = models.log_likelihoods(spoken(models, [*"abcbcc", "sil", *"abca"], noise=2.0))
    decoder = Recognizer(models, parse_hparse(grammar), DICTIONARY, SCALES, WIDE)
    whole = decoder.decode(scores)
    monkeypatch.setattr(recognizer, "PART_FRAMES", 7)
    assert whole.n_arcs > 20
    assert format_lattice(decoder.decode(scores)) == format_lattice(whole)
