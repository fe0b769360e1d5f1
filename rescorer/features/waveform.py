"""Stretches of the raw waveform, adapted to the recording's noise, for the waveform kernels."""

import math

import numpy as np

from rescorer.core.arrays import Floats, Seconds
from rescorer.features.cepstra import cosine_basis
from rescorer.features.noise import Noise, mean_power

SPAN: Seconds = 0.0765
SHIFT: Seconds = 0.003125
_MIN_ENERGY = 1e-8


def waveform_rows(
    samples: Floats, rate: int, centres: Floats, noise: Noise | None = None
) -> Floats:
    """Return 76.5 ms around each of the times (n,), followed by the norm to compare them at.

    The recording is scaled to unit speech energy per sample. With `noise` of variance σ², the rows
    are adapted for a classifier of clean speech, after Yousafzai, Cvetković and Sollich:

    - DCT component r is scaled by 1 / √(1 + q σ_r²), which plays down the noisiest frequencies.
    - The row is scaled to the energy per sample |‖x‖² − σ²|, that of its speech alone.
    - The norm is √(1 + σ²) instead of 1, so that the speech within keeps about unit norm.
    """
    length, variance = round(SPAN * rate), noise.variance if noise else 0.0
    starts = np.clip(np.rint(centres * rate).astype(int), 0, len(samples))
    padded = np.pad(samples.astype(np.float32), (length // 2, length - length // 2))
    rows = np.lib.stride_tricks.sliding_window_view(padded, length)[starts]
    rows *= math.sqrt((1 + variance) / (mean_power(samples) or 1))
    energies = np.maximum(np.abs(_energies(rows) - variance), _MIN_ENERGY)
    if noise:
        basis = cosine_basis(length, length)
        gains = ((1 + variance * noise.shape(length)) ** -0.5).astype(np.float32)
        rows = (rows @ basis * gains) @ basis.T
    rows *= np.sqrt(energies / np.maximum(_energies(rows), 1e-20))[:, None]
    return np.hstack([rows, np.full((len(rows), 1), math.sqrt(1 + variance), np.float32)])


def noise_variances(rows: Floats) -> Floats:
    """Return the σ² that each of `waveform_rows` was adapted to."""
    return np.maximum(rows[:, -1].astype(np.float64) ** 2 - 1, 0)


def _energies(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows) / rows.shape[1]
