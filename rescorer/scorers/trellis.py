"""Scorers that judge every frame, and score a segment by its best passage through three states."""

from abc import abstractmethod
from typing import Self

import numpy as np

from rescorer.alignment.aligner import AcousticModel, Aligner
from rescorer.alignment.segments import Segments
from rescorer.alignment.training_set import TrainingSet
from rescorer.core.arrays import Floats
from rescorer.features.recording import Recording
from rescorer.hmm.chains import align_chains
from rescorer.hmm.models import STATES
from rescorer.scorers.base import Scorer


class TrellisScorer(Scorer, AcousticModel):
    """An acoustic model as a scorer."""

    def score(self, recording: Recording, segments: Segments) -> Floats:
        states = self.states(segments.left, segments.phone, segments.right).ravel()
        offsets = STATES * np.arange(len(segments) + 1)
        trellis = self.trellis(recording)
        return align_chains(trellis, states, offsets, segments.start, segments.end)[0]


class AligningScorer(TrellisScorer, Aligner):
    """A scorer that aligns better than the monophones, and replaces them wherever it is in use."""

    @classmethod
    @abstractmethod
    def train_roughly(cls, data: TrainingSet) -> Self:
        """Quickly train one that is good enough to realign the training set."""
