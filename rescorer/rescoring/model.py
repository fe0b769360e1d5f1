"""A model: its front end, dictionary, scorers and weights."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rescorer.alignment.aligner import NOISY_DB, Aligner, MonophoneAligner
from rescorer.features.cepstra import RATES, FrontEnd
from rescorer.features.encoded import EncoderFrontEnd
from rescorer.features.recording import Recording
from rescorer.formats.dictionary import Dictionary, StoredDictionary
from rescorer.hmm.models import PhoneModels
from rescorer.rescoring.weights import ColumnWeights
from rescorer.scorers.base import Scorer
from rescorer.scorers.registry import MONOPHONES
from rescorer.scorers.trellis import AligningScorer


@dataclass(frozen=True)
class TunedWith:
    """The overrides of the first pass under which a model's weights were tuned.

    Attributes:
        settings: the fields of the `Weighting` that were given, and `words`, `neural_lm`
            and `boost`. Paths are absolute.
        digests: the SHA-256 of the file that a setting names.
    """

    settings: Mapping[str, Any] = frozendict()
    digests: Mapping[str, str] = frozendict()


@dataclass(frozen=True, eq=False)
class Model:
    """All that rescoring needs.

    Attributes:
        entries: each folded word's lines of an HTK dictionary. They are parsed on demand.
        scorers: every trained scorer, the monophones among them. Those with a weight are run.
        pairs: the confusable phones that the scorers were trained for.
        noisy: twins of some scorers, trained with noise, that stand in for them below `NOISY_DB`.
        encoder: None if the scorers see cepstra alone.
        ngram: the ARPA text of the task's own language model, if there is one.
    """

    front_end: FrontEnd
    entries: Mapping[str, str]
    scorers: Mapping[str, Scorer]
    weights: ColumnWeights
    pairs: tuple[tuple[str, str], ...] = ()
    noisy: Mapping[str, Scorer] = frozendict()
    encoder: EncoderFrontEnd | None = None
    tuned_with: TunedWith = TunedWith()
    ngram: str | None = None

    @property
    def features(self) -> str:
        """What the scorers see, as the output's header names it."""
        return self.encoder.source.title if self.encoder else "cepstra"

    @property
    def lowest_rate(self) -> int:
        """That of the audio which it takes. An encoder copes with a missing upper band."""
        return min(RATES) if self.encoder else self.front_end.rate

    def scorers_for(self, recording: Recording | None) -> Mapping[str, Scorer]:
        """The scorers that suit the recording's estimated noise; with None, the usual ones."""
        if self.noisy and recording is not None and recording.noise.snr_db < NOISY_DB:
            return {**self.scorers, **self.noisy}
        return self.scorers

    def aligner(self, recording: Recording | None, names: Iterable[str]) -> Aligner:
        """The first of these scorers that aligns, and else the monophones."""
        suited = self.scorers_for(recording)
        chosen = (suited.get(name) for name in names)
        return next((s for s in chosen if isinstance(s, AligningScorer)), _monophones(suited))

    @property
    def phone_models(self) -> PhoneModels:
        return _monophones(self.scorers).models

    @cached_property
    def dictionary(self) -> Dictionary:
        return self.look_up(self.entries)

    def look_up(self, words: Iterable[str]) -> Dictionary:
        """The part of the dictionary that has these words."""
        return self._stored.look_up(words)

    @cached_property
    def _stored(self) -> StoredDictionary:
        return StoredDictionary(self.entries, self.phone_models.phones)


def _monophones(scorers: Mapping[str, Scorer]) -> MonophoneAligner:
    monophones = scorers[MONOPHONES]
    assert isinstance(monophones, MonophoneAligner)
    return monophones
