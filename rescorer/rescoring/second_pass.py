"""Rescoring one lattice with its recording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rescorer.alignment.lexicon import Lexicon
from rescorer.alignment.untimed import with_times
from rescorer.core.errors import RescoreError
from rescorer.core.words import Word
from rescorer.features.recording import Recording
from rescorer.lattice.columns import OLD_ACOUSTIC, columns_of, with_new_scores
from rescorer.lattice.consensus import confidences, consensus
from rescorer.lattice.graph import DECIMALS, Lattice
from rescorer.lattice.paths import best_path, path_words
from rescorer.rescoring.first_pass_scores import ACOUSTIC, LM, FirstPassScores, score_unit
from rescorer.rescoring.language import LANGUAGE_COLUMNS, LanguageSource
from rescorer.rescoring.model import Model
from rescorer.rescoring.phone_scores import PhoneScores
from rescorer.rescoring.source import Prior, Scored, ScoreSource
from rescorer.rescoring.weights import BASELINE_WEIGHTS, ColumnWeights

# Multiples of the aligner's limit, chosen on development speech. Wrong audio fits better once the
# aligner has moved the word boundaries far.
_DOUBT, _DOUBT_IF_RETIMED = 1.2, 2 / 3


@dataclass(frozen=True, eq=False)
class Rescored:
    """The output lattice, and its words that had no pronunciation and so got neutral scores.

    `fits` is false if the audio is silent or does not match the lattice's words. Such audio is no
    evidence, so the lattice then keeps its first-pass scores.
    """

    lattice: Lattice
    unknown_words: tuple[str, ...]
    fits: bool


class Match(NamedTuple):
    """A scored lattice, the channel that it was scored with, and whether that holds its words."""

    scored: Scored
    recording: Recording
    fits: bool


class SecondPass:
    """A model's sources of scores, and their weighted sum."""

    def __init__(
        self, model: Model, lexicon: Lexicon, language: Sequence[LanguageSource] = ()
    ) -> None:
        self.model, self.lexicon, self.language = model, lexicon, language
        self.sources: Sequence[ScoreSource] = (FirstPassScores(), PhoneScores(model, lexicon))
        self.weights = model.weights.with_language(language)

    def priors(self, names: Sequence[str]) -> dict[str, Prior]:
        """The columns that `score` and `with_language` add, with these scorers and sources."""
        priors = {k: prior for source in self.sources for k, prior in source.priors(names).items()}
        return priors | {each.name: each.prior for each in self.language if each.name in names}

    def with_language(self, lattice: Lattice, weights: ColumnWeights) -> Lattice:
        """Add to a scored lattice the columns of the language sources that have a weight."""
        for source in self.language:
            if weights.values.get(source.name):
                lattice = source.score(
                    lattice, weights.combine(columns_of(lattice)) / weights.values[LM]
                )
        return lattice

    def score(self, lattice: Lattice, recording: Recording, names: Sequence[str]) -> Scored:
        """Add every column that weights combine: the first pass's, and those of these scorers."""
        if lattice.scales.acoustic <= 0:
            raise RescoreError("the acoustic scale is 0, so new scores would not count; raise it")
        lattice = self.lexicon.with_outputs(lattice)
        if not lattice.is_timed:
            lattice = with_times(
                lattice, recording, self.lexicon, self.model.aligner(recording, names)
            )
        scored = Scored(lattice)
        for source in self.sources:
            lattice, unknown, mismatch = source.score(scored.lattice, recording, names)
            scored = Scored(lattice, scored.unknown_words + unknown, max(scored.mismatch, mismatch))
        return scored

    def match(self, lattice: Lattice, channels: Sequence[Recording], names: Sequence[str]) -> Match:
        """Score with the channel that fits the lattice best. Digital silence fits no word."""
        audible = [each for each in channels if each.loud.any()]
        tried = ((self.score(lattice, each, names), each) for each in audible or channels[:1])
        scored, recording = min(tried, key=lambda pair: pair[0].mismatch)
        if not audible:
            return Match(scored, recording, not lattice.is_word[best_path(lattice)].any())
        most = self.model.aligner(recording, names).most_mismatch
        return Match(scored, recording, scored.mismatch <= most)

    def rescore(self, lattice: Lattice, channels: Sequence[Recording]) -> Rescored:
        """Give a first-pass lattice its new scores."""
        weights, times = self.weights, lattice.times
        scored, recording, matches = self.match(lattice, channels, weights.scorers)
        lattice, unknown, _ = scored
        is_evidence = matches and recording.loud.any()
        if is_evidence and weights.by_noise:
            weights = weights.at(recording.noise.snr_db)
        is_retimed = times.any() and not np.array_equal(lattice.times, times)
        limit = _DOUBT_IF_RETIMED if is_retimed else _DOUBT
        if not is_evidence or self._doubt(scored, recording, weights) > limit:
            weights = BASELINE_WEIGHTS
            lattice = replace(lattice, times=times) if times.any() else lattice
        lattice = self.with_language(lattice, weights)
        columns, unit = columns_of(lattice), score_unit(lattice) / weights.values[LM]
        kept = {n: columns[n] for n in (*weights.scorers, *LANGUAGE_COLUMNS) if n in columns}
        factors = {OLD_ACOUSTIC: weights.values[ACOUSTIC] / weights.values[LM]} | {
            name: unit * weights.values[name] / lattice.scales.acoustic for name in kept
        }
        lattice = with_new_scores(lattice, unit * weights.combine(columns), kept, factors)
        posterior = round(unit * weights.temperature, DECIMALS) or None
        lattice = replace(lattice, scales=replace(lattice.scales, posterior=posterior))
        lattice = replace(lattice, header={**lattice.header, "features": self.model.features})
        return Rescored(lattice.rounded(), unknown, matches)

    def _doubt(self, scored: Scored, recording: Recording, weights: ColumnWeights) -> float:
        """The mismatch and the first pass's loss on the new best path, over the aligner's limit.

        A dense lattice holds some path for any short recording, but one that the first pass had
        ruled out. The loss is in nats a frame.
        """
        lattice, columns = scored.lattice, columns_of(scored.lattice)
        first, second = BASELINE_WEIGHTS.combine(columns), weights.combine(columns)
        loss = first[best_path(lattice, first)].sum() - first[best_path(lattice, second)].sum()
        most = self.model.aligner(recording, weights.scorers).most_mismatch
        return float(scored.mismatch + loss / len(recording)) / most

    def words(self, lattice: Lattice, *, mbr: bool = False, confident: bool = True) -> list[Word]:
        """A rescored lattice's best path, or with `mbr` its consensus, with confidences."""
        lattice = self.lexicon.with_outputs(lattice)
        if mbr:
            words = consensus(lattice)
            chances = self.model.weights.calibrate(np.array([word.confidence for word in words]))
            return [replace(w, confidence=c) for w, c in zip(words, chances.tolist(), strict=True)]
        path = best_path(lattice)
        if not confident:
            return path_words(lattice, path)
        return path_words(lattice, path, self.model.weights.calibrate(confidences(lattice, path)))
