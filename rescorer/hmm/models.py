"""Monophone GMM-HMMs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rescorer.core.arrays import Bools, Floats
from rescorer.core.phones import is_vowel, phone_class

STATES = 3
"""Emitting states of a phone, passed left to right with no skips."""
SILENCE = 0
"""The index of the silence phone in every phone set."""
EDGE = SILENCE
"""As a phone's neighbour: the edge of its word. What lies beyond differs from path to path."""

_BLOCK = 256


@dataclass(frozen=True)
class PhoneModels:
    """One HMM a phone. State k of phone p is row `STATES * p + k` of every array.

    `weights` is (states, components) and may hold zeros; `means` and `variances` are
    (states, components, features); `stay` is each state's self-loop probability.
    """

    phones: tuple[str, ...]
    weights: Floats
    means: Floats
    variances: Floats
    stay: Floats

    @cached_property
    def index(self) -> dict[str, int]:
        """Each phone's position in `phones`."""
        return {phone: number for number, phone in enumerate(self.phones)}

    @cached_property
    def vowels(self) -> Bools:
        """Which phones are vowels: by name in an English set, else the loudest two fifths."""
        if np.mean([phone_class(phone) != "other" for phone in self.phones]) >= 0.9:
            return np.array([is_vowel(phone) for phone in self.phones])
        loudness = (self.weights * self.means[..., 0]).sum(axis=1)[STATES // 2 :: STATES]
        return loudness > np.quantile(loudness, 0.6)

    @cached_property
    def coefficients(self) -> Floats:
        """Each component's weighted log density as a linear function of `moments`.

        The shape is (components, states, 2 × features + 1).
        """
        precision = 1 / self.variances
        constant = np.log(np.maximum(self.weights, 1e-30)) - 0.5 * np.sum(
            np.log(2 * np.pi * self.variances) + self.means**2 * precision, axis=2
        )
        parts = [self.means * precision, -0.5 * precision, constant[..., None]]
        return np.ascontiguousarray(np.concatenate(parts, axis=2).swapaxes(0, 1), np.float32)

    def log_likelihoods(self, features: Floats) -> Floats:
        """log p(frame | state): (frames, states), float32."""
        components, states, width = self.coefficients.shape
        linear = self.coefficients.reshape(-1, width).T
        result = np.empty((len(features), states), np.float32)
        for first in range(0, len(features), _BLOCK):
            scores = moments(features[first : first + _BLOCK]) @ linear
            scores = scores.reshape(-1, components, states)
            best = scores.max(axis=1)
            scores -= best[:, None]
            np.exp(np.maximum(scores, -30, out=scores), out=scores)
            result[first : first + _BLOCK] = best + np.log(scores.sum(axis=1))
        return result


def moments(features: Floats) -> Floats:
    """Rows [x, x², 1], in which a diagonal Gaussian's log density is linear."""
    return np.hstack([features, features**2, np.ones((len(features), 1))], dtype=np.float32)
