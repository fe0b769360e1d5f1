"""The main job: rescore one lattice, or files of them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from numpy.typing import ArrayLike

from rescorer.alignment.lexicon import DictionarySource, Lexicon
from rescorer.batch.tasks import Batch, Summary
from rescorer.core.arrays import Floats, Seconds
from rescorer.core.errors import RescoreError
from rescorer.core.phones import phone_class
from rescorer.core.threads import repeatable
from rescorer.core.words import Word
from rescorer.features.channels import candidates
from rescorer.features.recording import Recording
from rescorer.formats import vosk
from rescorer.formats.audio import Audio, read_channels
from rescorer.formats.boosts import read_boosts
from rescorer.formats.ctm import Segment
from rescorer.formats.dictionary import ENGLISH, english_dictionary, read_dictionary
from rescorer.formats.files import PathLike
from rescorer.formats.lattice_files import LatticeFiles
from rescorer.formats.lattices import Conventions, LatticeData, as_lattice
from rescorer.formats.ledger import one_job
from rescorer.formats.samples import sample_channels
from rescorer.formats.utterances import AudioSource, Utterance
from rescorer.lattice.columns import before_rescoring
from rescorer.lattice.graph import Lattice, rounded
from rescorer.lattice.paths import best_path, path_words
from rescorer.pipeline.encoders import settled_encoder, streams_of
from rescorer.pipeline.language import language_sources
from rescorer.pipeline.lattices import process_lattices
from rescorer.pipeline.model import load_model, tuned_with_of
from rescorer.pipeline.operations import Operation, Outcome, Wanted
from rescorer.pipeline.overrides import Files, files_in_force, in_force
from rescorer.pipeline.weighting import Weighting
from rescorer.rescoring.boost_scores import BoostScores
from rescorer.rescoring.duration import excerpt, in_step
from rescorer.rescoring.model import Model, TunedWith
from rescorer.rescoring.second_pass import Rescored, SecondPass
lazy from rescorer.formats.lm.neural import has_gpu

RESCORED, CHANGED, MISFITS, UNKNOWN_WORDS = "rescored", "changed", "misfits", "unknown words"
"""Keys of the summary's counts: lattices; those with other words than before; those whose audio
does not match their words; and words that had no pronunciation, once for each lattice."""
UNKNOWN_WORD = "unknown word: "
"""Followed by such a word, the key of the number of lattices that have it."""
BOOSTED, NOT_BOOSTED = "boosted: ", "in no lattice: "
"""Followed by an entry of the boosts: the key of the lattices that have it, or that none does."""


MISFIT = "does not match the words of its lattice; give the very audio that was decoded"


class Paired(NamedTuple):
    """A lattice in step with the channels that it may be of. Its times count from `offset`."""

    lattice: Lattice
    channels: Sequence[Recording]
    offset: Seconds = 0.0


class Rescorer:
    """A model, ready to rescore lattices. Threads may share one.

    Args:
        model: a `Model`, its file, or None for the packaged English one.
        dictionary: a file of pronunciations, which replace the model's own of the same words.
        encoder: a folder that holds the model's encoder; "none" is the packaged cepstral model.
        weighting: overrides for each lattice's first pass, beyond those that the model remembers.
        words: Kaldi's `words.txt`, for lattices that are given as an archive.
        neural_lm, boost: as `--neural-lm` and `--boost`.
    """

    def __init__(
        self,
        model: Model | PathLike | None = None,
        dictionary: PathLike | None = None,
        encoder: PathLike | None = None,
        weighting: Weighting | None = None,
        words: PathLike | None = None,
        *,
        neural_lm: PathLike | None = None,
        boost: PathLike | None = None,
    ) -> None:
        self.model = load_model(model, encoder)
        self.weighting = in_force(self.model.tuned_with, weighting)
        files = files_in_force(self.model.tuned_with, Files(words, neural_lm, boost))
        self._conventions = Conventions(files.words, require_lm=self.weighting.lm is None)
        self._streams = streams_of(self.model, encoder)
        lexicon = _lexicon(self.model, dictionary)
        self.second_pass = SecondPass(self.model, lexicon, language_sources(self.model, files))

    @repeatable()
    def rescore(
        self,
        lattice: LatticeData,
        audio: Audio | PathLike | ArrayLike,
        *,
        rate: float | None = None,
        start: Seconds = 0.0,
    ) -> Rescored:
        """Return the lattice with new scores.

        Args:
            lattice: a `Lattice`, its file, that file's text or bytes, or Vosk's result.
            audio: a file; an array of integers or floats, with any channels; or 16-bit bytes.
            rate: that of the samples, in Hz. By default it is the model's.
            start: for Vosk's results, the time in the stream at which the audio begins.
        """
        lattice = before_rescoring(as_lattice(lattice, self._conventions))
        lattice = before_rescoring(self.weighting.apply(lattice))
        lattice, channels, offset = self.paired(lattice, audio, rate=rate, start=start)
        rescored = self.second_pass.rescore(lattice, channels)
        if not offset:
            return rescored
        times = rounded(rescored.lattice.times + offset)
        return replace(rescored, lattice=replace(rescored.lattice, times=times))

    def words(self, lattice: Lattice, *, mbr: bool = False, confident: bool = True) -> list[Word]:
        """A rescored lattice's best path, or with `mbr` its consensus, with confidences."""
        return self.second_pass.words(lattice, mbr=mbr, confident=confident)

    def results(self, lattice: Lattice) -> list[vosk.Result]:
        """A rescored lattice as Vosk's results: those that it was read from, reordered."""
        return vosk.results_of(lattice, self.model.weights.calibrate)

    def paired(
        self,
        lattice: Lattice,
        audio: Audio | PathLike | ArrayLike,
        *,
        rate: float | None = None,
        start: Seconds = 0.0,
    ) -> Paired:
        """Read the audio, and bring the lattice into step with it."""
        if lattice.is_timed or not lattice.is_excerpt:
            lattice.require_times()
        model, rates = self.model, (self.model.front_end.rate, self.model.lowest_rate)
        if isinstance(audio, Audio | str | os.PathLike):
            channels, path = (
                read_channels(audio, *rates),
                audio.path if isinstance(audio, Audio) else audio,
            )
        else:
            channels, path = sample_channels(audio, rate, *rates), "the audio"
        try:
            if lattice.is_excerpt and lattice.is_timed:
                lattice, channels, start = excerpt(lattice, channels, rates[0], start)
            recordings = [
                Recording.of(x, model.front_end, self._streams) for x in candidates(channels)
            ]
            if not lattice.is_excerpt:
                return Paired(in_step(lattice, recordings), recordings)
            return Paired(lattice, recordings, start)
        except RescoreError as error:
            raise error.within(path) from None


@one_job()
def rescore_files(
    lattice: LatticeFiles | None,
    out: PathLike | None = None,
    *,
    audio: PathLike | None = None,
    script: PathLike | None = None,
    words: PathLike | None = None,
    model: Model | PathLike | None = None,
    dictionary: PathLike | None = None,
    encoder: PathLike | None = None,
    weighting: Weighting | None = None,
    neural_lm: PathLike | None = None,
    boost: PathLike | None = None,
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
    tuned_with = tuned_with_of(model)
    files = files_in_force(tuned_with, Files(words, neural_lm, boost))
    operation = _Rescore(
        Path(model) if isinstance(model, str | os.PathLike) else model,
        settled_encoder(model, encoder),
        None if dictionary is None else Path(dictionary),
        AudioSource(audio and Path(audio), None, raw_rate),
        mbr,
        files,
    )
    summary = process_lattices(
        operation,
        lattice,
        script,
        words=files.words,
        weighting=in_force(tuned_with, weighting),
        out=out,
        one_best=one_best,
        batch=batch,
    )
    listed = BoostScores(read_boosts(files.boost)).entries if files.boost else []
    if absent := [entry for entry in listed if BOOSTED + entry not in summary.counts]:
        counts = {**summary.counts, **{NOT_BOOSTED + entry: 1 for entry in absent}}
        return replace(summary, counts=counts)
    return summary


@dataclass(frozen=True)
class _Rescore(Operation):
    model: Model | Path | None
    encoder: str | None
    dictionary: Path | None
    audio: AudioSource
    mbr: bool
    files: Files
    is_slow = True

    @property
    def inputs(self) -> tuple[PathLike, ...]:
        paths = self.model, self.dictionary, self.files.boost
        return tuple(path for path in paths if isinstance(path, str | os.PathLike))

    def utterances(self, files: dict[str, Path]) -> list[Utterance]:
        return self.audio.pair(files)

    def utterance(self, name: str, file: Utterance, alone: bool) -> Utterance:
        return self.audio.for_lattice(name, file, alone)

    def segments(self) -> Mapping[str, Segment]:
        return self.audio.segments()

    def calibrate(self, posteriors: Floats) -> Floats:
        return self._rescorer.model.weights.calibrate(posteriors)

    @cached_property
    def _rescorer(self) -> Rescorer:
        """The job applies the weighting, so the model is not to."""
        model = replace(load_model(self.model, self.encoder), tuned_with=TunedWith())
        neural_lm, boost = self.files.neural_lm, self.files.boost
        return Rescorer(model, self.dictionary, self.encoder, neural_lm=neural_lm, boost=boost)

    @property
    def needs_one_process(self) -> bool:
        """A GPU is not shared among forks, and gains from the batches of many threads."""
        return self.files.neural_lm is not None and has_gpu()

    def prepare(self) -> None:
        self._rescorer  # noqa: B018

    def restore(self, lattice: Lattice) -> Lattice:
        return before_rescoring(lattice)

    def fallback(self, lattice: Lattice) -> list[Word]:
        lattice = self._rescorer.second_pass.lexicon.with_outputs(lattice)
        return path_words(lattice, best_path(lattice))

    def __call__(self, lattice: Lattice, wanted: Wanted, utterance: Utterance) -> Outcome:
        audio = utterance.audio
        before, rescored = self.fallback(lattice), self._rescorer.rescore(lattice, audio)
        after = self._rescorer.words(rescored.lattice, mbr=self.mbr, confident=wanted.confidences)
        changed = [word.text for word in before] != [word.text for word in after]
        counts = {
            RESCORED: 1,
            CHANGED: int(changed),
            MISFITS: int(not rescored.fits),
            UNKNOWN_WORDS: len(rescored.unknown_words),
        } | {UNKNOWN_WORD + word: 1 for word in rescored.unknown_words}
        second_pass = self._rescorer.second_pass
        for source in second_pass.language:
            if isinstance(source, BoostScores):
                found = source.found(second_pass.lexicon.with_outputs(lattice))
                counts |= {BOOSTED + entry: 1 for entry in found}
        error = None if rescored.fits else str(RescoreError(MISFIT, audio.path))
        return Outcome(rescored.lattice if wanted.product else None, after, counts, error)


def _lexicon(model: Model, dictionary: PathLike | None) -> Lexicon:
    """The user's words; then the model's own; then, for English phones, the CMU dictionary's."""
    phones = model.phone_models.phones
    sources: list[DictionarySource] = [model.look_up]
    is_english = sum(phone_class(phone) == "other" for phone in phones) <= len(phones) / 10
    if dictionary is not None and not (is_english and os.fspath(dictionary) == ENGLISH):
        sources.insert(0, _fitting_dictionary(dictionary, phones))
    if is_english:
        sources.append(english_dictionary)
    return Lexicon(model.phone_models, sources)


def _fitting_dictionary(path: PathLike, phones: Sequence[str]) -> DictionarySource:
    dictionary = read_dictionary(path, phones=phones)
    foreign = sorted(dictionary.phones.difference(phones))
    if len(dictionary.phones) - len(foreign) < 0.7 * min(len(dictionary.phones), len(phones) - 1):
        raise RescoreError(
            f"is in another phone set than the model, which lacks {' '.join(foreign[:8])}; "
            "give a dictionary in the model's phones, or train a model with this one",
            path,
        )
    return lambda _: dictionary
