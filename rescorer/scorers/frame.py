"""The *frame* scorer: one-against-rest SVMs on single frames, trained on k-means centres."""

from typing import Self

import numpy as np

from rescorer.alignment.segments import Segments
from rescorer.alignment.training_set import TrainingSet
from rescorer.core.arrays import Floats, Ints
from rescorer.features.recording import Recording
from rescorer.hmm.models import STATES
from rescorer.scorers.pairwise import MachineScorer, rbf_for
from rescorer.scorers.trellis import TrellisScorer
from rescorer.svm.machine import REST
lazy from rescorer.svm.calibration import fit_calibration
lazy from rescorer.svm.frame import class_centres
lazy from rescorer.svm.training import train

_CENTRES = 200
_COST = 2.0
_SHARPNESS = 2.0
_MAX_SEGMENTS = 30_000
_UNSEEN = -20.0  # The log score of a phone that had no training frames.


class FrameScorer(MachineScorer, TrellisScorer):
    """A segment's score is the sum of its frames' log probabilities of its phone."""

    cost = 1.0

    @classmethod
    def train(cls, data: TrainingSet) -> Self:
        x, labels, folds = data.collect(_examples, copies=2, limit=_MAX_SEGMENTS)
        held = folds == 0
        centres, classes = class_centres(x[~held], labels[~held], _CENTRES, data.seed)
        pairs = [(phone, REST) for phone in np.unique(classes)]
        kernel = rbf_for(centres, _SHARPNESS)
        machine = train(
            centres, classes, kernel, _COST, pairs, n_classes=data.n_phones, tolerance=0.1
        )
        return cls(machine.scaled(*fit_calibration(machine, x[held], labels[held])))

    def frame_scores(self, recording: Recording) -> Floats:
        odds = self.machine.decisions(_frames(recording, np.arange(len(recording))))
        scores = np.full((len(recording), self.machine.n_classes), _UNSEEN, np.float32)
        scores[:, self.machine.pairs[:, 0]] = -np.logaddexp(0, -odds)
        return scores

    def columns(self, left: Ints, phone: Ints, right: Ints) -> Ints:
        return np.repeat(phone[:, None], STATES, axis=1)


def _frames(recording: Recording, frames: Ints) -> Floats:
    return recording.means(frames - 1, frames + 2)


def _examples(
    recording: Recording, segments: Segments, rng: np.random.Generator
) -> tuple[Floats, Ints]:
    frames = rng.integers(segments.start, segments.end, (STATES, len(segments)))
    return _frames(recording, frames.ravel()), np.tile(segments.phone, STATES)
