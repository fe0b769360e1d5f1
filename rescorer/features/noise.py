"""Additive noise: making it, mixing it in, and estimating it from a recording.

The SNR is that of the whole recording, pauses included: its mean power over the noise's.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.features.frames import power_spectra

type NoiseSource = Literal["white", "pink"] | Sequence[Floats]
"""A colour, or recordings of noise at the speech's sample rate."""

MIN_SNR_DB, MAX_SNR_DB = -15.0, 60.0
_PINK_CORNER = 1 / 800  # In cycles a sample, 20 Hz at 16 kHz. Pink noise is flat below it.
_BAND_BINS = 16
_RUMBLE_BINS = 2  # These change too slowly for neighbouring frames to be independent.
_NEIGHBOURS = 3
_CLICK = 4  # A frame this many times as loud as its neighbours is no steady noise.
_QUIET_SHARE = 0.15
_MAX_FRAMES = 1 << 14


@dataclass(frozen=True, eq=False)
class Noise:
    """A recording's noise: its level, and its power at even steps from 0 Hz to half the rate."""

    snr_db: float
    spectrum: Floats

    @classmethod
    def white(cls, snr_db: float) -> Noise:
        """White noise of a known level."""
        return cls(snr_db, np.ones(2))

    @property
    def variance(self) -> float:
        """σ²: the noise's power where the speech has unit power."""
        return 10 ** (-self.snr_db / 10)

    def shape(self, size: int) -> Floats:
        """The power in `size` equal bands, scaled to a mean of one."""
        grid = np.linspace(0, 1, len(self.spectrum))
        power = np.interp((np.arange(size) + 0.5) / size, grid, self.spectrum) + 1e-30
        return power / power.mean()


def draw_noise(source: NoiseSource, length: int, rng: np.random.Generator) -> Floats:
    """Return `length` samples of unit power. A recording is entered at random, and looped."""
    if not isinstance(source, str):
        if not len(source) or not all(np.any(recording) for recording in source):
            raise RescoreError("a noise recording is missing or silent; give audible noise")
        recording = source[int(rng.integers(len(source)))]
        start = rng.choice(np.flatnonzero(recording))
        noise = recording.take(np.arange(start, start + length), mode="wrap")
    elif source == "white":
        noise = rng.standard_normal(length, np.float32)
    elif source == "pink":
        size = 2 << length.bit_length()
        gains = np.maximum(np.fft.rfftfreq(size), _PINK_CORNER) ** -0.5
        noise = np.fft.irfft(gains * np.fft.rfft(rng.standard_normal(size)))[:length]
    else:
        raise RescoreError(f"there is no {source} noise; choose white, pink or recordings")
    return (noise / math.sqrt(mean_power(noise) or 1)).astype(np.float32)


def add_noise(
    samples: Floats, source: NoiseSource, snr_db: float, rng: np.random.Generator
) -> Floats:
    """Return the samples with noise added at exactly that SNR."""
    gain = math.sqrt(mean_power(samples)) * 10 ** (-snr_db / 20)
    return samples + gain * draw_noise(source, len(samples), rng)


def mean_power(samples: Floats) -> float:
    """The energy per sample."""
    return float(np.einsum("i,i", samples, samples, dtype=np.float64)) / max(len(samples), 1)


def estimate_noise(samples: Floats, frame: int = 256) -> Noise:
    """Estimate steady noise from each frequency band's quietest frames of `frame` samples.

    Frames are picked by how quiet their *neighbours* are. Picked by their own power, they would
    be the noise's chance lows, and its level would come out too low. Digital silence is passed
    over, and a recording too short to tell counts as clean.
    """
    frames = samples[: len(samples) // frame * frame].reshape(-1, frame)
    frames = frames[:: len(frames) // _MAX_FRAMES + 1]
    frames = frames[(frames != frames[:, :1]).any(axis=1)]
    if len(frames) <= 2 * _NEIGHBOURS:
        return Noise.white(MAX_SNR_DB)
    taper = np.hanning(frame).astype(np.float32)
    power = power_spectra(frames, taper, frame) / (taper @ taper)
    firsts = np.arange(0, frame // 2, _BAND_BINS)
    bands = np.add.reduceat(power, np.maximum(firsts, _RUMBLE_BINS), axis=1)
    inner = len(frames) - 2 * _NEIGHBOURS
    around = sum(bands[k : k + inner] for k in range(2 * _NEIGHBOURS + 1) if k != _NEIGHBOURS)
    is_click = bands[_NEIGHBOURS:-_NEIGHBOURS] > _CLICK * around / (2 * _NEIGHBOURS)
    around = np.where(is_click, np.inf, around)
    count = math.ceil(_QUIET_SHARE * inner)
    quiet = np.argpartition(around, count - 1, axis=0)[:count] + _NEIGHBOURS
    band_of_bin = np.minimum(np.arange(power.shape[1]) // _BAND_BINS, len(firsts) - 1)
    spectrum = np.take_along_axis(power, quiet[:, band_of_bin], axis=0).mean(axis=0)
    noise = float(np.trapezoid(spectrum)) / (len(spectrum) - 1) + 1e-30
    ratio = max(mean_power(frames.ravel()) / noise - 1, 1e-30)
    return Noise(min(max(10 * math.log10(ratio), MIN_SNR_DB), MAX_SNR_DB), spectrum)
