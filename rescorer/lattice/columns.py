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
    return replace(lattice, scores=scores)


def with_new_scores(lattice: Lattice, scores: Floats, columns: Mapping[str, Floats]) -> Lattice:
    """Change the acoustic scores so that the arcs have `scores` in all. A column keeps the old."""
    old = lattice.scores["acoustic"]
    new = old + (scores - lattice.arc_scores()) / lattice.scales.acoustic
    lattice = replace(without_columns(lattice), is_rescored=True).with_scores(acoustic=new)
    return with_columns(lattice, {OLD_ACOUSTIC: old, **columns})


def before_rescoring(lattice: Lattice) -> Lattice:
    """Undo `with_new_scores`, where it was applied.

    Scores are rounded as a file holds them, so that a lattice and its output rescore alike.
    """
    if lattice.is_rescored:
        if (old := columns_of(lattice).get(OLD_ACOUSTIC)) is None:
            raise RescoreError("was rescored, but has lost its old scores; rescore the original")
        lattice = replace(without_columns(lattice), is_rescored=False).with_scores(acoustic=old)
    return lattice.rounded()
