"""What the scikit-learn estimators share: kernel parameters, input checks and calibration."""

import warnings
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from rescorer.core.arrays import Floats, Ints
from rescorer.svm.calibration import fit_calibration
from rescorer.svm.kernels import RBF, Kernel, Polynomial, Sigmoid
from rescorer.svm.mixing import Mixing
from rescorer.svm.training import train

_POSITIVE = Interval(Real, 0, None, closed="neither")
_NOTICEABLE = 0.01


def _is_calibrated(estimator: KernelClassifier) -> bool:
    if not hasattr(estimator, "calibration_"):
        raise AttributeError("probabilities need calibrate(X, y) on held-out rows first")
    return True


class Classifier(ClassifierMixin, BaseEstimator):
    """A classifier of float32 rows. A subclass is a dataclass of its parameters."""

    # The ranges of every estimator's parameters. scikit-learn has no public way to declare them,
    # so this class is the one user of its private one.
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "C": [_POSITIVE],
        "centres": [Interval(Integral, 1, None, closed="left"), None],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "decision_function_shape": [StrOptions({"ovr", "ovo"})],
        "degree": [Interval(Integral, 0, None, closed="left")],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
        "kernel": [StrOptions({"linear", "poly", "rbf", "sigmoid"}), Kernel],
        "kernels": [list, tuple, None],
        "mixing": [Mixing, None],
        "pairs": ["array-like", None],
        "random_state": ["random_state"],
        "rate": [_POSITIVE],
        "scale": ["boolean"],
        "tol": [_POSITIVE],
    }

    def _examples(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Ints]:
        """Begin a fit: check everything, and return rows and class numbers."""
        self._validate_params()
        rows, names = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(names)
        self.classes_, labels = np.unique(names, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("an SVM needs examples of two classes or more, and got 1 class")
        return rows, labels

    def _rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float32, reset=False)

    def _numbers(self, names: ArrayLike) -> Ints:
        given: NDArray[Any] = np.asarray(names)
        if (unknown := given[~np.isin(given, self.classes_)]).size:
            raise ValueError(f"the class {unknown[0]} has no training examples")
        return np.searchsorted(self.classes_, given)


@dataclass(kw_only=True, eq=False, repr=False)
class KernelClassifier(Classifier):
    """A classifier around one `Machine`, with the kernel parameters of `sklearn.svm.SVC`."""

    C: float = 1.0
    kernel: str | Kernel = "rbf"
    degree: int = 3
    gamma: str | float = "scale"
    coef0: float = 0.0
    tol: float = 1e-3

    def pair_decisions(self, X: ArrayLike) -> Floats:
        """Return (n, pairs) decisions, each positive for the first class of `machine_.pairs`."""
        rows = self._rows(X)
        return self.machine_.decisions(rows)

    def calibrate(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the sigmoids behind `predict_proba`, on speakers that `fit` never saw."""
        rows = self._rows(X)
        check_consistent_length(rows, y)
        self.calibration_ = fit_calibration(self.machine_, rows, self._numbers(y))
        return self

    @available_if(_is_calibrated)
    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """Return log probabilities (n, classes), whose exponentials sum to one."""
        slopes, offsets = self.calibration_
        scores = self._log_scores(slopes * self.pair_decisions(X) + offsets)
        return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)

    @available_if(_is_calibrated)
    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return probabilities (n, classes) that sum to one."""
        return np.exp(self.predict_log_proba(X))

    def _log_scores(self, log_odds: Floats) -> Floats:
        """Turn the machine's calibrated decisions into unnormalised log probabilities."""
        raise NotImplementedError

    def _examples(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Ints]:
        if hasattr(self, "calibration_"):
            del self.calibration_
        return super()._examples(X, y)

    def _train(self, rows: Floats, labels: Ints, cost: ArrayLike, pairs: ArrayLike | None) -> None:
        self.machine_ = train(rows, labels, self._kernel(rows), cost, pairs, tolerance=self.tol)
        if (error := self.machine_.rounding_error()) > _NOTICEABLE:
            warnings.warn(
                f"float32 may round the decisions by {error:.2g} or more; "
                "scale the features, or lower C",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _kernel(self, rows: Floats) -> Kernel:
        if isinstance(self.kernel, Kernel):
            return self.kernel
        gamma = self.gamma
        if isinstance(gamma, str):
            spread = float(rows.var(dtype=np.float64)) if gamma == "scale" else 1.0
            gamma = 1 / (rows.shape[1] * spread) if spread else 1.0
        return {
            "linear": Polynomial(1, 1.0, 0.0),
            "poly": Polynomial(self.degree, gamma, self.coef0),
            "rbf": RBF(gamma),
            "sigmoid": Sigmoid(gamma, self.coef0),
        }[self.kernel]
