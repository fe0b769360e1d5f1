"""The columns of text, boosts and a neural model, against every path of small lattices."""

from dataclasses import replace

import numpy as np
import pytest

from rescorer import RescoreError
from rescorer.formats.boosts import read_boosts
from rescorer.formats.lm import arpa
from rescorer.lattice.columns import columns_of, with_columns
from rescorer.lattice.graph import Lattice
from rescorer.lattice.kneser_ney import estimate
from rescorer.lattice.paths import best_path, path_labels
from rescorer.rescoring import neural_scores
from rescorer.rescoring.boost_scores import BoostScores
from rescorer.rescoring.language import TextScores
from rescorer.rescoring.neural_scores import NeuralScores
from tests import toy
from tests.causal import PlainModel, history_score
from tests.lattice.builders import all_paths

WORDS = ("a", "B", "c", "!NULL", "<sil>")


def sausage(seed, places=4):
    rng, source = np.random.default_rng(seed), np.repeat(np.arange(places), 3)
    word = np.concatenate([rng.choice(len(WORDS), 3, replace=False) for _ in range(places)])
    scores = {name: rng.normal(0, 1, len(word)) for name in ("acoustic", "lm")}
    return Lattice("u", np.arange(places + 1), source, source + 1, word, 0 * word, WORDS, scores)


def paths(lattice, column=None):
    """Each path's words, first-pass score and sum of the column."""
    own, scores = columns_of(lattice).get(column, np.zeros(lattice.n_arcs)), lattice.arc_scores()
    found = [np.array(path) for path in all_paths(lattice)]
    return sorted((round(scores[p].sum(), 6), path_labels(lattice, p), own[p].sum()) for p in found)


def assert_column(source, lattice, expected):
    found = paths(source.score(lattice, lattice.arc_scores()), source.name)
    assert [each[:2] for each in found] == [each[:2] for each in paths(lattice)]
    for _, words, total in found:
        assert total == pytest.approx(expected(words), abs=1e-4), words


@pytest.mark.parametrize("seed", range(5))
def test_a_paths_text_score_is_its_probability_and_the_first_pass_stays(seed):
    text = [["a", "b"], ["a", "b", "a", "a"], ["b"]]
    model = arpa.parse(arpa.format_arpa(*estimate(text, 3)).encode())

    def expected(words):
        return sum(model.log_probabilities([word.replace("c", "<unk>") for word in words]))

    assert_column(TextScores(model), sausage(seed), expected)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    "listed", [{"b": 1, "z": 5}, {"A": 1, "a b": 2, "b a b": -4, "a a": 8, "c z": 16}]
)
def test_a_path_gains_each_entry_as_often_as_it_has_it(seed, listed):
    source, lattice = (
        BoostScores({tuple(k.split()): weight for k, weight in listed.items()}),
        sausage(seed),
    )

    def times(entry, words):
        phrase, words = entry.lower().split(), [word.lower() for word in words]
        return sum(words[k : k + len(phrase)] == phrase for k in range(len(words)))

    assert_column(
        source, lattice, lambda words: sum(w * times(k, words) for k, w in listed.items())
    )
    assert source.found(lattice) == {
        k for k in listed for _, words, _ in paths(lattice) if times(k, words)
    }


def test_lists_as_people_type_them(tmp_path):
    text = "\ufeff# Names\r\nAda\r\n\r\n  New   York\t2\r\nBo 0.5\r\n"
    text += '"Cy Lee",-1,\r\nDee;1,5\r\nEve: 3\r\nR2 D2\r\n66'
    (tmp_path / "a").write_text(text)
    found = {" ".join(words): weight for words, weight in read_boosts(tmp_path / "a").items()}
    assert found == {
        "Ada": 1,
        "New York": 2,
        "Bo": 0.5,
        "Cy Lee": -1,
        "Dee": 1.5,
        "Eve": 3,
        "R2 D2": 1,
        "66": 1,
    }
    (tmp_path / "a").write_text("Ada\nflight 747\n")
    with pytest.raises(RescoreError, match="a:2: the weight 747"):
        read_boosts(tmp_path / "a")


def sentence_score(score, words):
    return sum(score((*words, "</s>")[:k]) for k in range(1, len(words) + 2))


@pytest.mark.parametrize("seed", range(5))
def test_a_neural_model_of_short_memory_is_exact_on_every_path(seed, monkeypatch):
    monkeypatch.setattr(neural_scores, "_SPARE_WORDS", 1000)
    monkeypatch.setattr(neural_scores, "_BEAM", 1000)

    def trigram(words):
        return history_score(words[-2:] if words[-1] == "</s>" else words[-3:])

    assert_column(
        NeuralScores(PlainModel(trigram)), sausage(seed), lambda w: sentence_score(trigram, w)
    )


def test_the_best_path_has_its_whole_history_and_the_work_grows_with_the_length():
    model = PlainModel()
    for count in (20, 200):
        lattice = toy.sausage(toy.speak(1, count))
        lattice = replace(lattice, scales=replace(lattice.scales, acoustic=0.1, lm=1.0))
        scored = NeuralScores(model).score(lattice, lattice.arc_scores())
        path, words = best_path(scored), path_labels(lattice, best_path(lattice))
        assert path_labels(scored, path) == words
        assert columns_of(scored)["neural"][path].sum() == pytest.approx(
            sentence_score(history_score, words)
        )
        assert scored.n_arcs > 3 * count
    assert model.sizes[1] < 12 * model.sizes[0]


def test_a_short_word_gets_a_share_of_its_bonus_and_a_phrase_all_of_it():
    source, words = np.arange(3), ("al", "lovelace", "x")
    chain = Lattice("u", np.arange(4), source, source + 1, source, 0 * source, words, {})
    chain = with_columns(chain, {"phones": np.array([2.0, 7, 3])})
    boosts = BoostScores({("al",): 1.5, ("lovelace",): 1, ("lovelace", "x"): 2})
    assert columns_of(boosts.score(chain, np.zeros(3)))["boost"] == pytest.approx([0.5, 1, 2])
