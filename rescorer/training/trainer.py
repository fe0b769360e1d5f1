"""The stages of training: features, alignment, pairs, scorers, and their twins for noise."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from tempfile import TemporaryFile

import numpy as np

from rescorer.alignment.aligner import MonophoneAligner
from rescorer.alignment.lexicon import Lexicon
from rescorer.alignment.training_set import Example, TrainingSet
from rescorer.core.threads import map_threads
from rescorer.features.encoded import EncoderFrontEnd, EncoderId
from rescorer.features.frames import FRAME_RATE
from rescorer.features.noise import NoiseSource
from rescorer.features.whisper import WhisperEncoder
from rescorer.formats.dictionary import lines_by_word
from rescorer.rescoring.model import Model
from rescorer.rescoring.second_pass import SecondPass
from rescorer.rescoring.weights import BASELINE_WEIGHTS, untuned
from rescorer.scorers.base import Scorer
from rescorer.scorers.registry import FOR_NOISE, MONOPHONES, scorer_class
from rescorer.scorers.trellis import AligningScorer
from rescorer.training.corpus import (
    Corpus,
    refit_aligner,
    train_aligner,
    with_noise,
)
from rescorer.training.encoding import Encoding, sample_of_states
from rescorer.training.matching import align_corpus, force_align, on_their_channels, suits
from rescorer.training.pairs import aligner_pairs

_PERTURBED_FRAMES = 4 * 3600 * FRAME_RATE
_MOST_COPIES = 2


@dataclass(frozen=True)
class Recipe:
    """What to train.

    Attributes:
        pairs: with none, those that the monophones confuse are taken.
        noise: for the twins, if there are to be any.
        encoder: None trains on cepstra.
        general: a model of this encoder, which is adapted if its phones suit the corpus.
        copies: perturbed waveforms to encode for each utterance. By default, up to two.
        backgrounds: the noises of those copies.
    """

    scorers: Sequence[str]
    pairs: Sequence[tuple[str, str]] = ()
    noise: NoiseSource | None = None
    encoder: tuple[WhisperEncoder, EncoderId] | None = None
    general: Model | None = None
    copies: int | None = None
    backgrounds: Sequence[NoiseSource] = ("white", "pink")
    seed: int = 0


def train_model(
    corpus: Corpus, recipe: Recipe, announce: Callable[[str], None]
) -> tuple[Corpus, Model, bool]:
    """Return the corpus less what could not be aligned, its model, and whether that is adapted."""
    corpus = on_their_channels(corpus)
    with TemporaryFile() as file:
        encoding, general = None, recipe.general
        if recipe.encoder:
            announce("encoder")
            (encoder, source), recordings = recipe.encoder, [s.recording for s in corpus.speech]
            known = general and general.encoder
            front_end = known or EncoderFrontEnd.of(source, sample_of_states(encoder, recordings))
            encoding = Encoding(encoder, replace(front_end, source=source), file)
            encoded = zip(corpus.speech, map_threads(encoding.encoded, recordings), strict=True)
            corpus = replace(corpus, speech=[replace(s, recording=r) for s, r in encoded])
        general = general if general and suits(general, corpus) else None
        corpus, data = _aligned(corpus, recipe, general, announce)
        if encoding:
            announce("perturbed copies")
            data = replace(data, examples=_with_perturbed(data.examples, recipe, encoding))
            if not general:
                data = replace(data, examples=encoding.with_discriminants(data.examples))
        return corpus, _model(corpus, data, recipe, encoding, announce), general is not None


def _aligned(
    corpus: Corpus, recipe: Recipe, general: Model | None, announce: Callable[[str], None]
) -> tuple[Corpus, TrainingSet]:
    announce("alignment")
    if general:
        models, aligner = general.phone_models, general.aligner(None, general.scorers)
        corpus = replace(corpus, phones=models.phones, rare_phones=())
        corpus, examples = align_corpus(corpus, models, aligner)
        models = refit_aligner([each for each in examples if each.fold], models)
    else:
        models = train_aligner(corpus)
        corpus, examples = align_corpus(corpus, models, MonophoneAligner(models), is_own=True)
    data = TrainingSet(models, examples, np.zeros((0, 2), int), recipe.seed)
    pairs = recipe.pairs or [pair[:2] for pair in aligner_pairs(data)]
    pairs = pairs or [(models.phones[1], models.phones[2])]
    data = replace(data, pairs=np.array([[models.index[p] for p in pair] for pair in pairs]))
    if general:
        return corpus, replace(data, start=general.scorers)
    for kind in map(scorer_class, recipe.scorers):
        if issubclass(kind, AligningScorer):
            data = _realigned(data, corpus, kind.train_roughly(data))
    return corpus, data


def _with_perturbed(
    examples: Sequence[Example], recipe: Recipe, encoding: Encoding
) -> list[Example]:
    frames = sum(len(example.versions[0]) for example in examples)
    copies = recipe.copies or min(_PERTURBED_FRAMES // frames, _MOST_COPIES)

    def extended(number: int, example: Example) -> Example:
        rng, clean = np.random.default_rng([recipe.seed, number]), example.versions[0]
        perturbed = [encoding.perturbed(clean, recipe.backgrounds, rng) for _ in range(copies)]
        return replace(example, perturbed=perturbed)

    return map_threads(extended, range(len(examples)), examples)


def _model(
    corpus: Corpus,
    data: TrainingSet,
    recipe: Recipe,
    encoding: Encoding | None,
    announce: Callable[[str], None],
) -> Model:
    classes = {name: scorer_class(name) for name in (*recipe.scorers, MONOPHONES)}
    twins = [] if recipe.noise is None else [name for name in classes if name not in FOR_NOISE]
    trained = _train_scorers({n: classes[n] for n in twins or classes}, data, corpus, announce)
    noisy = {}
    if recipe.noise is not None:
        announce("noise")
        finish = encoding.encoded if encoding else lambda recording: recording
        examples = with_noise(data.examples, corpus.front_end, recipe.noise, recipe.seed, finish)
        data = replace(data, examples=examples)
        noisy = _train_scorers(classes, data, corpus, lambda name: announce(f"{name} in noise"))
        trained = noisy | trained
    phones = data.phone_models.phones
    model = Model(
        corpus.front_end,
        lines_by_word(corpus.dictionary.within(phones)),
        trained,
        BASELINE_WEIGHTS,
        tuple((phones[p], phones[q]) for p, q in data.pairs),
        {name: noisy[name] for name in twins},
        encoding.front_end if encoding else None,
    )
    weighted = [name for name in recipe.scorers if trained[name].weight]
    priors = SecondPass(model, Lexicon(data.phone_models, ())).priors(weighted)
    return replace(model, weights=untuned(priors))


def _train_scorers(
    classes: Mapping[str, type[Scorer]],
    data: TrainingSet,
    corpus: Corpus,
    announce: Callable[[str], None],
) -> dict[str, Scorer]:
    data = replace(data, phone_models=refit_aligner(data.examples, data.phone_models))
    if data.is_encoded:
        coarse = force_align(corpus, data.phone_models, MonophoneAligner(data.phone_models))
        pairs = zip(data.examples, coarse, strict=True)
        data = replace(data, examples=[replace(e, coarse=new.alignment) for e, new in pairs])
    trained = {}
    for name, kind in classes.items():
        announce(name)
        trained[name] = scorer = kind.train(data)
        if isinstance(scorer, AligningScorer):
            data = _realigned(data, corpus, scorer)
    return trained


def _realigned(data: TrainingSet, corpus: Corpus, scorer: AligningScorer) -> TrainingSet:
    """Let a scorer place the boundaries, as it will on lattices."""
    pairs = zip(data.examples, force_align(corpus, data.phone_models, scorer), strict=True)
    examples = [replace(old, alignment=new.alignment or old.alignment) for old, new in pairs]
    return replace(data, examples=examples)
