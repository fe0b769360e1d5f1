"""Bringing a lattice into step with its recording."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rescorer.core.arrays import Floats, Seconds
from rescorer.core.errors import RescoreError
from rescorer.features.frames import to_frames, to_seconds
from rescorer.features.recording import Recording
from rescorer.lattice.graph import Lattice
from rescorer.lattice.graph_scores import ASSUMED_SCALE
from rescorer.lattice.paths import best_path

_SHORTFALL = 0.1
"""Seconds by which audio may end before its lattice: recognizers round and pad."""
_EXCESS, _OPEN_EXCESS = (3.0, 0.3), (10.0, 1.2)
"""Seconds of audio, and of speech, that may follow a lattice's end, and an open-ended one's."""
_SUBSAMPLING = (3, 4, 1 / 3)
"""By how much times are off if the frame shift was not told to the program that wrote them."""
_UNSCALED_CHAIN = 8.0
"""A chain model's best path gains 1 to 5 nats a frame, and ten times that after Kaldi's recipes."""


def excerpt(
    lattice: Lattice, channels: Floats, rate: int, start: Seconds
) -> tuple[Lattice, Floats, Seconds]:
    """Cut (channels, samples) that begin at `start` to an excerpt's span, and count from there.

    Returns the lattice, the samples, and the time at which both now begin.
    """
    stop, spoken = start + channels.shape[1] / rate, lattice.times[1:-1]
    if len(spoken) and (spoken.max() > stop + _SHORTFALL or spoken.min() < start - _SHORTFALL):
        raise RescoreError(
            f"lasts from {start:.2f} to {stop:.2f} s, but the words of {lattice.name} from "
            f"{spoken.min():.2f} to {spoken.max():.2f} s; give the very audio that was decoded"
        )
    times = lattice.times.clip(start, stop)
    first, last = np.rint((times[[0, -1]] - start) * rate).astype(int)
    return replace(lattice, times=times - times[0]), channels[:, first:last], float(times[0])


def in_step(lattice: Lattice, recordings: Sequence[Recording]) -> Lattice:
    """The lattice, at the frame rate that makes it as long as the audio. Refuses if none does."""
    duration, needed = len(recordings[0].samples) / recordings[0].rate, float(lattice.times[-1])
    most, most_speech = _OPEN_EXCESS if lattice.open_ended else _EXCESS
    speech = min(to_seconds(each.loud[to_frames(needed) :].sum()) for each in recordings)
    if not lattice.open_ended and (speech > _SHORTFALL or duration < needed - _SHORTFALL):
        for factor in _SUBSAMPLING:
            if abs(duration - factor * needed) <= _SHORTFALL / 2 < abs(duration - needed):
                lattice = _as_chain(lattice) if factor > 1 else lattice
                return replace(lattice, times=factor * lattice.times)
    if not -_SHORTFALL <= duration - needed <= most or speech > most_speech:
        raise RescoreError(
            f"lasts {duration:.2f} s, but the lattice of {lattice.name} ends at {needed:.2f} s; "
            "give the very audio that was decoded"
        )
    return lattice


def _as_chain(lattice: Lattice) -> Lattice:
    """Frames are subsampled, so the model is a chain model. Unscaled, its LM weight is 1."""
    frames = to_frames(lattice.times[-1])
    gain = lattice.scores["acoustic"][best_path(lattice)].sum()
    if ASSUMED_SCALE in lattice.comments and 0 < gain < _UNSCALED_CHAIN * frames:
        return replace(lattice, scales=replace(lattice.scales, lm=1.0))
    return lattice
