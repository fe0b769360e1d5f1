"""What a source of scores for words is, and the one that is a task's own n-gram model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from rescorer.core.arrays import Floats
from rescorer.lattice.expansion import with_lm_column
from rescorer.lattice.graph import Lattice
from rescorer.lattice.ngram import NGramModel
from rescorer.rescoring.first_pass_scores import WORDS
from rescorer.rescoring.source import Prior

TEXT, BOOST, NEURAL = LANGUAGE_COLUMNS = "text", "boost", "neural"


class LanguageSource(ABC):
    """Adds one column, from the words alone. It comes after all that need the audio.

    Attributes:
        name: the column's.
        defaults: what is added to each weight, in units of the LM's, where none was tuned.
        cost: as `Scorer.cost`.
    """

    name: ClassVar[str]
    defaults: ClassVar[Mapping[str, float]]
    cost: ClassVar[float | None] = None

    @property
    def prior(self) -> Prior:
        weight = self.defaults[self.name]
        return Prior(weight, weight, 0.0, self.cost)

    @abstractmethod
    def score(self, lattice: Lattice, guide: Floats) -> Lattice:
        """Split nodes as need be. `guide` is the arcs' score so far, in nats of the LM."""


@dataclass(frozen=True)
class TextScores(LanguageSource):
    model: NGramModel

    name = TEXT
    defaults = frozendict({TEXT: 0.5, WORDS: 2.0})

    def score(self, lattice: Lattice, guide: Floats) -> Lattice:
        return with_lm_column(lattice, self.model, TEXT, guide)
