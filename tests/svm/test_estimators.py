import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from rescorer.features.noise import Noise
from rescorer.features.waveform import waveform_rows
from rescorer.svm import CombinedSVC, FrameSVC, PairwiseSVC, PhoneSVC
from rescorer.svm.frame import class_centres
from rescorer.svm.kernels import RBF
from rescorer.svm.mixing import WEIGHTS, Mixing


@parametrize_with_checks([PairwiseSVC(), FrameSVC(), PhoneSVC([RBF(0.5)])])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [PairwiseSVC, FrameSVC, PhoneSVC, CombinedSVC])
def test_every_parameter_is_checked(kind):
    """The checks rest on a private interface of scikit-learn."""
    outside = {"C": 0, "centres": 0, "degree": 1.5, "gamma": -1, "kernel": "cubic", "tol": np.inf}
    for name in kind().get_params().keys() - {"silence"}:
        with pytest.raises(ValueError, match=f"'{name}' parameter of {kind.__name__} must be"):
            kind(**{name: outside.get(name, object())}).fit([[0.0], [1.0]], ["f", "s"])


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"C": 10, "gamma": 0.5, "class_weight": "balanced"},
        {"kernel": "linear", "C": 0.3},
        {"kernel": "poly", "degree": 3, "coef0": 1.0, "gamma": "auto"},
        {"kernel": "sigmoid", "gamma": 0.01},
    ],
)
def test_agrees_with_svc(blobs, classes, options):
    x, y = blobs(700, classes=classes)
    unseen, _ = blobs(300, seed=1, classes=classes)
    ours, theirs = (
        kind(decision_function_shape="ovo", tol=1e-4, **options).fit(x, y.astype(str))
        for kind in (PairwiseSVC, SVC)
    )
    expected = theirs.decision_function(unseen)
    np.testing.assert_allclose(ours.decision_function(unseen), expected, atol=5e-3, rtol=2e-3)
    clear = unseen[np.abs(expected).reshape(len(unseen), -1).min(axis=1) > 0.01]
    np.testing.assert_array_equal(ours.predict(clear), theirs.predict(clear))
    ours, theirs = (model.set_params(decision_function_shape="ovr") for model in (ours, theirs))
    np.testing.assert_allclose(
        ours.decision_function(clear), theirs.decision_function(clear), atol=5e-3, rtol=2e-3
    )


def test_only_the_chosen_pairs_are_trained(blobs):
    x, y = blobs(300)
    names = np.array(list("abcde"))[y]
    model = PairwiseSVC(pairs=[("d", "b")]).fit(x, names)
    assert model.machine_.pairs.tolist() == [[3, 1]]
    assert set(model.predict(x)) == {"b", "d"}
    with pytest.raises(ValueError, match="class z"):
        PairwiseSVC(pairs=[("a", "z")]).fit(x, names)


@pytest.mark.parametrize("kind", [PairwiseSVC, FrameSVC])
def test_probabilities_come_with_calibration_and_go_with_refitting(blobs, kind):
    model = kind().fit(*blobs(500))
    assert not hasattr(model, "predict_proba")
    x, y = blobs(500, seed=2)
    probabilities = model.calibrate(*blobs(500, seed=1)).predict_proba(x)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-6)
    assert probabilities[np.arange(len(y)), y].mean() > 0.7
    assert not hasattr(model.fit(x, y), "predict_proba")


def test_frame_svms_are_one_against_rest_on_scaled_features(blobs):
    x, y = blobs(500)
    ours = FrameSVC(C=3, gamma=1.0, centres=None).fit(x, y)
    theirs = make_pipeline(MinMaxScaler((-1, 1)), OneVsRestClassifier(SVC(C=3, gamma=1.0)))
    expected = theirs.fit(x, y).decision_function(x)
    np.testing.assert_allclose(ours.decision_function(x), expected, atol=5e-3)
    uses = np.bincount(np.concatenate([svm.support_ for svm in theirs[-1].estimators_]))
    assert ours.shared_fraction_ == pytest.approx((uses > 1).sum() / (uses > 0).sum(), abs=0.02)


def test_centres_replace_large_classes_only():
    x = np.array([[0.0], [1.0], [10.0], [11.0], [5.0], [5.0], [5.0]])
    centres, labels = class_centres(x, np.array([0, 0, 0, 0, 3, 3, 3]), 2)
    assert sorted(zip(labels, centres[:, 0], strict=True)) == [(0, 0.5), (0, 10.5), (3, 5.0)]


def test_phones_are_decoded_by_hinge_loss_beneath_silence(blobs):
    x, y = blobs(600)
    unseen, _ = blobs(300, seed=1)
    speech, silence = (
        sum(
            SVC(gamma=gamma, decision_function_shape="ovo").fit(*data).decision_function(unseen)
            for gamma in (0.1, 0.4)
        )
        for data in ((x[y < 4], y[y < 4]), (x, y == 4))
    )
    table = np.zeros((len(unseen), 4, 4))
    table[:, *np.triu_indices(4, 1)] = speech
    losses = np.maximum(1 - (table - table.mT), 0).sum(axis=2)
    expected = np.where(silence > 0, 4, losses.argmin(axis=1))
    found = PhoneSVC([RBF(0.1), RBF(0.4)], silence=4).fit(x, y).predict(unseen)
    assert (found != expected).sum() <= 1


def test_the_papers_mixing_curve_and_refitting():
    np.testing.assert_allclose(Mixing().weight([0, 0.03, 1e9]), [0.2, 0.5, 0.8])
    variances, truth = np.geomspace(1e-4, 10, 200), Mixing(0.1, 0.85, 0.3)
    wrong = np.abs(WEIGHTS - truth.weight(variances)[:, None]) > 0.025
    assert Mixing.fit(variances, wrong) == truth


def test_the_combination_trusts_the_waveform_in_noise():
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2

    def rows(noise, plp_labels):
        tones = np.sin(np.repeat(0.3 + y, 400) * np.arange(16_000))
        waveform = waveform_rows(tones, 4000, (np.arange(40) + 0.5) / 10, noise)
        return np.hstack([waveform, rng.normal(plp_labels[:, None] - 0.5, 0.1, (40, 78))])

    model = CombinedSVC(rate=4000, mixing=Mixing(0, 1, 0.03)).fit(rows(None, y), y)
    assert model.score(rows(None, 1 - y), y) == 0
    assert model.score(rows(Noise.white(3), 1 - y), y) == 1
    assert model.refit_mixing(rows(None, 1 - y), y).score(rows(None, 1 - y), y) == 1


@pytest.mark.parametrize("options", [{"gamma": 1.0}, {"tol": 1e-9}])
def test_unscaled_features_and_tight_tolerances(options):
    x, y = load_breast_cancer(return_X_y=True)
    ours, theirs = (kind(**options).fit(x, y).decision_function(x) for kind in (PairwiseSVC, SVC))
    np.testing.assert_allclose(ours, theirs, atol=3e-3)


def test_a_problem_beyond_float32_is_not_solved_in_silence():
    with pytest.warns(ConvergenceWarning, match="scale the features"):
        PairwiseSVC(kernel="linear").fit(*load_breast_cancer(return_X_y=True))
