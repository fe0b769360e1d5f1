"""The phone matrix as coloured cells: each system's counts, and the change between them."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from rescorer.core.phones import phone_class
from rescorer.evaluation.confusions import Confusions

_FAINTEST = 0.12


class HeatCell(NamedTuple):
    """`tone` is "right", "more", "fewer" or "", and `heat`, from 0 to 1, is its strength."""

    text: str = ""
    title: str = ""
    tone: str = ""
    heat: float = 0.0


def describe(ref: str | None, hyp: str | None) -> str:
    """Name a confusion."""
    if ref is None or hyp is None:
        return f"{hyp} inserted" if ref is None else f"{ref} deleted"
    return f"{ref} right" if ref == hyp else f"{ref} heard as {hyp}"


def class_runs(phones: Sequence[str]) -> dict[int, tuple[str, int]]:
    """Return the name and size of each phonetic class, by its first row. The gap's comes last."""
    runs, row = {}, 0
    for name, members in groupby(phones, phone_class):
        runs[row] = name, len(list(members))
        row += runs[row][1]
    return runs | {row: ("inserted", 1)}


def heat_maps(
    phones: Sequence[str], after: Confusions, before: Confusions | None = None
) -> dict[str, list[list[HeatCell]]]:
    """Return each view's cells, with a row and a column for each phone and for the gap.

    The views share one scale, which ends at the commonest substitution. Heat grows as the square
    root of a count, so that a few large ones do not hide the rest.
    """
    labels = [*phones, None]
    systems = [after, before] if before else [after]
    most = max(
        [1, *(each.count(a, b) for each in systems for a in phones for b in phones if a != b)]
    )

    def cell(ref: str | None, hyp: str | None, weights: tuple[int, ...]) -> HeatCell:
        counts = [each.count(ref, hyp) for each in systems]
        if not any(counts):
            return HeatCell()
        title = f"{describe(ref, hyp)}: " + " → ".join(f"{n:,}" for n in reversed(counts))
        value = sum(weight * count for weight, count in zip(weights, counts, strict=False))
        if ref == hyp or not value:
            return HeatCell(title=title, tone="right" if ref == hyp else "")
        heat = _FAINTEST + (1 - _FAINTEST) * math.sqrt(min(abs(value) / most, 1))
        return HeatCell(_short(abs(value)), title, "more" if value > 0 else "fewer", round(heat, 2))

    views = {"After": (1, 0), "Before": (0, 1), "Change": (1, -1)} if before else {"After": (1, 0)}
    return {
        view: [[cell(ref, hyp, weights) for hyp in labels] for ref in labels]
        for view, weights in views.items()
    }


def _short(count: int) -> str:
    return str(count) if count < 1000 else f"{count / 1000:.0f}k"
