"""The main job: rescore files of lattices."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rescorer.batch.tasks import Batch, Summary
from rescorer.errors import RescoreError
from rescorer.formats.audio import Audio
from rescorer.formats.files import PathLike
from rescorer.formats.utterances import Utterance, find_audio, pair_audio
from rescorer.lattice.graph import Lattice
from rescorer.lattice.paths import best_path, path_words
from rescorer.pipeline.fields import first_pass_of
from rescorer.pipeline.lattices import Weighting, process_lattices
from rescorer.pipeline.model import PACKAGED
from rescorer.pipeline.operations import Operation, Outcome, Wanted
from rescorer.pipeline.rescorer import Rescorer
from rescorer.words import fold

CHANGED, UNKNOWN_WORDS = "changed", "unknown words"
"""Keys of the summary's counts: utterances with other words than before, and words that had no
pronunciation, counted once in each lattice."""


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
        None if audio is None else Path(audio),
        raw_rate,
        mbr,
    )
    return process_lattices(
        operation, lattice, script, weighting=weighting, out=out, one_best=one_best, batch=batch
    )


@dataclass(frozen=True)
class _Rescore(Operation):
    model: Path
    dictionary: Path | None
    audio: Path | None
    raw_rate: int | None
    mbr: bool

    @property
    def inputs(self) -> tuple[PathLike, ...]:
        return tuple(path for path in (self.model, self.dictionary) if path)

    def utterances(self, files: dict[str, Path]) -> list[Utterance]:
        return pair_audio(files, self.audio, self.raw_rate)

    @cached_property
    def _rescorer(self) -> Rescorer:
        return Rescorer(self.model, self.dictionary)

    def prepare(self) -> None:
        self._rescorer  # noqa: B018

    def restore(self, lattice: Lattice) -> Lattice:
        return first_pass_of(lattice)

    def __call__(self, lattice: Lattice, wanted: Wanted) -> Outcome:
        before = path_words(lattice, best_path(lattice))
        try:
            rescored = self._rescorer.rescore(lattice, self._audio_of(lattice, wanted.utterance))
        except RescoreError as error:
            placed = RescoreError(error.problem, error.path or wanted.utterance.lattice, error.line)
            return Outcome(None, before, error=str(placed))
        after = self._rescorer.words(rescored.lattice, mbr=self.mbr, confident=wanted.confidences)
        changed = [fold(word.text) for word in before] != [fold(word.text) for word in after]
        counts = {CHANGED: int(changed), UNKNOWN_WORDS: len(rescored.unknown_words)}
        return Outcome(rescored.lattice if wanted.product else None, after, counts)

    def _audio_of(self, lattice: Lattice, utterance: Utterance) -> Audio:
        """A lattice among several in one file, or from a pipe, goes by its own name."""
        if lattice.name != utterance.name and utterance.lattice is not None:
            found = self._all_audio.get(lattice.name)
            utterance = found or self.utterances({lattice.name: utterance.lattice})[0]
        return utterance.audio

    @cached_property
    def _all_audio(self) -> dict[str, Utterance]:
        return {} if self.audio is None else find_audio(self.audio, raw_rate=self.raw_rate)
