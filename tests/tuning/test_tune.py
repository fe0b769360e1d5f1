"""`rescore tune`."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from rescorer import load_model, tune
from rescorer.features.noise import add_noise
from rescorer.rescoring.first_pass_scores import BASELINE
from tests import toy


@pytest.fixture
def command(cli, model, work):
    usual = "tune", "--model", model, "--ref", "in/ref.trn", "--out", "new"
    return lambda *args, **options: cli(*usual, *args, **options)


def test_command_reports_a_cross_validated_gain_and_keeps_every_scorer(command, model):
    result = command("--lattice", "in")
    lines, tuned = result.stdout.splitlines(), load_model("new")
    assert lines[0].endswith("% word error in 96 words")
    assert lines[1] == "Rescored    0.00%, cross-validated by speakers"
    assert lines[2].endswith(": better")
    assert {"state", "context"} <= set(tuned.weights.scorers)
    assert tuned.scorers.keys() == load_model(model).scorers.keys()


def test_no_scorers_tunes_scales_and_penalties_alone(command):
    command("--lattice", "in", "--scorers", "none")
    assert load_model("new").weights.values.keys() == BASELINE.keys()


def test_with_no_evidence_of_a_gain_the_first_pass_is_kept(cli, model, work):
    cli("lattice", "best", "--lattice", "in", "--one-best", "old.trn")
    result = tune(model, "in", "old.trn")
    assert (result.errors[0], result.trust) == (0, 0)
    assert result.model.weights.values == BASELINE


def test_utterances_that_cannot_be_used_are_named(model, work):
    Path("in/spk4-100.wav").unlink()
    Path("in/spk5-101.lat").rename("in/stranger.lat")
    skipped = tune(model, "in", "in/ref.trn", scorers=["gmm"]).skipped
    assert "no audio named" in skipped["spk4-100"]
    assert skipped["stranger"] == "no reference"


def test_concatenated_and_piped_lattices_give_the_folders_model(command):
    joined = "".join(path.read_text() for path in sorted(Path("in").glob("*.lat")))
    Path("in/all").write_text(joined)
    for out, *source in (("a", "in"), ("b", "in/all"), ("c", "-", "--audio", "in")):
        command("--scorers", "gmm", "--out", out, "--lattice", *source, input=joined)
    assert Path("a").read_bytes() == Path("b").read_bytes() == Path("c").read_bytes()


def test_one_better_utterance_is_no_evidence(command):
    assert "too few to tell" in command("--lattice", "in/spk4-100.lat").stdout
    assert load_model("new").weights.values == BASELINE


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--ref", "empty.trn"), "Error: empty.trn: has no words"),
        (("--lm", "absent"), "Error: absent: cannot be read"),
        (("-a", 0), "the acoustic scale is 0"),
        (("--out", "-"), "cannot go to standard output"),
        (("--out", "empty.trn/new"), "cannot be written in"),
    ],
)
def test_what_cannot_be_right_is_refused(command, arguments, message):
    Path("empty.trn").write_text("(spk4-100)\n")
    result = command("--lattice", "in", "--scorers", "none", *arguments)
    assert (result.exit_code, Path("new").exists()) == (1, False)
    assert message in result.stderr


def test_recordings_of_unequal_noise_give_weights_that_stay_in_bounds(command):
    rng = np.random.default_rng(0)
    for path in sorted(Path("in").glob("*.wav"))[::2]:
        soundfile.write(path, add_noise(soundfile.read(path)[0], "white", 12, rng), toy.RATE)
    result = command("--lattice", "in")
    weights = load_model("new").weights
    assert "In noise" in result.stdout
    for snr_db in (-20, 15, 60):
        values = weights.at(snr_db).values
        assert min(values[name] for name in ("acoustic", *weights.scorers)) >= 0
