"""What a source of scores is: it adds columns to a lattice, and `tune` finds their weights."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from rescorer.features.recording import Recording
from rescorer.lattice.graph import Lattice


@dataclass(frozen=True)
class Prior:
    """What is known of a column's weight before tuning.

    Attributes:
        weight: its value until then.
        spread: how far tuning moves it for the gain of one word error.
        least: its lower bound.
        cost: as `Scorer.cost`. Tuning drops a column that gains too little for it, unless None.
    """

    weight: float
    spread: float
    least: float = -inf
    cost: float | None = None


COUNT = Prior(0.0, 2.0)
"""That of a column which counts something, so that its weight is a penalty."""


class Scored(NamedTuple):
    """A lattice with more columns, its words that could not be scored, and its audio's mismatch."""

    lattice: Lattice
    unknown_words: tuple[str, ...] = ()
    mismatch: float = 0.0


class ScoreSource(ABC):
    """`names` are the scorers in use. A source takes its own, and leaves the rest."""

    @abstractmethod
    def priors(self, names: Sequence[str]) -> Mapping[str, Prior]:
        """The columns that `score` adds."""

    @abstractmethod
    def score(self, lattice: Lattice, recording: Recording, names: Sequence[str]) -> Scored:
        """Add columns to those of the earlier sources. The lattice may be expanded for them."""
