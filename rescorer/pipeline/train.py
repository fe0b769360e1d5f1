"""Training a model from audio, word transcripts and a dictionary."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rescorer.core.errors import RescoreError
from rescorer.core.threads import map_threads, repeatable
from rescorer.features.frames import to_seconds
from rescorer.formats.dictionary import ENGLISH, read_dictionary
from rescorer.formats.files import PathLike
from rescorer.formats.noises import read_noise
from rescorer.formats.pairs import read_pairs
from rescorer.formats.speakers import find_speakers
from rescorer.formats.transcripts import read_transcripts
from rescorer.formats.utterances import find_audio
from rescorer.pipeline.model import Model, entries_of
from rescorer.rescoring.weights import default_weights
from rescorer.scorers.base import Scorer
from rescorer.scorers.examples import Example, TrainingSet
from rescorer.scorers.registry import DEFAULT, FOR_NOISE, GMM, STATE, scorer_class
from rescorer.scorers.state import StateScorer
from rescorer.training.corpus import (
    Corpus,
    Speech,
    align_corpus,
    load_corpus,
    refit_aligner,
    train_aligner,
    with_noise,
)
from rescorer.training.pairs import aligner_pairs, recognizer_pairs


@dataclass(frozen=True, eq=False)
class Training:
    """A new model, what it learned from, and what it could not use.

    `speakers` is 0 where none could be told apart, so that utterances were held out instead.
    `skipped` gives the reason for each utterance that was left out.
    """

    model: Model
    utterances: int
    seconds: float
    speakers: int
    skipped: Mapping[str, str]
    unknown_words: tuple[str, ...]
    rare_phones: tuple[str, ...]


@repeatable()
def train(
    audio: PathLike | None,
    reference: PathLike,
    dictionary: PathLike,
    *,
    script: PathLike | None = None,
    lattices: PathLike | None = None,
    pairs: PathLike | None = None,
    noise: PathLike | None = None,
    scorers: Sequence[str] | None = None,
    speakers: PathLike | None = None,
    raw_rate: int | None = None,
    seed: int = 0,
    announce: Callable[[str], None] = lambda stage: None,
) -> Training:
    """Train on the utterances that have both audio and a reference, as `rescore train` does.

    Confusable pairs come from the file `pairs`, else from the errors of `lattices`, else from the
    phone models' own. `noise` is "white", "pink" or recordings. `announce` hears of each stage.
    """
    names = scorers if scorers is not None else (*DEFAULT, *FOR_NOISE) if noise else DEFAULT
    classes = {name: scorer_class(name) for name in (*names, GMM)}
    found = find_audio(audio, script, raw_rate)
    references = read_transcripts(reference, names=found)
    utterances = [found[name] for name in sorted(found.keys() & references.keys())]
    if not utterances:
        raise RescoreError(
            f"names none of the audio, such as {next(iter(found))}; check the utterances' names",
            reference,
        )
    spoken = {word.text for words in references.values() for word in words}
    lexicon = read_dictionary(dictionary, spoken if os.fspath(dictionary) == ENGLISH else None)
    chosen = read_pairs(pairs, lexicon.phones) if pairs is not None else []
    if lattices is not None and pairs is None:
        chosen = recognizer_pairs(lattices, references, read_dictionary(dictionary))
    voices = find_speakers(utterances, speakers)
    n_speakers = 0 if voices.origin == "utterances" else len(set(voices.by_name.values()))
    groups = voices.by_name if n_speakers > 1 else {name: name for name in voices.by_name}

    announce("audio")
    corpus = load_corpus(utterances, references, lexicon, groups, seed)
    usable = [pair[:2] for pair in chosen if {*pair[:2]} <= {*corpus.phones}]
    if pairs is not None and not usable:
        raise RescoreError("has no pair whose phones the speech has; choose others", pairs)
    source = None if noise is None else read_noise(noise, corpus.front_end.rate, raw_rate)
    announce("phone models")
    models = train_aligner(corpus)
    corpus, examples = align_corpus(corpus, models)
    data = TrainingSet(models, examples, np.zeros((0, 2), int), seed)
    usable = (
        usable
        or [pair[:2] for pair in aligner_pairs(data)]
        or [(models.phones[1], models.phones[2])]
    )
    data = replace(data, pairs=np.array([[models.index[p] for p in pair] for pair in usable]))
    if STATE in classes:
        announce("alignment")
        data = _realigned(data, corpus, StateScorer.train(data, rough=True))
    twins = [] if source is None else [name for name in classes if name not in FOR_NOISE]
    trained = _train_scorers({n: classes[n] for n in twins or classes}, data, corpus, announce)
    noisy = {}
    if source is not None:
        announce("noise")
        data = replace(data, examples=with_noise(data.examples, corpus.front_end, source, seed))
        noisy = _train_scorers(classes, data, corpus, lambda name: announce(f"{name} in noise"))
        trained = noisy | trained

    weights = default_weights({name: trained[name] for name in names if trained[name].weight})
    entries = entries_of(lexicon.within(models.phones))
    model = Model(
        corpus.front_end,
        entries,
        trained,
        weights,
        tuple((p, q) for p, q in usable),
        {name: noisy[name] for name in twins},
    )
    unheard = dict.fromkeys(references.keys() - found.keys() if script is None else (), "no audio")
    return Training(
        model,
        utterances=len(examples),
        seconds=float(to_seconds(sum(len(example.versions[0]) for example in examples))),
        speakers=n_speakers if n_speakers > 1 else 0,
        skipped=dict(sorted({**corpus.skipped, **unheard}.items())),
        unknown_words=corpus.unknown_words,
        rare_phones=corpus.rare_phones,
    )


def _train_scorers(
    classes: Mapping[str, type[Scorer]],
    data: TrainingSet,
    corpus: Corpus,
    announce: Callable[[str], None],
) -> dict[str, Scorer]:
    data = replace(data, phone_models=refit_aligner(data.examples, data.phone_models))
    trained = {}
    for name, kind in classes.items():
        announce(name)
        trained[name] = scorer = kind.train(data)
        if isinstance(scorer, StateScorer):
            data = _realigned(data, corpus, scorer)
    return trained


def _realigned(data: TrainingSet, corpus: Corpus, scorer: StateScorer) -> TrainingSet:
    """Let a state scorer place the boundaries, as it will on lattices."""

    def realign(example: Example, speech: Speech) -> Example:
        scores = scorer.frame_scores(example.versions[0])
        alignment = speech.transcript.align(scores, data.phone_models.stay, scorer.table)
        return replace(example, alignment=alignment or example.alignment)

    return replace(data, examples=map_threads(realign, data.examples, corpus.speech))
