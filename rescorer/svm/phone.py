"""The waveform paper's phone classifiers as scikit-learn estimators."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from rescorer.core.arrays import Floats
from rescorer.features.plp import ORDER, SEGMENT_FRAMES
from rescorer.features.waveform import noise_variances
from rescorer.svm.coupling import hinge_losses
from rescorer.svm.estimator import Classifier
from rescorer.svm.kernels import Kernel, Polynomial
from rescorer.svm.machine import REST
from rescorer.svm.mixing import WEIGHTS, Mixing, mix
from rescorer.svm.training import train
from rescorer.svm.waveform_kernels import paper_kernels

PLP_WIDTH = SEGMENT_FRAMES * (ORDER + 1)


@dataclass(kw_only=True, eq=False, repr=False)
class PhoneSVC(Classifier):
    """Pairwise SVMs decoded by least hinge loss, beneath one SVM of silence against speech.

    Args:
        kernels: a set of SVMs is trained for each, and their decisions are added. The default is
            the paper's for PLP, (1 + ⟨x, y⟩ / d)⁶.
        silence: the class that the SVM above decides, or None for no such SVM.

    Attributes:
        machines_: a `Machine` for each kernel. Silence against the rest is its last pair.

    >>> X, y = [[-1.0], [0.0], [1.0]], ["f", "sil", "s"]
    >>> PhoneSVC(C=10, silence="sil").fit(X, y).predict(X).tolist()
    ['f', 'sil', 's']
    """

    kernels: Sequence[Kernel] | None = field(default=None, kw_only=False)
    C: float = 1.0
    silence: Any = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train on rows `X` (n, d) of the classes `y` (n,)."""
        rows, labels = self._examples(X, y)
        silent = [] if self.silence is None else self._numbers([self.silence]).tolist()
        spoken = [k for k in range(len(self.classes_)) if k not in silent]
        pairs = [*itertools.combinations(spoken, 2), *((k, REST) for k in silent)]
        kernels = self.kernels or [Polynomial(6, 1 / rows.shape[1])]
        self.machines_ = [train(rows, labels, kernel, self.C, pairs) for kernel in kernels]
        return self

    def pair_decisions(self, X: ArrayLike) -> Floats:
        """Return (n, pairs) decisions, each positive for its pair's first class."""
        rows = self._rows(X)
        return np.sum([machine.decisions(rows) for machine in self.machines_], axis=0)

    def decode(self, decisions: Floats) -> NDArray[Any]:
        """Return the classes that `pair_decisions` choose, or a mix of several models' do."""
        pairs = self.machines_[0].pairs
        losses = hinge_losses(decisions, pairs, len(self.classes_))
        if self.silence is not None:
            losses[:, pairs[-1, 0]] = np.where(decisions[:, -1] > 0, -np.inf, np.inf)
        return self.classes_[losses.argmin(axis=1)]

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return each row's class."""
        return self.decode(self.pair_decisions(X))


@dataclass(kw_only=True, eq=False, repr=False)
class CombinedSVC(Classifier):
    """A waveform and a PLP `PhoneSVC`, whose decisions are mixed by each row's noise level.

    A row is one of `waveform_rows`, followed by the 78 numbers of `plp.centre_frames`.

    Args:
        rate: the audio's sample rate.
        mixing: the curve λ(σ²), by default the paper's. `refit_mixing` finds a better one.
    """

    rate: int = 16_000
    C: float = 1.0
    silence: Any = None
    mixing: Mixing | None = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train both classifiers on clean speech."""
        rows, _ = self._examples(X, y)
        self.plp_ = PhoneSVC(C=self.C, silence=self.silence).fit(rows[:, -PLP_WIDTH:], y)
        kernels = paper_kernels(self.rate)
        self.waveform_ = clone(self.plp_).set_params(kernels=[kernels["K_s"], kernels["K_n"]])
        self.waveform_.fit(rows[:, :-PLP_WIDTH], y)
        self.mixing_ = self.mixing or Mixing()
        return self

    def refit_mixing(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Choose λ(σ²) on development rows, which should cover the range of noise levels."""
        waveform, plp, variances = self._decisions(X)
        wrong = [self.plp_.decode(mix(waveform, plp, weight)) != y for weight in WEIGHTS]
        self.mixing_ = Mixing.fit(variances, np.column_stack(wrong))
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return each row's class."""
        waveform, plp, variances = self._decisions(X)
        return self.plp_.decode(mix(waveform, plp, self.mixing_.weight(variances)))

    def _decisions(self, X: ArrayLike) -> tuple[Floats, Floats, Floats]:
        waveform, plp = np.hsplit(self._rows(X), [-PLP_WIDTH])
        return (
            self.waveform_.pair_decisions(waveform),
            self.plp_.pair_decisions(plp),
            noise_variances(waveform),
        )
