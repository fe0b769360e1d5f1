"""What the *state* scorer sees of a frame: a window of cepstra, or an encoder's hidden state."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from rescorer.alignment.training_set import Example
from rescorer.core.arrays import Floats, Ints
from rescorer.features.encoded import HIDDEN, rows_at, state_times
from rescorer.features.perturbation import perturbed
from rescorer.features.recording import CEPSTRA, Recording

_WINDOW = np.array([-11, -8, -6, -4, -2, -1, 0, 1, 2, 4, 6, 8, 11])
CEPSTRAL_WIDTH = 20 * len(_WINDOW)
_NOISE = 0.5  # Added to the hidden states in training, in units of their standard deviation.

type Features = NDArray[Any]


class StateInput(ABC):
    """Frames have *places* among an utterance's features, so that utterances can be joined.

    Attributes:
        passes: over the training speech.
        frames_a_vector: the training frames for which the machine gets one expansion vector.
    """

    passes: ClassVar[int]
    frames_a_vector: ClassVar[int]

    @abstractmethod
    def features(self, recording: Recording) -> tuple[Features, Features]:
        """A recording's features, and each frame's place."""

    @abstractmethod
    def rows(self, features: Features, places: Features, rng: np.random.Generator | None) -> Floats:
        """The machine's input at these places. Training gives an `rng`."""

    @abstractmethod
    def draw(self, example: Example, rng: np.random.Generator) -> tuple[Recording, Ints]:
        """A perturbed copy of an utterance, and the original frame for each of its frames."""


class CepstralWindow(StateInput):
    passes, frames_a_vector = 20, 195

    def features(self, recording: Recording) -> tuple[Features, Features]:
        reach, frames = _WINDOW[-1], len(recording)
        padded = recording.stream(CEPSTRA).take(np.arange(-reach, frames + reach), 0, mode="clip")
        return padded, np.arange(frames) + reach

    def rows(self, features: Features, places: Features, rng: np.random.Generator | None) -> Floats:
        return features.take(places[:, None] + _WINDOW, axis=0).reshape(len(places), -1)

    def draw(self, example: Example, rng: np.random.Generator) -> tuple[Recording, Ints]:
        recording = _one_of(example.versions, rng)
        spectra, origins = perturbed(recording.spectra, rng)
        return replace(recording, spectra=spectra), origins


class HiddenState(StateInput):
    passes, frames_a_vector = 10, 900

    def features(self, recording: Recording) -> tuple[Features, Features]:
        states = recording.stream(HIDDEN)
        return states, np.minimum(state_times(np.arange(len(recording))), len(states) - 1)

    def rows(self, features: Features, places: Features, rng: np.random.Generator | None) -> Floats:
        rows = rows_at(features, places)
        if rng is not None:
            noise = _noise(rows.shape[1])
            rows += noise[rng.integers(len(noise), size=len(rows))]
        return rows

    def draw(self, example: Example, rng: np.random.Generator) -> tuple[Recording, Ints]:
        recording = _one_of([*example.versions, *example.perturbed], rng)
        return replace(recording), np.arange(len(recording))


def _one_of(recordings: Sequence[Recording], rng: np.random.Generator) -> Recording:
    return recordings[int(rng.integers(len(recordings)))]


@cache
def _noise(width: int) -> Floats:
    """Rows to draw from: new random numbers would take as long as the gradient does."""
    return _NOISE * np.random.default_rng(0).standard_normal((8192, width), np.float32)
