import numpy as np
import pytest
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from rescorer.svm import PairwiseSVC


@parametrize_with_checks([PairwiseSVC()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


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


@pytest.mark.parametrize("decoding", ["vote", "hinge"])
def test_only_the_chosen_pairs_are_trained(blobs, decoding):
    x, y = blobs(300)
    names = np.array(list("abcde"))[y]
    model = PairwiseSVC(pairs=[("d", "b")], decoding=decoding).fit(x, names)
    assert model.machine_.pairs.tolist() == [[3, 1]]
    assert set(model.predict(x)) == {"b", "d"}
    with pytest.raises(ValueError, match="class z"):
        PairwiseSVC(pairs=[("a", "z")]).fit(x, names)


def test_probabilities_come_with_calibration_and_go_with_refitting(blobs):
    model = PairwiseSVC().fit(*blobs(500))
    assert not hasattr(model, "predict_proba")
    x, y = blobs(500, seed=2)
    probabilities = model.calibrate(*blobs(500, seed=1)).predict_proba(x)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities[np.arange(len(y)), y].mean() > 0.7
    assert not hasattr(model.fit(x, y), "predict_proba")
