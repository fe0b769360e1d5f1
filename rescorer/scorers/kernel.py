"""The *kernel* scorer: waveform and PLP SVMs, mixed by the recording's noise level.

Nearly every waveform becomes a support vector, so the classifier is kept small (the band below
2 kHz, where speech outlasts noise; the most confused pairs; a few examples a phone) and is spent
only where it can change the answer: in noisy recordings, on segments in contention.

Those SVMs only choose between two phones at one instant. Further PLP SVMs, over the whole of every
segment, judge whether its phone is there at all.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import soxr

from rescorer.alignment.segments import Segments
from rescorer.alignment.training_set import Example, TrainingSet
from rescorer.core.arrays import Floats, Ints, distinct
from rescorer.core.threads import map_threads
from rescorer.features.cepstra import with_deltas
from rescorer.features.frames import FRAME_RATE, WINDOW, to_seconds
from rescorer.features.noise import add_noise, estimate_noise
from rescorer.features.plp import centre_frames
from rescorer.features.recording import PLP, REGION_FRAMES, Recording
from rescorer.features.waveform import waveform_rows
from rescorer.scorers.base import Arrays, Scorer
from rescorer.scorers.pairwise import at_most, pairs_among
from rescorer.scorers.segment import segment_features, segment_scores, train_segment_svms
from rescorer.svm.calibration import fit_sigmoids, pair_trials
from rescorer.svm.coupling import log_probability
from rescorer.svm.kernels import Kernel, Polynomial
from rescorer.svm.machine import Machine
from rescorer.svm.mixing import WEIGHTS, Mixing, mix
from rescorer.svm.waveform_kernels import paper_kernels
lazy from rescorer.svm.training import train

CLEAN_DB = 22.0
"""A recording above this estimated SNR is left alone."""
DOUBT = 0.01
"""A segment is in contention if its posterior is at least this far from 0 and from 1."""

_RATE = 4000
_NOISE_FRAME = 64  # 16 ms at that rate.
_PAIRS = 60
_WHOLE_PHONES = 24_000
_PLP_GAIN = 0.7
_MAX_RECORDINGS = 1200
_WAVEFORMS, _PLPS, _HELD_OUT = 150, 300, 150  # Examples of a phone.

type _Rows = Callable[[Recording, Floats], Floats]
"""Makes a recording's feature rows for some times, in seconds."""


@dataclass(frozen=True, eq=False)
class KernelScorer(Scorer):
    """Both machines have the same pairs, and their mix by λ(σ²) is a pair's log odds.

    Their scores are relative to the mean of the segments in contention, so that all others, at
    zero, are neither favoured nor penalised. Models of format version 1 have no `whole`.
    """

    waveform: Machine
    plp: Machine
    mixing: Mixing
    whole: Machine | None = None

    cost = 4.0

    @classmethod
    def train(cls, data: TrainingSet) -> Self:
        seen = [example for example in data.examples if example.fold]
        clean = [replace(example, versions=example.versions[:1]) for example in seen]
        waveforms = _sample(data, clean, _WAVEFORMS, _clean_rows)
        cepstra = _sample(data, seen, _PLPS, _plp_rows)
        pairs = pairs_among(pairs_among(data.pairs[:_PAIRS], waveforms[1]), cepstra[1])

        def fit(x: Floats, labels: Ints, kernel: Kernel) -> Machine:
            return train(x, labels, kernel, 1.0, pairs, n_classes=data.n_phones, tolerance=0.1)

        waveform = fit(*waveforms, paper_kernels(_RATE)["K_n"])
        cepstral = fit(*cepstra, Polynomial(6, 1 / cepstra[0].shape[1]))
        held = [_in_noise(data, k) for k, e in enumerate(data.examples) if not e.fold]
        scorer = cls._calibrated(waveform, cepstral, *_sample(data, held, _HELD_OUT, _all_rows))
        return replace(scorer, whole=train_segment_svms(data, _plp_segments, _WHOLE_PHONES))

    @classmethod
    def _calibrated(cls, waveform: Machine, cepstral: Machine, x: Floats, labels: Ints) -> Self:
        """Fit λ(σ²), and then each pair's sigmoid, to held-out `_all_rows`."""
        waveforms, cepstra, variances = np.hsplit(x, [waveform.vectors.shape[1], -1])
        rows, pairs, wins, first = pair_trials(waveform, waveforms, labels)
        both = first, pair_trials(cepstral, cepstra, labels).decisions
        wrong = np.column_stack([(mix(*both, weight) > 0) != wins for weight in WEIGHTS])
        mixing = Mixing.fit(variances[rows, 0], wrong)
        mixed = mix(*both, mixing.weight(variances[rows]))
        sigmoids = fit_sigmoids(mixed, wins, pairs, len(waveform.pairs), balanced=True)
        return cls(waveform.scaled(*sigmoids), cepstral.scaled(*sigmoids), mixing)

    def score(self, recording: Recording, segments: Segments) -> Floats:
        if recording.noise.snr_db > CLEAN_DB:
            return np.zeros(len(segments))
        scores = self._pair_scores(recording, segments)
        if self.whole:
            scores += segment_scores(self.whole, _plp_segments, recording, segments)
        return scores

    def _pair_scores(self, recording: Recording, segments: Segments) -> Floats:
        scores = np.zeros(len(segments))
        contested = np.abs(segments.posterior - 0.5) <= 0.5 - DOUBT
        contested &= np.isin(segments.phone, self.waveform.pairs)
        if not contested.any():
            return scores
        chosen = segments[contested]
        one, group = distinct(chosen.phone, chosen.start + chosen.end)
        phones, centres = chosen.phone[one], _centres(chosen[one])
        waveform = self.waveform.rival_decisions(_adapted_rows(recording, centres), phones)
        cepstral = self.plp.rival_decisions(_plp_rows(recording, centres), phones)
        paired, weight = np.isfinite(waveform), self.mixing.weight(recording.noise.variance)
        cepstral[paired] = mix(waveform[paired], cepstral[paired], weight)
        found = log_probability(cepstral)[group]
        scores[contested] = found - np.average(found, weights=chosen.posterior)
        return scores

    def to_arrays(self) -> Arrays:
        arrays = self.waveform.to_arrays("waveform.") | self.plp.to_arrays("plp.")
        arrays |= self.whole.to_arrays("whole.") if self.whole else {}
        halved = {name: arrays[name].astype(np.float16) for name in arrays if "vectors" in name}
        return arrays | halved | {"mixing": np.array(self.mixing)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, n_phones: int) -> Self:
        waveform, cepstral = (Machine.from_arrays(arrays, name) for name in ("waveform.", "plp."))
        alpha, beta, knee = np.asarray_chkfinite(arrays["mixing"]).tolist()
        is_alike = np.array_equal(waveform.pairs, cepstral.pairs)
        if not is_alike or {waveform.n_classes, cepstral.n_classes} != {n_phones} or knee <= 0:
            raise ValueError("the waveform and PLP classifiers do not fit together")
        whole = (
            Machine.from_arrays(arrays, "whole.")
            if any(k.startswith("whole.") for k in arrays)
            else None
        )
        return cls(waveform, cepstral, Mixing(alpha, beta, knee), whole)


def _in_noise(data: TrainingSet, number: int) -> Example:
    """An example's noisy versions, as only noise gets scored. If it has none, one is made."""
    example = data.examples[number]
    clean, *noisy = example.versions

    def load() -> Floats:
        rng = data.rng(number)
        return add_noise(clean.load(), "white", rng.uniform(0, CLEAN_DB), rng)

    return replace(example, versions=noisy or [replace(clean, load=load)])


def _centres(segments: Segments) -> Floats:
    """The middle of each segment's analysis windows, in seconds."""
    return to_seconds(segments.start + segments.end) / 2 + (WINDOW - 1 / FRAME_RATE) / 2


def _low_band(recording: Recording) -> Floats:
    return soxr.resample(recording.samples, recording.rate, _RATE)


def _clean_rows(recording: Recording, centres: Floats) -> Floats:
    return waveform_rows(_low_band(recording), _RATE, centres)


def _adapted_rows(recording: Recording, centres: Floats) -> Floats:
    samples = _low_band(recording)
    return waveform_rows(samples, _RATE, centres, estimate_noise(samples, _NOISE_FRAME))


def _plp_rows(recording: Recording, centres: Floats) -> Floats:
    return centre_frames(recording.stream(PLP), centres)


def _plp_segments(recording: Recording, starts: Ints, ends: Ints) -> Floats:
    streams = {REGION_FRAMES: lambda _: _PLP_GAIN * with_deltas(recording.stream(PLP))}
    return segment_features(replace(recording, streams=streams), starts, ends)


def _all_rows(recording: Recording, centres: Floats) -> Floats:
    variances = np.full((len(centres), 1), recording.noise.variance, np.float32)
    return np.hstack([_adapted_rows(recording, centres), _plp_rows(recording, centres), variances])


def _sample(
    data: TrainingSet, examples: Sequence[Example], count: int, rows: _Rows
) -> tuple[Floats, Ints]:
    """Return the rows and phones of at most `count` segments a phone, from all versions."""
    rng = data.rng()
    versions = [(version, example) for example in examples for version in example.versions]
    versions = [versions[k] for k in rng.permutation(len(versions))[:_MAX_RECORDINGS]]
    segments = [data.segments(example) for _, example in versions]
    phones = np.concatenate([each.phone for each in segments])
    kept = np.zeros(len(phones), bool)
    kept[at_most(phones, count, rng)] = True
    masks = np.split(kept, np.cumsum([*map(len, segments)])[:-1])

    def make(k: int) -> Floats:  # A copy of the recording, so that its samples do not stay loaded.
        return rows(replace(versions[k][0]), _centres(segments[k][masks[k]]))

    parts = map_threads(make, [k for k, mask in enumerate(masks) if mask.any()])
    return np.vstack(parts), phones[kept]
