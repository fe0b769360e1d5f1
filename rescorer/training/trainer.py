"""The stages of training: monophones, pairs, alignment, scorers, and their twins for noise."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from rescorer.alignment.aligner import Aligner
from rescorer.alignment.lexicon import Lexicon
from rescorer.alignment.training_set import Example, TrainingSet
from rescorer.core.threads import map_threads
from rescorer.features.noise import NoiseSource
from rescorer.formats.dictionary import Dictionary
from rescorer.rescoring.model import Model, entries_of
from rescorer.rescoring.second_pass import SecondPass
from rescorer.rescoring.weights import BASELINE_WEIGHTS, untuned
from rescorer.scorers.base import Scorer
from rescorer.scorers.registry import FOR_NOISE, MONOPHONES, scorer_class
from rescorer.scorers.trellis import AligningScorer
from rescorer.training.corpus import (
    Corpus,
    Speech,
    align_corpus,
    refit_aligner,
    train_aligner,
    with_noise,
)
from rescorer.training.pairs import aligner_pairs


def train_model(
    corpus: Corpus,
    dictionary: Dictionary,
    scorers: Sequence[str],
    pairs: Sequence[tuple[str, str]],
    noise: NoiseSource | None,
    seed: int,
    announce: Callable[[str], None],
) -> tuple[Corpus, Model]:
    """Return the corpus less what could not be aligned, and its model.

    With no `pairs`, those that the monophones confuse are taken.
    """
    classes = {name: scorer_class(name) for name in (*scorers, MONOPHONES)}
    announce("phone models")
    models = train_aligner(corpus)
    corpus, examples = align_corpus(corpus, models)
    data = TrainingSet(models, examples, np.zeros((0, 2), int), seed)
    pairs = pairs or [pair[:2] for pair in aligner_pairs(data)]
    pairs = pairs or [(models.phones[1], models.phones[2])]
    data = replace(data, pairs=np.array([[models.index[p] for p in pair] for pair in pairs]))
    for kind in classes.values():
        if issubclass(kind, AligningScorer):
            announce("alignment")
            data = _realigned(data, corpus, kind.train_roughly(data))
    twins = [] if noise is None else [name for name in classes if name not in FOR_NOISE]
    trained = _train_scorers({n: classes[n] for n in twins or classes}, data, corpus, announce)
    noisy = {}
    if noise is not None:
        announce("noise")
        data = replace(data, examples=with_noise(data.examples, corpus.front_end, noise, seed))
        noisy = _train_scorers(classes, data, corpus, lambda name: announce(f"{name} in noise"))
        trained = noisy | trained
    model = Model(
        corpus.front_end,
        entries_of(dictionary.within(models.phones)),
        trained,
        BASELINE_WEIGHTS,
        tuple((p, q) for p, q in pairs),
        {name: noisy[name] for name in twins},
    )
    weighted = [name for name in scorers if trained[name].weight]
    priors = SecondPass(model, Lexicon(models, ())).priors(weighted)
    return corpus, replace(model, weights=untuned(priors))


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
        if isinstance(scorer, AligningScorer):
            data = _realigned(data, corpus, scorer)
    return trained


def _realigned(data: TrainingSet, corpus: Corpus, aligner: Aligner) -> TrainingSet:
    """Let an aligner place the boundaries, as it will on lattices."""

    def realign(example: Example, speech: Speech) -> Example:
        recording = replace(example.versions[0])
        alignment = aligner.align(speech.transcript, recording, data.phone_models.stay)
        return replace(example, alignment=alignment or example.alignment)

    return replace(data, examples=map_threads(realign, data.examples, corpus.speech))
