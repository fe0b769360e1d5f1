"""The signals in a recording of several channels, of which one holds the speaker."""

import numpy as np

from rescorer.core.arrays import Floats

_ALIKE = 0.9  # The correlation of two microphones on the same sound.


def candidates(channels: Floats) -> Floats:
    """The mean of (channels, samples), and then each channel unless all hold the same sound."""
    if len(channels) == 1:
        return channels
    mean, products = channels.mean(axis=0, keepdims=True), channels @ channels.T
    norms = np.sqrt(products.diagonal())
    return (
        mean if (products > _ALIKE * np.outer(norms, norms)).all() else np.vstack([mean, channels])
    )
