"""Whether a recording is as long as its lattice."""

from collections.abc import Sequence
from dataclasses import replace

from rescorer.core.errors import RescoreError
from rescorer.features.frames import to_frames, to_seconds
from rescorer.features.recording import Recording
from rescorer.lattice.graph import Lattice

_SHORTFALL = 0.1
"""Seconds by which audio may end before its lattice: recognizers round and pad."""
_EXCESS, _OPEN_EXCESS = (3.0, 0.3), (10.0, 1.2)
"""Seconds of audio, and of speech, that may follow a lattice's end, and an open-ended one's."""
_SUBSAMPLING = (3, 4, 1 / 3)
"""By how much times are off if the frame shift was not told to the program that wrote them."""


def in_step(lattice: Lattice, recordings: Sequence[Recording]) -> Lattice:
    """The lattice, at the frame rate that makes it as long as the audio. Refuses if none does."""
    duration, needed = len(recordings[0].samples) / recordings[0].rate, float(lattice.times[-1])
    most, most_speech = _OPEN_EXCESS if lattice.open_ended else _EXCESS
    speech = min(to_seconds(each.loud[to_frames(needed) :].sum()) for each in recordings)
    if not lattice.open_ended and (speech > _SHORTFALL or duration < needed - _SHORTFALL):
        for factor in _SUBSAMPLING:
            if abs(duration - factor * needed) <= _SHORTFALL / 2 < abs(duration - needed):
                return replace(lattice, times=factor * lattice.times)
    if not -_SHORTFALL <= duration - needed <= most or speech > most_speech:
        raise RescoreError(
            f"lasts {duration:.2f} s, but the lattice of {lattice.name} ends at {needed:.2f} s; "
            "give the very audio that was decoded"
        )
    return lattice
