"""`rescore tune`, and its criterion against brute force."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

from rescorer import load_model, tune
from rescorer.evaluation.alignment import Rules
from rescorer.lattice.graph import Lattice
from rescorer.rescoring.weights import FIRST_PASS, Weights
from rescorer.tuning.fitting import Development, Trial
from rescorer.tuning.risk import Risk, arc_errors
from tests.lattice.builders import all_paths, random_lattice


@pytest.mark.parametrize("seed", range(10))
def test_expected_errors_and_their_gradient(seed):
    rng, lattices = np.random.default_rng(seed), [random_lattice(seed), random_lattice(seed + 50)]
    errors = [rng.integers(0, 3, each.n_arcs).astype(float) for each in lattices]
    columns, weights = [rng.normal(size=(3, each.n_arcs)) for each in lattices], rng.normal(size=3)
    expected, gradient = 0, 0
    for lattice, wrong, scores in zip(lattices, errors, columns, strict=True):
        paths = list(all_paths(lattice))
        x, loss = (
            np.array([scores[:, p].sum(axis=1) for p in paths]),
            np.array([wrong[p].sum() for p in paths]),
        )
        chances = softmax(x @ weights)
        expected += chances @ loss
        gradient += chances * (loss - chances @ loss) @ x
    value, slope = Risk.of(lattices, errors, columns)(weights)
    assert value == pytest.approx(expected)
    assert slope == pytest.approx(gradient, abs=1e-2)


def test_arc_errors_count_substitutions_insertions_and_deletions():
    arcs = [(0, 1, 0), (0, 1, 7), (0, 1, -1), (1, 2, 0), (0, 3, 1), (0, 3, 7), (2, 3, 1)]
    source, target, words = np.array(arcs).T
    lattice = Lattice("u", [0, 1, 1.2, 2], source, target, [0] * 7, [0] * 7, ("a",), {})
    errors = arc_errors(lattice, words, np.array([0.5, 1.5]), np.array([0, 1]))
    assert errors.tolist() == [0, 1, 1, 1, 1, 2, 0]


def test_a_weight_follows_the_noise():
    """A scorer that is right in quiet recordings and guesses in noisy ones."""
    rng, trials = np.random.default_rng(0), []
    lattice = Lattice("u", [0, 1], [0, 0], [1, 1], [0, 1], [0, 0], ("yes", "no"), {})
    for snr_db in [40, 0] * 200:
        columns = dict.fromkeys(FIRST_PASS, np.zeros(2))
        columns["acoustic"] = rng.normal((1, 0), 1)
        columns["own"] = rng.normal((3, 0), 1) if snr_db else rng.normal(0, 3, 2)
        trials.append(Trial(lattice, columns, np.array([0.0, 1.0]), ["yes"], snr_db))
    weights = Development(trials, Rules()).fit(Weights(FIRST_PASS | {"own": 0.5}))[0]
    assert weights.at(40).values["own"] > 0.5 > 0.25 > weights.at(0).values["own"] > -0.1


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
    assert load_model("new").weights.values.keys() == FIRST_PASS.keys()


def test_with_no_evidence_of_a_gain_the_first_pass_is_kept(cli, model, work):
    cli("lattice", "best", "--lattice", "in", "--one-best", "old.trn")
    result = tune(model, "in", "old.trn")
    assert (result.errors[0], result.trust) == (0, 0)
    assert result.model.weights.values == FIRST_PASS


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
    assert load_model("new").weights.values == FIRST_PASS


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


def test_calibration_maps_posteriors_to_chances():
    weights = replace(Weights(FIRST_PASS), confidence=(0.5, 0.0))
    assert weights.calibrate(np.array([0.5, 0.9, 1.0])) == pytest.approx(
        [0.5, 0.75, 0.99], abs=1e-3
    )
