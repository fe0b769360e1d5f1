"""The aligned speech that scorers learn from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rescorer.alignment.segments import Segments
from rescorer.core.arrays import Floats, Ints
from rescorer.core.threads import map_threads
from rescorer.features.encoded import HIDDEN
from rescorer.features.perturbation import warped
from rescorer.features.recording import Recording
from rescorer.hmm.forced import UNKNOWN, ForcedAlignment, neighbours
from rescorer.hmm.models import PhoneModels

FOLDS = 6
"""Speakers are divided into this many folds. Those of fold 0 are held out for calibration."""

_WARP = 1.3  # Mel bands.
_JITTER = 2  # Frames.


@dataclass(frozen=True, eq=False)
class Example:
    """One aligned utterance. `versions` are its recording as given, then copies with noise.

    Spectra are perturbed as they are needed. An encoder is too slow for that, so `perturbed` holds
    the recording with the hidden states of perturbed waveforms. `coarse` is the monophones'
    alignment, which is what scorers meet where no better aligner is in use.
    """

    versions: Sequence[Recording]
    alignment: ForcedAlignment
    fold: int
    perturbed: Sequence[Recording] = ()
    coarse: ForcedAlignment | None = None


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Aligned utterances, and the confusable phones as (P, 2) indices, the most confused first.

    `start` holds another model's scorers of the same phones and streams, by name, to start from.
    """

    phone_models: PhoneModels
    examples: Sequence[Example]
    pairs: Ints
    seed: int = 0
    start: Mapping[str, Any] = frozendict()

    @property
    def n_phones(self) -> int:
        return len(self.phone_models.phones)

    @property
    def is_encoded(self) -> bool:
        """Whether the recordings have an encoder's streams."""
        return HIDDEN in self.examples[0].versions[0].streams

    def rng(self, *stream: int) -> np.random.Generator:
        """A generator that depends on the seed and on `stream` alone."""
        return np.random.default_rng([self.seed, *stream])

    def segments(self, example: Example) -> Segments:
        """An utterance's phones in order, less those of unknown words."""
        alignment = example.alignment
        phones, first = alignment.phones, np.diff(alignment.words, prepend=-2) != 0
        vowel = np.concatenate(([False], self.phone_models.vowels[phones], [False]))
        return Segments(
            phones,
            alignment.starts,
            alignment.ends,
            *neighbours(phones, first),
            after_vowel=vowel[:-2],
            before_vowel=vowel[2:],
            posterior=np.ones(len(phones)),
        )[phones != UNKNOWN]

    def collect(
        self,
        rows: Callable[[Recording, Segments, np.random.Generator], tuple[Floats, Ints]],
        *,
        copies: int,
        limit: int,
    ) -> tuple[Floats, Ints, Ints]:
        """Gather the feature rows and labels that `rows` makes of each utterance, and their folds.

        The first copy is the speech as it is. Each further one has another vocal tract length and
        moved boundaries, and takes the noisy versions in turn. Later copies, and then utterances,
        are left out at random once there are `limit` segments.
        """
        examples = [
            *self.examples,
            *(replace(e, alignment=e.coarse) for e in self.examples if e.coarse),
        ]
        order = self.rng().permutation(len(examples))
        sizes = np.tile([len(examples[i].alignment.phones) for i in order], copies)
        count = int(np.searchsorted(np.cumsum(sizes), limit)) + 1

        def gather(number: int) -> tuple[Floats, Ints, Ints]:
            copy, place = divmod(number, len(order))
            example, rng = examples[order[place]], self.rng(number)
            recording = example.versions[(copy + place) % len(example.versions)]
            segments, warp = self.segments(example), 0.0
            if copy:
                segments, warp = _jittered(segments, len(recording), rng), _WARP * (-1) ** copy
                if example.perturbed and recording is example.versions[0]:
                    recording = example.perturbed[copy % len(example.perturbed)]
            spectra = warped(recording.spectra, warp)
            x, labels = rows(replace(recording, spectra=spectra), segments, rng)
            return x, labels, np.full(len(x), example.fold)

        x, labels, folds = zip(*map_threads(gather, range(min(count, len(sizes)))), strict=True)
        return np.concatenate(x), np.concatenate(labels), np.concatenate(folds)


def _jittered(segments: Segments, frames: int, rng: np.random.Generator) -> Segments:
    reach = np.minimum(_JITTER, (segments.end - segments.start - 1) // 3)
    start, end = rng.integers(-reach, reach + 1, (2, len(segments)))
    return replace(
        segments,
        start=np.maximum(segments.start + start, 0),
        end=np.minimum(segments.end + end, frames),
    )
