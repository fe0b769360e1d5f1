import pytest

from rescorer.core.errors import RescoreError
from rescorer.core.words import fold, is_marker
from rescorer.evaluation.confusions import Pair
from rescorer.formats.pairs import read_pairs, write_pairs


def test_words_compare_without_case_composition_or_variant():
    assert fold("CAFE\u0301(12)") == fold("café")
    assert fold("STRAẞE") == fold("straße") != fold("strasse")
    assert [fold(word) for word in ("(2)", "F(X)")] == ["(2)", "f(x)"]


def test_markers():
    markers = "!NULL <s> </S> !SENT_START SENT-END SIL sp <sil>(2) -pau- [NOISE] ++UM++ <eps> !SIL"
    assert all(map(is_marker, markers.split()))
    assert not any(map(is_marker, ["<unk>", "SILENCE", "S", "C++", "+", "[", "NULL", "#"]))


def test_pairs_come_back(tmp_path):
    pairs = [Pair("m", "n", 9), Pair("f", "h#", 0)]
    write_pairs(tmp_path / "pairs", pairs)
    assert (tmp_path / "pairs").read_text() == "# phone phone confusions\nm n 9\nf h# 0\n"
    assert read_pairs(tmp_path / "pairs") == pairs


def test_pairs_as_people_type_them(tmp_path):
    (tmp_path / "pairs").write_text("\ufeffF\tS # hiss\r\n\r\nAH0, IH1, 4\r\ns f")
    assert read_pairs(tmp_path / "pairs") == [Pair("f", "s"), Pair("ah", "ih", 4)]


def test_pairs_take_the_names_of_their_phone_set(tmp_path):
    (tmp_path / "pairs").write_text("s S\nao1 ao2\n")
    phones = {"s", "S", "ao1", "ao2", "ao3"}
    assert read_pairs(tmp_path / "pairs", phones) == [Pair("s", "S"), Pair("ao1", "ao2")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("f s\nf", "pairs:2: expected two"),
        ("f s th", "pairs:1: expected two"),
        ("f F", "pairs:1: expected two"),
        ("f zz", "pairs:1: the dictionary has no phone zz"),
        ("# none", "holds no pairs"),
    ],
)
def test_bad_pairs_are_refused(tmp_path, text, message):
    (tmp_path / "pairs").write_text(text)
    with pytest.raises(RescoreError, match=message):
        read_pairs(tmp_path / "pairs", {"f", "s"})
