"""Training a model from audio, word transcripts and a dictionary."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from rescorer.core.errors import RescoreError
from rescorer.core.threads import repeatable
from rescorer.core.words import Word, vocabulary_of
from rescorer.evaluation.confusions import Pair
from rescorer.features.encoded import EncoderId
from rescorer.features.frames import to_seconds
from rescorer.features.whisper import WhisperEncoder
from rescorer.formats.dictionary import ENGLISH, open_dictionary, read_dictionary
from rescorer.formats.files import PathLike
from rescorer.formats.lattice_files import LatticeFiles, given_paths
from rescorer.formats.lattices import read_lattices
from rescorer.formats.noises import read_noise
from rescorer.formats.pairs import read_pairs
from rescorer.formats.speakers import find_speakers
from rescorer.formats.transcripts import read_references
from rescorer.formats.utterances import AudioSource
from rescorer.lattice.columns import before_rescoring
from rescorer.lattice.paths import best_path, path_words
from rescorer.pipeline.encoders import chosen_encoder, open_encoder
from rescorer.pipeline.model import PACKAGED, load_model
from rescorer.pipeline.ngrams import learn_ngram
from rescorer.rescoring.model import Model
from rescorer.scorers.registry import DEFAULT, FOR_NOISE, MONOPHONES, scorer_class
from rescorer.training.corpus import load_corpus
from rescorer.training.pairs import recognizer_pairs
from rescorer.training.trainer import Recipe, train_model


@dataclass(frozen=True, eq=False)
class Training:
    """A new model, what it learned from, and what it could not use.

    `speakers` is 0 where none could be told apart, so that utterances were held out instead.
    `skipped` gives the reason for each utterance that was left out. The model `is_adapted` if it
    started from the packaged one.
    """

    model: Model
    utterances: int
    seconds: float
    speakers: int
    skipped: Mapping[str, str]
    unknown_words: tuple[str, ...]
    rare_phones: tuple[str, ...]
    is_adapted: bool


@repeatable()
def train(
    audio: PathLike | None,
    reference: PathLike,
    dictionary: PathLike,
    *,
    script: PathLike | None = None,
    lattices: LatticeFiles | None = None,
    words: PathLike | None = None,
    pairs: PathLike | None = None,
    noise: PathLike | None = None,
    text: PathLike | None = None,
    scorers: Sequence[str] | None = None,
    encoder: PathLike | None = None,
    adapt: bool = True,
    speakers: PathLike | None = None,
    raw_rate: int | None = None,
    seed: int = 0,
    announce: Callable[[str], None] = lambda stage: None,
) -> Training:
    """Train on the utterances that have both audio and a reference, as `rescore train` does.

    Confusable pairs come from the file `pairs`, else from the errors of `lattices`, else from the
    phone models' own. `noise` is "white", "pink" or recordings. `announce` is given each stage.
    The model keeps an n-gram model of `text`.
    With `adapt`, training starts from the packaged model where its encoder and phones fit.
    """
    names = scorers if scorers is not None else (*DEFAULT, *FOR_NOISE) if noise else DEFAULT
    for name in names:
        scorer_class(name)  # An unknown one is refused before any work.
    ngram = None if text is None else learn_ngram(text)
    found = AudioSource(audio, script, raw_rate).find(aliases=True)
    look_up = open_dictionary(dictionary)
    references = read_references(reference, found, look_up)
    utterances = [found[name] for name in sorted(found.keys() & references.keys())]
    if not utterances:
        raise RescoreError(
            f"names none of the audio, such as {next(iter(found))}; check the utterances' names",
            reference,
        )
    lexicon = look_up(vocabulary_of(references) if os.fspath(dictionary) == ENGLISH else None)
    chosen = read_pairs(pairs, lexicon.phones) if pairs is not None else []
    if lattices and pairs is None:
        chosen = _lattices_pairs(lattices, words, references, dictionary)
    voices = find_speakers(utterances, speakers)
    n_speakers = 0 if voices.origin == "utterances" else len(set(voices.by_name.values()))
    groups = voices.by_name if n_speakers > 1 else {name: name for name in voices.by_name}

    choice = chosen_encoder(encoder) if set(names) - {MONOPHONES} else None
    opened, general = _encoder_and_start(choice, adapt) if choice else (None, None)
    announce("audio")
    corpus = load_corpus(utterances, references, lexicon, groups, seed)
    rate = corpus.front_end.rate
    usable = [pair[:2] for pair in chosen if {*pair[:2]} <= {*corpus.phones}]
    if pairs is not None and not usable:
        raise RescoreError("has no pair whose phones the speech has; choose others", pairs)
    source = None if noise is None else read_noise(AudioSource(noise, None, raw_rate), rate)
    recipe = Recipe(names, usable, source, opened, general, seed=seed)
    corpus, model, is_adapted = train_model(corpus, recipe, announce)
    no_audio = dict.fromkeys(references.keys() - found.keys() if script is None else (), "no audio")
    return Training(
        replace(model, ngram=ngram),
        utterances=len(corpus.speech),
        seconds=float(to_seconds(sum(len(each.recording) for each in corpus.speech))),
        speakers=n_speakers if n_speakers > 1 else 0,
        skipped=dict(sorted({**corpus.skipped, **no_audio}.items())),
        unknown_words=corpus.unknown_words,
        rare_phones=corpus.rare_phones,
        is_adapted=is_adapted,
    )


def _encoder_and_start(
    choice: PathLike, adapt: bool
) -> tuple[tuple[WhisperEncoder, EncoderId], Model | None]:
    """The encoder, and the packaged model if that was trained on it and is to be adapted."""
    opened = open_encoder(choice)
    if adapt:
        general = load_model(PACKAGED)
        if general.encoder and general.encoder.source.digest == opened[1].digest:
            return open_encoder(choice, general.encoder.source), general
    return opened, None


def _lattices_pairs(
    lattices: LatticeFiles,
    words: PathLike | None,
    references: Mapping[str, Sequence[Word]],
    dictionary: PathLike,
) -> list[Pair]:
    hypotheses = {
        lattice.name: path_words(lattice, best_path(before_rescoring(lattice)))
        for lattice in read_lattices(lattices, words)
    }
    try:
        return recognizer_pairs(references, hypotheses, read_dictionary(dictionary))
    except RescoreError as error:
        raise error.within(next(given_paths(lattices))) from None
