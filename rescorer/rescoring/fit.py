"""Whether a recording is the one that a lattice was decoded from."""

import numpy as np

from rescorer.core.errors import RescoreError
from rescorer.features.frames import to_frames, to_seconds
from rescorer.features.recording import Recording
from rescorer.lattice.columns import columns_of
from rescorer.lattice.graph import Lattice
from rescorer.lattice.paths import best_path
from rescorer.rescoring.model import Model
from rescorer.rescoring.weights import ColumnWeights
from rescorer.scorers.trellis import AligningScorer

_SHORTFALL = 0.1
"""Seconds by which audio may end before its lattice: recognizers round and pad."""
_EXCESS, _OPEN_EXCESS = (3.0, 0.3), (10.0, 1.2)
"""Seconds of audio, and of speech, that may follow a lattice's end, and an open-ended one's."""


def check_duration(lattice: Lattice, recording: Recording) -> None:
    """Refuse a recording unless it is as long as the lattice."""
    duration, needed = len(recording.samples) / recording.rate, float(lattice.times[-1])
    most, most_speech = _OPEN_EXCESS if lattice.open_ended else _EXCESS
    speech = to_seconds(recording.loud[to_frames(needed) :].sum())
    if not -_SHORTFALL <= duration - needed <= most or speech > most_speech:
        raise RescoreError(
            f"lasts {duration:.2f} s, but the lattice of {lattice.name} ends at {needed:.2f} s; "
            "give the very audio that was decoded"
        )


def fits(scored: Lattice, recording: Recording, model: Model, weights: ColumnWeights) -> bool:
    """Whether the audio could be that of the best path. With the monophones, only silence shows."""
    if not (loud := np.count_nonzero(recording.loud)):
        return not scored.is_word[best_path(scored)].any()
    columns = columns_of(scored)
    path = best_path(scored, weights.combine(columns))
    return all(
        columns[name][path].sum() >= scorer.worst_fit * loud
        for name, scorer in model.scorers.items()
        if name in columns and isinstance(scorer, AligningScorer)
    )
