"""The *state* scorer: a kernel machine that tells, frame by frame, tied triphone states apart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from rescorer.alignment.aligner import NOISY_DB, SLACK
from rescorer.alignment.training_set import Example, TrainingSet
from rescorer.core.arrays import Floats, Ints
from rescorer.core.linear import Linear, QuickLinear
from rescorer.features.cepstra import mfcc
from rescorer.features.recording import Recording
from rescorer.hmm.models import STATES
from rescorer.hmm.tying import tie_states
from rescorer.scorers.base import Arrays
from rescorer.scorers.state_inputs import (
    CEPSTRAL_WIDTH,
    CepstralWindow,
    Features,
    HiddenState,
    StateInput,
)
from rescorer.scorers.trellis import AligningScorer
from rescorer.svm.softmax import KernelSoftmax, Logits, adapt_softmax, fit_softmax

_PRIOR_WEIGHT = 0.5  # The share of a state's log prior that is taken out of its posterior.
_BLOCK = 8192
_NOISY_SLACK = 20

_BATCH = 512
_FEWEST_STEPS = 300
_ADAPTATION_PASSES = 4
_MAX_SHOWN = 16_000_000  # Frames that training looks at in all, and so a bound on its time.
_POOL = 1_500_000  # Frames that are shuffled together, and so a bound on its memory.
_PAUSE_SHARE = 1 / 3
_INPUTS = {False: CepstralWindow(), True: HiddenState()}


@dataclass(frozen=True, eq=False)
class StateScorer(AligningScorer):
    """`table[left, HMM state, right]` is a tied state, and so one of the machine's classes."""

    table: Ints
    machine: KernelSoftmax
    is_encoded: bool

    weight = 0.13
    cost = None
    slack = SLACK
    most_mismatch = 0.3  # On development speech, 99% of the right recordings lie below this.

    @classmethod
    def train_roughly(cls, data: TrainingSet) -> Self:
        return cls.train(data, rough=True)

    @classmethod
    def train(cls, data: TrainingSet, *, rough: bool = False) -> Self:
        """The machine grows with the data. One that is there to start from is adapted instead."""
        rng, start = data.rng(), data.start.get("state")
        source = _INPUTS[data.is_encoded]
        contexts = [_contexts(data, example) for example in data.examples]
        frames = sum(map(len, contexts))
        leaves = int(np.clip(frames / 700, 200, 1500))
        table = start.table if start else _tied_states(data, contexts, leaves)
        labels = [np.where(rows[:, 1] < 0, -1, table[*rows.T]) for rows in contexts]
        counts = np.bincount(np.concatenate(labels) + 1, minlength=table.max() + 2)[1:] + 1.0
        counts[:STATES] *= _PAUSE_SHARE
        priors = counts / counts.sum()
        shift = np.float32(_PRIOR_WEIGHT * np.log(priors))

        passes = _ADAPTATION_PASSES if start else source.passes
        steps = int(min(passes * counts.sum(), _MAX_SHOWN)) // _BATCH
        size = 256 * int(np.clip(frames / source.frames_a_vector / 256, 2, 12))
        if rough:
            steps, size = steps // 7, min(size, 1024)
        steps = max(steps, _FEWEST_STEPS)
        sample = next(_batches(source, data.examples, labels, 50_000, rng))
        batches = _batches(source, data.examples, labels, _BATCH, rng)
        if start:
            machine = replace(start.machine, biases=start.machine.biases + shift)
            machine = adapt_softmax(machine, sample[0], batches, steps)
        else:
            shape = (80, size, 96) if size <= 1024 else (128, size, 192)
            machine = fit_softmax(sample, batches, steps, priors, shape, rng)
        return cls(table, replace(machine, biases=machine.biases - shift), data.is_encoded)

    def slack_in(self, recording: Recording) -> int:
        """In noise a recognizer's boundaries are further off, and an encoder still finds them."""
        is_noisy = self.is_encoded and recording.noise.snr_db < NOISY_DB
        return _NOISY_SLACK if is_noisy else self.slack

    def frame_scores(self, recording: Recording) -> Floats:
        source = _INPUTS[self.is_encoded]
        features, places = source.features(recording)
        scores = np.empty((len(places), len(self.machine.biases)), np.float32)
        for first in range(0, len(places), _BLOCK):
            block = slice(first, first + _BLOCK)
            scores[block] = self._logits(source.rows(features, places[block], None))
        return scores

    def columns(self, left: Ints, phone: Ints, right: Ints) -> Ints:
        return self.table[left[:, None], super().columns(left, phone, right), right[:, None]]

    def to_arrays(self) -> Arrays:
        parts = {field.name: getattr(self.machine, field.name) for field in fields(self.machine)}
        if self.is_encoded:  # Half precision moves no score by more than a few thousandths.
            parts = {name: values.astype(np.float16) for name, values in parts.items()}
        return {"table": self.table, **parts} | (
            {"encoded": np.array(len(self.machine.projection))} if self.is_encoded else {}
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays, n_phones: int) -> Self:
        parts = (np.asarray(arrays[field.name], np.float32) for field in fields(KernelSoftmax))
        table, machine = np.asarray(arrays["table"], np.int16), KernelSoftmax(*parts)
        width = int(arrays.get("encoded", CEPSTRAL_WIDTH))
        classes = Logits(machine)(np.zeros((1, width), np.float32)).shape[1]
        shape = (n_phones, STATES * n_phones, n_phones)
        if table.shape != shape or not 0 <= table.min() <= table.max() < classes:
            raise ValueError("the table of tied states does not fit the phones")
        return cls(table, machine, "encoded" in arrays)

    @cached_property
    def _logits(self) -> Logits:
        """Beside the encoder's rounding, that of the machine's own products is small."""
        return Logits(self.machine, QuickLinear if self.is_encoded else Linear)


def _contexts(data: TrainingSet, example: Example) -> Ints:
    """Each frame's left neighbour, state and right neighbour. The state is -1 if unknown."""
    states, segments = example.alignment.states, data.segments(example)
    contexts = np.zeros((len(states), 3), np.int16)
    contexts[:, 1] = states
    sides = np.column_stack([segments.left, segments.right])
    contexts[states >= 0, ::2] = np.repeat(sides, segments.end - segments.start, axis=0)
    return contexts


def _pool(examples: Sequence[Example], rng: np.random.Generator) -> Ints:
    order = rng.permutation(len(examples))
    frames = np.cumsum([len(examples[number].versions[0]) for number in order])
    return order[: np.searchsorted(frames, _POOL) + 1]


def _tied_states(data: TrainingSet, contexts: Sequence[Ints], leaves: int) -> Ints:
    chosen = _pool(data.examples, data.rng())
    features = np.concatenate([mfcc(data.examples[n].versions[0].spectra) for n in chosen])
    rows = np.concatenate([contexts[n] for n in chosen])
    known = rows[:, 1] >= 0
    return tie_states(features[known], rows[known], data.n_phones, leaves)


def _batches(
    source: StateInput,
    examples: Sequence[Example],
    labels: Sequence[Ints],
    size: int,
    rng: np.random.Generator,
) -> Iterator[tuple[Floats, Ints]]:
    """Shuffled frames without end. Each pass perturbs every utterance anew."""
    while True:
        features, places, targets = _joined(source, examples, labels, rng)
        wanted = (targets >= STATES) | ((targets >= 0) & (rng.random(len(targets)) < _PAUSE_SHARE))
        order = rng.permutation(np.flatnonzero(wanted))
        for frames in np.array_split(order, max(len(order) // size, 1)):
            yield source.rows(features, places[frames], rng), targets[frames]


def _joined(
    source: StateInput,
    examples: Sequence[Example],
    labels: Sequence[Ints],
    rng: np.random.Generator,
) -> tuple[Features, Features, Ints]:
    """The features, places and labels of perturbed copies of one pool, end to end."""
    parts, length = [], 0
    for number in _pool(examples, rng):
        recording, origins = source.draw(examples[number], rng)
        features, places = source.features(recording)
        parts.append((features, places + length, labels[number][origins]))
        length += len(features)
    features, places, targets = map(np.concatenate, zip(*parts, strict=True))
    return features, places, targets
