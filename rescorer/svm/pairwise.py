"""The engine as a scikit-learn estimator."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.class_weight import compute_class_weight

from rescorer.core.arrays import Floats
from rescorer.svm import coupling
from rescorer.svm.estimator import KernelClassifier


@dataclass(kw_only=True, eq=False, repr=False)
class PairwiseSVC(KernelClassifier):
    """One SVM for each pair of classes: a faster `sklearn.svm.SVC`, with the same parameters.

    Beyond those:
        kernel: may also be a `Kernel`.
        pairs: the pairs of classes to train, where not all are wanted.

    Attributes:
        machine_: the fitted `Machine`, whose class k is `classes_[k]`.

    >>> X, y = [[0.0], [1.0], [4.0], [5.0], [9.0]], ["f", "f", "s", "s", "z"]
    >>> PairwiseSVC(C=10, gamma=0.5).fit(X, y).predict([[0.5], [8.0]]).tolist()
    ['f', 'z']
    """

    class_weight: str | dict[Any, float] | None = None
    decision_function_shape: str = "ovr"
    pairs: ArrayLike | None = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train on rows `X` (n, d) of the classes `y` (n,)."""
        rows, labels = self._examples(X, y)
        names = self.classes_[labels]
        costs = self.C * compute_class_weight(self.class_weight, classes=self.classes_, y=names)
        pairs = None if self.pairs is None else self._numbers(self.pairs)
        self._train(rows, labels, costs[labels], pairs)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return what `SVC` does: (n, pairs) for "ovo", and (n, classes) for "ovr".

        As there, two classes give one column (n,), which is positive for the *second* class.
        """
        decisions = self.pair_decisions(X)
        pairs, count = self.machine_.pairs, len(self.classes_)
        if count == 2:
            return decisions[:, 0] if pairs[0, 0] == 1 else -decisions[:, 0]
        if self.decision_function_shape == "ovo":
            return decisions
        margins = coupling.margins(decisions, pairs, count)
        return coupling.votes(decisions, pairs, count) + margins / (3 * (np.abs(margins) + 1))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return each row's class, by votes. A tie goes to the earlier class."""
        votes = coupling.votes(self.pair_decisions(X), self.machine_.pairs, len(self.classes_))
        return self.classes_[votes.argmax(axis=1)]

    def _log_scores(self, log_odds: Floats) -> Floats:
        return coupling.log_probabilities(log_odds, self.machine_.pairs, len(self.classes_))
