"""A multinomial RBF machine with a small, learned set of expansion vectors.

An exact SVM on a million frames would keep most of them as support vectors. Here their number is
fixed, and gradient descent moves them, together with the metric inside the kernel.
"""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, fields, replace

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.jit import vectorised
from rescorer.core.linear import Linear
from rescorer.core.threads import thread_pool
from rescorer.svm.loops import exponentiate

_BLOCK = 256
_SHARDS = 2  # A batch is always cut the same way, so the result does not depend on the cores.
_SPREAD = 6.0  # The projected rows' total variance at the start, which sets the kernel's width.
_RATE, _ADAPTATION_RATE = 0.06, 0.01
_DECAY = 0.003
_WARM_UP = 100  # Steps.
_RIDGE = 0.5  # Of the mean variance: whitening does not blow faint directions up.


@dataclass(frozen=True, eq=False)
class KernelSoftmax:
    """log P(class | x) = K(x) @ mixing @ weights + biases, less a constant for each row.

    K_j(x) = exp(−‖x @ projection − vectors[j]‖² / 2). The shapes are (d, k) for `projection`,
    (S, k) for `vectors`, (S, r) for `mixing`, (r, classes) for `weights`, and (classes,).
    """

    projection: Floats
    vectors: Floats
    mixing: Floats
    weights: Floats
    biases: Floats

    def gradient(self, x: Floats, labels: Ints) -> list[Floats]:
        """The gradient of −Σ log P(label | x) with respect to each field, in order."""
        z, augmented = _with_norms(x @ self.projection, -2), _with_norms(self.vectors, -1)
        gram = z @ augmented.T
        np.exp(np.maximum(gram, -30, out=gram), out=gram)  # Denormal numbers would be slow.
        mixed = gram @ self.mixing
        error = mixed @ self.weights
        error += self.biases
        error -= error.max(axis=1, keepdims=True)
        np.exp(np.maximum(error, -25, out=error), out=error)
        error /= error.sum(axis=1, keepdims=True)
        error[np.arange(len(x)), labels] -= 1
        by_mixed = error @ self.weights.T
        by_exponent = by_mixed @ self.mixing.T
        by_exponent *= gram
        # The columns of ones in z and in the vectors give the row and column sums for nothing.
        to_vectors, to_rows = by_exponent.T @ z, by_exponent @ augmented
        return [
            x.T @ (to_rows[:, :-2] - z[:, :-2] * to_rows[:, -2:-1]),
            to_vectors[:, :-2] - self.vectors * to_vectors[:, -1:],
            gram.T @ by_mixed,
            mixed.T @ error,
            error.sum(axis=0),
        ]


class Logits:
    """A machine's (n, classes) logits for rows of (n, d), with products of the given kind."""

    def __init__(self, machine: KernelSoftmax, linear: type[Linear] = Linear) -> None:
        self._project, self._mix = (
            linear(matrix.T, np.zeros(matrix.shape[1], np.float32))
            for matrix in (machine.projection, machine.mixing)
        )
        self._compare = linear(machine.vectors, _half_squares(machine.vectors))
        self._classify, self._classes = (
            linear(machine.weights.T, machine.biases),
            len(machine.biases),
        )

    def __call__(self, x: Floats) -> Floats:
        result = np.empty((len(x), self._classes), np.float32)
        for first in range(0, len(x), _BLOCK):
            gram = self._compare(z := self._project(x[first : first + _BLOCK]))
            gram += _half_squares(z)[:, None]
            exponentiate(gram)
            result[first : first + _BLOCK] = self._classify(self._mix(gram))
        return result


def fit_softmax(
    sample: tuple[Floats, Ints],
    batches: Iterable[tuple[Floats, Ints]],
    steps: int,
    priors: Floats,
    shape: tuple[int, int, int],
    rng: np.random.Generator,
) -> KernelSoftmax:
    """Start from a large `sample` of rows and labels, then descend on `steps` of the batches.

    `shape` is (k, S, r).
    """
    x, labels = sample
    mean, whitening = _whitening(x)
    machine = _initial((x - mean) @ whitening, labels, priors, shape, rng)
    return _descend(machine, mean, whitening, batches, steps, _RATE)


def adapt_softmax(
    machine: KernelSoftmax, sample: Floats, batches: Iterable[tuple[Floats, Ints]], steps: int
) -> KernelSoftmax:
    """Go on from a trained machine, in smaller steps. `sample` is many of the new rows."""
    mean, whitening = _whitening(sample)
    start = replace(
        deepcopy(machine),
        projection=np.linalg.solve(whitening, machine.projection),
        vectors=machine.vectors - mean @ machine.projection,
    )
    return _descend(start, mean, whitening, batches, steps, _ADAPTATION_RATE)


def _whitening(x: Floats) -> tuple[Floats, Floats]:
    """The rows' mean, and the matrix that whitens them.

    Training sees whitened rows: with correlated ones, Adam's steps add up and can move every row
    beyond the kernel's reach, from where no gradient leads back.
    """
    variances, axes = np.linalg.eigh(np.cov(x.T))
    whitening = axes / np.sqrt(variances + _RIDGE * variances.mean() + 1e-6)
    return x.mean(axis=0), whitening.astype(np.float32)


def _initial(
    x: Floats, labels: Ints, priors: Floats, shape: tuple[int, int, int], rng: np.random.Generator
) -> KernelSoftmax:
    """Project on the directions in which the class means spread most, and take rows as vectors."""
    width, size, rank = shape
    sums = np.zeros((len(priors), x.shape[1]))
    np.add.at(sums, labels, x)
    between = sums.T / np.maximum(np.bincount(labels, minlength=len(priors)), 1) @ sums
    projection = np.linalg.eigh(between)[1][:, : -width - 1 : -1]
    projection *= np.sqrt(_SPREAD / max((x @ projection).var(axis=0).sum(), 1e-12))
    parts = (
        projection,
        x[rng.choice(len(x), size, replace=size > len(x))] @ projection,
        rng.normal(0, size**-0.5, (size, rank)),
        rng.normal(0, rank**-0.5, (rank, len(priors))),
        np.log(priors),
    )
    return KernelSoftmax(*(np.ascontiguousarray(part, np.float32) for part in parts))


def _descend(
    machine: KernelSoftmax,
    mean: Floats,
    whitening: Floats,
    batches: Iterable[tuple[Floats, Ints]],
    steps: int,
    peak_rate: float,
) -> KernelSoftmax:
    """Improve a machine of whitened rows in place, by Adam. Returns it as one of plain rows."""

    def gradient(x: Floats, labels: Ints) -> list[Floats]:
        return machine.gradient((x - mean) @ whitening, labels)

    parameters = [getattr(machine, field.name).ravel() for field in fields(machine)]
    moments = [np.zeros((2, len(values)), np.float32) for values in parameters]
    rates = (np.abs(machine.projection).mean(), 2 * machine.vectors.std(), 3, 1, 1)
    decays = (0, 0, _DECAY, _DECAY, 0)
    with thread_pool() as spread:
        for step, (x, labels) in zip(range(steps), batches, strict=False):
            shards = np.array_split(x, _SHARDS), np.array_split(labels, _SHARDS)
            one, other = spread(gradient, *shards)
            pace = peak_rate * min((step + 1) / _WARM_UP, 1) * (1 - step / steps)
            for values, a, b, (first, second), rate, decay in zip(
                parameters, one, other, moments, rates, decays, strict=True
            ):
                _adam(values, a.ravel(), b.ravel(), first, second, float(pace * rate), float(decay))
    projection = whitening @ machine.projection
    return replace(machine, projection=projection, vectors=machine.vectors + mean @ projection)


def _with_norms(rows: Floats, column: int) -> Floats:
    """Append −‖row‖² / 2 and 1, so that one matrix product gives the kernel's whole exponent."""
    result = np.ones((len(rows), rows.shape[1] + 2), np.float32)
    result[:, :-2] = rows
    result[:, column] = _half_squares(rows)
    return result


def _half_squares(rows: Floats) -> Floats:
    """−‖row‖² / 2."""
    return -0.5 * np.einsum("ij,ij->i", rows, rows)


@vectorised
def _adam(
    values: Floats, a: Floats, b: Floats, mean: Floats, square: Floats, rate: float, decay: float
) -> None:
    """One step along the gradient a + b."""
    step, shrink = np.float32(rate), np.float32(decay)
    for i in range(len(values)):
        gradient = a[i] + b[i]
        mean[i] += np.float32(0.1) * (gradient - mean[i])
        square[i] += np.float32(0.01) * (gradient * gradient + np.float32(1e-12) - square[i])
        values[i] -= step * (mean[i] / np.sqrt(square[i]) + shrink * values[i])
