"""The streams that come from a pretrained encoder's hidden states."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

import numpy as np
import soxr

from rescorer.core.arrays import Floats, Ints
from rescorer.features import whisper
from rescorer.features.frames import FRAME_RATE, WINDOW
from rescorer.features.pruning import ConstantUnit
from rescorer.features.recording import CEPSTRAL_STREAMS, REGION_FRAMES, Recording, Stream

HIDDEN = "hidden states"
"""Standardised and in steps of `STEP`, as int8. There is one for every two frames."""
STEP = 1 / 24
DISCRIMINANTS = 32

_LEVEL = 0.1  # The RMS that the loudest twentieth of a recording is brought to.
_BLOCK = 8192
_RIDGE = 0.3  # Of the states' unit variance: directions that only these speakers keep still.


@dataclass(frozen=True)
class EncoderId:
    """Which weights: a hub repository at a `revision`, or with None a folder; and their digest.

    The encoder is run without its `constant_units`.
    """

    name: str
    revision: str | None
    layers: int
    digest: str
    constant_units: tuple[ConstantUnit, ...] = field(default=(), repr=False)

    @property
    def title(self) -> str:
        return self.name if self.revision else PurePath(self.name).name


@dataclass(frozen=True, eq=False)
class EncoderFrontEnd:
    """What a model has learned of its encoder's output.

    Attributes:
        mean, deviation: (width,) of the hidden states.
        discriminants: (width, directions) that best tell the phones' HMM states apart.
    """

    source: EncoderId
    mean: Floats
    deviation: Floats
    discriminants: Floats

    def __post_init__(self) -> None:
        shapes = {self.mean.shape, self.deviation.shape, self.discriminants.shape[:-1]}
        if len(shapes) > 1 or self.mean.ndim != 1 or self.deviation.min() <= 0:
            raise ValueError("the encoder's statistics do not fit together")

    @classmethod
    def of(cls, source: EncoderId, states: Floats) -> EncoderFrontEnd:
        """Take the statistics of some `hidden_states`. There are no discriminants yet."""
        mean, deviation = states.mean(axis=0), states.std(axis=0) + np.float32(1e-6)
        return cls(source, mean, deviation, np.zeros((len(mean), 0), np.float32))

    def with_discriminants(self, rows: Sequence[Floats], labels: Sequence[Ints]) -> EncoderFrontEnd:
        """Linear discriminant analysis of utterances' `rows_at`, with their classes."""
        x, (_, classes) = np.concatenate(rows), np.unique(np.hstack(labels), return_inverse=True)
        means = np.array([x[classes == k].mean(axis=0) for k in range(classes.max() + 1)])
        x -= means[classes]
        variances, axes = np.linalg.eigh(x.T @ x / len(x))
        whitening = axes / np.sqrt(variances + _RIDGE)
        directions = np.linalg.svd((means - means.mean(axis=0)) @ whitening)[2][:DISCRIMINANTS]
        return replace(self, discriminants=(whitening @ directions.T).astype(np.float32))

    def quantised(self, states: Floats) -> Ints:
        """From `hidden_states` to the stream `HIDDEN`."""
        steps = np.rint((states - self.mean) / (STEP * self.deviation))
        return np.clip(steps, -127, 127, out=steps).astype(np.int8)

    def streams(self, hidden: Stream) -> Mapping[str, Stream]:
        """A recording's streams, given its `HIDDEN`. Region means are of the discriminants."""
        return CEPSTRAL_STREAMS | {HIDDEN: hidden, REGION_FRAMES: self._region_frames}

    def streams_from(self, encoder: whisper.WhisperEncoder) -> Mapping[str, Stream]:
        return self.streams(
            lambda r: hidden_states(encoder, r.samples, r.rate, convert=self.quantised)
        )

    def _region_frames(self, recording: Recording) -> Floats:
        states = recording.stream(HIDDEN)
        blocks = np.array_split(states, len(states) // _BLOCK + 1)
        projected = np.concatenate(
            [each.astype(np.float32) @ self.discriminants for each in blocks]
        )
        return rows_at(projected, state_times(np.arange(len(recording))))


def hidden_states(
    encoder: whisper.WhisperEncoder,
    samples: Floats,
    rate: int,
    longest: int | None = None,
    convert: Callable[[Floats], np.ndarray] = np.asarray,
) -> np.ndarray:
    """Encode audio of any rate, at one level: Whisper's own features change with the gain."""
    samples, size = np.asarray(samples, np.float32), rate // whisper.STATE_RATE
    blocks = samples[: len(samples) // size * size].reshape(-1, size)
    power = np.einsum("ij,ij->i", blocks, blocks) / size
    gain = _LEVEL / np.sqrt(np.quantile(power[power > 0], 0.95)) if power.any() else 1.0
    if rate != whisper.RATE:
        samples = soxr.resample(samples, rate, whisper.RATE)
    return encoder.encode(samples, longest, gain, convert)


def state_times(frames: Ints) -> Floats:
    """Where the middles of these frames lie among the hidden states."""
    return (frames / FRAME_RATE + WINDOW / 2) * whisper.STATE_RATE


def rows_at(states: Ints | Floats, times: Floats) -> Floats:
    """`HIDDEN` at `state_times`, in units of the standard deviation."""
    return interpolated(states, times, STEP)


def interpolated(states: Ints | Floats, times: Floats, gain: float = 1) -> Floats:
    """Rows at fractional places, by linear interpolation, times `gain`."""
    before, share = times.astype(np.int64), (gain * (times % 1)).astype(np.float32)[:, None]
    rows = states.take(before, axis=0, mode="clip") * (np.float32(gain) - share)
    rows += states.take(before + 1, axis=0, mode="clip") * share
    return rows
