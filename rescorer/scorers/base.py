"""What a scorer is: phone segments in, a log score each out."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from numpy.typing import NDArray

from rescorer.alignment.segments import Segments
from rescorer.alignment.training_set import TrainingSet
from rescorer.core.arrays import Floats
from rescorer.features.recording import Recording

type Arrays = Mapping[str, NDArray[Any]]


class Scorer(ABC):
    """A classifier of segments. An arc's score is the sum over its phones.

    Attributes:
        weight: its weight until `tune` finds one, against a language model's log probability.
        cost: roughly, its CPU time as a share of the audio's length, in thousandths. `tune` keeps
            a scorer only if it removes enough errors for that. None keeps it whatever it removes.
    """

    weight: ClassVar[float] = 0.0
    cost: ClassVar[float | None] = 1.0

    @classmethod
    @abstractmethod
    def train(cls, data: TrainingSet) -> Self:
        """Learn from aligned speech."""

    @abstractmethod
    def score(self, recording: Recording, segments: Segments) -> Floats:
        """Return a finite natural-log score for each segment; higher is likelier."""

    @abstractmethod
    def to_arrays(self) -> Arrays:
        """Return all that was learned, as arrays of numbers or text."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Arrays, n_phones: int) -> Self:
        """Undo `to_arrays`. Raise `ValueError` or `KeyError` if the arrays do not fit together."""
