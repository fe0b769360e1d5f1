import csv
import json
from pathlib import Path

import pytest

from rescorer.evaluation.confusions import Pair
from rescorer.formats.pairs import read_pairs


def test_the_whole_text(confusions):
    Path("ref.trn").write_text("F M (ann-1)\nF B (ann-2)\nM E (bob-1)\n")
    assert confusions("--speakers=%%%-*").stdout.partition("=\n")[2] == (
        "Error rate  33.33% (2 in 6)\n"
        "Phones      18.18% (2 in 11)\n"
        "\nConfused phones\n"
        "  A  B  count  A→B  B→A  NV  PV  FV  PV+FV\n"
        "  f  s      1    1    0   0   0   0      1\n"
        "\nConfused words\n"
        "  said  heard  count\n"
        "  F     S          1\n"
        "\nDeleted words\n"
        "  said  count\n"
        "  E         1\n"
        "\nPhone errors by context\n"
        "  context  phones  sub  del  error %\n"
        "  NV            6    0    1     16.7\n"
        "  PV            2    0    0      0.0\n"
        "  FV            1    0    0      0.0\n"
        "  PV+FV         2    1    0     50.0\n"
        "\nWord errors by speaker\n"
        "  speaker  words  sub  del  ins  error %\n"
        "  bob          2    0    1    0     50.0\n"
        "  ann          4    1    0    0     25.0\n"
    )


def test_json_sets_before_against_after(confusions):
    confusions("--baseline=before.trn", "--out=r.json")
    data = json.loads(Path("r.json").read_text())
    assert (data["score"]["errors"], data["score"]["baseline"]["errors"]) == (4, 4)
    labels, matrix = data["phones"]["labels"], data["phones"]["matrix"]
    assert labels == ["iy", "eh", "m", "f", "s", "b", "<s>", "=a"]
    assert matrix[0] == [1, 0, 0, 0, 0, 0, 0, 0, 1]
    assert {"reference": "F", "hypothesis": "S", "count": 1, "baseline": 2} in data["word_pairs"]
    assert data["fixed"] == [
        {"utterance": "ann-2", "errors": 0, "baseline": 2},
        {"utterance": "ann-1", "errors": 1, "baseline": 2},
    ]
    assert [row["utterance"] for row in data["broken"]] == ["bob-2", "bob-1"]
    rates = [(r["speaker"], r["error_rate"], r["baseline_error_rate"]) for r in data["speakers"]]
    assert rates == [("bob", 75, 0), ("ann", 25, 100)]


def test_csv_holds_no_formula(confusions):
    confusions("--out=r.csv")
    rows = list(csv.reader(Path("r.csv").read_text().splitlines()))
    assert rows[0] == ["level", "reference", "hypothesis", "count"]
    for row in ("phone,f,s,1", "phone,iy,,1", "phone,'=a,<s>,1", "word,'=A1,'@X,1"):
        assert row.split(",") in rows


def test_a_folder_gets_every_format_and_train_can_read_the_pairs(confusions):
    assert confusions("--out=all", "--pairs=pairs.txt", "--max-pairs=1").stdout == ""
    assert {path.suffix for path in Path("all").iterdir()} == {".html", ".txt", ".csv", ".json"}
    assert read_pairs("pairs.txt") == [Pair("<s>", "=a", 1)]


def test_unknown_words_are_counted(confusions):
    Path("words.dic").write_text("F EH F\nS EH S\n")
    assert "the dictionary lacks" in confusions().stderr


def test_phone_labels_need_no_dictionary(cli, tmp_path):
    (tmp_path / "ref").write_text("sil F AA1 (u)")
    (tmp_path / "hyp").write_text("s aa sp (u)")
    files = "--ref", tmp_path / "ref", "--hyp", tmp_path / "hyp"
    assert (
        "  f  s      1    1    0   0   0   1      0\n"
        in cli("confusions", *files, "--phones").stdout
    )
    assert "Give either --dict" in cli("confusions", *files).stderr


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--out=r.pdf", "r.pdf: the ending names no format"),
        ("--pairs=words.dic", "words.dic: is an input"),
        ("--dict=before.trn", "before.trn: "),
        ("--lattice=words.dic", "words.dic:"),
    ],
)
def test_refusals(confusions, option, message):
    Path("before.trn").write_text("OTHER AH DH ER\n")
    result = confusions(option)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert result.stderr.startswith(f"Error: {message}")


def test_a_line_of_the_audio_list_that_cannot_be_read_costs_only_its_clips(confusions):
    Path("wav.scp").write_text("ann-1 wav/ann-1.wav\nbob-1 unknown-tool x |\nbob-2 wav/bob-2.wav\n")
    result = confusions("--audio=wav.scp", "--out=r.html")
    assert result.exit_code == 0
    assert "bob-1" in result.stderr.partition("without clips")[2]


def test_a_fault_in_the_speakers_is_not_laid_to_the_dictionary(confusions):
    Path("utt2spk").write_text("other someone\n")
    result = confusions("--speakers=utt2spk")
    assert "utt2spk" in result.stderr
    assert "words.dic" not in result.stderr


def test_no_two_tables_of_phones_have_one_title(cli, confusions):
    text = cli("confusions", "--ref=ref.trn", "--hyp=before.trn", "--phones").stdout
    assert (text.count("Confused phones"), text.count("Substituted phones")) == (1, 1)
