import pytest

from rescorer.core.phone_sets import PhoneSet, phone_names
from rescorer.core.phones import is_silence, is_vowel, phonetic_order


def named(*files):
    """Each file is strings of labels, between commas."""
    strings = [[string.split() for string in file.split(",")] for file in files]
    names = phone_names(*strings)
    return " ".join(names[label] for file in strings for string in file for label in string)


@pytest.mark.parametrize(
    ("labels", "phones"),
    [
        ("AH0 N, EY1_B T_E", "ah n ey t"),
        ("k-ae+t, ae+n, n-d", "ae ae d"),
        ("b+iy b-iy sp", "b iy sp"),
        ("k k-ae ae-t", "k ae t"),
        ("ax-h, t-ax-h+k", "ax-h ax-h"),
        ("+NSN+ h# SIL SPN_S", "+nsn+ h# sil spn"),
        ("S IY1, s iy", "s iy s iy"),
        ("S_B a1_I t_S_E, s_S", "S a1 t_S s"),
        ("S+a1 S-a1+s a1-s", "S a1 s"),
    ],
)
def test_stress_positions_and_contexts_fold(labels, phones):
    assert named(labels) == phones


@pytest.mark.parametrize(
    "labels",
    [
        "s I p, S I p",
        "S T, s t",
        "m a1, m a2, m a3, m a6",
        "m a1, m a2",
        "m ao1, m ao2, h ao3, er2",
        "t_s a, t a, t_S a_I, t_S",
        "m a-i, m i, t-s a",
        "m a+i, m a",
        "1 2 9 2:",
        "b t th j H x d dh r z s sh S D T Z E f q k l m n h w y a i u aa ii uu",
        "pau1 pau2 epi3",
    ],
)
def test_phones_that_a_file_tells_apart_stay_apart(labels):
    assert named(labels) == " ".join(labels.replace(",", " ").split())


def test_files_in_different_cases_share_their_phones():
    assert named("A B CH", "a b ch") == "a b ch a b ch"
    assert named("S a", "s a") == "S a s a"


def test_a_set_without_marks_takes_marked_labels():
    """Such are all sets in model files of format 1."""
    phones = PhoneSet(["sil", "s", "a", "a3", "i", "t"])
    labels = "S a1 a3 a-i t_s S-A2+t a4"
    assert list(map(phones.find, labels.split())) == ["s", "a", "a3", "i", "t", "a", None]


def test_a_set_with_marks_takes_only_its_own():
    phones = PhoneSet(["sil", "s", "S", "t", "t_S", "a1", "a-i", "i"])
    assert list(map(phones.find, ["S", "T", "a2", "t_s", "o-i"])) == ["S", None, None, None, None]
    units = "s-S+a1 S_B t_S t_S_E a-i S-a1"
    assert list(map(phones.find_unit, units.split())) == ["S", "S", "t_S", "t_S", "a-i", "a1"]


def test_phone_classes():
    assert all(map(is_silence, ["SIL", "sp", "SPN_S", "+SPN+", "h#", "pau"]))
    assert not any(map(is_silence, ["s", "q", "tcl", "pau1"]))
    assert [is_vowel(phone) for phone in ("er", "r", "x")] == [True, False, False]
    assert sorted(["x", "b", "sil", "m", "aa"], key=phonetic_order) == ["aa", "m", "b", "sil", "x"]
