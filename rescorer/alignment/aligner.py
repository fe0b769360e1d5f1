"""Acoustic models that score every frame, and the aligners among them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.features.recording import MFCC, Recording
from rescorer.hmm.forced import ForcedAlignment, Transcript, states_of
from rescorer.hmm.models import SILENCE, STATES, PhoneModels

SLACK = 8
"""Frames by which recognizers' word boundaries commonly differ from ours."""
NOISY_DB = 20.0
"""A recording whose estimated signal-to-noise ratio is below this counts as noisy."""

_CONTEXT = 20  # Frames on either side: more than any model looks at.


class AcousticModel(ABC):
    """A log score for each frame in each HMM state. States may share a column of scores."""

    @abstractmethod
    def frame_scores(self, recording: Recording) -> Floats:
        """Return (frames, columns) log scores; a constant for each frame makes no difference."""

    def columns(self, left: Ints, phone: Ints, right: Ints) -> Ints:
        """Return the columns of each phone's states, (n, 3). By default they are monophones."""
        return states_of(phone).reshape(-1, STATES)

    def states(self, left: Ints, phone: Ints, right: Ints) -> Ints:
        """As `columns`, but for `trellis`, in which all of silence is column 0."""
        return np.where(phone[:, None] == SILENCE, SILENCE, self.columns(left, phone, right))

    def trellis(self, recording: Recording) -> Floats:
        """`frame_scores` less each frame's best. A pause passes its states in any order."""
        return recording.cached(self, self._trellis)

    def _trellis(self, recording: Recording) -> Floats:
        scores = self.frame_scores(recording)
        scores -= scores.max(axis=1, keepdims=True)
        silence = self.columns(*np.full((3, 1), SILENCE))[0]
        scores[:, SILENCE] = scores[:, silence].max(axis=1)
        return scores


@dataclass(frozen=True, eq=False)
class ScoresOnDemand:
    """A long recording's `frame_scores`, of which each slice is computed as it is asked for."""

    model: AcousticModel
    recording: Recording

    def __len__(self) -> int:
        return len(self.recording)

    def __getitem__(self, frames: slice) -> Floats:
        first, stop, _ = frames.indices(len(self))
        start = max(first - _CONTEXT, 0) // 2 * 2
        part = self.recording.part(start, min(stop + _CONTEXT, len(self)))
        return self.model.frame_scores(part)[first - start : stop - start]


class Aligner(AcousticModel):
    """An acoustic model that places the phones of transcripts and of lattices.

    Attributes:
        slack: the frames by which it may move the recognizer's word boundaries.
        weight: that of its scores against the first pass's, while arcs are pruned. 0 prunes none.
        most_mismatch: the `mismatch` beyond which the audio is not that of the words.
    """

    slack: int = 0
    weight: ClassVar[float] = 0.0
    most_mismatch: ClassVar[float] = 0.55

    def slack_in(self, recording: Recording) -> int:
        """The `slack` for this recording."""
        return self.slack

    def align(
        self, transcript: Transcript, recording: Recording, stay: Floats
    ) -> ForcedAlignment | None:
        """Force-align, given each state's self-loop probability. None if the frames are too few."""
        return transcript.align(self.frame_scores(recording), stay, self.columns)


@dataclass(frozen=True, eq=False)
class MonophoneAligner(Aligner):
    """The GMM-HMMs that every model has."""

    models: PhoneModels
    slack: int = 0

    def frame_scores(self, recording: Recording) -> Floats:
        return self.models.log_likelihoods(recording.stream(MFCC))
