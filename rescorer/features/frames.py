"""The one place where time becomes frames.

Frame t starts t × 10 ms into the recording, as in HTK and Sphinx, so a lattice's span from s to e
seconds is the frames from `to_frames(s)` up to, but not including, `to_frames(e)`.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from rescorer.core.arrays import Floats, Ints, Seconds

FRAME_RATE = 100
WINDOW: Seconds = 0.025


def to_frames(seconds: ArrayLike) -> Ints:
    """The nearest frame boundary."""
    return np.rint(np.multiply(seconds, FRAME_RATE)).astype(np.int64)


def to_seconds(frames: ArrayLike) -> Floats:
    """When a frame starts."""
    return np.divide(frames, FRAME_RATE)


def window_length(rate: int) -> int:
    """Samples in one analysis window."""
    return round(WINDOW * rate)


def windows(samples: Floats, rate: int) -> Floats:
    """A (frames, window) view of the samples. Every started 10 ms is a frame; the end is mirrored.

    `rate` must be a multiple of the frame rate. An empty recording has one frame, of zeros.
    """
    length, shift = window_length(rate), rate // FRAME_RATE
    if not len(samples):
        samples = np.zeros(1, samples.dtype)
    return sliding_window_view(np.pad(samples, (0, length - 1), "symmetric"), length)[::shift]


def power_spectra(frames: Floats, taper: Floats, size: int) -> Floats:
    """The squared magnitudes of the tapered frames' `size`-point transforms, in float32.

    NumPy transforms several rows at once only if it has no padding to add, and stays in float32
    only if it has a factor to apply.
    """
    padded = np.zeros((len(frames), size), np.float32)
    np.multiply(frames, np.float32(size * taper), out=padded[:, : len(taper)])
    spectrum = np.fft.rfft(padded, norm="forward")
    return spectrum.real**2 + spectrum.imag**2
