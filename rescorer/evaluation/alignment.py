"""Word strings aligned by the rules of a scoring tool, and the errors that this shows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from rescorer.core.arrays import Ints, offsets_of
from rescorer.core.words import fold, is_marker, without_variant
from rescorer.evaluation.edits import GAP, HRESULTS, EditCosts, Sequences, edit_columns

IGNORED = "???"
HIT, SUBSTITUTION, DELETION, INSERTION = range(4)


@dataclass(frozen=True)
class Rules:
    """How words are scored.

    An equivalence (A, B) counts B as A, and ("???", B) leaves B out, as HResults' `-e` does.
    Markers are always left out.
    """

    equivalences: Sequence[tuple[str, str]] = ()
    weights: EditCosts = HRESULTS


DEFAULT_RULES = Rules()


class Vocabulary(dict[str, int]):
    """Numbers words as they come, alike for those that count as one; `GAP` for those left out.

    >>> codes = Vocabulary([("O", "OH")])
    >>> [codes[word] for word in ("oh", "<s>", "Go", "O", "GO(2)")], codes.labels
    ([0, -1, 1, 0, 1], ['O', 'Go'])
    """

    def __init__(self, equivalences: Iterable[tuple[str, str]] = ()) -> None:
        self.labels: list[str] = []
        self._codes: dict[str, int] = {}
        self._classes: dict[str, str] = {}
        for name, member in equivalences:
            kept, merged = self._class_of(name), self._class_of(member)
            if _is_left_out(merged):
                kept, merged = merged, kept
            if fold(kept) != fold(merged):
                self._classes[fold(merged)] = kept

    def _class_of(self, word: str) -> str:
        while fold(word) in self._classes:
            word = self._classes[fold(word)]
        return word

    def __missing__(self, word: str) -> int:
        label = self._class_of(word)
        code = GAP if _is_left_out(label) else self._codes.setdefault(fold(label), len(self.labels))
        if code == len(self.labels):
            self.labels.append(without_variant(label))
        self[word] = code
        return code

    def encode(self, strings: Sequence[Sequence[str]]) -> Sequences:
        """Return the codes of the words that count."""
        bounds = offsets_of(np.fromiter(map(len, strings), np.int64, len(strings)))
        words = chain.from_iterable(strings)
        codes = np.fromiter(map(self.__getitem__, words), np.int32, bounds[-1])
        left_out = np.flatnonzero(codes == GAP)
        return Sequences(np.delete(codes, left_out), bounds - np.searchsorted(left_out, bounds))


def _is_left_out(label: str) -> bool:
    return label == IGNORED or is_marker(label)


@dataclass(frozen=True, eq=False)
class Alignment:
    """Pairs of label strings, set side by side in columns.

    `reference` and `hypothesis` hold each column's index into `labels`, or `GAP`. Pair k has the
    columns from `bounds[k]` up to `bounds[k + 1]`.
    """

    labels: tuple[str, ...]
    reference: Ints
    hypothesis: Ints
    bounds: Ints

    @cached_property
    def edits(self) -> Ints:
        """Each column's `HIT`, `SUBSTITUTION`, `DELETION` or `INSERTION`."""
        edits = (self.reference != self.hypothesis).astype(np.int8)
        edits[self.hypothesis == GAP] = DELETION
        edits[self.reference == GAP] = INSERTION
        return edits

    @cached_property
    def owners(self) -> Ints:
        """The pair that each column belongs to."""
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    @cached_property
    def counts(self) -> Ints:
        """Hits, substitutions, deletions and insertions, shape (pairs, 4)."""
        cells = 4 * (len(self.bounds) - 1)
        return np.bincount(4 * self.owners + self.edits, minlength=cells).reshape(-1, 4)

    @property
    def errors(self) -> Ints:
        """Each pair's number of errors."""
        return self.counts[:, SUBSTITUTION:].sum(axis=1)

    @property
    def lengths(self) -> Ints:
        """Each pair's number of reference labels."""
        return self.counts[:, :INSERTION].sum(axis=1)

    def columns(self, pair: int) -> list[tuple[str | None, str | None]]:
        """Return one pair's (reference, hypothesis) labels, with None in a gap."""
        span = slice(self.bounds[pair], self.bounds[pair + 1])
        codes = zip(self.reference[span].tolist(), self.hypothesis[span].tolist(), strict=True)
        return [(self.label(ref), self.label(hyp)) for ref, hyp in codes]

    def label(self, code: int) -> str | None:
        """Return a code's label, or None for a gap."""
        return None if code == GAP else self.labels[code]


def align(
    references: Sequence[Sequence[str]],
    hypotheses: Sequence[Sequence[str]],
    rules: Rules = DEFAULT_RULES,
) -> Alignment:
    """Align each reference with the hypothesis at the same place. Pass many pairs in one call.

    >>> alignment = align([["GO", "HOME"]], [["<s>", "no", "home", "now"]])
    >>> alignment.columns(0), alignment.errors.tolist()
    ([('GO', 'no'), ('HOME', 'HOME'), (None, 'now')], [2])
    """
    if len(references) != len(hypotheses):
        raise ValueError(f"{len(references)} references, but {len(hypotheses)} hypotheses")
    vocabulary = Vocabulary(rules.equivalences)
    ref, hyp = vocabulary.encode(references), vocabulary.encode(hypotheses)
    return Alignment(tuple(vocabulary.labels), *edit_columns(ref, hyp, rules.weights))
