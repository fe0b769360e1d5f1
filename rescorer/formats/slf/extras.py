"""What SLF has no field for: rescoring's columns go in x1= to x9=, and a comment names them."""

import re
from dataclasses import replace

from rescorer.core.errors import RescoreError
from rescorer.lattice.columns import columns_of, with_columns, without_columns
from rescorer.lattice.graph import Lattice

EXTRAS = tuple(f"x{digit}" for digit in range(1, 10))

_LEGEND = "Rescored by rescorer:"
_WEIGHTS = "Weights in a=:"
_OPEN_ENDED = "First pass: PocketSphinx"


def to_fields(lattice: Lattice) -> Lattice:
    """Put the columns in the extra fields that the lattice does not use itself."""
    comments = (_OPEN_ENDED,) * lattice.open_ended + lattice.comments
    if not lattice.is_rescored:
        return replace(lattice, comments=comments)
    scores = dict(without_columns(lattice).scores)
    free = [field for field in EXTRAS if field not in scores]
    if not free:
        raise RescoreError("x1= to x9= are all taken, and one must keep the old a=; remove one")
    columns = columns_of(lattice)
    names = dict(zip(free, columns, strict=False))
    scores |= {field: columns[name] for field, name in names.items()}
    legend = " ".join(f"{field}={name}" for field, name in names.items())
    comments += (f"{_LEGEND} {legend}",)
    if weights := " ".join(f"{name}={w:.6g}" for name, w in lattice.column_weights.items()):
        comments += (f"{_WEIGHTS} {weights}",)
    return replace(lattice, scores=scores, comments=comments)


def from_fields(lattice: Lattice) -> Lattice:
    """Undo `to_fields`."""
    marks = [text for text in lattice.comments if text.startswith((_LEGEND, _WEIGHTS, _OPEN_ENDED))]
    if not marks:
        return lattice
    legends, scores = [text for text in marks if text.startswith(_LEGEND)], dict(lattice.scores)
    named = re.findall(r"\b(x\d)=(\S+)", "".join(legends[-1:]))
    columns = {name: scores.pop(field) for field, name in named if field in scores}
    stated = "".join([text for text in marks if text.startswith(_WEIGHTS)][-1:])
    weights = re.findall(r"(\S+)=(-?\d+\.?\d*(?:e[-+]\d\d)?)\b", stated)
    lattice = replace(
        lattice,
        scores=scores,
        comments=tuple(text for text in lattice.comments if text not in marks),
        open_ended=_OPEN_ENDED in marks,
        is_rescored=bool(legends),
        column_weights={name: float(weight) for name, weight in weights},
    )
    return with_columns(lattice, columns)
