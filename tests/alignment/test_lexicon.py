import numpy as np
import pytest

from rescorer.alignment.lexicon import PAUSE, Lexicon
from rescorer.formats.dictionary import english_dictionary, parse_dictionary
from rescorer.hmm.models import PhoneModels
from rescorer.lattice.consensus import consensus
from rescorer.lattice.graph import Lattice
from rescorer.lattice.nbest import nbest
from rescorer.lattice.paths import path_words

SPANISH = ("sil", "a", "e", "b", "d", "p", "s", "l")
LETTERS = "a a\ne e\nb b e\nd d e\n"


def lexicon(phones, text, *more):
    dictionary = parse_dictionary(text, phones=phones)
    return Lexicon(PhoneModels(phones, *[None] * 4), [lambda _: dictionary, *more])


def chain(labels, seconds=0.4):
    arcs = np.arange(len(labels))
    times = seconds * np.arange(len(labels) + 1)
    return Lattice("u", times, arcs, arcs + 1, arcs, arcs * 0, tuple(labels), {})


def spelled(lexicon, lattice):
    found = lexicon.pronounce_labels(lattice.vocabulary, lattice)
    return [" ".join(lexicon.models.phones[p] for p in each[0]) if each else None for each in found]


@pytest.mark.parametrize("seconds", [0, 0.08, 0.4])
def test_letters_that_the_dictionary_has_are_words(seconds):
    assert spelled(lexicon(SPANISH, LETTERS), chain("abd", seconds)) == ["a", "b e", "d e"]


def test_a_letter_that_it_lacks_makes_no_phone_lattice():
    assert spelled(lexicon(SPANISH, LETTERS), chain("abp")) == ["a", "b e", None]
    assert spelled(lexicon(SPANISH, LETTERS), chain("abp", 0.08)) == ["a", "b", "p"]


def test_english_letters_and_interjections_are_words():
    english = lexicon(("sil", "b", "d", "iy", "ah", "uh"), "", english_dictionary)
    assert spelled(english, chain(["B", "D", "UH"])) == ["b iy", "d iy", "ah"]
    assert spelled(english, chain(["B", "D", "UH"], 0.08)) == ["b", "d", "uh"]


def test_a_model_whose_phones_merged_takes_the_labels_that_it_was_trained_on():
    old = lexicon(("sil", "s", "a", "i", "t"), "x S a1 t_s a-i\n")
    assert old.pronounce(["x"]) == [((1, 2, 4, 3),)]
    assert [old.phone(label) for label in ("S+a1", "T_B", "sp", "q")] == [1, 4, 0, None]


def test_the_dictionary_decides_what_is_spoken_and_what_is_printed():
    words = lexicon(SPANISH, "PAUSA [] sil\nEH [] e\nsil s e l\nBE [b] b e\n")
    lattice = words.with_outputs(chain(["PAUSA", "EH", "sil", "sp", "BE", "OTRA"]))
    assert words.pronounce(lattice.vocabulary[:4]) == [PAUSE, ((2,),), ((6, 2, 7),), PAUSE]
    for transcript in (path_words(lattice, np.arange(6)), consensus(lattice)):
        assert [word.text for word in transcript] == ["sil", "b", "OTRA"]


@pytest.mark.parametrize("rivals", [("Sbr", "sbr"), ("Maße", "Masse")])
def test_a_recognizers_words_never_merge(rivals):
    scores = {"acoustic": np.log([0.3, 0.3, 0.4])}
    lattice = Lattice("u", [0, 1], [0] * 3, [1] * 3, range(3), [0] * 3, (*rivals, "x"), scores)
    assert [word.text for word in consensus(lattice)] == ["x"]
    assert len(nbest(lattice, 5)) == 3
