"""The main job: rescore files of lattices."""

import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rescorer.batch.tasks import Batch, Summary
from rescorer.core.errors import RescoreError
from rescorer.core.words import Word, fold
from rescorer.formats.files import PathLike
from rescorer.formats.utterances import Utterance
from rescorer.lattice.graph import Lattice
from rescorer.lattice.paths import best_path, path_words
from rescorer.pipeline.fields import first_pass_of
from rescorer.pipeline.inputs import AudioSource
from rescorer.pipeline.lattices import Weighting, process_lattices
from rescorer.pipeline.model import PACKAGED
from rescorer.pipeline.operations import Operation, Outcome, Wanted
from rescorer.pipeline.rescorer import Rescorer

RESCORED, CHANGED, MISFITS, UNKNOWN_WORDS = "rescored", "changed", "misfits", "unknown words"
"""Keys of the summary's counts: lattices; those with other words than before; those whose audio
does not sound like their words; and words that had no pronunciation, once for each lattice."""


def rescore_files(
    lattice: PathLike | None,
    out: PathLike | None = None,
    *,
    audio: PathLike | None = None,
    script: PathLike | None = None,
    model: PathLike | None = None,
    dictionary: PathLike | None = None,
    weighting: Weighting | None = None,
    one_best: PathLike | None = None,
    mbr: bool = False,
    raw_rate: int | None = None,
    batch: Batch | None = None,
) -> Summary:
    """Rescore a lattice, a folder of them, or those that `script` lists, as `rescore` does.

    A lattice that fails is named in the summary, and its first-pass words stay in the one-best.
    """
    if out is None and one_best is None:
        raise RescoreError("there is nowhere to write; give --out, --one-best or both")
    operation = _Rescore(
        Path(model or PACKAGED),
        None if dictionary is None else Path(dictionary),
        AudioSource(None if audio is None else Path(audio), raw_rate),
        mbr,
    )
    return process_lattices(
        operation, lattice, script, weighting=weighting, out=out, one_best=one_best, batch=batch
    )


@dataclass(frozen=True)
class _Rescore(Operation):
    model: Path
    dictionary: Path | None
    audio: AudioSource
    mbr: bool

    @property
    def inputs(self) -> tuple[PathLike, ...]:
        return tuple(path for path in (self.model, self.dictionary) if path)

    def utterances(self, files: dict[str, Path]) -> list[Utterance]:
        return self.audio.for_files(files)

    @cached_property
    def _rescorer(self) -> Rescorer:
        return Rescorer(self.model, self.dictionary)

    def prepare(self) -> None:
        self._rescorer  # noqa: B018

    def restore(self, lattice: Lattice) -> Lattice:
        return first_pass_of(lattice)

    def fallback(self, lattice: Lattice) -> list[Word]:
        return path_words(lattice, best_path(lattice))

    def __call__(self, lattice: Lattice, wanted: Wanted) -> Outcome:
        audio = self.audio.for_lattice(lattice.name, wanted.utterance, wanted.alone).audio
        before, rescored = self.fallback(lattice), self._rescorer.rescore(lattice, audio)
        if not rescored.fits:
            logging.getLogger("rescorer").warning(
                "Warning: %s: does not sound like the words of %s, so the first pass is kept; "
                "is it the decoded audio?",
                *(audio.path, lattice.name),
            )
        after = self._rescorer.words(rescored.lattice, mbr=self.mbr, confident=wanted.confidences)
        changed = [fold(word.text) for word in before] != [fold(word.text) for word in after]
        counts = {
            RESCORED: 1,
            CHANGED: int(changed),
            MISFITS: int(not rescored.fits),
            UNKNOWN_WORDS: len(rescored.unknown_words),
        }
        return Outcome(rescored.lattice if wanted.product else None, after, counts)
