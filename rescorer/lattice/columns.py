"""The columns of scores that rescoring adds to a lattice, and the way back to the first pass.

They are among the lattice's `scores`, so they follow its arcs through pruning and expansion.
"""

from collections.abc import Mapping
from dataclasses import replace

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.lattice.graph import Lattice

OLD_ACOUSTIC = "first-pass"
"""The first column of a rescored lattice: the recognizer's own acoustic score."""

_PREFIX = "column:"  # A scorer may have any name, also that of a recognizer's score.


def columns_of(lattice: Lattice) -> dict[str, Floats]:
    """(arcs,) scores by name, in the order in which they were added."""
    return {k.removeprefix(_PREFIX): v for k, v in lattice.scores.items() if k.startswith(_PREFIX)}


def with_columns(lattice: Lattice, columns: Mapping[str, Floats]) -> Lattice:
    """Add or replace columns by name."""
    return lattice.with_scores(**{_PREFIX + name: values for name, values in columns.items()})


def without_columns(lattice: Lattice) -> Lattice:
    scores = {name: v for name, v in lattice.scores.items() if not name.startswith(_PREFIX)}
    return replace(lattice, scores=scores, column_weights=frozendict())


def with_new_scores(
    lattice: Lattice,
    scores: Floats,
    columns: Mapping[str, Floats],
    weights: Mapping[str, float] = frozendict(),
) -> Lattice:
    """Change the acoustic scores so that the arcs have `scores` in all. A column keeps the old."""
    old = lattice.scores["acoustic"]
    new = old + (scores - lattice.arc_scores()) / lattice.scales.acoustic
    lattice = replace(without_columns(lattice), is_rescored=True, column_weights=weights)
    return with_columns(lattice.with_scores(acoustic=new), {OLD_ACOUSTIC: old, **columns})


def score_terms(lattice: Lattice) -> dict[str, Floats]:
    """(arcs,) the terms that add up to each arc's score, by their source.

    "penalties" are for words, pauses and phones. Where a rescored lattice does not state its
    weights, all that rescoring added is one term.
    """
    scales, columns, weights = lattice.scales, columns_of(lattice), dict(lattice.column_weights)
    rest = "rescoring" if lattice.is_rescored and not weights else "penalties"
    acoustic = weights.pop(OLD_ACOUSTIC, 1) * columns.get(OLD_ACOUSTIC, lattice.scores["acoustic"])
    terms = {
        "acoustic": scales.acoustic * acoustic,
        "lm": lattice.arc_scores(replace(scales, acoustic=0.0, word_penalty=0.0)),
    } | {n: scales.acoustic * weight * columns[n] for n, weight in weights.items() if n in columns}
    return terms | {rest: lattice.arc_scores() - sum(terms.values())}


def before_rescoring(lattice: Lattice) -> Lattice:
    """Undo `with_new_scores`, where it was applied.

    Scores are rounded as a file holds them, so that a lattice and its output rescore alike.
    """
    if lattice.is_rescored:
        if (old := columns_of(lattice).get(OLD_ACOUSTIC)) is None:
            raise RescoreError("was rescored, but has lost its old scores; rescore the original")
        lattice = replace(without_columns(lattice), is_rescored=False).with_scores(acoustic=old)
    return lattice.rounded()
