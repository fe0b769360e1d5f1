import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from rescorer.core.arrays import ragged_rows
from rescorer.core.errors import RescoreError
from rescorer.svm import coupling, solver, training
from rescorer.svm.calibration import fit_calibration, fit_sigmoids
from rescorer.svm.kernels import RBF, Polynomial
from rescorer.svm.machine import REST, Machine
from rescorer.svm.training import train

KERNEL = RBF(0.2)


@pytest.fixture(scope="module")
def machine(blobs):
    return train(*blobs(3000), KERNEL, 3.0)


def libsvm(x, y, **options):
    return SVC(C=3.0, gamma=0.2, tol=1e-5, decision_function_shape="ovo", **options).fit(x, y)


def test_decisions_equal_libsvms(blobs, machine):
    x, _ = blobs(1100, seed=1)
    reference = libsvm(*blobs(3000))
    np.testing.assert_allclose(machine.decisions(x), reference.decision_function(x), atol=3e-3)
    assert len(machine.vectors) == pytest.approx(len(reference.support_), rel=0.01)
    assert len(np.unique(machine.vectors, axis=0)) == len(machine.vectors) < len(machine.weights)


@pytest.mark.parametrize("cache_rows", [0, 40])
def test_a_full_cache_and_working_set_give_the_same_answer(blobs, monkeypatch, cache_rows):
    x, y = blobs(6000, classes=2)
    roomy = train(x, y, RBF(1.0), 3.0)
    assert (np.abs(roomy.weights) < 3).sum() > solver._MAX_FREE
    monkeypatch.setattr(training, "CACHE_FLOATS", cache_rows * len(x))
    tight = train(x, y, RBF(1.0), 3.0)
    np.testing.assert_allclose(tight.decisions(x), roomy.decisions(x), atol=3e-3)


def test_costs_by_row_equal_sample_weights(blobs):
    x, y = blobs(600)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(x))
    reference = SVC(gamma=0.2, decision_function_shape="ovo").fit(x, y, sample_weight=weights)
    ours = train(x, y, KERNEL, weights)
    np.testing.assert_allclose(ours.decisions(x), reference.decision_function(x), atol=5e-3)


def test_data_far_from_zero_and_repeated_rows(blobs):
    x, y = blobs(400)
    x, y = np.vstack([x, x, x]) + 1000, np.concatenate([y, y, y[::-1]])
    ours = train(x, y, KERNEL, 3.0)
    np.testing.assert_allclose(ours.decisions(x), libsvm(x, y).decision_function(x), atol=5e-3)


def test_identical_rows_of_both_classes_decide_nothing():
    ours = train(np.ones((600, 3)), np.arange(600) % 2, KERNEL)
    assert ours.decisions(np.ones((1, 3)))[0, 0] == pytest.approx(0, abs=1e-3)


def test_chosen_pairs_and_the_rest(blobs, machine):
    x, y = blobs(3000)
    some = train(x, y, KERNEL, 3.0, [(4, 1), (2, REST)])
    column = machine.pairs.tolist().index([1, 4])
    expected = [-machine.decisions(x)[:, column], libsvm(x, y == 2).decision_function(x)]
    np.testing.assert_allclose(some.decisions(x).T, expected, atol=4e-3)


def with_pairs(machine, kept):
    terms, starts = ragged_rows(machine.starts, kept)
    by_pair = {"pairs": machine.pairs[kept], "biases": machine.biases[kept], "starts": starts}
    by_term = {"indices": machine.indices[terms], "weights": machine.weights[terms]}
    return replace(machine, **by_pair, **by_term)


@pytest.mark.parametrize("chosen", [range(10), [7, 2, 3]])
def test_rival_decisions_are_the_matching_columns(blobs, machine, chosen):
    x, classes = blobs(2000, seed=2)
    expected = np.full((len(x), 5), np.inf)
    everything = machine.decisions(x)
    for k in chosen:
        p, q = machine.pairs[k]
        expected[classes == p, q] = everything[classes == p, k]
        expected[classes == q, p] = -everything[classes == q, k]
    found = with_pairs(machine, np.array(chosen)).rival_decisions(x, classes)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_nothing_in_gives_nothing_out(blobs, machine):
    x, y = blobs(50)
    assert machine.decisions(x[:0]).shape == (0, 10)
    assert machine.rival_decisions(x[:0], y[:0]).shape == (0, 5)
    assert train(x, y, KERNEL, pairs=[]).decisions(x).shape == (50, 0)


def test_threads_change_nothing(blobs):
    x, y = blobs(2000)
    results = []
    for threads in (1, 3):
        with threadpool_limits(threads):
            results.append(train(x, y, KERNEL, 3.0).decisions(x))
    np.testing.assert_array_equal(*results)


def test_round_trip_without_pickle(blobs, machine):
    stream = io.BytesIO()
    np.savez(stream, **machine.to_arrays("a/"))
    stream.seek(0)
    x, _ = blobs(20)
    copy = Machine.from_arrays(np.load(stream, allow_pickle=False), "a/")
    np.testing.assert_array_equal(copy.decisions(x), machine.decisions(x))


@pytest.mark.parametrize(
    "name", ["header", "pairs", "vectors", "labels", "starts", "indices", "weights", "biases"]
)
def test_damaged_arrays_are_refused(machine, name):
    arrays = machine.to_arrays()
    arrays[name] = np.array("{") if name == "header" else arrays[name][:-1]
    with pytest.raises(RescoreError, match="damaged"):
        Machine.from_arrays(arrays)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": [0, 0, 0]}, "two classes"),
        ({"labels": [0, 1]}, "3 labels"),
        ({"cost": 0}, "positive"),
        ({"pairs": [(0, 2)]}, r"\(0, 2\)"),
        ({"pairs": [(0, 1), (1, 0)]}, "twice"),
        ({"x": [[0.0], [np.nan], [1.0]]}, "NaN"),
        ({"x": [[1e9], [2e9], [3e9]], "kernel": Polynomial(6)}, "scale the features"),
    ],
)
@pytest.mark.filterwarnings("ignore:overflow")
def test_bad_training_input(change, message):
    arguments = {"x": [[0.0], [1.0], [2.0]], "labels": [0, 1, 1], "kernel": KERNEL} | change
    with pytest.raises(RescoreError, match=message):
        train(**arguments)


def test_decisions_import_no_heavy_library():
    code = (
        "import sys, rescorer.svm.machine, rescorer.svm.calibration, rescorer.svm.coupling;"
        "sys.exit(bool({'sklearn', 'scipy', 'numba'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_sigmoids_recover_the_truth_and_survive_thin_groups():
    rng = np.random.default_rng(0)
    groups = np.repeat([0, 1, 2], [20_000, 20_000, 4])
    values = rng.normal(size=len(groups))
    odds = np.array([2.0, 5.0, 1e9])[groups] * values + np.array([1.0, -0.5, 0.0])[groups]
    slopes, offsets = fit_sigmoids(values, rng.logistic(size=len(odds)) < odds, groups, 4)
    np.testing.assert_allclose([slopes[:2], offsets[:2]], [[2, 5], [1, -0.5]], rtol=0.08)
    assert (slopes[2:] > 2).all() and (slopes[2:] < 5).all()


def test_balanced_sigmoids_ignore_the_prior():
    rng = np.random.default_rng(0)
    wins = rng.random(40_000) < 0.1
    values = rng.normal(np.where(wins, 1, -1))
    slopes, offsets = fit_sigmoids(values, wins, np.zeros(len(wins), int), 1, balanced=True)
    np.testing.assert_allclose([slopes[0], offsets[0]], [2, 0], atol=0.1)


def test_calibrated_probabilities_match_frequencies(blobs, machine):
    calibrated = machine.scaled(*fit_calibration(machine, *blobs(3000, seed=3)))
    x, y = blobs(5000, seed=4)
    scores = coupling.log_probabilities(calibrated.decisions(x), machine.pairs, 5)
    assert np.exp(scores.max(axis=1)).mean() == pytest.approx((scores.argmax(1) == y).mean(), 0.04)
    own = coupling.log_probability(calibrated.rival_decisions(x, y))
    np.testing.assert_allclose(own, scores[np.arange(len(y)), y], atol=1e-3)


def test_coupling_formulas():
    pairs, h = np.array([[0, 1], [2, 0], [1, 2]]), np.array([[2.0, -0.5, 0.25]])
    assert coupling.votes(h, pairs, 3).tolist() == [[2, 1, 0]]
    assert coupling.hinge_losses(h, pairs, 3).tolist() == [[0.5, 3.75, 2.75]]
    first = -np.log(1 + np.exp(-2) + np.exp(-0.5))
    assert coupling.log_probabilities(h, pairs, 3)[0, 0] == pytest.approx(first)
