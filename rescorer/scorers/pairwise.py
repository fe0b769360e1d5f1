"""What the scorers that rest on one calibrated SVM `Machine` have in common."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from rescorer.alignment.segments import Segments
from rescorer.core.arrays import Floats, Ints
from rescorer.hmm.models import SILENCE
from rescorer.scorers.base import Arrays, Scorer
from rescorer.svm.kernels import RBF, Kernel
from rescorer.svm.machine import Machine
lazy from rescorer.svm.calibration import fit_calibration
lazy from rescorer.svm.training import train

_MOST_OVERLAP = 0.55  # Of a span that is not a phone, with any true one.
_START_COST = 0.12
_STEP_LEVELS = 4096


@dataclass(frozen=True, eq=False)
class MachineScorer(Scorer):
    """The machine's decisions are log odds. Each of its `slots` has a class for every phone."""

    machine: Machine

    slots: ClassVar[int] = 1

    def to_arrays(self) -> Arrays:
        """Support vectors are most of a model's size, so each number is cut to one byte."""
        arrays = self.machine.to_arrays()
        vectors = arrays["vectors"]
        low, step = vectors.min(axis=0), np.ptp(vectors, axis=0) / 255 + np.float32(1e-12)
        mantissa, exponent = np.frexp(step)  # With few bits, a loaded grid is saved as it was.
        step = np.ldexp(np.rint(mantissa * _STEP_LEVELS) / _STEP_LEVELS, exponent)
        codes = np.rint((vectors - low) / step).astype(np.uint8)
        return arrays | {"vectors": codes, "grid": np.array([low, step])}

    @classmethod
    def from_arrays(cls, arrays: Arrays, n_phones: int) -> Self:
        low, step = arrays["grid"]
        machine = Machine.from_arrays({**arrays, "vectors": low + step * arrays["vectors"]})
        if machine.n_classes not in (cls.slots * n_phones, cls.slots * (n_phones + 1)):
            raise ValueError("the classifier is of another phone set")
        return cls(machine)


@dataclass(frozen=True, eq=False)
class Svms:
    """The settings of a scorer's SVMs.

    The support vectors of a `start` join every training set, with their classes but at a lower
    cost. They decide where the new speech has no examples.
    """

    kernel: Kernel
    cost: float
    n_classes: int
    start: Machine | None

    @classmethod
    def of(
        cls, x: Floats, sharpness: float, cost: float, n_classes: int, start: MachineScorer | None
    ) -> Svms:
        """With the kernel of the scorer to start from, or else one that suits the rows."""
        if start is None:
            return cls(rbf_for(x, sharpness), cost, n_classes, None)
        return cls(start.machine.kernel, cost, n_classes, start.machine)

    def trainable(self, pairs: Ints, labels: Ints) -> Ints:
        """The pairs that would have examples of both classes."""
        return pairs_among(pairs, np.append(labels, self.start.labels) if self.start else labels)

    def fit(self, pairs: Ints, x: Floats, labels: Ints) -> Machine:
        pairs, costs = self.trainable(pairs, labels), np.full(len(x), self.cost)
        if self.start:
            x, labels = np.vstack([x, self.start.vectors]), np.append(labels, self.start.labels)
            costs = np.append(costs, np.full(len(self.start.labels), _START_COST * self.cost))
        return train(x, labels, self.kernel, costs, pairs, n_classes=self.n_classes, tolerance=0.1)


def with_false_spans(segments: Segments, label: int, rng: np.random.Generator) -> Segments:
    """An utterance's phones, then random spans that coincide with none of them, as `label`.

    Those are the fragments and mergers that wrong arcs cut from speech.
    """
    speech = segments[segments.phone != SILENCE]
    anchor = np.where(rng.random(len(speech)) < 0.5, speech.start, speech.end)
    anchor += rng.integers(-8, 9, len(speech)) * (rng.random(len(speech)) < 0.5)
    length = np.exp(rng.uniform(np.log(3), np.log(35), len(speech))).astype(int)
    starts = np.where(rng.random(len(speech)) < 0.5, anchor, anchor - length)
    ends = starts + length
    shared = np.minimum(ends[:, None], segments.end) - np.maximum(starts[:, None], segments.start)
    overlap = shared / (length[:, None] + segments.end - segments.start - shared)
    covered = np.maximum(shared, 0).sum(axis=1) == length
    wrong = covered & (overlap.max(axis=1, initial=0) < _MOST_OVERLAP)
    return (
        segments + replace(speech, phone=np.full(len(speech), label), start=starts, end=ends)[wrong]
    )


def at_most(labels: Ints, count: int | Ints, rng: np.random.Generator) -> Ints:
    """Choose rows at random, at most `count` (or `count[label]`) of each label, in their order."""
    order = np.lexsort((rng.random(len(labels)), labels))
    ranked = labels[order]
    rank = np.arange(len(labels)) - np.searchsorted(ranked, ranked)
    return np.sort(order[rank < (count if isinstance(count, int) else count[ranked])])


def pairs_among(pairs: Ints, labels: Ints) -> Ints:
    """The pairs that have examples of both classes."""
    return pairs[np.isin(pairs, labels).all(axis=1)]


def rbf_for(x: Floats, sharpness: float) -> RBF:
    """An RBF kernel whose gamma is `sharpness` over the rows' total variance."""
    return RBF(sharpness / (float(x.var(axis=0, dtype=np.float64).sum()) + 1e-9))


def calibrated(
    fit: Callable[[Floats, Ints], Machine], x: Floats, labels: Ints, folds: Ints
) -> Machine:
    """Fit a machine to all rows, with sigmoids from a twin that never saw the speakers of fold 0.

    As in Platt's cross-validation, the twin's decisions stand in for the machine's own on new
    speakers. A pair that the twin lacks gets the median slope.
    """
    held_out = folds == 0
    machine, twin = fit(x, labels), fit(x[~held_out], labels[~held_out])
    slopes, offsets = fit_calibration(twin, x[held_out], labels[held_out])
    known = dict(zip(map(tuple, twin.pairs), zip(slopes, offsets, strict=True), strict=True))
    typical = np.median(slopes), 0.0
    return machine.scaled(*np.array([known.get(tuple(pair), typical) for pair in machine.pairs]).T)
