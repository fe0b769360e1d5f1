"""Word strings aligned by the rules of a scoring tool, and the errors that this shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from rescorer.core.alternatives import BEGIN, TAGS
from rescorer.core.arrays import Ints, offsets_of
from rescorer.core.spelling import Spelling
from rescorer.core.words import without_variant
from rescorer.evaluation.edits import GAP, HRESULTS, EditCosts, Sequences, edit_columns
lazy from rescorer.evaluation.networks import network_columns

type Strings = Sequence[Sequence[str]]

IGNORED = "???"
HIT, SUBSTITUTION, DELETION, INSERTION = range(4)


@dataclass(frozen=True)
class Rules:
    """How words are scored.

    An equivalence (A, B) counts B as A, and ("???", B) leaves B out, as HResults' `-e` does.
    Without a `spelling`, the words that are compared show theirs.
    """

    equivalences: Sequence[tuple[str, str]] = ()
    weights: EditCosts = HRESULTS
    spelling: Spelling | None = None

    def settled(self, *sides: Strings) -> Rules:
        """Return rules that have a spelling: their own, or else that of these strings."""
        if self.spelling is not None:
            return self
        return replace(self, spelling=Spelling.of(*(set(chain.from_iterable(s)) for s in sides)))


DEFAULT_RULES = Rules()


class Vocabulary(dict[str, int]):
    """Numbers words as they come, alike for those that count as one; `GAP` for those left out.

    >>> codes = Vocabulary(Rules([("O", "OH")]))
    >>> [codes[word] for word in ("oh", "<s>", "Go", "O", "GO(2)")], codes.labels
    ([0, -1, 1, 0, 1], ['O', 'Go'])
    """

    def __init__(self, rules: Rules = DEFAULT_RULES) -> None:
        self.labels: list[str] = []
        self._spelling = rules.spelling or Spelling()
        self._key = self._spelling.key
        self._codes: dict[str, int] = {}
        self._classes: dict[str, str] = {}
        for name, member in rules.equivalences:
            kept, merged = self._class_of(name), self._class_of(member)
            if self._is_left_out(merged):
                kept, merged = merged, kept
            if self._key(kept) != self._key(merged):
                self._classes[self._key(merged)] = kept

    def _class_of(self, word: str) -> str:
        while self._key(word) in self._classes:
            word = self._classes[self._key(word)]
        return word

    def _is_left_out(self, label: str) -> bool:
        return label == IGNORED or label in TAGS or self._spelling.is_marker(label)

    def __missing__(self, word: str) -> int:
        label, new = self._class_of(word), len(self.labels)
        code = GAP if self._is_left_out(label) else self._codes.setdefault(self._key(label), new)
        if code == new:
            self.labels.append(label if self._spelling.literal else without_variant(label))
        self[word] = code
        return code

    def encode(self, strings: Strings) -> Sequences:
        """Return the codes of the words that count."""
        bounds = offsets_of(np.fromiter(map(len, strings), np.int64, len(strings)))
        words = chain.from_iterable(strings)
        codes = np.fromiter(map(self.__getitem__, words), np.int32, bounds[-1])
        left_out = np.flatnonzero(codes == GAP)
        return Sequences(np.delete(codes, left_out), bounds - np.searchsorted(left_out, bounds))


@dataclass(frozen=True, eq=False)
class Alignment:
    """Pairs of label strings, set side by side in columns.

    `reference` and `hypothesis` hold each column's index into `labels`, or `GAP`. Pair k has the
    columns from `bounds[k]` up to `bounds[k + 1]`. For each pair that had alternatives, `wordings`
    has the places of the reference's and the hypothesis's words that were taken.
    """

    labels: tuple[str, ...]
    reference: Ints
    hypothesis: Ints
    bounds: Ints
    wordings: Mapping[int, Sequence[list[int]]] = frozendict()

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


def align(references: Strings, hypotheses: Strings, rules: Rules = DEFAULT_RULES) -> Alignment:
    """Align each reference with the hypothesis at the same place. Pass many pairs in one call.

    >>> alignment = align([["GO", "HOME"]], [["<s>", "no", "home", "now"]])
    >>> alignment.columns(0), alignment.errors.tolist()
    ([('GO', 'no'), ('HOME', 'HOME'), (None, 'now')], [2])
    """
    if len(references) != len(hypotheses):
        raise ValueError(f"{len(references)} references, but {len(hypotheses)} hypotheses")
    rules = rules.settled(references, hypotheses)
    vocabulary, sides = Vocabulary(rules), (references, hypotheses)
    networks = _network_columns(references, hypotheses, rules)
    ref, hyp = (
        vocabulary.encode([() if pair in networks else words for pair, words in enumerate(side)])
        for side in sides
    )
    *columns, bounds = edit_columns(ref, hyp, rules.weights)
    added = np.zeros(len(references), np.int64)
    added[list(networks)] = [places.shape[1] for places in networks.values()]
    for number, side in enumerate(sides if networks else ()):
        codes = [
            GAP if place == GAP else vocabulary[side[pair][place]]
            for pair, places in networks.items()
            for place in places[number].tolist()
        ]
        columns[number] = np.insert(columns[number], np.repeat(bounds[:-1], added), codes)
    wordings = {
        pair: [side[side != GAP].tolist() for side in places] for pair, places in networks.items()
    }
    return Alignment(
        tuple(vocabulary.labels), columns[0], columns[1], bounds + offsets_of(added), wordings
    )


def _network_columns(references: Strings, hypotheses: Strings, rules: Rules) -> dict[int, Ints]:
    """Align the pairs that have alternatives."""
    code = Vocabulary(rules).__getitem__
    return {
        pair: network_columns((ref, hyp), ([*map(code, ref)], [*map(code, hyp)]), rules.weights)
        for pair, (ref, hyp) in enumerate(zip(references, hypotheses, strict=True))
        if BEGIN in ref or BEGIN in hyp
    }
