"""Perturbed copies of log mel spectra, which stand in for speakers and rooms that data lacks."""

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.features.cepstra import cosine_basis, normalised_log

_WARP = 2.5  # Mel bands.
_TEMPO = 0.2
_CONTRAST = 0.15
_CHANNEL = 0.3  # Of each cepstrum's deviation.
_NOISY_SHARE = 0.35
_MASKED_SHARE = 0.5
_WIDEST_MASK = 8  # Mel bands.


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
