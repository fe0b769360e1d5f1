"""Perturbed copies of spectra and of waveforms, for speakers and rooms that the data lacks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import soxr

from rescorer.core.arrays import Floats, Ints
from rescorer.features.cepstra import cosine_basis, normalised_log
from rescorer.features.noise import NoiseSource, add_noise

_WARP = 2.5  # Mel bands.
_TEMPO = 0.2
_CONTRAST = 0.15
_CHANNEL = 0.3  # Of each cepstrum's deviation.
_NOISY_SHARE = 0.35
_MASKED_SHARE = 0.5
_WIDEST_MASK = 8  # Mel bands.

_SPEED = 0.13
_EQUALISER_DB = 4.0
_SNR_DB = (3.0, 28.0)
_REVERBERANT_SHARE, _ADDED_NOISE_SHARE, _NARROW_SHARE = 0.25, 0.6, 0.2


def perturbed(spectra: Floats, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Draw a vocal tract, tempo and channel; at times add noise, or flatten some bands.

    Returns the new spectra, and the old frame that is nearest to each new one.
    """
    frames, bands = spectra.shape
    times = np.arange(rng.uniform(0, 0.5), frames - 1, np.exp(rng.uniform(-_TEMPO, _TEMPO)))
    before, share = times.astype(int), (times % 1).astype(np.float32)[:, None]
    spectra = spectra[before] * (1 - share) + spectra[before + 1] * share
    spectra = warped(spectra, rng.uniform(-_WARP, _WARP))
    if rng.random() < _NOISY_SHARE:
        spectra = _with_noise_floor(spectra, rng)
    if rng.random() < _MASKED_SHARE:
        width = rng.integers(2, _WIDEST_MASK + 1)
        low = rng.integers(bands - width + 1)
        spectra[:, low : low + width] = spectra.mean(axis=1, keepdims=True)
    spectra *= np.exp(rng.normal(0, _CONTRAST))
    basis = cosine_basis(bands, bands)
    spectra += basis @ (rng.normal(0, _CHANNEL, bands) * (spectra @ basis).std(axis=0))
    return spectra, np.rint(times).astype(int)


def perturbed_waveform(
    samples: Floats, rate: int, noises: Sequence[NoiseSource], rng: np.random.Generator
) -> tuple[Floats, float]:
    """Draw a speed and a channel; at times add reverberation, noise or a telephone's band limits.

    Returns the new samples, and how many times as fast they are.
    """
    speed = round(np.exp(rng.uniform(-_SPEED, _SPEED)) * rate) / rate
    samples = soxr.resample(samples, rate * speed, rate)
    size = 1 << (len(samples) + rate).bit_length()
    hertz = np.fft.rfftfreq(size, 1 / rate)
    knots = np.geomspace(100, rate / 2, 7)
    response: Any = 10 ** (np.interp(hertz, knots, rng.normal(0, _EQUALISER_DB, len(knots))) / 20)
    if rng.random() < _REVERBERANT_SHARE:
        response = response * np.fft.rfft(_room_response(rate, rng), size)
    samples = np.fft.irfft(np.fft.rfft(samples, size) * np.complex64(response))[: len(samples)]
    if rng.random() < _ADDED_NOISE_SHARE:
        noise = noises[int(rng.integers(len(noises)))]
        samples = add_noise(samples, noise, rng.uniform(*_SNR_DB), rng)
    if rng.random() < _NARROW_SHARE:
        low, high = rng.uniform(0, 350), rng.uniform(3400, 4000)
        band = np.interp(hertz, (low - 100, low, high - 200, high), (0, 1, 1, 0))
        samples = np.fft.irfft(np.fft.rfft(samples, size) * np.float32(band))[: len(samples)]
    return samples, speed


def _room_response(rate: int, rng: np.random.Generator) -> Floats:
    """The direct sound, and a weaker tail of noise that decays by 60 dB within 0.1 to 0.7 s."""
    length = int(rng.uniform(0.1, 0.7) * rate)
    tail = rng.standard_normal(length) * np.geomspace(1, 1e-3, length)
    return np.append(1, tail * rng.uniform(0.15, 0.9) / np.linalg.norm(tail))


def warped(spectra: Floats, bands: float) -> Floats:
    """Move the spectrum up by about `bands`, as a shorter vocal tract would. Its ends stay put."""
    axis = np.arange(spectra.shape[1], dtype=float)
    last = axis[-1]
    source = np.interp(axis, [0, 0.2 * last + bands, 0.85 * last + bands, last],
                       [0, 0.2 * last, 0.85 * last, last])  # fmt: skip
    return spectra @ np.maximum(0, 1 - np.abs(axis[:, None] - source)).astype(np.float32)


def _with_noise_floor(spectra: Floats, rng: np.random.Generator) -> Floats:
    """Add a noise floor of random colour, up to 24 dB under the speech's mean level."""
    colour = cosine_basis(spectra.shape[1], 4) @ rng.normal(0, (0, 7, 4, 3)) + rng.uniform(-5.5, 0)
    flutter = rng.standard_normal(spectra.shape, np.float32) / 2
    return normalised_log(np.exp(spectra) + np.exp(flutter + colour.astype(np.float32)))
