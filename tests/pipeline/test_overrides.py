"""A tuned model remembers the language model and the scales that it was tuned with."""

import shutil
from pathlib import Path

import pytest

from rescorer import Rescorer, Weighting, load_model, read_lattice
from tests import toy

LATTICE = "in/spk4-100.lat"
TUNED_WITH = "-s", 15, "-p", -4, "-a", 0.5, "--lm", "task.lm"


def write_lm(path, favourite):
    lines = [f"{-0.5 if w == favourite else -1} {w}" for w in (*toy.WORDS, "<s>", "</s>")]
    Path(path).write_text("\n".join(["\\data\\", "ngram 1=8", "\\1-grams:", *lines, "\\end\\"]))


@pytest.fixture
def rescore(cli, model, work):
    write_lm("task.lm", "SEE")
    files = "--lattice", "in", "--ref", "in/ref.trn", "--model", model, "--out", "tuned"
    assert cli("tune", *files, "--scorers", "gmm", *TUNED_WITH).exit_code == 0
    return lambda out, *args: cli(
        "--model", work / "tuned", "--lattice", work / LATTICE, "--out", work / out, *args
    )


def test_they_apply_untold_from_any_folder_and_in_python(rescore, work, monkeypatch):
    rescore("told.lat", *TUNED_WITH)
    monkeypatch.chdir("in")
    rescore("untold.lat")
    assert (work / "untold.lat").read_bytes() == (work / "told.lat").read_bytes()
    lattice = Rescorer(work / "tuned").rescore(read_lattice(work / LATTICE), "spk4-100.wav").lattice
    assert lattice.arc_scores() == pytest.approx(read_lattice(work / "told.lat").arc_scores())
    assert (lattice.scales.lm, lattice.scales.word_penalty) == (15, -4)


def test_what_is_given_wins(rescore):
    rescore("out.lat", "-s", 7)
    scales = read_lattice("out.lat").scales
    assert (scales.lm, scales.word_penalty, scales.acoustic) == (7, -4, 0.5)
    assert Rescorer("tuned", weighting=Weighting(word_penalty=2)).weighting.word_penalty == 2


@pytest.mark.parametrize(
    ("spoil", "fate"), [(Path.unlink, "is gone"), (lambda lm: write_lm(lm, "ME"), "has changed")]
)
def test_a_language_model_that_is_not_the_same_is_named(rescore, spoil, fate):
    shutil.copy("task.lm", "copy.lm")
    spoil(Path("task.lm"))
    result = rescore("out.lat")
    assert (result.exit_code, f"task.lm: {fate}" in result.stderr) == (1, True)
    assert rescore("out.lat", "--lm", "copy.lm").exit_code == 0


def test_tuning_again_forgets_them(rescore, cli):
    files = "--lattice", "in", "--ref", "in/ref.trn", "--model", "tuned", "--out", "tuned"
    cli("tune", *files, "--scorers", "gmm", "-p", 1)
    assert load_model("tuned").tuned_with.settings == {"word_penalty": 1}
