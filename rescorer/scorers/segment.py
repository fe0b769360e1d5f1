"""The *segment* scorer: RBF SVMs on a whole phone's region means and duration."""

from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np

from rescorer.alignment.segments import Segments
from rescorer.alignment.training_set import TrainingSet
from rescorer.core.arrays import Floats, Ints, distinct
from rescorer.features.recording import Recording
from rescorer.hmm.models import SILENCE
from rescorer.scorers.pairwise import (
    MachineScorer,
    Svms,
    at_most,
    calibrated,
    with_false_spans,
)
from rescorer.svm.coupling import log_probability
from rescorer.svm.machine import Machine

_SURROUNDINGS = 4  # Frames on either side.
_GAINS = np.array([0.8, 1, 1, 1, 0.8], np.float32)[:, None]
_DURATION_GAIN = 2.0

_COST = 3.0
_SHARPNESS = 1.1
_COPIES = 3
_MAX_SEGMENTS = 150_000
_KEPT_PHONES = 42_000
_NOT_PHONES = 0.38  # As a share of the phones.

type SpanFeatures = Callable[[Recording, Ints, Ints], Floats]
"""A row for each span of frames, given their starts and ends."""


class SegmentScorer(MachineScorer):
    """Each phone stands against the phones that it is confused with, against silence, and against
    a last class, *not a phone*: the fragments and mergers that wrong arcs cut from speech.
    """

    weight = 0.6
    cost = 1.5

    @classmethod
    def train(cls, data: TrainingSet) -> Self:
        return cls(
            train_segment_svms(data, segment_features, _KEPT_PHONES, data.start.get("segment"))
        )

    def score(self, recording: Recording, segments: Segments) -> Floats:
        return segment_scores(self.machine, segment_features, recording, segments)


def train_segment_svms(
    data: TrainingSet, features: SpanFeatures, most: int, start: MachineScorer | None = None
) -> Machine:
    """Train on at most `most` phones, which bounds the machine's size and its time."""
    nothing = data.n_phones

    def rows(
        recording: Recording, segments: Segments, rng: np.random.Generator
    ) -> tuple[Floats, Ints]:
        every = with_false_spans(segments, nothing, rng)
        return features(recording, every.start, every.end), every.phone

    x, labels, folds = data.collect(rows, copies=_COPIES, limit=_MAX_SEGMENTS)
    each = _fair_share(np.bincount(labels)[:nothing], most)
    kept = at_most(labels, np.append([each] * nothing, int(_NOT_PHONES * most)), data.rng())
    others = [(p, q) for p in range(SILENCE + 1, nothing) for q in (SILENCE, nothing)]
    pairs, svms = np.vstack([data.pairs, others]), Svms.of(x, _SHARPNESS, _COST, nothing + 1, start)
    return calibrated(partial(svms.fit, pairs), x[kept], labels[kept], folds[kept])


def segment_scores(
    machine: Machine, features: SpanFeatures, recording: Recording, segments: Segments
) -> Floats:
    """log P(phone | span), computed once for segments that differ only in their neighbours."""
    rows, group = distinct(segments.phone, segments.start, segments.end)
    x = features(recording, segments.start[rows], segments.end[rows])
    return log_probability(machine.rival_decisions(x, segments.phone[rows]))[group]


def segment_features(recording: Recording, starts: Ints, ends: Ints) -> Floats:
    """Means before, over the first 30%, middle 40%, last 30% and after; log duration."""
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
