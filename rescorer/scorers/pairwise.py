"""What the scorers that rest on one calibrated SVM `Machine` have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.scorers.base import Arrays, Scorer
from rescorer.svm.kernels import RBF
from rescorer.svm.machine import Machine
lazy from rescorer.svm.calibration import fit_calibration


@dataclass(frozen=True, eq=False)
class MachineScorer(Scorer):
    """The machine's decisions are log odds."""

    machine: Machine

    def to_arrays(self) -> Arrays:
        """Support vectors are most of a model's size, so each number is cut to one byte."""
        arrays = self.machine.to_arrays()
        vectors = arrays["vectors"]
        low, step = vectors.min(axis=0), np.ptp(vectors, axis=0) / 255 + np.float32(1e-12)
        codes = np.rint((vectors - low) / step).astype(np.uint8)
        return arrays | {"vectors": codes, "grid": np.array([low, step])}

    @classmethod
    def from_arrays(cls, arrays: Arrays, n_phones: int) -> Self:
        low, step = arrays["grid"]
        return cls(Machine.from_arrays({**arrays, "vectors": low + step * arrays["vectors"]}))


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
