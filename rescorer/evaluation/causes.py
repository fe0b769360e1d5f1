"""Why an error was made, by the lattice: was the right word there, and which score ruled it out?"""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from rescorer.core.arrays import Bools, Floats, Ints
from rescorer.evaluation.alignment import HIT, Alignment, Rules, Vocabulary, align
from rescorer.evaluation.edits import GAP
from rescorer.evaluation.joint import joint_columns
from rescorer.lattice.columns import score_terms
from rescorer.lattice.graph import Lattice
from rescorer.lattice.oracle import closest_path

_TIE = 1e-3


class Cause(StrEnum):
    """Where the right word is. For an insertion, the right word is none."""

    OUTSCORED = "in the lattice"
    OFF_PATH = "in the lattice, off the oracle path"
    MISSING = "not in the lattice"


class Diagnosis(NamedTuple):
    """One error, by its column within its utterance's alignment.

    `margins` are how far each term of the score favours the hypothesis over the oracle path, in
    nats, between the nodes at which the two part and meet again. There are none unless the oracle
    path has the right word and the hypothesis is a path of the lattice.
    """

    column: int
    cause: Cause
    margins: Mapping[str, float]

    @property
    def decided_by(self) -> str:
        """The term that favours the error most, if the terms together favour it."""
        if not self.margins:
            return ""
        if (total := sum(self.margins.values())) > _TIE:
            return max(self.margins, key=self.margins.__getitem__)
        return "a tie" if total > -_TIE else "no score: the right word leads"


class _Path(NamedTuple):
    """A path, and at each joint column its word's arc or -1, and whether the path is right."""

    arcs: Ints
    words: Ints
    is_right: Bools


def diagnose(
    lattice: Lattice, columns: list[tuple[str | None, str | None]], rules: Rules
) -> Iterator[Diagnosis]:
    """Diagnose each error among one utterance's aligned (reference, hypothesis) words."""
    codes, scores = Vocabulary(rules), lattice.arc_scores()

    def key(word: str) -> str:
        return "" if codes[word] == GAP else str(codes[word])

    reference, hypothesis = ([*filter(None, side)] for side in zip(*columns, strict=True))
    closest, chosen = (closest_path(lattice, side, key, scores) for side in (reference, hypothesis))
    tokens = np.array([codes[word] if word else GAP for word in lattice.printed])[lattice.word]
    spoken = closest.path[tokens[closest.path] != GAP]
    of_oracle = align([reference], [[lattice.printed[w] for w in lattice.word[spoken]]], rules)
    joint = joint_columns([of_hypothesis := _as_alignment(columns), of_oracle])

    def laid_out(system: int, alignment: Alignment, arcs: Ints) -> _Path:
        words = np.full(len(alignment.hypothesis), -1)
        words[alignment.hypothesis != GAP] = arcs[tokens[arcs] != GAP]
        is_right = joint.spread(system, alignment.edits == HIT, True)
        return _Path(arcs, joint.spread(system, words, -1), is_right)

    oracle = laid_out(1, of_oracle, closest.path)
    rival = None if chosen.errors else laid_out(0, of_hypothesis, chosen.path)
    margins = _Margins(lattice, rival, oracle) if rival else None

    def oracle_repeats(place: int) -> bool:
        """Whether the oracle path has this wrong word too, only aligned to another column."""
        arc = rival.words[place] if rival else -1
        return arc >= 0 and arc in oracle.words[~oracle.is_right]

    for column in np.flatnonzero(of_hypothesis.edits != HIT).tolist():
        place, word = joint.places[0][column], columns[column][0]
        if oracle.is_right[place] and not (word is None and oracle_repeats(place)):
            yield Diagnosis(column, Cause.OUTSCORED, margins.at(place) if margins else {})
        elif word and _lies_near(lattice, np.flatnonzero(tokens == codes[word]), oracle, place):
            yield Diagnosis(column, Cause.OFF_PATH, {})
        else:
            yield Diagnosis(column, Cause.MISSING, {})


class _Margins:
    """Two paths' differences, summed over each stretch between the nodes that they share."""

    def __init__(self, lattice: Lattice, rival: _Path, oracle: _Path) -> None:
        self._paths = rival, oracle
        shared = np.intersect1d(lattice.target[rival.arcs], lattice.target[oracle.arcs])
        self._stretches = np.searchsorted(shared, lattice.target)
        self._differing = np.unique(self._stretches[np.setxor1d(rival.arcs, oracle.arcs)])

        def sums(path: _Path, term: Floats) -> Floats:
            return np.bincount(self._stretches[path.arcs], term[path.arcs])

        self._terms = {
            name: (sums(rival, term) - sums(oracle, term)) / lattice.scales.posterior_scale
            for name, term in score_terms(lattice).items()
        }

    def at(self, place: int) -> dict[str, float]:
        """Beside a repeated word, the paths may part a word away from the error's column."""
        own = self._stretches[[p.words[place] for p in self._paths if p.words[place] >= 0]]
        if len(self._differing):
            own = np.append(own, self._differing[np.abs(self._differing - own.mean()).argmin()])
        return {n: float(term[own.min() : own.max() + 1].sum()) for n, term in self._terms.items()}


def _as_alignment(columns: list[tuple[str | None, str | None]]) -> Alignment:
    labels = list(dict.fromkeys(word for column in columns for word in column if word))
    codes = {None: GAP} | {label: code for code, label in enumerate(labels)}
    reference, hypothesis = np.array([[codes[word] for word in column] for column in columns]).T
    return Alignment(tuple(labels), reference, hypothesis, np.array([0, len(columns)]))


def _lies_near(lattice: Lattice, arcs: Ints, oracle: _Path, place: int) -> bool:
    """Whether any of `arcs` is centred between the oracle's right words around this column."""
    times = lattice.times if lattice.is_timed else np.arange(lattice.n_nodes)
    hits = np.where(oracle.is_right, oracle.words, -1)
    before, after = hits[:place].max(initial=-1), hits[place:][hits[place:] >= 0]
    start = times[lattice.target[before]] if before >= 0 else -np.inf
    end = times[lattice.source[after[0]]] if len(after) else np.inf
    centres = (times[lattice.source[arcs]] + times[lattice.target[arcs]]) / 2
    return bool(((start <= centres) & (centres <= end)).any())
