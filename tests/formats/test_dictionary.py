import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rescorer.core.dictionary import Entry
from rescorer.core.errors import RescoreError
from rescorer.core.words import without_variant
from rescorer.formats.dictionary import (
    StoredDictionary,
    english_dictionary,
    format_dictionary,
    lines_by_word,
    parse_dictionary,
    pocketsphinx_file,
    read_dictionary,
)

EXPECTED = {
    "read": (("r", "iy", "d"), ("r", "eh", "d")),
    "'em": (("ah", "m"),),
    "café": (("k", "ae", "f", "ey"),),
    "1": (("w", "ah", "n"),),
}
WRITTEN = {
    "sphinx": "READ R IY D\n'EM AH M\nCAFÉ K AE F EY\nREAD(2) R EH D\n1 W AH N\n",
    "unsorted": "read(2) R EH D\nread R IY D\n'em AH M\ncafe\u0301 K AE F EY\n1 W AH N",
    "cmudict": ";;; note\nREAD  R IY1 D\nREAD(1)  R EH1 D\n'EM  AH0 M\n"
    "CAFÉ  K AE0 F EY1 # french\n1  W AH1 N\n",
    "htk": "READ [READ] 0.6 r+iy r-iy+d iy-d sp\nREAD 4e-1 r eh d sil\n\\'EM ah m sp\n"
    'CAF\\303\\211 k ae f ey sp\n"1" w ah n sp\n',
    "kaldi": "read\t1.0\tR_B IY1_I D_E\nread 0.5 0.2 1.1 0.9 R EH D\n'em 1 AH M #1\n"
    "café 1.0 K AE F EY\n1 1.0 W AH N\n",
    "windows": "\ufeff# words\r\n\r\n  READ\tR IY D \r\nREAD R EH D\r\n'EM AH M\r\n"
    "CAFÉ K AE F EY\r\n1 W AH N",
}


@pytest.mark.parametrize("dialect", WRITTEN)
def test_every_dialect_gives_the_same_pronunciations(tmp_path, dialect):
    (tmp_path / "words").write_bytes(WRITTEN[dialect].encode())
    assert dict(read_dictionary(tmp_path / "words")) == EXPECTED
    assert dict(read_dictionary(tmp_path / "words", ["Read", "no"])) == {"read": EXPECTED["read"]}


def test_outputs_probabilities_and_markers():
    text = '<s> [] sil\n!NULL\n"NEW YORK" [NYC] 0.25 n uw sp y ao r k\nbleu b l 2\n[NOISE] +NSN+\n'
    assert parse_dictionary(text).entries() == [
        Entry("<s>", ("sil",), 1.0, ""),
        Entry("NEW YORK", ("n", "uw", "sp", "y", "ao", "r", "k"), 0.25, "NYC"),
        Entry("bleu", ("b", "l", "2")),
        Entry("[NOISE]", ("+nsn+",)),
    ]


def test_a_word_may_hold_spaces_where_tabs_end_all_words():
    assert list(parse_dictionary("# x\nnew york\tn uw\nA [a]\tah\nB 0.5\tb\n")) == [
        "new york",
        "a",
        "b",
    ]
    assert parse_dictionary("B b\tiy\nA ah")["b"] == (("b", "iy"),)


def test_extending_and_narrowing():
    ours, theirs = parse_dictionary("a ah\na ey"), parse_dictionary("A aa\nB b iy\n<s> sil")
    both = ours.extended(theirs)
    assert both["A"] == (("ah",), ("ey",))
    assert both.phones == {"ah", "ey", "b", "iy"}
    assert dict(both.within(["ey", "b"])) == {"a": (("ey",),), "<s>": (("sil",),)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A ah\nB\n", "words:2: B has no phones"),
        ("A 1.5 ah", r"words:1: .*not in \(0, 1\]"),
        ("A -0.3 ah", r"words:1: .*not in \(0, 1\]"),
        ("A" + " ah" * 1001, "limit"),
        ("# nothing\n", "holds no pronunciations"),
        ("A,ah\nB,b iy\n", "words:1:"),
        ("A\0 a\0h\0", "binary data"),
    ],
)
def test_faults_name_their_line(tmp_path, text, message):
    (tmp_path / "words").write_text(text)
    with pytest.raises(RescoreError, match=message):
        read_dictionary(tmp_path / "words")


PIECES = [*"aB \t\n\"'\\[]#;()é-+_", "0.5", "1", "2", "(2)", "sil", "\\303", "ah"]


@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_any_text_is_refused_or_survives_being_written(text):
    try:
        dictionary = parse_dictionary(text)
    except RescoreError:
        return
    again = parse_dictionary(format_dictionary(dictionary), phones=dictionary.phones)
    assert again.entries() == dictionary.entries()


def test_english_look_up_equals_reading_the_whole_file():
    lines = pocketsphinx_file("cmudict-en-us.dict").read_text().splitlines()
    words = [without_variant(line.split()[0]) for line in lines]
    assert words == sorted(words)
    wanted = {words[0], words[-1], "a", "read", *random.Random(0).sample(words, 300)}
    expected = {}
    for word, line in zip(words, lines, strict=True):
        if word in wanted:
            expected[word] = (*expected.get(word, ()), tuple(line.lower().split()[1:]))
    asked = [word.upper() for word in wanted] + ["", "zzzzz", "two words", "é"]
    assert dict(english_dictionary(asked)) == dict(read_dictionary("en-us", asked)) == expected


@pytest.mark.parametrize(
    ("text", "phones"),
    [
        ("x 1 r m a k\ny k 1 z\n", ("1", "r", "m", "a", "k")),
        ("x 1 r\ny k a\n", ("1", "r")),
        ("x 1.0 1 r\ny 0.5 k\n", ("1", "r")),
        ("x 1 1 r\ny 1 k\n<s> sil\n", ("1", "r")),
        ("x 1.0 0.3 1.2 0.9 1 r\n", ("1", "r")),
        ("x 0 1 2: 9\ny a\n", ("0", "1", "2:", "9")),
        ("x 1 r\ny 0.5 k\nz a\n", ("r",)),
    ],
)
def test_a_leading_digit_is_a_phone_or_a_probability_by_the_whole_file(text, phones):
    assert parse_dictionary(text)["x"] == parse_dictionary(text, words=["x"])["x"] == (phones,)


def test_some_words_keep_the_conventions_of_the_whole_file():
    part = parse_dictionary("猫 m ao1\n马 m a3\n好 h ao3\n", words=["猫"])
    assert part["猫"] == (("m", "ao1"),)


def test_a_few_lines_take_the_conventions_of_a_model():
    assert parse_dictionary("猫 m ao1", phones=["m", "ao1", "ao3"])["猫"] == (("m", "ao1"),)
    assert parse_dictionary("ship S I p", phones=["s", "i", "p"])["ship"] == (("s", "i", "p"),)


def test_cmudicts_words_of_signs():
    text = (
        ';;; # CMUdict\n!EXCLAMATION-POINT  P OY2\n"QUOTE  K W OW1 T\n#SHARP-SIGN  SH AA1 R P\n'
        "# a remark\n#another remark\n(PAREN  P ER0\n;SEMI-COLON  S EH1\n;SEMI-COLON(1)  S IH0\n"
        "A  AH0\nA.  EY1\n{BRACE  B R EY1 S\n"
    )
    signs = '!exclamation-point "quote #sharp-sign (paren ;semi-colon a a. {brace'
    assert list(parse_dictionary(text)) == signs.split()
    assert list(parse_dictionary("#YES Y EH S\n#SHARP-SIGN SH AA R P\n")) == ["#sharp-sign"]


def test_a_word_finds_its_own_spelling_first():
    german = parse_dictionary("Maße m a: s @\nMasse m a s @\nStraße S t r a: s @\nweg v E k")
    assert german["maße"] == (("m", "a:", "s", "@"),)
    assert len(german["MASSE"]) == 2
    assert ("STRASSE" in german, "Strasse" in german, "Weg" in german) == (True, False, True)
    arabic = parse_dictionary("Sbr S b r\nsbr s b r\nktAb k t a: b\n")
    assert [arabic[word][0][0] for word in ("Sbr", "sbr")] == ["S", "s"]
    assert "ktab" not in arabic


def test_a_stored_dictionary_is_the_same_in_every_part():
    whole = parse_dictionary("Sbr S b r\nsbr s b r\nktAb k t ao1 b\nHr 1 r\nAltAlb a3 t_S a-i\n")
    stored = StoredDictionary(lines_by_word(whole), whole.phones)
    assert {word: stored.look_up([word])[word] for word in whole} == dict(whole)
    assert "hr" not in stored.look_up(["hr"])


def test_outputs():
    dictionary = parse_dictionary("PAUSA [] sil\nEHM [] e m\nNIL []\nsil s i l\nsp sp\nUNO [1] u")
    words = ["PAUSA", "EHM", "NIL", "sil", "sp", "UNO", "other", "<s>"]
    assert list(map(dictionary.output, words)) == ["", "", "", "sil", "", "1", None, None]
    assert [word for word in words if not dictionary.is_marker(word)] == ["sil", "UNO", "other"]


def test_the_name_sil_in_a_general_english_dictionary_makes_no_silence_a_word():
    assert english_dictionary(["sil"]).is_marker("sil")
    assert read_dictionary(pocketsphinx_file("cmudict-en-us.dict"), ["sil"]).is_marker("sil")
