"""Whether a recording holds some words, by a comparison within that recording.

Noise, an accent or a narrow band lower the scores of the right words, but they lower those of the
same states at other moments too. So the one is measured against the other.
"""

import numpy as np

from rescorer.alignment.aligner import Aligner
from rescorer.alignment.timing import Chains, Timing
from rescorer.core.arrays import Bools, Floats, Ints, ragged_rows
from rescorer.features.recording import Recording
from rescorer.hmm.forced import UNKNOWN, ForcedAlignment, neighbours
from rescorer.hmm.models import SILENCE

_SPEECH = -2.0  # A frame is speech if silence scores less than this in it.
_DOUBT = 100.0  # Nats, so that a few frames prove nothing.


def mismatch(score: float, states: Ints, trellis: Floats, judged: Bools) -> float:
    """The `score` of aligned `states`, over their score if each frame of speech had any of them.

    It is 0 where every frame has its best state. Only the `judged` frames count.
    """
    shares = np.bincount(states, minlength=trellis.shape[1]) / np.float32(max(len(states), 1))
    by_chance = (trellis @ shares.astype(np.float32))[judged & (trellis[:, SILENCE] < _SPEECH)]
    return float(score / (by_chance.sum(dtype=float) - _DOUBT)) if len(states) else 0.0


def path_mismatch(path: Ints, timing: Timing, chains: Chains, trellis: Floats) -> float:
    """The `mismatch` of a lattice's path."""
    is_known, judged = timing.chain[path] >= 0, np.ones(len(trellis), bool)
    for arc in path[~is_known]:
        judged[timing.start[arc] : timing.end[arc]] = False
    states = chains.states[ragged_rows(chains.offsets, timing.chain[path[is_known]])[0]]
    return mismatch(float(timing.score[path[is_known]].sum()), states, trellis, judged)


def forced_mismatch(found: ForcedAlignment, recording: Recording, aligner: Aligner) -> float:
    """The `mismatch` of a transcript."""
    left, right = neighbours(found.phones, np.diff(found.words, prepend=-2) != 0)
    states, trellis = aligner.states(left, found.phones, right), aligner.trellis(recording)
    scores = trellis[np.arange(len(trellis)), np.repeat(states.ravel(), np.diff(found.edges))]
    known = np.repeat(found.phones != UNKNOWN, found.ends - found.starts)
    return mismatch(scores[known].sum(), states[found.phones > SILENCE].ravel(), trellis, known)
