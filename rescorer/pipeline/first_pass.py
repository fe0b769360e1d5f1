"""The settings of a first pass, and the recognizer that they describe."""

import os
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.core.phones import is_silence
from rescorer.core.words import is_marker
from rescorer.decoding.engine import Engine
from rescorer.decoding.networks import Language
from rescorer.formats.dictionary import (
    ENGLISH,
    Dictionary,
    Entry,
    english_dictionary,
    read_dictionary,
)
from rescorer.formats.files import PathLike
from rescorer.formats.lm.reader import read_lm
from rescorer.lattice.expansion import apply_lm
from rescorer.lattice.graph import Lattice, Scales
from rescorer.lattice.paths import prune
lazy from rescorer.alignment.aligner import ScoresOnDemand
lazy from rescorer.decoding.recognizer import Beams, Recognizer
lazy from rescorer.decoding.sphinx.decoder import BEAM, RATE, SCALES
lazy from rescorer.decoding.sphinx.grammar import GrammarSearch
lazy from rescorer.decoding.sphinx.ngram import NGramSearch
lazy from rescorer.features.recording import PART_FRAMES, Recording
lazy from rescorer.pipeline.encoders import settled_encoder, streams_of
lazy from rescorer.pipeline.model import load_model
lazy from rescorer.rescoring.model import Model
lazy from rescorer.scorers.trellis import AligningScorer


class DefaultScales(NamedTuple):
    """The built-in recognizer's, chosen on AN4's development speakers."""

    without_lm: Scales
    with_lm: Scales
    phones: Scales


GMM = DefaultScales(Scales(lm=12.0, word_penalty=-30.0), Scales(lm=12.0), Scales(lm=8.0))
HYBRID = DefaultScales(Scales(lm=8.0, word_penalty=-10.0), Scales(lm=5.0), Scales(lm=4.0))
SPHINX_DENSITY = 1000.0


@dataclass(frozen=True)
class FirstPass:
    """How to decode. None leaves a setting to the engine.

    The engine is "builtin" where there is a `model` or a phone loop, and else "pocketsphinx".
    The language is a `grammar` (HParse, JSGF or an HTK network), or a `loop` over the
    dictionary's words or the model's phones, weighted by the n-gram model `lm` or by a bigram of
    the transcripts `bigram`. With none of these, PocketSphinx uses its English model, and the
    built-in recognizer a word loop.
    """

    engine: Literal["pocketsphinx", "builtin"] | None = None
    model: Model | PathLike | None = None
    dictionary: PathLike | None = None
    grammar: PathLike | None = None
    loop: Literal["word", "phone"] | None = None
    lm: PathLike | None = None
    bigram: PathLike | None = None
    lm_scale: float | None = None
    word_penalty: float | None = None
    acoustic_scale: float | None = None
    beam: float | None = None
    lattice_beam: float | None = None
    density: float | None = None
    encoder: PathLike | None = None

    @property
    def files(self) -> list[PathLike | None]:
        model = self.model if isinstance(self.model, str | os.PathLike) else None
        return [model, self.dictionary, self.grammar, self.lm, self.bigram]

    @property
    def language(self) -> Language:
        return Language(self.grammar, self.lm, self.bigram)

    @property
    def is_builtin(self) -> bool:
        return self.model is not None or self.loop == "phone" or self.engine == "builtin"

    def settled(self) -> FirstPass:
        """These settings with the encoder chosen, so that all workers load the same model."""
        encoder = settled_encoder(self.model, self.encoder) if self.is_builtin else None
        return replace(self, encoder=encoder)

    def load(self) -> Engine:
        """Read the models, and build the search."""
        if self.grammar and (self.loop or self.lm or self.bigram):
            raise RescoreError("--grammar defines the language; give no loop, --lm or --bigram")
        if self.lm and self.bigram:
            raise RescoreError("--lm and --bigram are two language models; give one")
        if self.is_builtin and self.engine == "pocketsphinx":
            raise RescoreError("--model and --phone-loop are for --engine builtin; leave one out")
        return _builtin(self) if self.is_builtin else _pocketsphinx(self)

    def scales(self, default: Scales) -> Scales:
        return default.overridden(
            lm=self.lm_scale, word_penalty=self.word_penalty, acoustic=self.acoustic_scale
        )


def _pocketsphinx(settings: FirstPass) -> Engine:
    scales, beam = settings.scales(SCALES), settings.beam or BEAM
    given = read_dictionary(settings.dictionary) if settings.dictionary else None
    search: GrammarSearch | NGramSearch
    if settings.grammar or settings.bigram or (settings.loop and not settings.lm):
        if given is None and not (settings.grammar or settings.bigram):
            raise RescoreError("a word loop needs its words; give them with --dict")
        network = settings.language.words(given or Dictionary())
        dictionary = (given or Dictionary()).extended(english_dictionary(network.vocabulary))
        search = GrammarSearch(network, dictionary, scales, beam)
    else:
        lm = settings.lm or ENGLISH
        if given is None and str(lm) != ENGLISH:
            given = english_dictionary(read_lm(lm).words)
        search = NGramSearch(lm, given, scales, beam)
    narrow = partial(prune, beam=settings.lattice_beam, density=settings.density or SPHINX_DENSITY)

    def decode(samples: Floats, name: str) -> Lattice | None:
        lattice = search.decode(samples, name)
        return lattice and narrow(lattice)

    return Engine(RATE, RATE, scales, decode)


def _builtin(settings: FirstPass) -> Engine:
    model = load_model(settings.model, settings.encoder)
    streams, aligner = streams_of(model, settings.encoder), model.aligner(None, model.scorers)
    defaults, given = HYBRID if isinstance(aligner, AligningScorer) else GMM, model.dictionary
    if settings.dictionary:
        given = read_dictionary(settings.dictionary, phones=model.phone_models.phones)
    if settings.loop == "phone":
        phones = [phone for phone in model.phone_models.phones if not is_silence(phone)]
        dictionary = Dictionary(Entry(phone, (phone,)) for phone in phones)
        network, default = settings.language.phones(phones, given), defaults.phones
    else:
        network = settings.language.words(given)
        dictionary = given.extended(model.dictionary)
        dictionary = dictionary.extended(
            english_dictionary(w for w in network.vocabulary if w not in dictionary)
        )
        default = defaults.with_lm if network.log_probability.any() else defaults.without_lm
    widths = {
        "search": settings.beam,
        "lattice": settings.lattice_beam,
        "density": settings.density,
    }
    beams = Beams(**{key: value for key, value in widths.items() if value is not None})
    recognizer = Recognizer(
        model.phone_models, network, dictionary, settings.scales(default), beams, aligner.columns
    )
    lm = read_lm(settings.lm) if settings.lm else None
    spoken = {w: w for w in network.vocabulary if is_marker(w) and not dictionary.is_marker(w)}

    def decode(samples: Floats, name: str) -> Lattice | None:
        recording = Recording.of(samples, model.front_end, streams)
        scores = ScoresOnDemand(model.aligner(recording, model.scorers), recording)
        lattice = recognizer.decode(scores if len(scores) > PART_FRAMES else scores[:], name)
        lattice = lattice and replace(lattice, outputs=spoken)
        return apply_lm(lattice, lm) if lattice and lm and lm.order > 2 else lattice

    return Engine(model.front_end.rate, model.lowest_rate, recognizer.scales, decode)
