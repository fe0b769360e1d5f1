"""From decision values to log odds, by sigmoids fitted on examples that the SVMs never saw."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rescorer.core.arrays import Bools, Floats, Ints
from rescorer.svm.machine import REST, Machine

_PRIOR_SLOPE = 3.0
_PRECISION = 2.0
_MIN_SLOPE = 0.05
_NEWTON_STEPS = 50


class Calibration(NamedTuple):
    """Each pair's log odds are h = slope × decision + offset. `Machine.scaled` applies them."""

    slopes: Floats
    offsets: Floats


class Trials(NamedTuple):
    """A pair's decisions on the rows of its classes. `wins` marks those of its first class."""

    rows: Ints
    pairs: Ints
    wins: Bools
    decisions: Floats


def pair_trials(machine: Machine, x: ArrayLike, labels: ArrayLike) -> Trials:
    """Put each of the rows `x` (n, d), of the classes `labels` (n,), to every pair of its class."""
    classes, against_rest = np.asarray(labels), machine.pairs[:, 1] == REST
    if against_rest.any():
        first, second = (classes[:, None] == side for side in machine.pairs.T)
        rows, pairs = np.nonzero(first | second | against_rest)
        return Trials(rows, pairs, first[rows, pairs], machine.decisions(x)[rows, pairs])
    decisions = machine.rival_decisions(x, classes)
    table = np.zeros((machine.n_classes, machine.n_classes), int)
    table[*machine.pairs.T] = table[*machine.pairs.T[::-1]] = np.arange(len(machine.pairs))
    rows, rivals = np.nonzero(np.isfinite(decisions))
    pairs = table[classes[rows], rivals]
    wins = machine.pairs[pairs, 0] == classes[rows]
    return Trials(rows, pairs, wins, np.where(wins, 1, -1) * decisions[rows, rivals])


def fit_calibration(machine: Machine, x: ArrayLike, labels: ArrayLike) -> Calibration:
    """Fit every pair's sigmoid to held-out rows `x` (n, d) of the classes `labels` (n,)."""
    _, pairs, wins, decisions = pair_trials(machine, x, labels)
    return fit_sigmoids(decisions, wins, pairs, len(machine.pairs))


def fit_sigmoids(
    decisions: ArrayLike, wins: ArrayLike, groups: Ints, n_groups: int, *, balanced: bool = False
) -> Calibration:
    """Fit P(win) = 1 / (1 + exp(−h)) for each group of decisions; all three arrays are (n,).

    A Gaussian prior draws each group toward no offset and the slope that fits all groups together.
    So a group with few examples, none, or no errors still gets a sensible sigmoid.
    With `balanced`, both classes of a group count alike, so that h is a log likelihood ratio.
    """
    values, won = np.asarray(decisions, np.float64), np.asarray(wins, bool)
    weights = np.ones(len(values))
    if balanced:
        sides = np.bincount(2 * groups + won, minlength=2 * n_groups).reshape(-1, 2)
        weights = sides.min(axis=1).clip(1)[groups] / sides[groups, won.astype(int)]
    pooled = _newton(values, won, weights, np.zeros_like(groups), 1, _PRIOR_SLOPE)
    return _newton(values, won, weights, groups, n_groups, float(pooled.slopes[0]))


def _newton(
    values: Floats, won: Bools, weights: Floats, groups: Ints, n_groups: int, prior: float
) -> Calibration:
    def total(terms: Floats) -> Floats:
        return np.bincount(groups, terms, n_groups).astype(np.float64)

    slopes, offsets = np.ones(n_groups), np.zeros(n_groups)
    for _ in range(_NEWTON_STEPS):
        chance = 0.5 + 0.5 * np.tanh(0.5 * (slopes[groups] * values + offsets[groups]))
        error, spread = weights * (won - chance), weights * chance * (1 - chance)
        by_slope = total(error * values) - _PRECISION * (slopes - prior)
        by_offset = total(error) - _PRECISION * offsets
        ss, so = total(spread * values**2) + _PRECISION, total(spread * values)
        oo = total(spread) + _PRECISION
        step = np.array([oo * by_slope - so * by_offset, ss * by_offset - so * by_slope])
        step /= ss * oo - so**2
        size = np.abs(step).max(axis=0)
        step /= np.maximum(size, 1)  # Far from the optimum a full step would overshoot.
        slopes, offsets = slopes + step[0], offsets + step[1]
        if size.max(initial=0) < 1e-4:
            break
    return Calibration(np.maximum(slopes, _MIN_SLOPE), offsets)
