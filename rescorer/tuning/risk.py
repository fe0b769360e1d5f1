"""The expected word errors of lattices as a smooth function of the weights, and its minimum.

Each reference word is pinned to the middle of its forced alignment. Every path has exactly one arc
over each pin, so its errors are a sum over arcs: a pin under a wrong word or a pause is one, and so
is a word over no pin. That count is never below the edit distance, and is nearly always equal.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
lazy from scipy.optimize import minimize

from rescorer.core.arrays import Floats, Ints, offsets_of
from rescorer.lattice.graph import NULL, Lattice
from rescorer.lattice.paths import posteriors

_NUDGE = 1e-4


def arc_errors(lattice: Lattice, words: Ints, pins: Floats, reference: Ints) -> Floats:
    """(arcs,) errors. `words` and `reference` are codes, and a negative one is no word at all."""
    first, stop = np.searchsorted(pins, lattice.starts), np.searchsorted(pins, lattice.ends)
    stop[lattice.target == lattice.n_nodes - 1] = len(pins)
    keys = np.sort(reference * (len(pins) + 1) + np.arange(len(pins)))
    low, high = (np.searchsorted(keys, words * (len(pins) + 1) + edge) for edge in (first, stop))
    return np.where(words < 0, stop - first, np.maximum(stop - first, 1.0) - (high > low))


def end_to_end(lattices: Sequence[Lattice]) -> tuple[Ints, Ints]:
    """All arcs' sources and targets, if each lattice starts where the one before it ends."""
    firsts = offsets_of([lattice.n_nodes - 1 for lattice in lattices])
    shifts = np.repeat(firsts[:-1], [lattice.n_arcs for lattice in lattices])
    source = np.concatenate([lattice.source for lattice in lattices])
    return source + shifts, np.concatenate([lattice.target for lattice in lattices]) + shifts


@dataclass(frozen=True, eq=False)
class Risk:
    """Many lattices joined end to end, with each arc's `errors`, and its (columns, arcs) scores."""

    joined: Lattice
    errors: Floats
    columns: Floats

    @classmethod
    def of(
        cls, lattices: Sequence[Lattice], errors: Sequence[Floats], columns: Sequence[Floats]
    ) -> Risk:
        source, target = end_to_end(lattices)
        blank = np.zeros(len(source), int)
        joined = Lattice("", np.zeros(target[-1] + 1), source, target, blank, blank, (NULL,), {})
        return cls(joined, np.concatenate(errors), np.hstack(columns))

    def __call__(self, weights: Floats) -> tuple[float, Floats]:
        """The expected errors where P(path) ∝ exp(weights @ columns), and their gradient.

        The gradient is the covariance of a path's errors with its scores. That is also how the
        expected scores move when errors are nudged into the paths' scores, which takes one pass.
        """
        scores = weights @ self.columns
        plain = posteriors(self.joined, scores, 1.0)
        nudged = posteriors(self.joined, scores + _NUDGE * self.errors, 1.0)
        return float(plain @ self.errors), self.columns @ (nudged - plain) / _NUDGE

    def minimise(
        self, prior: Floats, spread: Floats, least: Floats, coupling: Floats
    ) -> tuple[Floats, float]:
        """The weights, none under `least`, that minimise errors + s @ coupling @ s.

        s is (weights − prior) / spread. Also returns that minimum.
        """

        def penalised(steps: Floats) -> tuple[float, Floats]:
            (errors, gradient), pull = self(prior + steps * spread), coupling @ steps
            return errors + float(steps @ pull), gradient * spread + 2 * pull

        bounds = [(low, None) for low in (least - prior) / np.maximum(spread, 1e-12)]
        options = {"ftol": 2e-5, "maxiter": 50}
        best = minimize(
            penalised, 0 * prior, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
        return prior + best.x * spread, float(best.fun)
