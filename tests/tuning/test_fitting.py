"""The criterion of tuning against brute force, and the weights that it finds."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from rescorer.evaluation.alignment import Rules
from rescorer.lattice.graph import Lattice
from rescorer.rescoring.first_pass_scores import BASELINE, FirstPassScores
from rescorer.rescoring.source import Prior
from rescorer.rescoring.weights import ColumnWeights, untuned
from rescorer.tuning.fitting import Development
from rescorer.tuning.risk import Risk, arc_errors
from rescorer.tuning.trials import Trial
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
        columns = dict.fromkeys(BASELINE, np.zeros(2))
        columns["acoustic"] = rng.normal((1, 0), 1)
        columns["own"] = rng.normal((3, 0), 1) if snr_db else rng.normal(0, 3, 2)
        trials.append(Trial(lattice, columns, np.array([0.0, 1.0]), ["yes"], snr_db))
    priors = {**FirstPassScores().priors([]), "own": Prior(0.5, 0.5, least=0)}
    development = Development(trials, Rules())
    weights = development.fit(priors)[0]
    quiet, noisy = (weights.at(snr_db).values for snr_db in (40, 0))
    assert quiet["own"] > max(0.5, quiet["acoustic"] / 2)
    assert abs(noisy["own"]) < 0.1 * noisy["acoustic"]
    assert development.errors(weights).sum() < 0.8 * development.errors(untuned(priors)).sum()


def test_columns_are_chosen_without_the_speakers_that_judge_them():
    lattice = Lattice("u", [0, 1], [0, 0], [1, 1], [0, 1], [0, 0], ("yes", "no"), {})
    columns, seen = dict.fromkeys(BASELINE, np.array([1.0, 0.0])), []
    trials = [Trial(lattice, columns, np.array([0.0, 1.0]), ["yes"], 40 + n) for n in range(6)]

    def choose(part):
        seen.append({trial.snr_db - 40 for trial in part.trials})
        return FirstPassScores().priors([])

    errors = Development(trials, Rules()).held_out_errors(choose, np.array([0, 1, 2, 0, 1, 2]))
    assert sorted(seen, key=sorted) == [{0, 1, 3, 4}, {0, 2, 3, 5}, {1, 2, 4, 5}]
    assert not errors.any()


def test_calibration_maps_posteriors_to_chances():
    weights = replace(ColumnWeights(BASELINE), confidence=(0.5, 0.0))
    assert weights.calibrate(np.array([0.5, 0.9, 1.0])) == pytest.approx(
        [0.5, 0.75, 0.99], abs=1e-3
    )
