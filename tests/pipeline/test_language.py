"""`--text`, `--boost` and `--neural-lm` through the commands."""

from dataclasses import replace
from pathlib import Path

import pytest

from rescorer import load_model, read_lattices, save_model, score_files
from rescorer.formats.transcripts import read_transcripts
from rescorer.lattice.columns import columns_of
from rescorer.rescoring.weights import BASELINE_WEIGHTS
from tests.causal import PlainModel, write_model

DEVELOPMENT = "--lattice", "in", "--ref", "in/ref.trn"


def errors(path):
    return score_files("in/ref.trn", path).system.counts.errors


@pytest.fixture
def first_pass(cli, work):
    cli("lattice", "best", "--lattice", "in", "-i", "first.trn")
    return errors("first.trn")


@pytest.fixture
def unweighted(model, work):
    """A model whose scorers have no weight, so that only the words count."""
    save_model(replace(load_model(model), weights=BASELINE_WEIGHTS), "plain.model")
    return "plain.model"


def rescored(cli, *options):
    """The one-best's errors and the output's columns, once it is known that the two agree."""
    assert cli("--lattice", "in", "--out", "out", "-i", "new.trn", *options).exit_code == 0
    cli("lattice", "best", "--lattice", "out", "-i", "again.trn")
    assert read_transcripts("again.trn") == read_transcripts("new.trn")
    return errors("new.trn"), list(columns_of(next(read_lattices("out"))))[1:]


def test_a_trained_text_counts_untuned_and_is_written_as_arpa(cli, speech, first_pass):
    data = "--audio", speech, "--ref", speech / "ref.trn", "--dict", speech / "toy.dic"
    cli("train", *data, "--scorers", "none", "--text", "in/ref.trn", "--out", "text.model")
    count, columns = rescored(cli, "--model", "text.model")
    assert (count < first_pass, columns) == (True, ["text"])
    kept, learned = cli("ngram", "--model", "text.model"), cli("ngram", "--text", "in/ref.trn")
    assert kept.stdout == learned.stdout != ""
    assert (
        "on 24 sentences of 96 words"
        in cli("ngram", "--model", "text.model", "--test", "in/ref.trn").stdout
    )


def test_a_model_has_no_text_unless_it_is_given_one(cli, model, first_pass):
    assert "has no n-gram model" in cli("ngram", "--model", model).stderr
    cli(
        "tune",
        *DEVELOPMENT,
        "--model",
        model,
        "--scorers",
        "none",
        "--text",
        "in/ref.trn",
        "--out",
        "m",
    )
    assert load_model("m").weights.values["text"] > 0.5
    assert rescored(cli, "--model", "m")[0] < 0.8 * first_pass


def test_boosts_favour_their_words_and_those_in_no_lattice_are_named(cli, unweighted, first_pass):
    Path("list").write_text("moss 5\nAda Lovelace\nsee see see see see\n")
    result = cli("--model", unweighted, "--lattice", "in", "--boost", "list", "-i", "new.trn")
    assert "cannot add them: 2 (Ada Lovelace, see see see see see)" in result.stderr
    assert {w.text for words in read_transcripts("new.trn").values() for w in words} == {"MOSS"}
    Path("list").write_text(
        "".join(
            f"{line.partition('(')[0]} 3\n" for line in Path("in/ref.trn").read_text().splitlines()
        )
    )
    count, columns = rescored(cli, "--model", unweighted, "--boost", "list")
    assert (count < 0.7 * first_pass, columns) == (True, ["boost"])


def test_a_tuned_model_remembers_its_list_until_it_is_told_none(cli, model, work):
    Path("list").write_text("SEE\n")
    cli(
        "tune",
        *DEVELOPMENT,
        "--model",
        model,
        "--scorers",
        "state",
        "--boost",
        "list",
        "--out",
        "m",
    )
    assert rescored(cli, "--model", "m")[1] == ["state", "boost"]
    assert rescored(cli, "--model", "m", "--boost", "none")[1] == ["state"]


@pytest.fixture
def stand_in(monkeypatch):
    """Make `--neural-lm` a model in plain Python."""

    def use(model):
        monkeypatch.setattr("rescorer.pipeline.language.open_neural_model", lambda _: model)
        monkeypatch.setattr("rescorer.pipeline.rescore.has_gpu", lambda: True)

    return use


def test_a_neural_model_that_knows_the_sentences_helps_and_is_remembered(
    cli, unweighted, first_pass, stand_in
):
    sentences = [
        [w.text for w in words] + ["</s>"] for words in read_transcripts("in/ref.trn").values()
    ]
    known = {tuple(words[:k]) for words in sentences for k in range(1, 6)}
    stand_in(PlainModel(lambda words: -1.0 if words in known else -5.0))
    count, columns = rescored(cli, "--model", unweighted, "--neural-lm", "a/b")
    assert (count < first_pass, columns) == (True, ["neural"])
    cli(
        "tune",
        *DEVELOPMENT,
        "--model",
        unweighted,
        "--scorers",
        "none",
        "--neural-lm",
        "a/b",
        "--out",
        "m",
    )
    assert rescored(cli, "--model", "m")[1] == ["neural"]


def test_one_that_knows_nothing_is_dropped_by_tuning_and_stays_so(cli, model, work, stand_in):
    stand_in(PlainModel())
    result = cli(
        "tune",
        *DEVELOPMENT,
        "--model",
        model,
        "--scorers",
        "state",
        "--neural-lm",
        "a/b",
        "--out",
        "m",
    )
    assert "Dropped     neural" in result.stdout
    assert rescored(cli, "--model", "m", "--neural-lm", "a/b") == (0, ["state"])


def test_a_folder_of_transformers_gives_the_same_lattices_whatever_the_jobs(cli, model, work):
    inputs = "--model", model, "--lattice", "in", "--neural-lm", write_model(work / "lm")
    for jobs in (1, 2):
        assert cli(*inputs, "--out", f"{jobs}.lat", "-j", jobs).exit_code == 0
    assert Path("1.lat").read_text() == Path("2.lat").read_text()
    assert "=neural" in Path("1.lat").read_text()
