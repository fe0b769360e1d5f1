"""Placing a lattice's arcs in the audio, and judging whether they are there at all.

Node times are not always word boundaries: Kaldi's are not until `lattice-align-words` has run.
The paths are still right, so the aligner then finds the boundaries itself, within a wide window.
"""

from dataclasses import dataclass, replace

import numpy as np

from rescorer.alignment.aligner import Aligner
from rescorer.alignment.mismatch import path_mismatch
from rescorer.alignment.timing import MAX_SLACK, Chains, Timing, retime
from rescorer.core.arrays import Floats, Ints
from rescorer.core.jit import compiled
from rescorer.features.frames import to_frames, to_seconds
from rescorer.features.recording import Recording
from rescorer.lattice.graph import Lattice
from rescorer.lattice.paths import best_path

_ALIGNER_WEIGHT = 0.15  # Against the first pass, while boundaries are placed.
_LEAST_GAIN = 0.25  # Nats a frame.


@dataclass(frozen=True, eq=False)
class Placing:
    """The arcs' timing; the best path's `mismatch`; and the nodes' times, corrected if need be."""

    timing: Timing
    mismatch: float
    times: Floats


def place_arcs(
    lattice: Lattice, first_pass: Floats, recording: Recording, chains: Chains, aligner: Aligner
) -> Placing:
    """Times are wrong if the first pass's words fit better elsewhere than any path does at them.

    They are also wrong if they give one of those words no time.
    """
    trellis, slack = aligner.trellis(recording), aligner.slack_in(recording)
    frames = np.minimum(to_frames(lattice.times), len(trellis))
    frames[-1] = len(trellis)
    others, first = first_pass / _ALIGNER_WEIGHT, best_path(lattice, first_pass)

    def path_for(timing: Timing) -> Ints:
        """A path of pauses alone would fit any silence."""
        path = best_path(lattice, first_pass + aligner.weight * (timing.score + timing.shift))
        return path if lattice.is_word[path].any() else first

    timing, times = retime(lattice, frames, others, trellis, chains, slack), lattice.times
    to_beat = float(timing.score[path_for(timing)].sum()) + _LEAST_GAIN * len(trellis)
    if (lattice.is_word & (lattice.starts == lattice.ends))[first].any():
        to_beat = -np.inf
    if aligner.weight and to_beat < 0:
        score, apart = _anywhere(lattice, frames, first, trellis, chains)
        if score > to_beat and apart <= aligner.most_mismatch:
            timing = retime_widely(lattice, frames, others, trellis, chains)
            times = to_seconds(timing.nodes)
    return Placing(timing, path_mismatch(path_for(timing), timing, chains, trellis), times)


def _anywhere(
    lattice: Lattice, frames: Ints, path: Ints, trellis: Floats, chains: Chains
) -> tuple[float, float]:
    """One path's score and mismatch, with the wide window."""
    nodes, places = np.append(0, lattice.target[path]), np.arange(len(path))
    line = lattice.take(path, places, places + 1, lattice.times[nodes])
    own = replace(chains, firsts=chains.firsts[path], counts=chains.counts[path])
    timing = retime_widely(line, frames[nodes], np.zeros(len(path)), trellis, own)
    return float(timing.score.sum()), path_mismatch(places, timing, own, trellis)


def retime_widely(
    lattice: Lattice, frames: Ints, others: Floats, trellis: Floats, chains: Chains
) -> Timing:
    """As `retime`, once nodes are far enough apart to give each state of each arc a frame."""
    sizes = np.append(np.diff(chains.offsets), 0)[np.where(chains.counts, chains.firsts, -1)]
    timing = retime(lattice, _apart(lattice, frames, sizes), others, trellis, chains, MAX_SLACK)
    return replace(timing, nodes=_apart(lattice, timing.nodes, np.minimum(sizes, 1)))


def in_order(lattice: Lattice, times: Floats) -> Floats:
    """Corrected times, moved so that no arc ends before it starts."""
    if (times[lattice.source] <= times[lattice.target]).all():
        return times
    return to_seconds(_apart(lattice, to_frames(times), np.zeros(lattice.n_arcs, np.int64)))


def _apart(lattice: Lattice, frames: Ints, sizes: Ints) -> Ints:
    _push_apart(moved := frames.copy(), lattice.source, lattice.target, sizes)
    return moved


@compiled
def _push_apart(frames: Ints, source: Ints, target: Ints, sizes: Ints) -> None:
    last = frames[-1]
    for arc in range(len(source)):
        frames[target[arc]] = min(max(frames[target[arc]], frames[source[arc]] + sizes[arc]), last)
    for arc in range(len(source) - 1, -1, -1):
        frames[source[arc]] = max(min(frames[source[arc]], frames[target[arc]] - sizes[arc]), 0)
