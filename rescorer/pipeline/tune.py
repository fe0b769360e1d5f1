"""Tuning a model's weights on development lattices."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from rescorer.core.errors import RescoreError
from rescorer.core.threads import repeatable
from rescorer.evaluation.alignment import Rules
from rescorer.evaluation.labels import spoken_references
from rescorer.formats.files import PathLike
from rescorer.formats.lattice_files import LatticeFiles, find_lattices
from rescorer.formats.lattices import Conventions, entries
from rescorer.formats.lm.reader import read_lm
from rescorer.formats.speakers import find_speakers
from rescorer.formats.transcripts import read_labels
from rescorer.formats.utterances import AudioSource, Utterance
from rescorer.lattice.columns import before_rescoring
from rescorer.lattice.graph import Lattice
from rescorer.pipeline.model import load_model
from rescorer.pipeline.ngrams import learn_ngram
from rescorer.pipeline.overrides import Files, remembered
from rescorer.pipeline.rescore import MISFIT, Rescorer
from rescorer.pipeline.weighting import Weighting
from rescorer.rescoring.model import Model, TunedWith
from rescorer.tuning.fitting import Development
from rescorer.tuning.trials import Trial
from rescorer.tuning.tuner import Tuning, tune_weights


@repeatable()
def tune(
    model: Model | PathLike | None,
    lattices: LatticeFiles | None,
    reference: PathLike,
    *,
    audio: PathLike | None = None,
    script: PathLike | None = None,
    words: PathLike | None = None,
    dictionary: PathLike | None = None,
    encoder: PathLike | None = None,
    weighting: Weighting | None = None,
    text: PathLike | None = None,
    neural_lm: PathLike | None = None,
    boost: PathLike | None = None,
    equivalents: Iterable[tuple[str, str]] = (),
    scorers: Sequence[str] | None = None,
    speakers: PathLike | None = None,
    raw_rate: int | None = None,
    announce: Callable[[str], None] = lambda stage: None,
) -> Tuning:
    """Find the weights of least expected word error, as `rescore tune` does.

    `scorers` names exactly those to use. By default, those that gain enough for their cost. The
    new model keeps an n-gram model of `text`. It remembers `weighting`, `words`, `neural_lm` and
    `boost`, and nothing of an earlier tuning.
    """
    model = load_model(model, encoder)
    ngram, weights = learn_ngram(text) if text else model.ngram, model.weights.with_language(())
    model = replace(model, weights=weights, tuned_with=TunedWith(), ngram=ngram)
    rescorer = Rescorer(model, dictionary, encoder, neural_lm=neural_lm, boost=boost)
    trained = rescorer.model.scorers
    if absent := [name for name in scorers or () if name not in trained]:
        raise RescoreError(f"the model has no {absent[0]} scorer; choose from {', '.join(trained)}")
    names = list(dict.fromkeys(trained if scorers is None else scorers))
    weighting = weighting or Weighting()
    for path in weighting.models:
        read_lm(path)  # A fault in it is no fault of the first lattice's.

    announce("lattices")
    source = AudioSource(audio, None, raw_rate)
    conventions = Conventions(words, require_lm=weighting.lm is None)
    found, skipped = _read(find_lattices(lattices, script), source, conventions)
    lexicon = rescorer.second_pass.lexicon
    labels = list({word for lattice, _ in found.values() for word in lattice.vocabulary})
    references, spelling = spoken_references(
        read_labels(reference, found), labels, lexicon.dictionary
    )
    rules = Rules(tuple(equivalents), spelling=spelling)
    trials, used = [], []
    for name in list(found):
        lattice, utterance = found.pop(name)
        if name not in references:
            skipped[name] = "no reference"
            continue
        spoken = [word.text for word in references[name]]
        try:
            paired = rescorer.paired(weighting.apply(before_rescoring(lattice)), utterance.audio)
            match = rescorer.second_pass.match(paired.lattice, paired.channels, names)
            if not (match.fits and match.recording.loud.any()):
                raise RescoreError(MISFIT, utterance.audio.path)
            trials.append(
                Trial.of(rescorer.second_pass, match.scored.lattice, match.recording, spoken, rules)
            )
            used.append(utterance)
        except RescoreError as error:
            skipped[name] = str(error.within(utterance.lattice))
    if not trials:
        name, reason = next(iter(skipped.items()))
        raise RescoreError(f"no lattice can be used; the first, {name}: {reason}")
    development = Development(trials, rules)
    if not development.lengths.any():
        raise RescoreError("has no words for these lattices; give their transcripts", reference)
    found_speakers = find_speakers(used, speakers)
    tuning = tune_weights(
        rescorer.second_pass, development, found_speakers, names, scorers is None, announce
    )
    tuned = replace(tuning.model, tuned_with=remembered(weighting, Files(words, neural_lm, boost)))
    return replace(tuning, model=tuned, skipped=dict(sorted(skipped.items())))


def _read(
    files: dict[str, Path], audio: AudioSource, conventions: Conventions
) -> tuple[dict[str, tuple[Lattice, Utterance]], dict[str, str]]:
    """The files' lattices with their audio, by name; and why any file could not be read."""
    found: dict[str, tuple[Lattice, Utterance]] = {}
    faults = {}
    for file, path in zip(audio.pair(files), files.values(), strict=True):
        for number, (lattice, _, alone) in enumerate(entries(file.name, path, conventions), 1):
            if isinstance(lattice, Lattice) and lattice.name in found:
                lattice = RescoreError(
                    f"holds a second lattice of {lattice.name}; remove one", path
                )
            if isinstance(lattice, RescoreError):
                faults[file.name if alone else f"{file.name}, lattice {number}"] = str(lattice)
            else:
                found[lattice.name] = lattice, audio.for_lattice(lattice.name, file, alone)
    return found, faults
