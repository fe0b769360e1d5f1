"""Audio that a caller holds in memory."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.formats.audio import CONTAINER_MAGIC, MAX_RATE, at_rate

MAX_CHANNELS = 64


def sample_channels(
    samples: ArrayLike, own_rate: float | None, rate: int, lowest_rate: int
) -> Floats:
    """As `read_channels`, for integers or floats with the channels along the shorter axis.

    Bytes are 16-bit little-endian mono, as recognizers take them, and need `own_rate`. An array's
    is `rate` by default.
    """
    if not (own_rate is None or (isinstance(own_rate, Real) and 0 < own_rate <= MAX_RATE)):
        raise RescoreError(f"rate={own_rate!r} is no sample rate; give one in Hz")
    if isinstance(samples, bytes | bytearray | memoryview):
        samples = _pcm(bytes(samples), own_rate)
    try:
        array = np.atleast_2d(samples)
    except ValueError:
        array = np.array([[None]])
    array = array.T if array.shape[0] > array.shape[1] > 0 else array
    if array.ndim > 2 or array.dtype.kind not in "iuf" or not 0 < len(array) <= MAX_CHANNELS:
        problem = f"audio must be a file, or an array of numbers with up to {MAX_CHANNELS} channels"
        raise RescoreError(problem)
    channels = np.array(array, np.float32, order="C")
    if array.dtype.kind != "f":
        channels /= 2 ** (8 * array.itemsize - 1)
    try:
        return at_rate(channels, own_rate or rate, rate, lowest_rate)
    except RescoreError as error:
        raise error.within("the audio") from None


def _pcm(data: bytes, rate: float | None) -> ArrayLike:
    if rate is None or len(data) % 2 or data.startswith(CONTAINER_MAGIC):
        raise RescoreError(
            "audio must be a file, an array of samples, or with rate=HZ the bytes of 16-bit "
            "samples without a header"
        )
    return np.frombuffer(data, "<i2")
