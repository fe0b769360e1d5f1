"""What each lattice command does to one lattice."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.core.words import Transcripts, Word, bare_word, fold, vocabulary_of
from rescorer.formats.ctm import Segment
from rescorer.formats.files import PathLike
from rescorer.formats.names import JSON_ENDINGS, LATTICE_ENDINGS
from rescorer.formats.slf import strings
from rescorer.formats.utterances import Utterance
from rescorer.lattice.columns import OLD_ACOUSTIC, columns_of
from rescorer.lattice.graph import Lattice
from rescorer.lattice.paths import best_path, path_labels, path_words, prune
lazy from rescorer.core.dictionary import Dictionary
lazy from rescorer.core.prose import is_prose, without_punctuation
lazy from rescorer.evaluation.alignment import Rules, Vocabulary
lazy from rescorer.evaluation.labels import spelling_of
lazy from rescorer.formats.dictionary import read_dictionary
lazy from rescorer.lattice.consensus import ConfusionNetwork, best_words, confusion_network
lazy from rescorer.lattice.nbest import nbest
lazy from rescorer.lattice.oracle import closest_path
lazy from rescorer.report.drawing import draw_lattice

_TABLE_ENDINGS = (".tsv", ".txt")
_FAINTEST = 1e-5


@dataclass(frozen=True)
class Wanted:
    """Which parts of an `Outcome` somebody will read. With `confidences`, words have times too."""

    product: bool
    words: bool
    confidences: bool


class Outcome(NamedTuple):
    """A lattice or text for the output, words for the one-best, and counts to add up.

    With an `error` the file counts as failed, but the rest of the outcome is still used.
    """

    product: Lattice | str | None
    words: Sequence[Word] | None
    counts: Mapping[str, int] = frozendict()
    error: str | None = None


@dataclass(frozen=True)
class Operation:
    """By default, pass the lattice on: writing it is what computes its posteriors.

    `output_symbols` is a dictionary file, which says what is printed for the lattices' words.
    """

    output_symbols: PathLike | None = field(default=None, kw_only=True)
    endings: ClassVar[tuple[str, ...]] = (*LATTICE_ENDINGS, ".ark", *JSON_ENDINGS)
    heading: ClassVar[str] = ""
    concatenates: ClassVar[bool] = True
    needs_scores: ClassVar[bool] = True
    is_slow: ClassVar[bool] = False

    @property
    def needs_one_process(self) -> bool:
        return False

    @property
    def makes_lattices(self) -> bool:
        return self.endings == Operation.endings

    @property
    def inputs(self) -> tuple[PathLike, ...]:
        """The files that the operation reads, besides lattices."""
        return () if self.output_symbols is None else (self.output_symbols,)

    def utterances(self, files: dict[str, Path]) -> list[Utterance]:
        """Give each lattice file whatever audio it needs."""
        return [Utterance(name, lattice=path) for name, path in files.items()]

    def utterance(self, name: str, file: Utterance, alone: bool) -> Utterance:
        """Give one of a file's lattices whatever audio it needs."""
        return file

    def segments(self) -> Mapping[str, Segment]:
        """Where utterances lie in their recordings."""
        return {}

    def calibrate(self, posteriors: Floats) -> Floats:
        """Turn words' posteriors into their confidences."""
        return posteriors

    def prepare(self) -> None:
        """Load what all lattices need. Called once a process, or before workers fork."""
        if self.output_symbols is not None:
            self._dictionary  # noqa: B018

    @cached_property
    def _dictionary(self) -> Dictionary:
        return Dictionary() if self.output_symbols is None else read_dictionary(self.output_symbols)

    def restore(self, lattice: Lattice) -> Lattice:
        """Change a lattice as read, before any other LM or scales apply."""
        if self.output_symbols is None:
            return lattice
        return lattice.with_outputs(self._dictionary.output)

    def fallback(self, lattice: Lattice) -> Sequence[Word] | None:
        """The words that the one-best keeps of a lattice on which the operation has failed."""
        return None

    def __call__(self, lattice: Lattice, wanted: Wanted, utterance: Utterance) -> Outcome:
        product = self.product(lattice) if wanted.product else None
        if wanted.words and not wanted.confidences:
            return Outcome(product, list(map(bare_word, path_labels(lattice, best_path(lattice)))))
        return Outcome(product, best_words(lattice) if wanted.words else None)

    def product(self, lattice: Lattice) -> Lattice | str:
        return lattice


class Best(Operation):
    """The best path, as a lattice."""

    def product(self, lattice: Lattice) -> Lattice:
        return prune(lattice, size=0)


@dataclass(frozen=True)
class Prune(Operation):
    beam: float | None = None
    posterior: float | None = None
    density: float | None = None

    def product(self, lattice: Lattice) -> Lattice:
        return prune(lattice, beam=self.beam, posterior=self.posterior, density=self.density)


class Mbr(Operation):
    """The consensus, and its confusion network in SRILM's word-mesh format."""

    endings = (".mesh", ".cn", ".txt")

    def __call__(self, lattice: Lattice, wanted: Wanted, utterance: Utterance) -> Outcome:
        network = confusion_network(lattice)
        return Outcome(_mesh(network) if wanted.product else None, network.words())


@dataclass(frozen=True)
class NBest(Operation):
    """A row for each word string. The acoustic and LM scores are unscaled."""

    n: int = 10
    endings = _TABLE_ENDINGS
    heading = "utterance\trank\tscore\tacoustic\tlm\twords\n"

    def product(self, lattice: Lattice) -> str:
        total, none = lattice.arc_scores(), np.zeros(lattice.n_arcs)
        columns = total, lattice.scores["acoustic"], lattice.scores.get("lm", none)
        return "".join(
            _row(
                lattice.name, rank, *(f"{c[path].sum():.4f}" for c in columns), _text(lattice, path)
            )
            for rank, path in enumerate(nbest(lattice, self.n, total), 1)
        )


class Info(Operation):
    """A row of sizes and scales, of the lattice as it was understood."""

    endings = _TABLE_ENDINGS
    heading = "utterance\tnodes\tlinks\twords\tseconds\tlinks/s\tlmscale\twdpenalty\tfields\n"
    needs_scores = False

    def product(self, lattice: Lattice) -> str:
        seconds, scales = lattice.times[-1] - lattice.times[0], lattice.scales
        return _row(
            *(lattice.name, lattice.n_nodes, lattice.n_arcs),
            np.count_nonzero(np.bincount(lattice.word[lattice.is_word])),
            *(f"{seconds:.2f}", f"{lattice.n_arcs / seconds if seconds > 0 else math.nan:.1f}"),
            *(f"{scales.lm:g}", f"{scales.word_penalty:g}"),
            ",".join([*lattice.scores, *(["alignment"] if lattice.divisions else [])]),
        )


class Draw(Operation):
    """A picture, which in a rescored lattice has the old best path too."""

    endings = (".svg",)
    concatenates = False

    def product(self, lattice: Lattice) -> str:
        if (old := columns_of(lattice).get(OLD_ACOUSTIC)) is None:
            return draw_lattice(lattice)
        return draw_lattice(lattice, best_path(lattice.with_scores(acoustic=old)))


@dataclass(frozen=True)
class Oracle(Operation):
    """The path closest to the reference. Counts "errors" and "words".

    `references` are labels as they are written. Their conventions are those of the whole file.
    """

    references: Transcripts
    reference_path: PathLike
    equivalents: tuple[tuple[str, str], ...] = ()
    endings = _TABLE_ENDINGS
    heading = "utterance\terrors\treference words\twords\n"
    needs_scores = False

    @property
    def inputs(self) -> tuple[PathLike, ...]:
        return (self.reference_path, *super().inputs)

    @cached_property
    def _codes(self) -> Mapping[str, int]:
        known = {entry.word for entry in self._dictionary.entries()}
        spelling = spelling_of([vocabulary_of(self.references), known], self._dictionary)
        return Vocabulary(Rules(self.equivalents, spelling=spelling))

    @cached_property
    def _is_prose(self) -> bool:
        return is_prose(self.references, vocabulary_of(self.references))

    def __call__(self, lattice: Lattice, wanted: Wanted, utterance: Utterance) -> Outcome:
        if lattice.name not in self.references:
            problem = f"has no transcript of {lattice.name}; add one, or leave the lattice out"
            raise RescoreError(problem, self.reference_path)

        def key(word: str) -> str:
            return "" if (code := self._codes[word]) < 0 else str(code)

        typed, known = {"": self.references[lattice.name]}, set(map(fold, lattice.printed))

        def is_word(word: str) -> bool:
            return fold(word) in known or word in self._dictionary

        spoken = without_punctuation(typed, vocabulary_of(typed), is_word, self._is_prose)[""]
        path, errors, length = closest_path(lattice, [word.text for word in spoken], key)
        row = _row(lattice.name, errors, length, _text(lattice, path))
        return Outcome(row, path_words(lattice, path), {"errors": errors, "words": length})


def _text(lattice: Lattice, path: Ints) -> str:
    return " ".join(path_labels(lattice, path))


def _row(*cells: object) -> str:
    return "\t".join(map(str, cells)) + "\n"


def _mesh(network: ConfusionNetwork) -> str:
    lines: list[str] = []
    for slot in network.slots():
        shares = {strings.encode(word.text).decode(): word.confidence or 0 for word in slot}
        shares["*DELETE*"] = 1 - sum(shares.values())
        if shares["*DELETE*"] < 1 - _FAINTEST:
            ranked = sorted(shares.items(), key=lambda pair: -pair[1])
            cells = (f"{word} {share:.6g}" for word, share in ranked if share >= _FAINTEST)
            lines.append(f"align {len(lines)} {' '.join(cells)}\n")
    name = strings.encode(network.lattice.name).decode()
    return f"name {name}\nnumaligns {len(lines)}\nposterior 1\n{''.join(lines)}"
