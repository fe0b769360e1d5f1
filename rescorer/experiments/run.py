"""From files to tables and charts: all that `rescore classify` does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rescorer.batch.outputs import output_in, protect_inputs
from rescorer.core.errors import RescoreError
from rescorer.experiments.corpus import Progress, SplitCorpus
from rescorer.experiments.frames import frame_experiment
from rescorer.experiments.noise import noise_experiment
from rescorer.experiments.plots import draw
from rescorer.experiments.regions import region_experiment
from rescorer.experiments.sources import read_labelled, read_timit, read_transcribed
from rescorer.experiments.vowels import read_vowels, vowel_experiment
from rescorer.formats.files import PathLike, write_file
from rescorer.formats.noises import read_noise
from rescorer.formats.pairs import read_pairs
from rescorer.formats.utterances import AudioSource
from rescorer.report.printer import Table

ON_A_CORPUS = ("regions", "frames", "noise")
RESULTS = "results.md"


@dataclass(frozen=True)
class Inputs:
    """The options of `rescore classify`.

    The corpus is `timit`; or `audio` with timed `phones`; or `audio` with the words of `reference`
    and their `dictionary`. `vowels` is Deterding's data.
    """

    timit: PathLike | None = None
    audio: PathLike | None = None
    raw_rate: int | None = None
    phones: PathLike | None = None
    reference: PathLike | None = None
    dictionary: PathLike | None = None
    speakers: PathLike | None = None
    vowels: PathLike | None = None
    pairs: PathLike | None = None
    noises: Sequence[PathLike] = ("white", "pink")
    known_noise: bool = False
    segments: int = 8000

    def audio_in(self, path: PathLike) -> AudioSource:
        return AudioSource(path, None, self.raw_rate)


def classify(
    inputs: Inputs,
    experiments: Sequence[str] = (),
    out: Path | None = None,
    progress: Progress = str,
) -> Iterator[Table]:
    """Yield the tables of the named experiments, or of all that the inputs allow.

    The folder `out` gets the charts, and `results.md`, which grows as each experiment ends.
    """
    names = _chosen(inputs, experiments)
    files = [inputs.phones, inputs.reference, inputs.dictionary, inputs.vowels, inputs.pairs]
    protect_inputs(files, [out and out / RESULTS])
    sections = ["# Classification experiments\n"]
    for tables in _results(inputs, names, progress):
        for table in tables:
            sections.append(table.markdown())
            if out and table.chart:
                picture = output_in(out, table.name, ".png")
                write_file(picture, draw(table))
                sections.append(f"![Chart](<{picture.name}>)\n")
        if out:
            write_file(out / RESULTS, "\n".join(sections))
        yield from tables


def _results(inputs: Inputs, names: set[str], progress: Progress) -> Iterator[list[Table]]:
    if inputs.vowels and "vowels" in names:
        yield vowel_experiment(*read_vowels(inputs.vowels), progress)
    if names.isdisjoint(ON_A_CORPUS):
        return
    progress("reading the corpus")
    corpus = _corpus(inputs)
    noises = {
        Path(name).stem or "recorded": read_noise(inputs.audio_in(name), corpus.rate)
        for name in inputs.noises
    }
    if len(noises) < len(inputs.noises):
        raise RescoreError("two noises have the same name; give each once, or rename one")
    chosen = read_pairs(inputs.pairs, corpus.phones, strict=False) if inputs.pairs else []
    pairs = [(pair.first, pair.second) for pair in chosen]
    yield [corpus.sizes()]
    if "regions" in names:
        yield region_experiment(corpus, pairs, progress)
    if "frames" in names:
        yield frame_experiment(corpus, progress)
    if "noise" in names:
        yield noise_experiment(corpus, noises, inputs.segments, inputs.known_noise, progress)


def _chosen(inputs: Inputs, experiments: Sequence[str]) -> set[str]:
    possible = {*ON_A_CORPUS} if inputs.timit or inputs.audio else set()
    possible |= {"vowels"} if inputs.vowels else set()
    if not possible or not possible.issuperset(experiments):
        raise RescoreError(
            "an experiment lacks its data; give --vowels for vowels, "
            f"and --timit or --audio for {', '.join(ON_A_CORPUS)}"
        )
    return set(experiments) or possible


def _corpus(inputs: Inputs) -> SplitCorpus:
    audio, phones, words = inputs.audio, inputs.phones, inputs.reference
    if inputs.timit and not (audio or phones or words):
        return read_timit(inputs.timit)
    if audio and not inputs.timit:
        utterances = inputs.audio_in(audio).find()
        if phones and not words:
            return read_labelled(utterances, phones, inputs.speakers)
        if words and inputs.dictionary and not phones:
            return read_transcribed(utterances, words, inputs.dictionary, inputs.speakers)
    raise RescoreError(
        "name one corpus: --timit, or --audio with --phones, or --audio with --ref and --dict"
    )
