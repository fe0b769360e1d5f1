"""The *segment* scorer: RBF SVMs on a whole phone's region means and duration."""

from functools import partial
from typing import Self

import numpy as np

from rescorer.alignment.segments import Segments
from rescorer.alignment.training_set import TrainingSet
from rescorer.core.arrays import Floats, Ints, distinct
from rescorer.features.recording import Recording
from rescorer.hmm.models import SILENCE
from rescorer.scorers.pairwise import MachineScorer, at_most, calibrated, pairs_among, rbf_for
from rescorer.svm.coupling import log_probability
from rescorer.svm.machine import Machine
lazy from rescorer.svm.training import train

_SURROUNDINGS = 4  # Frames on either side.
_GAINS = np.array([0.8, 1, 1, 1, 0.8], np.float32)[:, None]
_DURATION_GAIN = 2.0
_MOST_OVERLAP = 0.55  # Of a span that is not a phone, with any true one.

_COST = 3.0
_SHARPNESS = 1.1
_COPIES = 3
_MAX_SEGMENTS = 150_000
_KEPT_PHONES, _KEPT_NOT_PHONES = 42_000, 16_000  # These bound the model's size and its time.


class SegmentScorer(MachineScorer):
    """Each phone stands against the phones that it is confused with, against silence, and against
    a last class, *not a phone*: the fragments and mergers that wrong arcs cut from speech.
    """

    weight = 0.6
    cost = 1.5

    @classmethod
    def train(cls, data: TrainingSet) -> Self:
        nothing = data.n_phones
        rows = partial(_examples, nothing)
        x, labels, folds = data.collect(rows, copies=_COPIES, limit=_MAX_SEGMENTS)
        each = _fair_share(np.bincount(labels)[:nothing], _KEPT_PHONES)
        kept = at_most(labels, np.append([each] * nothing, _KEPT_NOT_PHONES), data.rng())
        others = [(p, q) for p in range(SILENCE + 1, nothing) for q in (SILENCE, nothing)]
        pairs, kernel = np.vstack([data.pairs, others]), rbf_for(x, _SHARPNESS)

        def fit(x: Floats, labels: Ints) -> Machine:
            chosen = pairs_among(pairs, labels)
            return train(x, labels, kernel, _COST, chosen, n_classes=nothing + 1, tolerance=0.1)

        return cls(calibrated(fit, x[kept], labels[kept], folds[kept]))

    def score(self, recording: Recording, segments: Segments) -> Floats:
        rows, group = distinct(segments.phone, segments.start, segments.end)
        x = segment_features(recording, segments.start[rows], segments.end[rows])
        return log_probability(self.machine.rival_decisions(x, segments.phone[rows]))[group]


def segment_features(recording: Recording, starts: Ints, ends: Ints) -> Floats:
    """(n, 161): means before, over the first 30%, middle 40%, last 30% and after; log duration."""
    frames = ends - starts
    part = (3 * frames + 5) // 10
    edges = np.column_stack(
        [starts - _SURROUNDINGS, starts, starts + part, ends - part, ends, ends + _SURROUNDINGS]
    )
    means = recording.means(edges[:, :-1], edges[:, 1:]) * _GAINS
    rows = [means.reshape(len(starts), 5 * means.shape[2]), _DURATION_GAIN * np.log(frames)]
    return np.column_stack(rows).astype(np.float32)


def _fair_share(counts: Ints, total: int) -> int:
    """The largest cap on each class under which all together stay within `total`."""
    caps = np.arange(counts.max() + 1)
    return int(caps[np.minimum(counts, caps[:, None]).sum(axis=1) <= total][-1])


def _examples(
    nothing: int, recording: Recording, segments: Segments, rng: np.random.Generator
) -> tuple[Floats, Ints]:
    """The true phones, and random spans of speech that coincide with none of them."""
    speech = segments[segments.phone != SILENCE]
    anchor = np.where(rng.random(len(speech)) < 0.5, speech.start, speech.end)
    anchor += rng.integers(-8, 9, len(speech)) * (rng.random(len(speech)) < 0.5)
    length = np.exp(rng.uniform(np.log(3), np.log(35), len(speech))).astype(int)
    starts = np.where(rng.random(len(speech)) < 0.5, anchor, anchor - length)
    ends = starts + length
    shared = np.minimum(ends[:, None], segments.end) - np.maximum(starts[:, None], segments.start)
    overlap = shared / (length[:, None] + segments.end - segments.start - shared)
    covered = np.maximum(shared, 0).sum(axis=1) == length
    wrong = covered & (overlap.max(axis=1, initial=0) < _MOST_OVERLAP)
    x = segment_features(
        recording, np.append(segments.start, starts[wrong]), np.append(segments.end, ends[wrong])
    )
    return x, np.append(segments.phone, np.full(wrong.sum(), nothing))
