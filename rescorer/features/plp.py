"""Perceptual linear prediction (Hermansky, 1990), on a mel filter bank as in HTK."""

from functools import cache

import numpy as np

from rescorer.core.arrays import Floats
from rescorer.features.frames import FRAME_RATE, WINDOW, power_spectra, to_frames, windows

ORDER = 12
CHANNELS = 24
SEGMENT_FRAMES = 6
_COMPRESSION = 0.33
_FLOOR = 1e-9  # Of the mean band power. It keeps digital silence finite.
_BLOCK = 2048


def plp(samples: Floats, rate: int) -> Floats:
    """Return c1 to c12 and then the log gain c0 for each frame: (frames, 13).

    Band powers are weighted for equal loudness and compressed to loudness. An all-pole model is
    fitted to that spectrum, and these are the model's cepstra.
    """
    frames = windows(np.asarray(samples, np.float32), rate)
    size = 1 << (frames.shape[1] - 1).bit_length()
    filters, loudness = _filter_bank(rate, size)
    taper = np.hamming(frames.shape[1]).astype(np.float32)
    bands = np.empty((len(frames), CHANNELS))
    for first in range(0, len(frames), _BLOCK):
        block = slice(first, first + _BLOCK)
        bands[block] = power_spectra(frames[block], taper, size) @ filters
    auditory = (np.maximum(bands, _FLOOR * bands.mean() + 1e-30) * loudness) ** _COMPRESSION
    lags = np.fft.irfft(np.pad(auditory, ((0, 0), (1, 1)), "edge"))[:, : ORDER + 1]
    predictor, gain = _levinson(np.ascontiguousarray(lags.T))
    cepstra = np.zeros_like(predictor)
    for n in range(1, ORDER + 1):
        cepstra[n] = -predictor[n] - np.arange(n) @ (cepstra[:n] * predictor[n:0:-1]) / n
    return np.vstack([cepstra[1:], np.log(gain)]).T.astype(np.float32)


def cmvn(features: Floats) -> Floats:
    """Give each column zero mean and unit variance over the recording."""
    centred = features - features.mean(axis=0)
    return centred / (centred.std(axis=0) + np.float32(1e-3))


def centre_frames(features: Floats, centres: Floats) -> Floats:
    """Join the six frames nearest to each of the times (n,), in seconds: (n, 6 × width)."""
    firsts = to_frames(centres - WINDOW / 2 - (SEGMENT_FRAMES - 1) / (2 * FRAME_RATE))
    picked = features.take(firsts[:, None] + np.arange(SEGMENT_FRAMES), axis=0, mode="clip")
    return picked.reshape(len(centres), SEGMENT_FRAMES * features.shape[1])


@cache
def _filter_bank(rate: int, size: int) -> tuple[Floats, Floats]:
    """Return triangles (bins, channels) on the mel scale, and each one's equal-loudness weight."""
    mels = np.log1p(np.fft.rfftfreq(size, 1 / rate) / 700)
    spacing = mels[-1] / (CHANNELS + 1)
    peaks = spacing * np.arange(1, CHANNELS + 1)
    filters = np.maximum(1 - np.abs(mels[:, None] - peaks) / spacing, 0)
    square = (700 * np.expm1(peaks)) ** 2
    loudness = (square / (square + 400**2)) ** 2 * (square + 1200**2) / (square + 3100**2)
    return filters.astype(np.float32), loudness


def _levinson(lags: Floats) -> tuple[Floats, Floats]:
    """Return A(z)'s coefficients and the residual power, from autocorrelations (lags, frames)."""
    predictor, error = np.zeros_like(lags), lags[0].copy()
    predictor[0] = 1
    for n in range(1, len(lags)):
        reflection = -(predictor[:n] * lags[n:0:-1]).sum(axis=0) / error
        predictor[: n + 1] += reflection * predictor[n::-1]
        error *= 1 - reflection**2
    return predictor, error
