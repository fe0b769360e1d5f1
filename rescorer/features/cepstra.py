"""Mel spectra and cepstra, normalised for the recording's level and channel."""

from dataclasses import dataclass
from functools import cache

import numpy as np
lazy from python_speech_features import get_filterbanks

from rescorer.core.arrays import Floats
from rescorer.features.frames import FRAME_RATE, power_spectra, window_length, windows

RATES = (8000, 16_000)
BANDS = 40

_FFT_SIZE = 512
_PRE_EMPHASIS = 0.97
_DELTA_GAIN = 2.2
_FLOOR = 1e-6  # Of a band's mean power: digital silence looks like a quiet room, 60 dB down.
_BLOCK = 2048  # Frames transformed at once, which bounds the memory of a long recording.
_LEAD = 4  # Frames before a block, for its pre-emphasis and for mirroring a short last one.


@dataclass(frozen=True)
class FrontEnd:
    """A mel filter bank of shape (FFT bins, bands), for audio at `rate` samples a second."""

    rate: int
    filters: Floats

    def __post_init__(self) -> None:
        if self.rate not in RATES or self.filters.shape != (_FFT_SIZE // 2 + 1, BANDS):
            raise ValueError(f"no front end has {self.rate} Hz and filters {self.filters.shape}")
        if self.filters.min() < 0:
            raise ValueError("a filter's gain is negative")

    @classmethod
    def for_rate(cls, rate: int) -> FrontEnd:
        """Bands from 100 Hz to 95% of the Nyquist frequency, where codecs start to differ."""
        filters = get_filterbanks(BANDS, _FFT_SIZE, rate, 100, 0.475 * rate)
        return cls(rate, np.ascontiguousarray(filters.T, dtype=np.float32))

    def power(self, samples: Floats) -> Floats:
        """The power in each band: (frames, bands)."""
        samples, shift = np.asarray(samples, np.float32), self.rate // FRAME_RATE
        taper = np.hamming(window_length(self.rate)).astype(np.float32)
        power = np.empty((max(-(-len(samples) // shift), 1), self.filters.shape[1]), np.float32)
        for first in range(0, len(power), _BLOCK):
            start = max(first - _LEAD, 0)
            part = samples[start * shift : (first + _BLOCK) * shift + len(taper)]
            signal = np.append(part[:1] * 0, part[1:] - _PRE_EMPHASIS * part[:-1])
            frames = windows(signal, self.rate)[first - start :][:_BLOCK]
            power[first : first + _BLOCK] = power_spectra(frames, taper, _FFT_SIZE) @ self.filters
        return power

    def spectra(self, samples: Floats) -> Floats:
        """Log band powers less their mean over the speech: (frames, bands)."""
        return normalised_log(self.power(samples))


def normalised_log(power: Floats) -> Floats:
    """Take logs and remove the mean of the louder frames, which long pauses do not move."""
    spectra = np.log(power + (_FLOOR * power.mean(axis=0) + np.float32(1e-20)))
    weights = np.clip(loudness(spectra) - 0.25, 1e-4, 0.25)
    return spectra - (weights @ spectra / weights.sum()).astype(np.float32)


def loudness(spectra: Floats) -> Floats:
    """Each frame's level, on a scale from the recording's pauses (0) to its peaks (1)."""
    level = spectra.mean(axis=1)
    quiet, loud = np.sort(level)[[len(level) * 5 // 100, len(level) * 98 // 100]]
    return (level - quiet) / max(loud - quiet, 1e-3)


@cache
def cosine_basis(length: int, count: int) -> Floats:
    """The first `count` orthonormal DCT-II vectors, as columns."""
    basis = np.cos(np.pi / length * np.outer(np.arange(length) + 0.5, np.arange(count)))
    return (basis / np.linalg.norm(basis, axis=0)).astype(np.float32)


def cepstra(spectra: Floats, count: int) -> Floats:
    """The first `count` cepstra, from c0: (frames, count)."""
    return spectra @ cosine_basis(spectra.shape[1], count)


def liftered_cepstra(spectra: Floats, count: int) -> Floats:
    """Cepstra scaled so that the first few, which vary most, do not dominate a distance."""
    return cepstra(spectra, count) * (np.sqrt(np.arange(1, count + 1, dtype=np.float32)) / 8)


def deltas(features: Floats) -> Floats:
    """Each column's regression slope over five frames, with the end frames repeated."""
    x = np.concatenate([features[:1], features[:1], features, features[-1:], features[-1:]])
    return (x[3:-1] - x[1:-3] + 2 * (x[4:] - x[:-4])) / 10


def with_deltas(features: Floats) -> Floats:
    """Append the deltas, scaled to count about as much as the features in a distance."""
    return np.hstack([features, _DELTA_GAIN * deltas(features)])


def mfcc(spectra: Floats) -> Floats:
    """What the phone HMMs observe: 13 cepstra with first and second deltas, (frames, 39)."""
    static = cepstra(spectra, 13)
    velocity = deltas(static)
    return np.hstack([static, velocity, deltas(velocity)])
