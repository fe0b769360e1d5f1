"""Tuning a model's weights on development lattices."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.core.threads import map_threads, repeatable
from rescorer.evaluation.alignment import GAP, Rules, Vocabulary
from rescorer.evaluation.significance import Difference, paired_bootstrap
from rescorer.features.frames import to_seconds
from rescorer.features.recording import Recording
from rescorer.formats.audio import Audio
from rescorer.formats.files import PathLike
from rescorer.formats.lm.reader import read_lm
from rescorer.formats.speakers import find_speakers
from rescorer.formats.transcripts import read_transcripts
from rescorer.formats.utterances import Utterance, find_lattices
from rescorer.hmm.forced import Transcript
from rescorer.lattice.graph import Lattice
from rescorer.pipeline.fields import first_pass_of
from rescorer.pipeline.inputs import AudioSource, named_lattices
from rescorer.pipeline.lattices import Weighting
from rescorer.pipeline.model import Model
from rescorer.pipeline.rescorer import Rescorer
from rescorer.rescoring.weights import ACOUSTIC, FIRST_PASS, Weights, default_weights
from rescorer.scorers.registry import CONTEXT, GMM, STATE
from rescorer.scorers.trellis import GmmScorer
from rescorer.tuning.fitting import Development, Trial
from rescorer.tuning.risk import arc_errors

_FOLDS = 4
_CONVINCED = 0.9
"""Tuned weights are kept whole if they win in this share of the bootstrap's resamples. At one
half and below, the first pass is kept instead. Resampling a few utterances overstates the share,
so k better ones count for at most 1 − 2⁻ᵏ, as in a sign test."""
_PRICE = 0.01
"""The share of the expected errors that a scorer must remove for each unit of its `cost`."""
_ALWAYS = (STATE, CONTEXT)


@dataclass(frozen=True, eq=False)
class Tuning:
    """A tuned model, and the evidence for it.

    Attributes:
        errors: the first pass's, and the cross-validated ones of the tuned weights.
        difference: the second error rate less the first.
        trust: 1 if the tuned weights were kept whole, 0 if the first pass was kept instead.
        cross_entropy: the word confidences' normalised cross entropy, before and after.
        by_speaker: whether whole speakers were held out, and not just utterances.
        dropped: the scorers that did not earn their cost.
        skipped: the reason for each utterance that could not be used.
    """

    model: Model
    words: int
    errors: tuple[int, int]
    difference: Difference
    trust: float
    cross_entropy: tuple[float | None, float | None]
    by_speaker: bool
    dropped: tuple[str, ...]
    skipped: Mapping[str, str]


@repeatable()
def tune(
    model: Model | PathLike | None,
    lattices: PathLike | None,
    reference: PathLike,
    *,
    audio: PathLike | None = None,
    script: PathLike | None = None,
    dictionary: PathLike | None = None,
    weighting: Weighting | None = None,
    equivalents: Iterable[tuple[str, str]] = (),
    scorers: Sequence[str] | None = None,
    speakers: PathLike | None = None,
    raw_rate: int | None = None,
    announce: Callable[[str], None] = lambda stage: None,
) -> Tuning:
    """Find the weights of least expected word error, as `rescore tune` does.

    `scorers` names exactly those to use. By default each of the model's must earn its cost.
    """
    rescorer, rules = Rescorer(model, dictionary), Rules(tuple(equivalents))
    trained = rescorer.model.scorers
    if absent := [name for name in scorers or () if name not in trained]:
        raise RescoreError(f"the model has no {absent[0]} scorer; choose from {', '.join(trained)}")
    names = list(dict.fromkeys(trained if scorers is None else scorers))
    weighting = weighting or Weighting()
    if weighting.lm is not None:
        read_lm(weighting.lm)  # A fault in it is no fault of the first lattice's.

    announce("lattices")
    source = AudioSource(None if audio is None else Path(audio), raw_rate)
    found, skipped = _read(find_lattices(lattices, script), source, weighting.lm is None)
    references = read_transcripts(reference, names=found)
    trials, used = [], []
    for name in list(found):
        lattice, utterance = found.pop(name)
        if name not in references:
            skipped[name] = "no reference"
            continue
        said = [word.text for word in references[name]]
        try:
            lattice = weighting.apply(first_pass_of(lattice))
            trials.append(_trial(rescorer, lattice, utterance.audio, said, names, rules))
            used.append(utterance)
        except RescoreError as error:
            skipped[name] = str(error.within(utterance.lattice))
    if not trials:
        name, reason = next(iter(skipped.items()))
        raise RescoreError(f"no lattice can be used; the first, {name}: {reason}")
    development = Development(trials, rules)
    if not (words := development.lengths).any():
        raise RescoreError("has no words for these lattices; give their transcripts", reference)
    voices = find_speakers(used, speakers)
    groups = np.unique(list(voices.by_name.values()), return_inverse=True)[1]
    folds = (groups if groups.any() else np.arange(len(groups))) % _FOLDS

    announce("weights")
    kept = names if scorers is not None else _worth_their_cost(development, rescorer.model, names)
    prior = default_weights({name: trained[name] for name in kept})
    before, after = (
        development.errors(Weights(FIRST_PASS)),
        development.held_out_errors(prior, folds),
    )
    difference = paired_bootstrap(after, before, words)
    sure = min(difference.probability_better, 1 - 0.5 ** np.count_nonzero(after < before))
    trust = float(np.interp(sure, (0.5, _CONVINCED), (0, 1)))
    weights = _toward_first_pass(development.fit(prior)[0], trust)
    announce("confidences")
    weights, entropy = development.calibrated(weights)
    return Tuning(
        replace(rescorer.model, weights=weights),
        words=int(words.sum()),
        errors=(int(before.sum()), int(after.sum())),
        difference=difference,
        trust=trust,
        cross_entropy=(development.cross_entropy(Weights(FIRST_PASS)), entropy),
        by_speaker=voices.origin != "utterances" and bool(groups.any()),
        dropped=tuple(name for name in names if name not in kept),
        skipped=dict(sorted(skipped.items())),
    )


def _read(
    files: dict[str, Path], audio: AudioSource, require_lm: bool
) -> tuple[dict[str, tuple[Lattice, Utterance]], dict[str, str]]:
    """The files' lattices with their audio, by name; and why any file could not be read."""
    found: dict[str, tuple[Lattice, Utterance]] = {}
    faults = {}
    for file, path in zip(audio.for_files(files), files.values(), strict=True):
        try:
            for lattice, alone in named_lattices(file.name, path, require_lm=require_lm):
                if lattice.name in found:
                    raise RescoreError(f"holds a second lattice of {lattice.name}; remove one")
                found[lattice.name] = lattice, audio.for_lattice(lattice.name, file, alone)
        except RescoreError as error:
            faults[file.name] = str(error.within(path))
    return found, faults


def _trial(
    rescorer: Rescorer,
    lattice: Lattice,
    audio: Audio,
    words: Sequence[str],
    scorers: Sequence[str],
    rules: Rules,
) -> Trial:
    recording, codes = rescorer.listen(lattice, audio), Vocabulary(rules.equivalences)
    if not recording.loud.any():
        raise RescoreError("is silent; give the very audio that was decoded", audio.path)
    said = np.array([codes[word] for word in words], np.int64)
    heard = np.array([codes[word] for word in lattice.vocabulary], np.int64)[lattice.word]
    pins = _middles(rescorer, recording, words)
    errors = arc_errors(lattice, heard, pins[said != GAP], said[said != GAP])
    columns = rescorer.score(lattice, recording, scorers).columns
    return Trial(lattice, columns, errors, words, recording.noise.snr_db)


def _middles(rescorer: Rescorer, recording: Recording, words: Sequence[str]) -> Floats:
    """When each word is half spoken, by forced alignment; never on a frame boundary."""
    gmm = rescorer.model.scorers_for(recording)[GMM]
    assert isinstance(gmm, GmmScorer)
    transcript = Transcript.of(rescorer.lexicon.pronounce_labels(words))
    alignment = transcript.align(gmm.frame_scores(recording), gmm.models.stay)
    if alignment is None:
        raise RescoreError("its reference does not fit its audio; check the transcript")
    spoken = alignment.words >= 0
    owners, positions = alignment.words[spoken], np.arange(len(words))
    starts = alignment.starts[spoken][np.searchsorted(owners, positions)]
    ends = alignment.ends[spoken][np.searchsorted(owners, positions, "right") - 1]
    return to_seconds((starts + ends) // 2 + 0.5)


def _worth_their_cost(development: Development, model: Model, names: list[str]) -> list[str]:
    """Drop scorers one at a time, each time the one that does least for what it costs."""

    def risk(chosen: list[str]) -> float:
        return development.fit(default_weights({n: model.scorers[n] for n in chosen}))[1]

    while optional := [name for name in names if name not in _ALWAYS]:
        fewer = [[other for other in names if other != name] for name in optional]
        whole, *risks = map_threads(risk, [names, *fewer])
        costs = np.array([model.scorers[name].cost for name in optional])
        profits = np.array(risks) - whole - _PRICE * costs * whole
        if profits.min() > 0:
            break
        names = fewer[int(profits.argmin())]
    return names


def _toward_first_pass(weights: Weights, trust: float) -> Weights:
    if trust == 0:
        return Weights(FIRST_PASS)
    rest = (1 - trust) * weights.values[ACOUSTIC]
    values = {n: trust * w + rest * FIRST_PASS.get(n, 0) for n, w in weights.values.items()}
    by_noise = {name: trust * change for name, change in weights.by_noise.items()}
    return replace(weights, values=values, by_noise=by_noise)
