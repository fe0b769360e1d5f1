"""One utterance's audio, with the features that are computed from it at most once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from rescorer.core.arrays import Bools, Floats, Ints
from rescorer.features.cepstra import FrontEnd, cepstra, deltas, loudness
from rescorer.features.noise import Noise, estimate_noise

Value = TypeVar("Value")

_CEPSTRA = 16
_DELTA_GAIN = 2.2


@dataclass(frozen=True, eq=False)
class Recording:
    """`spectra` are (frames, bands) from a `FrontEnd`; `load` returns the samples, at `rate` Hz."""

    spectra: Floats
    rate: int
    load: Callable[[], Floats]
    _memory: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, samples: Floats, front_end: FrontEnd) -> Recording:
        """Analyse samples that are at the front end's rate."""
        return cls(front_end.spectra(samples), front_end.rate, lambda: samples)

    def __len__(self) -> int:
        return len(self.spectra)

    @cached_property
    def samples(self) -> Floats:
        return self.load()

    @cached_property
    def noise(self) -> Noise:
        """The level and spectrum of the steady noise, as estimated from the samples."""
        return estimate_noise(self.samples)

    @property
    def loud(self) -> Bools:
        """The frames that are nearer to the loudest than to the quietest: most of the speech."""
        return loudness(self.spectra) > 0.5

    def remember(self, key: Hashable, compute: Callable[[Recording], Value]) -> Value:
        """Return `compute(self)`, which runs only the first time that `key` is asked for."""
        if key not in self._memory:
            self._memory[key] = compute(self)
        return self._memory[key]

    def means(self, starts: Ints, ends: Ints) -> Floats:
        """The mean cepstra and deltas over each span of frames: (*starts.shape, 32).

        Spans are cut to the recording, and widened to one frame at least.
        """
        starts = np.minimum(np.maximum(starts, 0), len(self) - 1)
        ends = np.minimum(np.maximum(ends, starts + 1), len(self))
        totals = (self._sums[ends] - self._sums[starts]).astype(np.float32)
        return totals / (ends - starts).astype(np.float32)[..., None]

    @cached_property
    def _sums(self) -> Floats:
        static = liftered_cepstra(self.spectra, _CEPSTRA)
        sums = np.zeros((len(self) + 1, 2 * _CEPSTRA))
        np.cumsum(np.hstack([static, _DELTA_GAIN * deltas(static)]), 0, np.float64, sums[1:])
        return sums


def liftered_cepstra(spectra: Floats, count: int) -> Floats:
    """Cepstra scaled so that the first few, which vary most, do not swamp a distance."""
    return cepstra(spectra, count) * (np.sqrt(np.arange(1, count + 1, dtype=np.float32)) / 8)
