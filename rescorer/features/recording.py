"""One utterance's audio, with the streams of frames that are computed from it on demand."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rescorer.core.arrays import Bools, Floats, Ints
from rescorer.features.cepstra import FrontEnd, liftered_cepstra, loudness, mfcc, with_deltas
from rescorer.features.frames import FRAME_RATE
from rescorer.features.noise import Noise, estimate_noise
from rescorer.features.plp import cmvn, plp

PART_FRAMES = 12_000
"""A longer recording is scored in parts, since an hour's scores of all states are 2 GB."""

type Stream = Callable[[Recording], NDArray[Any]]
"""Computes one kind of feature for a recording: a row for each frame, or each few."""

MFCC, CEPSTRA, PLP, REGION_FRAMES = "mfcc", "cepstra", "plp", "region frames"
CEPSTRAL_STREAMS: frozendict[str, Stream] = frozendict({
    MFCC: lambda recording: mfcc(recording.spectra),
    CEPSTRA: lambda recording: liftered_cepstra(recording.spectra, 20),
    PLP: lambda recording: cmvn(plp(recording.samples, recording.rate)),
    REGION_FRAMES: lambda recording: with_deltas(liftered_cepstra(recording.spectra, 16)),
})  # fmt: skip


@dataclass(frozen=True, eq=False)
class Recording:
    """`spectra` are (frames, bands) from a `FrontEnd`; `load` returns the samples, at `rate` Hz.

    A recording keeps whatever is computed from it. `dataclasses.replace` gives a copy without that.
    """

    spectra: Floats
    rate: int
    load: Callable[[], Floats]
    streams: Mapping[str, Stream] = CEPSTRAL_STREAMS
    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls, samples: Floats, front_end: FrontEnd, streams: Mapping[str, Stream] = CEPSTRAL_STREAMS
    ) -> Recording:
        """Analyse samples that are at the front end's rate."""
        return cls(front_end.spectra(samples), front_end.rate, lambda: samples, streams)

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

    def stream(self, name: str) -> NDArray[Any]:
        """The frames of one of the `streams`."""
        return self.cached(name, self.streams[name])

    def part(self, first: int, stop: int) -> Recording:
        """These frames, with the whole recording's streams. `first` must be even."""

        def rows_of(name: str) -> Stream:
            def rows(_: Recording) -> NDArray[Any]:
                whole = self.stream(name)
                step = max(round(len(self) / len(whole)), 1)
                return whole[first // step : stop // step + (step > 1)]

            return rows

        shift = self.rate // FRAME_RATE
        streams = {name: rows_of(name) for name in self.streams}
        return Recording(
            self.spectra[first:stop],
            self.rate,
            lambda: self.samples[first * shift : stop * shift],
            streams,
        )

    def cached[Value](self, key: Hashable, compute: Callable[[Recording], Value]) -> Value:
        """Return `compute(self)`, which runs only the first time that `key` is asked for."""
        if key not in self._cache:
            self._cache[key] = compute(self)
        return self._cache[key]

    def means(self, starts: Ints, ends: Ints) -> Floats:
        """The mean of the stream `REGION_FRAMES` over each span: (*starts.shape, its width).

        Spans are cut to the recording, and widened to one frame at least.
        """
        starts = np.minimum(np.maximum(starts, 0), len(self) - 1)
        ends = np.minimum(np.maximum(ends, starts + 1), len(self))
        totals = (self._sums[ends] - self._sums[starts]).astype(np.float32)
        return totals / (ends - starts).astype(np.float32)[..., None]

    @cached_property
    def _sums(self) -> Floats:
        frames = self.stream(REGION_FRAMES)
        sums = np.zeros((len(frames) + 1, frames.shape[1]))
        np.cumsum(frames, 0, np.float64, sums[1:])
        return sums
