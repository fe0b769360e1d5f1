"""Rescoring one lattice, through the API."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pytest

from rescorer import RescoreError, Rescorer, load_model
from rescorer.formats.slf.writer import format_lattice
from rescorer.lattice.columns import columns_of
from rescorer.lattice.divisions import Divisions
from rescorer.lattice.graph import Lattice
from rescorer.lattice.paths import best_path, posteriors
from rescorer.rescoring.first_pass_scores import BASELINE
from rescorer.rescoring.weights import ColumnWeights
from rescorer.scorers import arcs
from rescorer.scorers.segment import SegmentScorer
from tests import toy
from tests.lattice.builders import parse

SPOKEN = toy.speak(500, count=8)
LATTICE = toy.sausage(SPOKEN)


@pytest.fixture(scope="module")
def rescorer(model):
    return Rescorer(model)


def words(lattice):
    return [lattice.vocabulary[word] for word in lattice.word[best_path(lattice)]][1:-1]


def weighted(model, **weights):
    return Rescorer(replace(load_model(model), weights=ColumnWeights(BASELINE | weights)))


@pytest.mark.parametrize("scorer", ["gmm", "state", "segment", "context"])
def test_each_scorer_alone_improves_the_first_pass(model, scorer):
    def errors(lattice):
        return sum(a != b for a, b in zip(words(lattice), SPOKEN.words, strict=True))

    rescored = weighted(model, **{scorer: 1.0}).rescore(LATTICE, SPOKEN.samples)
    assert errors(rescored.lattice) < errors(LATTICE)


def test_a_holds_the_weighted_sum_and_a_column_the_old_score(model):
    old = toy.sausage(SPOKEN)
    rescorer = weighted(model, acoustic=0.5, lm=2.0, state=0.2, segment=0.7)
    new = parse(text := format_lattice(rescorer.rescore(old, SPOKEN.samples).lattice))
    acoustic, state, segment = columns_of(new).values()
    expected = 0.5 * (acoustic - 1) / 10 + 2 * new.scores["lm"] + 0.2 * state + 0.7 * segment
    assert acoustic == pytest.approx(old.scores["acoustic"], abs=1e-4)
    assert new.arc_scores() / new.scales.posterior_scale == pytest.approx(expected, abs=1e-3)
    assert replace(new.scales, posterior=None) == old.scales
    assert b"# Rescored by rescorer: x1=first-pass x2=state x3=segment\n" in text
    for field, column in ((b"x1", acoustic), (b"x3", segment)):
        written = re.findall(field + rb"=(-?[\d.]+)", text)
        assert sorted(map(float, written)) == pytest.approx(sorted(column))


def test_with_no_scorers_the_first_pass_stands(model):
    new = weighted(model).rescore(LATTICE, SPOKEN.samples).lattice
    assert posteriors(new) == pytest.approx(posteriors(LATTICE), abs=1e-4)


def test_a_users_own_extra_scores_survive_rescoring_twice(rescorer):
    own = np.arange(LATTICE.n_arcs, dtype=float)
    once = format_lattice(rescorer.rescore(LATTICE.with_scores(x1=own), SPOKEN.samples).lattice)
    assert (parse(once).scores["x1"] == own).all()
    assert format_lattice(rescorer.rescore(parse(once), SPOKEN.samples).lattice) == once


def test_an_unknown_word_is_neither_favoured_nor_penalised(rescorer):
    """It scores as its rivals do on average: below the right word, and above the worst."""
    lattice = toy.sausage(SPOKEN, vocabulary=(*toy.WORDS, "QQQX"))
    rescored = rescorer.rescore(lattice, SPOKEN.samples)
    assert rescored.unknown_words == ("QQQX",)
    for place in columns_of(rescored.lattice)["state"][1:-1].reshape(8, 7):
        assert place[:-1].min() < place[-1] < place[:-1].max()


def test_words_come_from_a_users_dictionary_and_then_from_the_english_one(model, tmp_path):
    (tmp_path / "more.dic").write_text("QQQX S IY1\n")
    lattice = toy.sausage(SPOKEN, vocabulary=(*toy.WORDS, "QQQX", "sea(2)", "zoo"))
    rescored = Rescorer(model, tmp_path / "more.dic").rescore(lattice, SPOKEN.samples)
    scores = columns_of(rescored.lattice)["state"][1:-1].reshape(8, 9)
    assert rescored.unknown_words == ("zoo",)
    assert scores[:, 6].tolist() == scores[:, 7].tolist() == scores[:, 0].tolist()


def test_a_dictionary_in_another_phone_set_is_refused(model, tmp_path):
    (tmp_path / "sampa.dic").write_text("SEE s i:\nOFF Q v\nBIRD b 3: d\n")
    with pytest.raises(RescoreError, match=r"sampa\.dic: is in another phone set"):
        Rescorer(model, tmp_path / "sampa.dic")


@dataclass(frozen=True, eq=False)
class Spy(SegmentScorer):
    seen: list

    def score(self, recording, segments):
        self.seen.extend(zip(segments.phone, segments.start, segments.end, strict=True))
        return np.zeros(len(segments))


def test_the_recognizers_phones_are_used_and_each_is_scored_once(model):
    end = SPOKEN.edges[-1]
    marks = Divisions.of([[("s+iy", 0.2), ("s-iy", 0.3), ("sp", (end - 50) / 100)]] * 2)
    lattice = Lattice(
        "u", [0, end / 100], [0, 0], [1, 1], [0, 1], [0, 0], ("QX", "QY"), {}, divisions=marks
    )
    loaded, spy = load_model(model), Spy(None, [])
    scorers, weights = {**loaded.scorers, "own": spy}, ColumnWeights(BASELINE | {"own": 1.0})
    rescored = Rescorer(replace(loaded, scorers=scorers, weights=weights)).rescore(
        lattice, SPOKEN.samples
    )
    index = loaded.phone_models.index
    assert spy.seen == [(index["s"], 0, 20), (index["iy"], 20, 50), (0, 50, end)]
    assert rescored.unknown_words == ()


def test_a_phone_lattice_needs_no_dictionary(rescorer):
    labels, frames = zip(*SPOKEN.phones, strict=True)
    phones = replace(SPOKEN, words=labels[1:-1], edges=np.cumsum([0, *frames]))
    lattice = toy.sausage(phones, vocabulary=tuple(toy.SOUNDS))
    rescored = rescorer.rescore(lattice, SPOKEN.samples).lattice
    assert np.mean(np.array(words(lattice)) == phones.words) < 0.8
    assert np.mean(np.array(words(rescored)) == phones.words) > 0.9


def test_boundaries_that_are_a_few_frames_off_change_nothing(rescorer):
    shifted = replace(LATTICE, times=LATTICE.times + np.array([0, *[0.04, -0.04] * 4, 0.04, 0]))
    assert words(rescorer.rescore(shifted, SPOKEN.samples).lattice) == SPOKEN.words


@pytest.mark.parametrize("samples", [np.zeros(0), np.ones(30), np.zeros(800)])
def test_silence_and_clips_shorter_than_a_frame_keep_finite_scores(rescorer, samples):
    lattice = Lattice("u", [0, 0.01], [0, 0], [1, 1], [0, 1], [0, 0], ("SEE", "MOSS"), {})
    assert np.isfinite(rescorer.rescore(lattice, samples).lattice.arc_scores()).all()


@pytest.mark.parametrize(
    "samples",
    [SPOKEN.samples[:-4000], np.tile(SPOKEN.samples, 2), np.pad(SPOKEN.samples, (0, 64_000))],
)
def test_audio_of_another_length_is_refused(rescorer, samples):
    with pytest.raises(RescoreError, match="but the lattice of u ends at"):
        rescorer.rescore(LATTICE, samples)


def test_a_pause_after_the_lattices_end_is_no_fault(rescorer):
    samples = np.append(SPOKEN.samples, np.tile(SPOKEN.samples[-2000:], 16))
    assert words(rescorer.rescore(LATTICE, samples).lattice) == SPOKEN.words


@pytest.mark.parametrize("name", ["model", "encoder_model"])
def test_a_recording_scored_in_parts_gets_the_scores_of_the_whole(name, request, monkeypatch):
    spoken, rescorer = toy.speak(5, count=100), Rescorer(request.getfixturevalue(name))
    whole = rescorer.rescore(toy.sausage(spoken), spoken.samples)
    monkeypatch.setattr(arcs, "PART_FRAMES", 300)
    divided = rescorer.rescore(toy.sausage(spoken), spoken.samples)
    assert (whole.lattice.times[-1] > 15, whole.fits, divided.fits) == (True, True, True)
    assert words(divided.lattice) == words(whole.lattice)
    ours, theirs = (columns_of(each.lattice)["state"] for each in (divided, whole))
    assert ours == pytest.approx(theirs, abs=0.05)
