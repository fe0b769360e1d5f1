"""Where an output lattice keeps its old and new scores, and the way back to the first pass."""

import re
from collections.abc import Mapping
from dataclasses import replace

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.formats.slf.writer import as_written
from rescorer.lattice.graph import Lattice

_MARK = "Rescored by rescorer:"
_EXTRA = [f"x{number}" for number in range(1, 10)]


def with_new_scores(lattice: Lattice, change: Floats, own: Mapping[str, Floats]) -> Lattice:
    """Fold `change` into a=, keep the old a= as x1=, and put the scorers' `own` in x2= and on.

    Extra fields that the lattice had already move up behind ours. A comment names ours.
    """
    theirs = [name for name in _EXTRA if name in lattice.scores]
    old = lattice.scores["acoustic"]
    ours = [("first-pass", old), *own.items()][: len(_EXTRA) - len(theirs)]
    if not ours:
        raise RescoreError("x1= to x9= are all taken, and one must keep the old a=; remove one")
    scores = {name: values for name, values in lattice.scores.items() if name not in theirs}
    scores["acoustic"] = old + change / lattice.scales.acoustic
    extras = [values for _, values in ours] + [lattice.scores[name] for name in theirs]
    scores |= zip(_EXTRA, extras, strict=False)
    legend = " ".join(f"{field}={name}" for field, (name, _) in zip(_EXTRA, ours, strict=False))
    comments = (*lattice.comments, f"{_MARK} {legend}")
    return replace(lattice, scores=scores, comments=comments)


def first_pass_of(lattice: Lattice) -> Lattice:
    """Undo `with_new_scores`, where it was applied.

    Scores are rounded as a file holds them, so that a lattice and its output rescore alike.
    """
    marks = [comment for comment in lattice.comments if comment.startswith(_MARK)]
    if marks and "x1" in lattice.scores:
        ours = re.findall(r"\b(x\d)=", marks[-1])
        scores = {name: values for name, values in lattice.scores.items() if name not in ours}
        lattice = replace(
            lattice,
            scores=scores | {"acoustic": lattice.scores["x1"]},
            comments=tuple(comment for comment in lattice.comments if comment not in marks),
        )
    elif marks:
        raise RescoreError("was rescored, but has lost its x1= scores; rescore the original")
    return as_written(lattice)
