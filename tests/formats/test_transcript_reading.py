import gzip

import pytest

from rescorer.core.errors import RescoreError
from rescorer.core.words import Word
from rescorer.formats.files import write_file
from rescorer.formats.transcripts import read_transcripts

EXPECTED = {"a.1": ["GO", "10", "café"], "b": [], "c": ["I"]}
SAMPLES = {
    "trn": "GO 10 café (a.1)\n(b)\nI (c)\n",
    "sphinx": "<s> GO <sil> 10 café </s> (dir/a.1)\n<s> </s> (b)\n<s> ++UM++ I </s> (c)\n",
    "decoder": "GO 10 café (a.1 -1234)\n (b 0)\nI (c -7)\n",
    "kaldi": "a.1 GO 10 café\nb\nc [noise] I\n",
    "mlf": '#!MLF!#\n"*/a.1.lab"\nGO\n10\ncaf\\303\\251\n.\n"*/b.lab"\n.\n"/x/c.rec"\nI\n.\n',
    "sentences": '#!MLF!#\n"*a.1.lab"\nGO 10 café\n.\nb.lab\n.\n"C:\\x\\c.lab"\nsil I sil\n.\n',
}
HABITS = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "padding": lambda text: text.replace("\n", "  \n "),
    "no final newline": lambda text: text.rstrip(),
    "comments": lambda text: text.replace("\n", "\n# a remark\n;; another\n"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "joined twice": lambda text: text + text,
}


@pytest.fixture
def read(tmp_path):
    def read(text, *names, file="in.txt", **options):
        write_file(tmp_path / file, text)
        return read_transcripts(tmp_path / file, *names, **options)

    return read


def texts(transcripts):
    return {name: [word.text for word in words] for name, words in transcripts.items()}


def mlf(*bodies):
    return "#!MLF!#\n" + "".join(f'"*/u{k}.lab"\n{body}\n.\n' for k, body in enumerate(bodies))


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("kind", SAMPLES)
def test_every_format_however_it_is_saved(read, kind, habit):
    assert texts(read(HABITS[habit](SAMPLES[kind]))) == EXPECTED


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("u READ(2)\n", {"u": ["READ(2)"]}),
        ("u YES (LAUGH)\nv NO\nw\n", {"u": ["YES", "(LAUGH)"], "v": ["NO"], "w": []}),
        ('#!MLF!#\n"u.lab"\nROOM 101\n.\n', {"u": ["ROOM", "101"]}),
        ("u 1 2 3 4\nv 5 6 7 8 9\n", {"u": list("1234"), "v": list("56789")}),
        ("READ(2) (take (2))\nYES(my file 7)\n", {"take (2)": ["READ(2)"], "my file 7": ["YES"]}),
        ("# ONE (u)\n", {"u": ["#", "ONE"]}),
        ("A (take 1)\nB (take 2)\n", {"take 1": ["A"], "take 2": ["B"]}),
        ("<unk> <b> =A1 (u.wav)\n", {"u": ["<unk>", "<b>", "=A1"]}),
    ],
)
def test_lines_that_could_be_mistaken(read, text, expected):
    assert texts(read(text)) == expected


def test_times_and_confidences_of_an_mlf(read):
    found = read(
        mlf("0 2500000 A -7.5\n2500000 3e6 5 -2", "0 1000000 B 0.25", "100000 C\n200000 D")
    )
    assert found == {
        "u0": [Word("A", 0, 0.25), Word("5", 0.25, 0.3)],
        "u1": [Word("B", 0, 0.1, 0.25)],
        "u2": [Word("C", 0.01), Word("D", 0.02)],
    }


def test_quotes_and_alternatives(read):
    body = '"\'EM"\n\\\'TIS\n\'CAUSE\n"NEW YORK"\n"."\nNAN\n///\nOTHER'
    assert texts(read(mlf(body))) == {"u0": ["'EM", "'TIS", "'CAUSE", "NEW YORK", ".", "NAN"]}


@pytest.mark.parametrize(
    "body",
    [
        "0 1e6 g -1.0 GO -9.0\n1e6 3e6 ow -2.0\n3e6 4e6 sp -1.0\n4e6 5e6 ey -1.0 A -1.0",
        "0 5e5 s2 g GO\n5e5 1e6 s3\n1e6 3e6 s2 ow\n3e6 4e6 s2 sp\n4e6 5e6 s2 ey A",
        "0 5e5 g[2] GO\n5e5 1e6 g[4]\n1e6 3e6 ow[2]\n3e6 4e6 sp[2]\n4e6 5e6 ey[2] A",
    ],
    ids=["HVite -m", "HVite -f -m", "HVite -f"],
)
def test_levels(read, body):
    assert read(mlf(body))["u0"] == [Word("GO", 0, 0.3), Word("A", 0.4, 0.5)]
    phones = [Word("g", 0, 0.1), Word("ow", 0.1, 0.3), Word("sp", 0.3, 0.4), Word("ey", 0.4, 0.5)]
    assert read(mlf(body), level="phone")["u0"] == phones


def test_wildcards_take_the_first_match(read):
    text = '#!MLF!#\n"*/one.?.lab"\nONE\n.\n"*/one.b.lab"\nLATE\n.\n"*/*o*.lab"\nOTHER\n.\n'
    found = read(text, ["one.a", "one.b", "one.cc", "six"])
    assert texts(found) == {"one.a": ["ONE"], "one.b": ["ONE"], "one.cc": ["OTHER"]}
    with pytest.raises(RescoreError, match=r"in.txt:2: the pattern one.\? names no one"):
        read(text)


def test_a_leading_star_loses_no_reference(read):
    text = '#!MLF!#\n"*one.lab"\nONE\n.\n"*two.lab"\nTWO\n.\n'
    assert texts(read(text, ["ann-one"])) == {"ann-one": ["ONE"], "two": ["TWO"]}


def test_a_pattern_of_many_stars_does_not_hang(read):
    assert read(f'#!MLF!#\n"{"*a" * 40}b.lab"\nX\n.\n"u.lab"\n.\n', ["a" * 200]) == {"u": []}


def test_names_take_the_spelling_at_hand(read):
    found = read("A (fvmh0_sa1)\nB (my_file)\nC (x)\nD (X)\n", ["FVMH0_SA1", "my file", "X"])
    assert texts(found) == {"FVMH0_SA1": ["A"], "my file": ["B"], "x": ["C"], "X": ["D"]}


def test_an_mlf_redirects_to_folders(read, tmp_path):
    write_file(tmp_path / "labels/u.lab", "A\n")
    write_file(tmp_path / "labels/deep/v.lab", "B\n")
    assert texts(read('#!MLF!#\n"*" -> "labels"\n')) == {"u": ["A"]}
    assert texts(read('#!MLF!#\n"*/*.lab" => labels\n')) == {"u": ["A"], "v": ["B"]}


def test_ctm(read):
    text = ";; x\nu 1 0.50 0.25 B 1.0002\nu 1 0.1 0.2 A -35.0\nv A 0.0 1.0 C NA\nv B 0.0 1.0 D\n"
    assert read(text) == {
        "u": [Word("A", 0.1, 0.3), Word("B", 0.5, 0.75, 1.0)],
        "v-A": [Word("C", 0, 1)],
        "v-B": [Word("D", 0, 1)],
    }


def test_trees(tmp_path):
    files = {
        "libri/1/2/1-2.trans.txt": "1-2-0 A B\n",
        "libri/README.TXT": "Read me\n",
        "timit/DR1/FABC0/SA1.WRD": "8000 16000 she\n",
        "timit/DR1/FABC0/SA1.PHN": "0 8000 h#\n8000 16000 sh\n",
        "timit/DR1/MDEF0/SA1.WRD": "0 4000 had\n",
        "kaldi/text": "u A\n",
        "htk/u.lab": "SAID IN ONE LINE",
        "htk/u.rec": "0 100000 HEARD -3.0\n",
    }
    for name, text in files.items():
        write_file(tmp_path / name, text)
    assert texts(read_transcripts(tmp_path / "libri")) == {"1-2-0": ["A", "B"]}
    assert read_transcripts(tmp_path / "timit") == {
        "FABC0_SA1": [Word("she", 0.5, 1)],
        "MDEF0_SA1": [Word("had", 0, 0.25)],
    }
    phones = read_transcripts(tmp_path / "timit", level="phone")
    assert phones == {"FABC0_SA1": [Word("h#", 0, 0.5), Word("sh", 0.5, 1)]}
    assert texts(read_transcripts(tmp_path / "kaldi")) == {"u": ["A"]}
    assert texts(read_transcripts(tmp_path / "htk")) == {"u": ["SAID", "IN", "ONE", "LINE"]}
    assert texts(read_transcripts(tmp_path / "htk", recognised=True)) == {"u": ["HEARD"]}
    (tmp_path / "empty").mkdir()
    with pytest.raises(RescoreError, match="empty: holds no"):
        read_transcripts(tmp_path / "empty")


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("x.trn", "", "x.trn: holds no transcripts"),
        ("x.trn", "A (u)\nB\n", r"x.trn:2: the line does not end with \(name\)"),
        ("x.trn", "A (u)\nB (u)\n", "x.trn:2: the utterance u has another transcript at line 1"),
        ("x.trn", "{ A / B (u)\n", "x.trn:1: a { opens alternatives"),
        ("x.ctm", "u 1 * * <ALT_BEGIN>\nu 1 0.0 0.1 A\n", "x.ctm:2: the alternatives have no"),
        ("x.ctm", "u 1 * * <ALT>\n", "x.ctm:1: <ALT> follows no"),
        ("x.ctm", "u 1 * * A\n", "x.ctm:1: expected NAME CHANNEL"),
        ("x.trn", "A (u)".encode("utf-16-le"), "binary data"),
        ("x.stm", "u 1 s 0.0 1.0 A\n", "STM is not read"),
        ("x.txt", "u 1 s 0.0 1.0 A\n", "STM is not read"),
        ("x.ctm", "u 1 0.0 A\n", "x.ctm:1: expected NAME CHANNEL"),
        ("x.ctm", "u 1 0.0 nan A\n", "x.ctm:1: expected NAME CHANNEL"),
        ("x.ctm", "u 1 0.0 -1 A\n", "x.ctm:1: expected NAME CHANNEL"),
        ("x.mlf", '#!MLF!#\n"u.lab"\nA\n', "x.mlf:2: this entry does not end"),
        ("x.mlf", '#!MLF!#\n"u.lab"\nA\n"v.lab"\nB\n.\n', "x.mlf:2: this entry does not end"),
        ("x.mlf", mlf("A") + "B\n.\n", "x.mlf:5: expected a pattern"),
        ("x.mlf", mlf("A\n0 100"), "x.mlf:4: the times 0 100 have no label"),
        ("x.mlf", mlf("200 100 A"), "x.mlf:3: 200 to 100 is no span"),
        ("x.mlf", '#!MLF!#\n"*" -> "absent"\n', "x.mlf:2: there is no folder absent"),
        ("x.lab", "0.0 0.5 A\n", "x.lab:1: 0.5 looks like seconds"),
    ],
)
def test_what_cannot_be_right_is_refused(read, file, text, message):
    with pytest.raises(RescoreError, match=message):
        read(text, file=file)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("open the door\nclose the window\n", "plain sentences"),
        ("I am here.\nA dog barks.\nIt's 5 now\n", "plain sentences"),
        ("a b c\nb c a\n", "plain sentences"),
        ("今天 天气 很 好\nनमस्ते दुनिया\n", "plain sentences"),
        ("speaker\tid\tsentence\nx1\ta\tGo home\n", "TSV"),
        ("id\ttext\nu1\tgo home\n", "TSV"),
        ("u1\tann\tgo home\nu2\tbob\tstop\n", "TSV"),
        ("go home\tu1\n", "TSV"),
        ("u1,go home\nu2,stop\n", "CSV"),
        ("utterance; transcript\nu1; go\n", "CSV"),
        ("LJ001-0001|Go home|go home\n", "CSV"),
        ('{"id": "u1", "text": "go (now)"}\n{"id": "u2", "text": "stop"}\n', "JSON lines"),
        ('[\n  {\n    "id": "u1"\n  }\n]\n', "JSON is"),
        ('File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = 0\n', "TextGrid"),
        ("1\n00:00:01,000 --> 00:00:02,000\nGo home\n", "SubRip"),
        ("WEBVTT\n\n00:01.000 --> 00:02.000\nGo\n", "WebVTT"),
        ('<?xml version="1.0"?>\n<Trans>\n', "XML"),
        ("SPEAKER u 1 0.0 1.0 <NA> <NA> ann <NA>\n", "RTTM"),
    ],
)
def test_other_formats_are_refused_by_their_name(read, text, name):
    with pytest.raises(RescoreError, match=f"in.txt: .*{name}"):
        read(text)


def test_names_that_look_like_words_are_told_by_other_signs(read):
    expected = {"alice": ["go", "home"], "bob": ["stop"]}
    assert texts(read("alice go home\nbob stop\n", ["alice"])) == expected
    assert texts(read("alice go home\nbob stop\n", file="text")) == expected
    assert texts(read("alice\tgo home\nbob\tstop\n")) == expected


@pytest.mark.parametrize(
    "line",
    ["5 6 7 8", "5 6 7", "9 8", "0 0 7", "412 268 3000", "5 APPLES", "10 20 MAIN", "8 7 6 5 4 3"],
)
def test_an_entry_of_numerals_is_a_sentence(read, line):
    assert texts(read(mlf(line))) == {"u0": line.split()}
    assert texts(read(f"{line}\n", file="u.lab")) == {"u": line.split()}


def test_a_timed_numeral_is_one_word(read):
    assert read(mlf("0 2500000 7 -8")) == {"u0": [Word("7", 0, 0.25)]}


def test_where_one_wording_is_needed_it_is_the_first(read):
    assert texts(read("a {b c/d} { @ / e } {{f/g}/h} (u)")) == {"u": ["a", "b", "c", "f"]}


def test_braces_without_a_slash_are_letters(read):
    assert texts(read("{lY qA}l k { t (u)")) == {"u": ["{lY", "qA}l", "k", "{", "t"]}


def test_the_corpora_agree_across_their_formats(shared):
    def words(path):
        return texts(read_transcripts(shared / path))

    labels = words("benchmarks/an4-htk/words.mlf")
    assert words("corpora/an4/etc/an4_train.transcription").items() <= labels.items()
    assert words("benchmarks/an4-htk/train.aligned.mlf.gz") == words("corpora/an4/train.trn")
    assert words("corpora/librispeech/dev.trn").items() <= words("corpora/librispeech").items()
    assert len(read_transcripts(shared / "corpora/timit-sample", level="phone")) == 16
