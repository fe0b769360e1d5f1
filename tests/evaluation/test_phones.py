import random

from rescorer.core.words import Word
from rescorer.evaluation.alignment import align
from rescorer.evaluation.confusions import Confusions, Pair, phone_confusions
from rescorer.evaluation.phone_alignment import align_phones
from rescorer.formats.dictionary import parse_dictionary

DICTIONARY = parse_dictionary(
    """
    F EH F
    S EH S
    M EH M
    N EH N
    A AH
    A(2) EY
    E IY
    B B IY
    P P IY
    EIGHT EY T
    TEA T IY
    READ R IY D
    READ(2) R EH D
    RED R EH D
    """
)


def phones(ref, hyp):
    result = align_phones(align([ref.split()], [hyp.split()]), DICTIONARY)
    columns = result.alignment.columns(0)
    return " ".join(a if a == b else f"{a or ''}>{b or ''}" for a, b in columns)


def test_only_the_phones_that_differ_are_confused():
    assert phones("F B E", "S P E") == "eh f>s b>p iy iy"


def test_the_nearest_pronunciations_are_taken():
    assert phones("READ", "RED") == "r eh d"
    assert phones("READ A", "RED EIGHT") == "r eh d ey >t"


def test_phones_cross_the_boundaries_of_wrong_words():
    assert phones("EIGHT E", "A TEA") == "ey t iy"


def test_like_is_paired_with_like():
    assert phones("EIGHT", "E") == "ey>iy t>"
    assert phones("EIGHT", "B") == ">b ey>iy t>"


def test_errors_at_an_unknown_word_are_left_out():
    assert phones("F XYZ B M", "S E B N") == "b iy eh m>n"
    assert align_phones(align([["XYZ"]], [["A"]]), DICTIONARY).unknown == ("XYZ",)


def test_each_word_keeps_one_of_its_pronunciations():
    draw, vocabulary = random.Random(1), list(DICTIONARY)
    sides = [[draw.choices(vocabulary, k=draw.randint(0, 9)) for _ in range(80)] for _ in "12"]
    words = align(*sides)
    result = align_phones(words, DICTIONARY)
    spelled = result.alignment
    for codes, origins, word_codes in (
        (spelled.reference, result.ref_origins, words.reference),
        (spelled.hypothesis, result.hyp_origins, words.hypothesis),
    ):
        there = origins >= 0
        assert sorted(origins[there]) == origins[there].tolist()
        assert (spelled.owners[there] == words.owners[origins[there]]).all()
        for column, word in enumerate(map(words.label, word_codes)):
            found = tuple(map(spelled.label, codes[origins == column]))
            assert found in (DICTIONARY[word] if word else [()])


def test_phone_strings_need_no_dictionary():
    ref = {"u": list(map(Word, ["pau", "F", "AA1", "T"])), "no hypothesis": [Word("k")]}
    confusions = phone_confusions(ref, {"u": list(map(Word, ["s", "aa1"]))})
    assert confusions.phones == ("aa", "f", "s", "t")
    assert confusions.counts.sum() == 3
    assert [confusions.count(*cell) for cell in (("f", "s"), ("aa", "aa"), ("t", None))] == [1] * 3


def test_pairs_are_ranked_by_count_then_by_rarity():
    decisions = {"m n": 2, "n m": 2, "s f": 3, "d t": 3, "t t": 50, "sil t": 9, "b p": 1}
    truth, decided = zip(*(k.split() for k, n in decisions.items() for _ in range(n)), strict=True)
    confusions = Confusions.from_labels(truth, decided)
    best = [Pair("m", "n", 4), Pair("f", "s", 3), Pair("d", "t", 3)]
    assert confusions.pairs() == [*best, Pair("b", "p", 1)]
    assert confusions.pairs(2) == best[:2]
    assert confusions.pairs(min_count=2) == best
    assert Confusions.from_labels([], []).pairs() == []
