"""`score_arcs`, with an aligner and a scorer whose every score is known."""

from dataclasses import dataclass

import numpy as np
import pytest

from rescorer.alignment.aligner import Aligner
from rescorer.alignment.lexicon import Lexicon
from rescorer.features.recording import Recording
from rescorer.formats.dictionary import parse_dictionary
from rescorer.hmm.models import STATES, PhoneModels
from rescorer.lattice.graph import Lattice
from rescorer.scorers.arcs import BEAM, PHONES, score_arcs

NAMES = ("sil", "iy", "b", "d")
TRUTH = np.repeat([2, 1, 0, 1], [4, 8, 5, 6])  # Each frame's phone: "BE", a pause and "E".
DICTIONARY = parse_dictionary("BE b iy\nBEE b iy\nDE d iy\nE iy\n")
LEXICON = Lexicon(PhoneModels(NAMES, *[None] * 4), [lambda _: DICTIONARY])
RECORDING = Recording(np.zeros((len(TRUTH), 40)), 16_000, load=None)


class Oracle(Aligner):
    """A frame scores 0 in its own phone, and -1 in any other."""

    weight = 1.0

    def frame_scores(self, recording):
        return -(TRUTH[:, None] != np.arange(len(NAMES)).repeat(STATES)).astype(np.float32)


@dataclass
class ByPhone:
    """Each frame of phone p scores -p."""

    seen: list

    def score(self, recording, segments):
        fields = segments.phone, segments.start, segments.end, segments.before_vowel
        self.seen += zip(*(field.tolist() for field in fields), strict=True)
        return -1.0 * segments.phone * (segments.end - segments.start)


def scored(rivals, first_pass=None, rivals_only=False):
    """The rivals span the first 12 frames; then comes "E", with the pause in its arc."""
    count = len(rivals)
    source, word = np.array([0] * count + [1]), np.arange(count + 1)
    lattice = Lattice("u", [0, 0.12, 0.23], source, source + 1, word, word * 0, (*rivals, "E"), {})
    first_pass = np.array([*(first_pass or [0] * count), 0], float)
    aligner, scorer = Oracle(), ByPhone([])
    scorers = {"aligner": aligner, "other": scorer}
    return score_arcs(
        lattice, first_pass, RECORDING, LEXICON, aligner, scorers, rivals_only
    ), scorer.seen


def test_an_arcs_score_is_the_sum_over_its_aligned_phones():
    result, _ = scored(["BE", "DE"])
    assert result.columns[PHONES].tolist() == [2, 2, 1]
    assert result.columns["aligner"].tolist() == [0, -4, 0]
    assert result.columns["other"][[0, 2]].tolist() == [-2 * 4 - 8, -6]


def test_each_distinct_segment_is_scored_once_with_its_context():
    _, seen = scored(["BE", "BEE"])
    assert seen == [(2, 0, 4, True), (1, 4, 12, False), (0, 12, 17, True), (1, 17, 23, False)]


def test_a_segment_that_every_path_has_can_be_left_out():
    (whole, _), (result, seen) = scored(["BE", "DE"]), scored(["BE", "DE"], rivals_only=True)
    assert max(end for _, _, end, _ in seen) == 12
    assert result.columns["other"].tolist() == [*whole.columns["other"][:2], 0]
    assert scored(["BE", "BEE"], rivals_only=True)[1] == []


def test_an_arc_out_of_contention_is_not_scored_and_gets_its_rivals_mean():
    result, seen = scored(["BE", "DE"], [0, -BEAM])
    assert 3 not in [phone for phone, *_ in seen]
    assert result.columns["other"] == pytest.approx([-16, -16, -6], abs=1e-3)


def test_an_unknown_word_gets_the_posterior_weighted_mean():
    result, _ = scored(["BE", "DE", "QQQ"], [np.log(3), 0, 0])
    assert result.unknown == ("QQQ",)
    assert result.columns["aligner"][2] == pytest.approx(0.75 * 0 + 0.25 * -4, abs=0.01)
