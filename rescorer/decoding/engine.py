"""What every first-pass recognizer offers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.features.frames import FRAME_RATE
from rescorer.lattice.graph import NULL, Lattice, Scales

_SHORTEST_FRAMES = 10  # No word fits in less, with its surroundings.


class Engine(NamedTuple):
    """A loaded recognizer: `decode(samples at rate, name)` is a lattice, or None if none fits.

    Audio of `lowest_rate` or more may be resampled for it.
    """

    rate: int
    lowest_rate: int
    scales: Scales
    decode: Callable[[Floats, str], Lattice | None]

    def lattice(self, samples: Floats, name: str) -> Lattice:
        """Decode. Digital silence and a mere click give a lattice without words."""
        seconds = len(samples) / self.rate
        if seconds * FRAME_RATE < _SHORTEST_FRAMES or not samples.any():
            times, arc = np.array([0, max(seconds, 1 / FRAME_RATE)]), np.zeros(1, int)
            return Lattice(name, times, arc, arc + 1, arc, arc, (NULL,), {}, self.scales)
        if (lattice := self.decode(samples, name)) is None:
            raise RescoreError(
                f"no sentence fits these {seconds:.2f} s; check the grammar, or widen --beam"
            )
        return lattice
