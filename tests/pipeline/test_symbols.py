"""The jobs from end to end, on the toy language in other spellings."""

import re
from pathlib import Path

import pytest

from rescorer import load_model, save_model, train, tune
from tests import toy

PHONES = {"iy": "a1", "aa": "a2", "m": "1", "s": "s", "f": "S"}
WORDS = {"SEE": "sAb", "FEE": "SAb", "SAW": "sil", "OFF": "Maße", "ME": "Masse", "MOSS": "mAs"}


def respelled(text, names):
    return re.sub(rf"\b({'|'.join(names)})\b", lambda found: names[found[0]], text)


def as_prose(text):
    """“See, fee — saw off.” (name)"""
    return re.sub(
        r"(\w+) (\w+) (\w+ \w+) ", lambda m: f"“{m[1]}, {m[2]} — {m[3]}.” ".capitalize(), text
    )


def texts(path):
    return [line.rpartition("(")[0].split() for line in sorted_lines(path)]


def sorted_lines(path):
    return sorted(Path(path).read_text().splitlines(), key=lambda line: line.rpartition("(")[2])


def test_a_language_that_english_habits_would_merge(work, cli):
    (speech := work / "train").mkdir()
    toy.write_corpus(speech, range(96))
    Path("ref.trn").write_text(respelled((speech / "ref.trn").read_text(), WORDS))
    Path("x.dic").write_text(respelled((speech / "toy.dic").read_text(), WORDS | PHONES))
    for path in (*Path("in").glob("*.lat"), Path("in/ref.trn")):
        path.write_text(respelled(path.read_text(), WORDS))
    save_model(train(speech, "ref.trn", "x.dic", scorers=["state"]).model, "x.model")
    assert set(load_model("x.model").phone_models.phones) == {"sil", *PHONES.values()}

    tuning = tune("x.model", "in", "in/ref.trn")
    assert (tuning.words, tuning.errors[1]) == (96, 0)
    cli("--lattice", "in", "--model", "x.model", "--one-best", "best.trn")
    assert texts("best.trn") == texts("in/ref.trn")


@pytest.mark.parametrize(
    "retype", [as_prose, lambda text: re.sub(r"(?m)^(\w+)", r"{UH / @} {ZOO/\1}", text)]
)
def test_references_as_typed_tune_as_clean_ones(model, work, cli, retype):
    Path("typed.trn").write_text(retype(Path("in/ref.trn").read_text()))
    files = "in/ref.trn", "typed.trn"
    clean, typed = (tune(model, "in", ref, scorers=["state"]) for ref in files)
    assert (typed.words, typed.errors) == (clean.words, clean.errors)
    clean, typed = (
        cli("lattice", "oracle", "--lattice", "in", "--ref", ref).stdout for ref in files
    )
    assert typed == clean
    assert len(clean.splitlines()) == 1 + len(Path("in/ref.trn").read_text().splitlines())


def test_prose_trains_as_clean_references(speech, model, tmp_path):
    (tmp_path / "typed.trn").write_text(as_prose((speech / "ref.trn").read_text()))
    training = train(speech, tmp_path / "typed.trn", speech / "toy.dic", scorers=[])
    assert training.unknown_words == ()
    assert training.model.phone_models.phones == load_model(model).phone_models.phones


@pytest.mark.parametrize("options", [[], ["--mbr"]])
def test_the_one_best_has_output_symbols(model, work, cli, options):
    for path in Path("in").glob("*.lat"):
        path.write_text(path.read_text().replace("W=<s>", "W=PAUSA").replace("W=SEE", "W=SI"))
    Path("more.dic").write_text("PAUSA [] sil\nSI [SEE] s iy\n")
    cli("--lattice", "in", "--model", model, "--dict", "more.dic", "-i", "best.trn", *options)
    assert texts("best.trn") == texts("in/ref.trn")


@pytest.mark.parametrize("command", ["best", "mbr"])
def test_lattice_commands_follow_a_dictionary(work, cli, command):
    def words(*options):
        return cli("lattice", command, "--lattice", "in", *options).stdout

    expected = words().replace("SAW", "sil")
    for path in (*Path("in").glob("*.lat"), Path("in/ref.trn")):
        path.write_text(path.read_text().replace("W=<s>", "W=PAUSA").replace("SAW", "sil"))
    Path("x.dic").write_text("PAUSA [] sil\nsil s aa\n")
    assert words("--dict", "x.dic") == expected != words()
    oracle = cli("lattice", "oracle", "--lattice", "in", "--ref", "in/ref.trn", "--dict", "x.dic")
    assert "(0/96)" in oracle.stderr
