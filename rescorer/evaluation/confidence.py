"""How well word confidences predict which words are right."""

import numpy as np

from rescorer.core.arrays import Bools, Floats

_FLOOR = 1e-7  # As in sclite: a certain word that is wrong costs much, but not everything.


def normalised_cross_entropy(confidences: Floats, correct: Bools) -> float | None:
    """Return NIST's NCE, or None where the words are all right or all wrong.

    NCE = 1 - H(confidences) / H(share of right words), with H(p) = -Σ_right log p - Σ_wrong
    log(1 - p). It is 1 for perfect confidences, and negative where a constant would do better.
    """
    if correct.all() or not correct.any():
        return None

    def entropy(probability: Floats | float) -> float:
        likelihoods = np.where(correct, probability, 1 - probability)
        return float(-np.log(np.maximum(likelihoods, _FLOOR)).sum())

    return 1 - entropy(confidences) / entropy(float(correct.mean()))
