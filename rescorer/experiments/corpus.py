"""A corpus with timed phones, split by speaker into training, development and test sets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.formats.audio import Audio, read_audio
from rescorer.report.printer import Cell, Table

type Labels = NDArray[np.str_]
type Progress = Callable[[str], Any]
"""Called with the name of each step, before it starts."""

HELD_OUT = 0.15
"""The share of the speakers for development, and for the test where none are named."""


@dataclass(frozen=True, eq=False)
class Labelled:
    """An utterance and its phones in order: `labels`, `starts` and `ends` (s) are (n,) each."""

    audio: Audio
    speaker: str
    labels: Labels
    starts: Floats
    ends: Floats


class Picked(NamedTuple):
    """A recording's samples, and the labels and middles (s) of some of its phones."""

    samples: Floats
    labels: Labels
    centres: Floats


@dataclass(frozen=True)
class SplitCorpus:
    """Three sets of recordings, to be read at `rate`. A phone counts as its `scored_as`, if any."""

    train: Sequence[Labelled]
    dev: Sequence[Labelled]
    test: Sequence[Labelled]
    rate: int
    scored_as: Mapping[str, str] = frozendict()
    unaligned: int = 0

    @property
    def phones(self) -> set[str]:
        """The labels in use."""
        recordings = (*self.train, *self.dev, *self.test)
        return {label for recording in recordings for label in recording.labels.tolist()}

    def pick(self, recordings: Sequence[Labelled], limit: int) -> list[Picked]:
        """Read a seeded sample of at most `limit` phones."""
        sizes = [len(recording.labels) for recording in recordings]
        chosen = np.random.default_rng(0).permutation(sum(sizes)) < limit
        masks = np.split(chosen, np.cumsum(sizes)[:-1])
        return [
            Picked(read_audio(r.audio, self.rate), r.labels[mask], (r.starts + r.ends)[mask] / 2)
            for r, mask in zip(recordings, masks, strict=True)
            if mask.any()
        ]

    def scored(self, labels: Labels) -> Labels:
        """Return the classes by which errors are counted."""
        names, places = np.unique(labels, return_inverse=True)
        return np.array([self.scored_as.get(name, name) for name in names], str)[places]

    def sizes(self) -> Table:
        """Tabulate the sizes of the three sets."""
        sets = {"Training": self.train, "Development": self.dev, "Test": self.test}
        rows: list[list[Cell]] = [
            [name, len({r.speaker for r in part}), len(part), sum(len(r.labels) for r in part)]
            for name, part in sets.items()
        ]
        lost = f", less {self.unaligned} utterance(s) that could not be aligned"
        title = f"The corpus at {self.rate:,} Hz{lost if self.unaligned else ''}"
        return Table("corpus", title, ["Set", "Speakers", "Utterances", "Phones"], rows)


def hold_out(recordings: Sequence[Labelled]) -> tuple[list[Labelled], list[Labelled]]:
    """Return the kept and the held-out recordings: by speaker, or by utterance if there is one."""
    keys = [recording.speaker for recording in recordings]
    if len(set(keys)) < 2:
        keys = [str(place) for place in range(len(recordings))]
    names = sorted(set(keys))
    if len(names) < 2:
        raise RescoreError("too few labelled utterances to train, tune and test; give more")
    count = max(1, round(HELD_OUT * len(names)))
    held = set(np.random.default_rng(0).choice(names, count, replace=False))
    pairs = list(zip(recordings, keys, strict=True))
    return [r for r, key in pairs if key not in held], [r for r, key in pairs if key in held]
