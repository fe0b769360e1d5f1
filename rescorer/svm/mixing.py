"""The convex combination of waveform and PLP decisions, by the level of the noise."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rescorer.core.arrays import Bools, Floats

WEIGHTS = np.linspace(0, 1, 21)
"""The values of λ at which `Mixing.fit` is told the errors."""


class Mixing(NamedTuple):
    """λ(σ²) = alpha + beta / (1 + knee / σ²), the waveform's weight. Defaults are the paper's."""

    alpha: float = 0.2
    beta: float = 0.6
    knee: float = 0.03

    def weight(self, variances: ArrayLike) -> Floats:
        """Return λ for noise variances σ², where the speech has unit energy per sample."""
        noise = np.asarray(variances, np.float64)
        return self.alpha + self.beta * noise / (noise + self.knee)

    @classmethod
    def fit(cls, variances: Floats, wrong: Bools) -> Mixing:
        """Return the curve of fewest errors; `wrong` (n, 21) is each row at each of `WEIGHTS`."""
        levels, groups = np.unique(variances, return_inverse=True)
        errors = np.zeros((len(levels), len(WEIGHTS)))
        np.add.at(errors, groups, wrong)
        curves = (
            cls(round(float(low), 2), round(float(high - low), 2), knee)
            for low, high in itertools.combinations_with_replacement(WEIGHTS, 2)
            for knee in (0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 1.0, 2.0)
        )

        def total(curve: Mixing) -> float:
            nearest = np.rint(curve.weight(levels) * (len(WEIGHTS) - 1)).astype(int)
            return float(errors[np.arange(len(levels)), nearest].sum())

        return min(curves, key=total)


def mix(waveform: Floats, plp: Floats, weights: ArrayLike) -> Floats:
    """Return λ × waveform + (1 − λ) × plp for decisions (n, ...), with one λ or n of them."""
    return plp + (np.asarray(weights, np.float32).ravel() * (waveform - plp).T).T
