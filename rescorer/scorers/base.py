"""What a scorer is: phone segments in, a log score each out."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, Self

from numpy.typing import NDArray

from rescorer.core.arrays import Bools, Floats, Ints
from rescorer.features.recording import Recording

if TYPE_CHECKING:
    from rescorer.scorers.examples import TrainingSet

type Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Segments:
    """Phones that may have been spoken. Every field has one value a segment.

    Attributes:
        phone: an index into the model's phones, of which 0 is silence.
        start, end: the first frame, and the one after the last.
        left, right: the neighbours within the word; 0 at its edge.
        after_vowel, before_vowel: whether a vowel is beside it, in its word or the next.
        posterior: the probability of the arcs that hold it, before the costly scorers have spoken.
    """

    phone: Ints
    start: Ints
    end: Ints
    left: Ints
    right: Ints
    after_vowel: Bools
    before_vowel: Bools
    posterior: Floats

    def __len__(self) -> int:
        return len(self.phone)

    def __getitem__(self, rows: Ints | Bools) -> Segments:
        return Segments(*(getattr(self, field.name)[rows] for field in fields(self)))


class Scorer(ABC):
    """A classifier of segments. An arc's score is the sum over its phones.

    Attributes:
        weight: its weight until `tune` finds one, against a language model's log probability.
        cost: roughly, its CPU time as a share of the audio's length, in thousandths. `tune` keeps
            a scorer only if it removes enough errors for that.
    """

    weight: ClassVar[float] = 0.0
    cost: ClassVar[float] = 1.0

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
