"""The settings of a first pass, and the recognizer that they describe."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.core.phones import base_phone, is_silence
from rescorer.core.words import fold, is_marker
from rescorer.features.cepstra import mfcc
from rescorer.features.frames import FRAME_RATE
from rescorer.formats.dictionary import (
    ENGLISH,
    Dictionary,
    Entry,
    english_dictionary,
    read_dictionary,
)
from rescorer.formats.files import PathLike
from rescorer.formats.lm.reader import read_lm
from rescorer.formats.transcripts import read_transcripts
from rescorer.hmm.network import WordNetwork, bigram_loop, estimate_bigram, lm_bigram, word_loop
from rescorer.lattice.expansion import apply_lm
from rescorer.lattice.graph import NULL, Lattice, Scales
from rescorer.lattice.paths import prune

#: The built-in recognizer's scales, chosen on AN4's development speakers.
WITHOUT_LM = Scales(lm=12.0, word_penalty=-30.0)
WITH_LM = Scales(lm=12.0, word_penalty=0.0)
PHONES = Scales(lm=8.0, word_penalty=0.0)
SPHINX_DENSITY = 1000.0

_SHORTEST_FRAMES = 10  # No word fits in less, with its surroundings.


class Engine(NamedTuple):
    """A loaded recognizer: `decode(samples at rate, name)` is a lattice, or None if none fits."""

    rate: int
    scales: Scales
    decode: Callable[[Floats, str], Lattice | None]

    def lattice(self, samples: Floats, name: str) -> Lattice:
        """Decode. Digital silence and a mere click give a lattice without words."""
        seconds = len(samples) / self.rate
        if seconds * FRAME_RATE < _SHORTEST_FRAMES or not samples.any():
            times, arc = np.array([0, max(seconds, 1 / FRAME_RATE)]), np.zeros(1, int)
            return Lattice(name, times, arc, arc + 1, arc, arc, (NULL,), {}, self.scales)
        if (lattice := self.decode(samples, name)) is None:
            raise RescoreError(
                f"no sentence fits these {seconds:.2f} s; check the grammar, or widen --beam"
            )
        return lattice


@dataclass(frozen=True)
class FirstPass:
    """How to decode. None leaves a setting to the engine.

    The engine is "builtin" where there is a `model` or a phone loop, and else "pocketsphinx".
    What may be said is a `grammar` (HParse, JSGF or an HTK network), or a `loop` over the
    dictionary's words or the model's phones, weighted by the n-gram model `lm` or by a bigram of
    the transcripts `bigram`. With none of these, PocketSphinx uses its English model, and the
    built-in recognizer a word loop.
    """

    engine: Literal["pocketsphinx", "builtin"] | None = None
    model: PathLike | None = None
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

    @property
    def files(self) -> list[PathLike | None]:
        return [self.model, self.dictionary, self.grammar, self.lm, self.bigram]

    def load(self) -> Engine:
        """Read the models, and build the search."""
        if self.grammar and (self.loop or self.lm or self.bigram):
            raise RescoreError("--grammar says what may be said; give no loop, --lm or --bigram")
        if self.lm and self.bigram:
            raise RescoreError("--lm and --bigram are two language models; give one")
        needs_model = self.model is not None or self.loop == "phone"
        if needs_model and self.engine == "pocketsphinx":
            raise RescoreError("--model and --phone-loop are for --engine builtin; leave one out")
        return _builtin(self) if needs_model or self.engine == "builtin" else _pocketsphinx(self)

    def scales(self, default: Scales) -> Scales:
        given = {
            "lm": self.lm_scale,
            "word_penalty": self.word_penalty,
            "acoustic": self.acoustic_scale,
        }
        return replace(default, **{key: value for key, value in given.items() if value is not None})


def _pocketsphinx(settings: FirstPass) -> Engine:
    from rescorer.decoding.sphinx.decoder import BEAM, RATE, SCALES
    from rescorer.decoding.sphinx.grammar import GrammarSearch
    from rescorer.decoding.sphinx.ngram import NGramSearch

    scales, beam = settings.scales(SCALES), settings.beam or BEAM
    given = read_dictionary(settings.dictionary) if settings.dictionary else None
    search: GrammarSearch | NGramSearch
    if settings.grammar or settings.bigram or (settings.loop and not settings.lm):
        if given is None and not (settings.grammar or settings.bigram):
            raise RescoreError("a word loop needs its words; give them with --dict")
        network = _word_network(settings, given or Dictionary())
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

    return Engine(RATE, scales, decode)


def _builtin(settings: FirstPass) -> Engine:
    from rescorer.decoding.recognizer import Beams, Recognizer
    from rescorer.pipeline.model import load_model

    model = load_model(settings.model)
    given = read_dictionary(settings.dictionary) if settings.dictionary else model.dictionary
    if settings.loop == "phone":
        phones = [phone for phone in model.phone_models.phones if not is_silence(phone)]
        dictionary = Dictionary(Entry(phone, (phone,)) for phone in phones)
        network, default = _phone_loop(settings, phones, given), PHONES
    else:
        network = _word_network(settings, given)
        dictionary = given.extended(model.dictionary)
        dictionary = dictionary.extended(
            english_dictionary(w for w in network.vocabulary if w not in dictionary)
        )
        default = WITH_LM if network.log_probability.any() else WITHOUT_LM
    widths = {
        "search": settings.beam,
        "lattice": settings.lattice_beam,
        "density": settings.density,
    }
    beams = Beams(**{key: value for key, value in widths.items() if value is not None})
    recognizer = Recognizer(
        model.phone_models, network, dictionary, settings.scales(default), beams
    )
    lm = read_lm(settings.lm) if settings.lm else None

    def decode(samples: Floats, name: str) -> Lattice | None:
        lattice = recognizer.decode(mfcc(model.front_end.spectra(samples)), name)
        return apply_lm(lattice, lm) if lattice and lm and lm.order > 2 else lattice

    return Engine(model.front_end.rate, recognizer.scales, decode)


def _word_network(settings: FirstPass, dictionary: Dictionary) -> WordNetwork:
    """The grammar, or a loop: over the dictionary's words, and any others that `bigram` has."""
    if settings.grammar:
        from rescorer.formats.networks import read_network

        return read_network(settings.grammar)
    words = {fold(e.word): e.word for e in reversed(dictionary.entries()) if not is_marker(e.word)}
    if settings.lm:
        return _lm_loop(sorted(words.values()), settings.lm)
    if settings.bigram:
        sentences = [
            [word.text for word in each] for each in read_transcripts(settings.bigram).values()
        ]
        words = {fold(word): word for sentence in sentences for word in sentence} | words
        return _counted_loop(sorted(words.values()), sentences)
    return word_loop(sorted(words.values()))


def _phone_loop(settings: FirstPass, phones: list[str], dictionary: Dictionary) -> WordNetwork:
    """Transcripts may be of phones or of words. Without any, the dictionary is the one sentence."""
    if settings.lm:
        return _lm_loop(phones, settings.lm)
    if not settings.bigram:
        return _counted_loop(phones, [[p for entry in dictionary.entries() for p in entry.phones]])
    labels = [[word.text for word in each] for each in read_transcripts(settings.bigram).values()]
    distinct = {label for sentence in labels for label in sentence}
    if all(base_phone(label) in phones or is_silence(label) for label in distinct):
        return _counted_loop(phones, [list(map(base_phone, sentence)) for sentence in labels])
    known = dictionary.extended(english_dictionary(distinct))
    return _counted_loop(
        phones, [[p for w in words if w in known for p in known[w][0]] for words in labels]
    )


def _counted_loop(words: list[str], sentences: list[list[str]]) -> WordNetwork:
    index = {fold(word): number for number, word in enumerate(words)}
    numbered = [[index[key] for key in map(fold, each) if key in index] for each in sentences]
    return bigram_loop(words, partial(estimate_bigram, numbered, len(words)))


def _lm_loop(words: list[str], path: PathLike) -> WordNetwork:
    lm = read_lm(path)
    if not (known := [word for word in words if lm.index(word) is not None]):
        raise RescoreError(f"has none of the recognizer's labels, such as {words[0]}", path)
    return bigram_loop(known, partial(lm_bigram, lm, known))
