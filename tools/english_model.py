"""Rebuild a packaged English model. It stays in git's history, so commit it rarely.

CORPUS holds Mini LibriSpeech's audio, and `train.trn`, the transcripts of the speakers to train on.
NOISE holds recordings of street noise; without it, the model of cepstra is built.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from rescorer import save_model, train
from rescorer.core.threads import repeatable
from rescorer.core.words import vocabulary_of
from rescorer.features.noise import NoiseSource, draw_noise
from rescorer.formats.audio import read_audio
from rescorer.formats.dictionary import ENGLISH, read_dictionary
from rescorer.formats.speakers import find_speakers
from rescorer.formats.transcripts import read_transcripts
from rescorer.formats.utterances import AudioSource, Utterance
from rescorer.pipeline.encoders import DEFAULT, NONE, open_encoder
from rescorer.pipeline.model import PACKAGED, PACKAGED_CEPSTRAL
from rescorer.rescoring.first_pass_scores import BASELINE
from rescorer.rescoring.model import Model
from rescorer.rescoring.weights import ColumnWeights
from rescorer.scorers import registry
from rescorer.scorers.arcs import PHONES
from rescorer.training.corpus import load_corpus
from rescorer.training.trainer import Recipe, train_model
from tools.constant_units import constant_units

HELD_OUT_NOISE = "crowd_children_skating.flac"
"""Left out of training, so that the scoreboard has a noise that no model was trained on."""

_RATE, _COPIES = 16_000, 3
_PRUNING_STEP = 7
_BABBLES, _TALKERS, _BABBLE_SECONDS = 20, 8, 12

# These models meet recognizers and speech that they were never tuned for. Their weights are a
# compromise among the benchmarks' development sets; the confidence maps are `libri-sphinx`'s.
WEIGHTS = ColumnWeights(
    BASELINE
    | {"acoustic": 1.1, "lm": 2.8, "words": -2.15, "pauses": -1.5, PHONES: 3.85}
    | {"state": 0.21, "segment": 0.75, "context": 0.64},
    by_noise={"acoustic": 0.41, "words": -0.4, "pauses": 1.85, PHONES: -7.7}
    | {"state": -0.03, "segment": 1.0, "context": 0.18},
    noise_range=(0.01, 0.77),
    temperature=4.0,
    confidence=(0.41, -0.41),
)
CEPSTRAL_WEIGHTS = ColumnWeights(
    BASELINE
    | {"acoustic": 0.85, "words": -0.6, "pauses": -0.4, PHONES: 0.1}
    | {"state": 0.065, "segment": 0.2, "context": 0.1},
    confidence=(0.46, -0.67),
)


@repeatable()
def encoder_model(folder: Path, noise: Path) -> Model:
    """Train as `rescore train` does, but on more perturbed copies, and in more kinds of noise."""
    references, found = read_transcripts(folder / "train.trn"), AudioSource(folder).find()
    utterances = [found[name] for name in sorted(references)]
    dictionary = read_dictionary(ENGLISH, vocabulary_of(references))
    corpus = load_corpus(
        utterances, references, dictionary, find_speakers(utterances, None).by_name
    )
    streets = [read_audio(e.audio, _RATE) for e in _other_than(HELD_OUT_NOISE, noise)]
    recipe = Recipe(
        registry.DEFAULT,
        encoder=open_encoder(DEFAULT),
        copies=_COPIES,
        backgrounds=("white", "pink", streets, _babble(utterances)),
    )
    return pruned_model(train_model(corpus, recipe, print)[1], utterances, recipe.backgrounds)


def pruned_model(model: Model, utterances: list[Utterance], noises: Sequence[NoiseSource]) -> Model:
    """The model, with the units of its encoder that are not worth computing."""
    assert model.encoder
    speech = [read_audio(each.audio, _RATE) for each in utterances[::_PRUNING_STEP]]
    source = replace(model.encoder.source, constant_units=constant_units(speech, noises))
    return replace(model, encoder=replace(model.encoder, source=source))


def _other_than(name: str, folder: Path) -> list[Utterance]:
    return [each for each in AudioSource(folder).find().values() if each.audio.path.name != name]


def _babble(utterances: list[Utterance]) -> NoiseSource:
    rng = np.random.default_rng(0)

    def talker() -> np.ndarray:
        speech = read_audio(utterances[rng.integers(len(utterances))].audio, _RATE)
        return draw_noise([speech], _BABBLE_SECONDS * _RATE, rng)

    return [np.sum([talker() for _ in range(_TALKERS)], axis=0) for _ in range(_BABBLES)]


def main() -> None:
    parser = argparse.ArgumentParser("python -m tools.english_model", description=__doc__)
    parser.add_argument("corpus", type=Path, metavar="CORPUS")
    parser.add_argument("noise", type=Path, nargs="?", metavar="NOISE")
    arguments = parser.parse_args()
    if arguments.noise:
        model = encoder_model(arguments.corpus, arguments.noise)
        save_model(replace(model, weights=WEIGHTS), PACKAGED)
    else:
        corpus = arguments.corpus
        model = train(corpus, corpus / "train.trn", ENGLISH, encoder=NONE, announce=print).model
        save_model(replace(model, weights=CEPSTRAL_WEIGHTS), PACKAGED_CEPSTRAL)


if __name__ == "__main__":
    main()
