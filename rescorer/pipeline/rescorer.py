"""Rescoring one lattice with its audio."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rescorer.alignment.lexicon import Lexicon, Source
from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.core.phones import phone_class
from rescorer.core.threads import repeatable
from rescorer.core.words import Word
from rescorer.features.frames import to_frames, to_seconds
from rescorer.features.recording import Recording
from rescorer.formats.audio import Audio, read_audio
from rescorer.formats.dictionary import ENGLISH, english_dictionary, read_dictionary
from rescorer.formats.files import PathLike
from rescorer.formats.slf.sphinx import PROVENANCE
from rescorer.formats.slf.writer import as_written
from rescorer.lattice.consensus import confidences, consensus
from rescorer.lattice.graph import Lattice
from rescorer.lattice.paths import best_path, path_words
from rescorer.pipeline.fields import first_pass_of, with_new_scores
from rescorer.pipeline.model import Model, load_model
from rescorer.rescoring.weights import (
    ACOUSTIC,
    FIRST_PASS,
    LM,
    Weights,
    first_pass_columns,
    score_unit,
)
from rescorer.scorers.arcs import ArcScores, score_arcs
from rescorer.scorers.registry import GMM, STATE
from rescorer.scorers.trellis import TrellisScorer

_SHORTFALL = 0.1
"""Seconds by which audio may end before its lattice: recognizers round and pad."""
_EXCESS = {False: (3.0, 0.3), True: (10.0, 1.2)}
"""Seconds of audio, and of speech, that may follow the lattice's end. PocketSphinx's lattices,
under True, end where their last word or pause begins."""
_WORST_FIT = -10.0
"""The least that the best path's *state* score may be for each loud frame. On development speech
the right audio gave -9 to 0, the lowest in noise, and another utterance's gave -25 to -6."""


@dataclass(frozen=True, eq=False)
class Rescored:
    """The output lattice, and its words that had no pronunciation and so got neutral scores.

    `fits` is false if the audio is silent or sounds unlike the lattice's words. Such audio is no
    evidence, so the lattice then keeps its first-pass scores.
    """

    lattice: Lattice
    unknown_words: tuple[str, ...]
    fits: bool


class Rescorer:
    """A model, ready to rescore lattices.

    Args:
        model: a `Model`, its file, or None for the packaged English one.
        dictionary: a file with pronunciations of words that the model lacks.
    """

    def __init__(
        self, model: Model | PathLike | None = None, dictionary: PathLike | None = None
    ) -> None:
        self.model = model if isinstance(model, Model) else load_model(model)
        phones = self.model.phone_models.phones
        sources: list[Source] = [self.model.look_up]
        is_english = sum(phone_class(phone) == "other" for phone in phones) <= len(phones) / 10
        if dictionary is not None and not (is_english and os.fspath(dictionary) == ENGLISH):
            sources.append(_fitting_dictionary(dictionary, phones))
        if is_english:
            sources.append(english_dictionary)
        self.lexicon = Lexicon(self.model.phone_models, sources)

    @repeatable()
    def rescore(self, lattice: Lattice, audio: Audio | PathLike | Floats) -> Rescored:
        """Return the lattice with new scores. `audio` is a file, or samples at the model's rate."""
        lattice = first_pass_of(lattice)
        recording, weights = self.listen(lattice, audio), self.model.weights
        if weights.by_noise:
            weights = weights.at(recording.noise.snr_db)
        scored = self.score(lattice, recording, weights.scorers)
        fits = _fits(lattice, recording, weights, scored.columns)
        if not (fits and recording.loud.any()):
            weights = Weights(FIRST_PASS)
        unit = score_unit(lattice) / weights.values[LM]
        change = unit * weights.combine(scored.columns) - lattice.arc_scores()
        own = {name: scored.columns[name] for name in weights.scorers}
        lattice = with_new_scores(lattice, change, own)
        scales = replace(lattice.scales, posterior=round(unit * weights.temperature, 4) or None)
        return Rescored(as_written(replace(lattice, scales=scales)), scored.unknown, fits)

    def words(self, lattice: Lattice, *, mbr: bool = False, confident: bool = True) -> list[Word]:
        """A rescored lattice's best path, or with `mbr` its consensus, with confidences."""
        if mbr:
            words = consensus(lattice)
            chances = self.model.weights.calibrate(np.array([word.confidence for word in words]))
            return [replace(w, confidence=c) for w, c in zip(words, chances.tolist(), strict=True)]
        path = best_path(lattice)
        if not confident:
            return path_words(lattice, path)
        return path_words(lattice, path, self.model.weights.calibrate(confidences(lattice, path)))

    def listen(self, lattice: Lattice, audio: Audio | PathLike | Floats) -> Recording:
        """Analyse the audio, and refuse it unless it is as long as the lattice."""
        lattice.require_times()
        if isinstance(audio, np.ndarray):
            if audio.ndim != 1 or not np.isfinite(audio).all():
                raise RescoreError("samples must be one channel of finite numbers")
            samples, path = audio, None
        else:
            samples = read_audio(audio, self.model.front_end.rate)
            path = audio.path if isinstance(audio, Audio) else audio
        recording = Recording.of(samples, self.model.front_end)
        heard, needed = len(samples) / recording.rate, float(lattice.times[-1])
        most, most_speech = _EXCESS[PROVENANCE in lattice.comments]
        speech = to_seconds(recording.loud[to_frames(needed) :].sum())
        if not -_SHORTFALL <= heard - needed <= most or speech > most_speech:
            raise RescoreError(
                f"lasts {heard:.2f} s, but the lattice of {lattice.name} ends at {needed:.2f} s; "
                "give the very audio that was decoded",
                path,
            )
        return recording

    def score(self, lattice: Lattice, recording: Recording, scorers: Sequence[str]) -> ArcScores:
        """Every column that `Weights` combine: the first pass's, and those of these scorers."""
        if lattice.scales.acoustic <= 0:
            raise RescoreError("the acoustic scale is 0, so a= cannot hold new scores; raise it")
        columns: Mapping[str, Floats] = first_pass_columns(lattice)
        if not scorers:
            return ArcScores(columns, ())
        suited = self.model.scorers_for(recording)
        aligner = suited[STATE if STATE in scorers else GMM]
        assert isinstance(aligner, TrellisScorer)
        chosen = {name: suited[name] for name in scorers}
        first_pass = columns[ACOUSTIC] + columns[LM]
        scored = score_arcs(lattice, first_pass, recording, self.lexicon, aligner, chosen)
        return replace(scored, columns={**columns, **scored.columns})


def _fits(
    lattice: Lattice, recording: Recording, weights: Weights, columns: Mapping[str, Floats]
) -> bool:
    """Whether the audio could be that of the best path. Without *state*, only silence shows."""
    if not (loud := np.count_nonzero(recording.loud)):
        return not lattice.is_word[best_path(lattice)].any()
    path = best_path(lattice, weights.combine(columns))
    return STATE not in columns or bool(columns[STATE][path].sum() >= _WORST_FIT * loud)


def _fitting_dictionary(path: PathLike, phones: Sequence[str]) -> Source:
    dictionary = read_dictionary(path)
    foreign = sorted(dictionary.phones.difference(phones))
    if len(dictionary.phones) - len(foreign) < 0.7 * min(len(dictionary.phones), len(phones) - 1):
        raise RescoreError(
            f"is in another phone set than the model, which lacks {' '.join(foreign[:8])}; "
            "give a dictionary in the model's phones, or train a model with this one",
            path,
        )
    return lambda _: dictionary
