"""From the decisions of pairs to scores of classes: votes, hinge loss and log probabilities."""

import numpy as np

from rescorer.core.arrays import Floats, Ints

_MAX_EXPONENT = 80.0  # exp() of this, summed over a thousand rivals, still fits float32.


def log_probability(rival_odds: Floats) -> Floats:
    """Return log P(p | x) = −log(1 + Σ exp(−h_pq)) from `Machine.rival_decisions` (n, K)."""
    return -np.log1p(_odds_against(rival_odds).sum(axis=-1))


def log_probabilities(odds: Floats, pairs: Ints, n_classes: int) -> Floats:
    """Return that log P(p | x) for every class, as (n, K), from calibrated decisions (n, P).

    The probabilities sum to one only where the pairs agree with each other.
    """
    return -np.log1p(_by_class(_odds_against(odds), _odds_against(-odds), pairs, n_classes))


def votes(decisions: Floats, pairs: Ints, n_classes: int) -> Floats:
    """Return how many of its pairs each class wins, as (n, K)."""
    wins = (decisions > 0).astype(np.float32)
    return _by_class(wins, 1 - wins, pairs, n_classes)


def hinge_losses(decisions: Floats, pairs: Ints, n_classes: int) -> Floats:
    """Return Σ max(1 − h_pq, 0) over each class's rivals, as (n, K). The least loss wins."""
    return _by_class(np.maximum(1 - decisions, 0), np.maximum(1 + decisions, 0), pairs, n_classes)


def margins(decisions: Floats, pairs: Ints, n_classes: int) -> Floats:
    """Return Σ h_pq over each class's rivals, as (n, K)."""
    return _by_class(decisions, -decisions, pairs, n_classes)


def _odds_against(log_odds: Floats) -> Floats:
    return np.exp(np.minimum(-log_odds, _MAX_EXPONENT))


def _by_class(first: Floats, second: Floats, pairs: Ints, n_classes: int) -> Floats:
    """Sum what each pair gives to its first class and to its second. `REST` gets nothing."""
    member = (pairs[:, :, None] == np.arange(n_classes)).astype(first.dtype)
    return first @ member[:, 0] + second @ member[:, 1]
