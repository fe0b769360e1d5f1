"""Frame-level one-against-rest SVMs, after Ganapathiraju, Hamaker and Picone."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.cluster import KMeans
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils import check_random_state
from threadpoolctl import threadpool_limits

from rescorer.core.arrays import Floats, Ints
from rescorer.svm.estimator import KernelClassifier
from rescorer.svm.machine import REST

MAX_EXEMPLARS = 5000


def class_centres(x: Floats, labels: Ints, count: int, seed: Any = 0) -> tuple[Floats, Ints]:
    """Stand `count` k-means centres in for each class's rows, of which up to 5,000 are used."""
    rng, parts = check_random_state(seed), {}
    with threadpool_limits(1, "openmp"):  # Threads would add in a different order on each run.
        for label in np.unique(labels):
            rows = x[rng.permutation(np.flatnonzero(labels == label))[:MAX_EXEMPLARS]]
            distinct = np.unique(rows, axis=0)
            parts[label] = (
                KMeans(count, init="random", n_init=1, max_iter=20, random_state=rng)
                .fit(rows)
                .cluster_centers_
                if len(distinct) > count
                else distinct
            )
    return np.vstack(list(parts.values())), np.repeat(list(parts), [*map(len, parts.values())])


@dataclass(kw_only=True, eq=False, repr=False)
class FrameSVC(KernelClassifier):
    """One SVM for each class against all others; the largest decision wins.

    The kernel's parameters are those of `sklearn.svm.SVC`, and `kernel` may also be a `Kernel`.
    `calibrate` adds probabilities that sum to one.

    Args:
        centres: the k-means centres that replace each class's frames, or None to keep them all.
        scale: whether to map each feature's training range to [−1, 1].

    Attributes:
        shared_fraction_: the share of the support vectors that serve two SVMs or more.

    >>> FrameSVC(C=10).fit([[0.0], [1.0], [2.0]], ["f", "s", "z"]).predict([[1.1]]).tolist()
    ['s']
    """

    centres: int | None = 200
    scale: bool = True
    random_state: Any = 0

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train on frames `X` (n, d) of the classes `y` (n,)."""
        rows, labels = self._examples(X, y)
        self.scaler_ = MinMaxScaler((-1, 1)).fit(rows) if self.scale else None
        rows = self._rows(X)
        if self.centres:
            rows, labels = class_centres(rows, labels, self.centres, self.random_state)
        self._train(rows, labels, self.C, [(k, REST) for k in range(len(self.classes_))])
        self.shared_fraction_ = self.machine_.shared_fraction()
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return (n, classes) decisions; for two classes (n,), positive for the second."""
        decisions = self.pair_decisions(X)
        return decisions[:, 1] - decisions[:, 0] if len(self.classes_) == 2 else decisions

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return each frame's class."""
        best = self.pair_decisions(X).argmax(axis=1)
        return self.classes_[best]

    def _rows(self, X: ArrayLike) -> Floats:
        rows = super()._rows(X)
        return self.scaler_.transform(rows) if self.scaler_ else rows

    def _log_scores(self, log_odds: Floats) -> Floats:
        return -np.logaddexp(0, -log_odds)
