"""Scorers that judge every frame, and score a segment by its best passage through three states."""

from abc import abstractmethod
from dataclasses import dataclass, fields
from typing import ClassVar, Self

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.features.cepstra import mfcc
from rescorer.features.recording import Recording
from rescorer.hmm.chains import align_chains
from rescorer.hmm.forced import states_of
from rescorer.hmm.models import SILENCE, STATES, PhoneModels
from rescorer.scorers.base import Arrays, Scorer, Segments
from rescorer.scorers.examples import TrainingSet


class TrellisScorer(Scorer):
    """Such a scorer can also find the phones of a word, so it may serve as the aligner.

    Attributes:
        slack: as the aligner, the frames by which it may move the recognizer's word boundaries.
    """

    slack: ClassVar[int] = 0

    @abstractmethod
    def frame_scores(self, recording: Recording) -> Floats:
        """Return (frames, columns) log scores; a constant for each frame makes no difference."""

    def columns(self, left: Ints, phone: Ints, right: Ints) -> Ints:
        """Return the columns of each phone's states, (n, 3). By default context has no say."""
        return states_of(phone).reshape(-1, STATES)

    def states(self, left: Ints, phone: Ints, right: Ints) -> Ints:
        """As `columns`, but for `trellis`, in which all of silence is column 0."""
        return np.where(phone[:, None] == SILENCE, SILENCE, self.columns(left, phone, right))

    def trellis(self, recording: Recording) -> Floats:
        """`frame_scores` less each frame's best. A pause passes its states in any order."""
        return recording.remember(self, self._trellis)

    def score(self, recording: Recording, segments: Segments) -> Floats:
        states = self.states(segments.left, segments.phone, segments.right).ravel()
        offsets = STATES * np.arange(len(segments) + 1)
        trellis = self.trellis(recording)
        return align_chains(trellis, states, offsets, segments.start, segments.end)[0]

    def _trellis(self, recording: Recording) -> Floats:
        scores = self.frame_scores(recording)
        scores -= scores.max(axis=1, keepdims=True)
        silence = self.columns(*np.full((3, 1), SILENCE))[0]
        scores[:, SILENCE] = scores[:, silence].max(axis=1)
        return scores


@dataclass(frozen=True, eq=False)
class GmmScorer(TrellisScorer):
    """The monophone models' own likelihood: the control that shows what kernel machines add."""

    models: PhoneModels

    cost = 0.4

    @classmethod
    def train(cls, data: TrainingSet) -> Self:
        return cls(data.phone_models)

    def frame_scores(self, recording: Recording) -> Floats:
        return self.models.log_likelihoods(mfcc(recording.spectra))

    def to_arrays(self) -> Arrays:
        return {
            field.name: np.asarray(getattr(self.models, field.name))
            for field in fields(self.models)
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, n_phones: int) -> Self:
        phones = tuple(map(str, arrays["phones"]))
        weights, means, variances, stay = (
            np.asarray(arrays[name], np.float64)
            for name in ("weights", "means", "variances", "stay")
        )
        if not (
            len(phones) == n_phones
            and means.shape == variances.shape == (*weights.shape, 39)
            and stay.shape == weights.shape[:-1] == (STATES * n_phones,)
            and weights.min() >= 0
            and variances.min() > 0
            and 0 < stay.min() <= stay.max() < 1
        ):
            raise ValueError("the phone models' arrays do not fit together")
        return cls(PhoneModels(phones, weights, means, variances, stay))
