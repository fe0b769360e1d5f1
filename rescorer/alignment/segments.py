"""Phones with their frames and contexts: what scorers judge."""

from dataclasses import dataclass

from rescorer.core.arrays import Bools, Floats, Ints, Rows


@dataclass(frozen=True, eq=False)
class Segments(Rows):
    """Phones that may have been spoken. Every field has one value a segment.

    Attributes:
        phone: an index into the model's phones, of which 0 is silence.
        start, end: the first frame, and the one after the last.
        left, right: the neighbours within the word; 0 at its edge.
        after_vowel, before_vowel: whether a vowel is beside it, in its word or the next.
        posterior: the probability of the arcs that hold it, by the first pass and the aligner.
    """

    phone: Ints
    start: Ints
    end: Ints
    left: Ints
    right: Ints
    after_vowel: Bools
    before_vowel: Bools
    posterior: Floats
