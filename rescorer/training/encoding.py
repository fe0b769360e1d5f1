"""An encoder's hidden states of the training speech, which are kept on disk."""

import tempfile
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import IO

import numpy as np

from rescorer.alignment.training_set import Example
from rescorer.core.arrays import Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.core.threads import map_threads
from rescorer.features.encoded import (
    HIDDEN,
    EncoderFrontEnd,
    hidden_states,
    interpolated,
    rows_at,
    state_times,
)
from rescorer.features.frames import FRAME_RATE
from rescorer.features.noise import NoiseSource
from rescorer.features.perturbation import perturbed_waveform
from rescorer.features.recording import Recording
from rescorer.features.whisper import STATE_RATE, WhisperEncoder

_STATISTICS_FRAMES = 120 * FRAME_RATE
_DISCRIMINANT_FRAMES = 150_000
_PIECE_SECONDS = (2, 10)


class Encoding:
    """Encodes recordings into `file`, at 26 kB a second for Whisper-base."""

    def __init__(
        self, encoder: WhisperEncoder, front_end: EncoderFrontEnd, file: IO[bytes]
    ) -> None:
        self.encoder, self.front_end = encoder, front_end
        self._file, self._lock = file, threading.Lock()

    def encoded(self, recording: Recording) -> Recording:
        """The recording with the encoder's streams."""
        return self._with(recording, hidden_states(self.encoder, recording.load(), recording.rate))

    def perturbed(
        self, recording: Recording, noises: Sequence[NoiseSource], rng: np.random.Generator
    ) -> Recording:
        """The recording with the streams of a perturbed waveform, at the original's times.

        It is encoded in pieces, so that long sentences also train for short commands.
        """
        samples, speed = perturbed_waveform(recording.load(), recording.rate, noises, rng)
        longest = int(STATE_RATE * np.exp(rng.uniform(*np.log(_PIECE_SECONDS))))
        states = hidden_states(self.encoder, samples, recording.rate, longest)
        times = np.arange(len(recording) * STATE_RATE // FRAME_RATE + 1) / speed
        return self._with(recording, interpolated(states, times))

    def with_discriminants(self, examples: Sequence[Example]) -> list[Example]:
        """Find the discriminants of the HMM states, and give all recordings the stream of them."""
        step = sum(len(each.versions[0]) for each in examples) // _DISCRIMINANT_FRAMES + 1
        rows, labels = [], []
        for number, example in enumerate(examples):
            copies, states = (*example.versions, *example.perturbed), example.alignment.states
            frames = np.flatnonzero(states >= 0)[number % step :: step]
            hidden = replace(copies[number % len(copies)]).stream(HIDDEN)
            rows.append(rows_at(hidden, state_times(frames)))
            labels.append(states[frames])
        self.front_end = self.front_end.with_discriminants(rows, labels)

        def updated(recordings: Sequence[Recording]) -> list[Recording]:
            return [
                replace(r, streams=self.front_end.streams(r.streams[HIDDEN])) for r in recordings
            ]

        return [
            replace(each, versions=updated(each.versions), perturbed=updated(each.perturbed))
            for each in examples
        ]

    def _with(self, recording: Recording, states: Floats) -> Recording:
        codes = self.front_end.quantised(states)
        try:
            with self._lock:
                start = self._file.seek(0, 2)
                self._file.write(codes.data)
                self._file.flush()
        except OSError as error:
            problem = f"has no room for the encoder's output ({error.strerror}); set TMPDIR"
            raise RescoreError(problem, tempfile.gettempdir()) from None
        return replace(
            recording, streams=self.front_end.streams(partial(self._read, start, codes.shape))
        )

    def _read(self, start: int, shape: tuple[int, ...], _: Recording) -> Ints:
        with self._lock:
            self._file.seek(start)
            return np.frombuffer(self._file.read(shape[0] * shape[1]), np.int8).reshape(shape)


def sample_of_states(encoder: WhisperEncoder, recordings: Sequence[Recording]) -> Floats:
    """The hidden states of about two minutes, from all over the corpus."""
    chosen = recordings[:: sum(map(len, recordings)) // _STATISTICS_FRAMES + 1]
    return np.concatenate(map_threads(lambda r: hidden_states(encoder, r.load(), r.rate), chosen))
