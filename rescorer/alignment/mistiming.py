"""Lattices whose node times are not their words' boundaries, as Kaldi's are until it aligns them.

Their paths are still right, so the aligner finds the boundaries itself, within a wide window.
"""

from dataclasses import replace

import numpy as np

from rescorer.alignment.timing import MAX_SLACK, Chains, retime
from rescorer.core.arrays import Floats, Ints
from rescorer.core.jit import compiled
from rescorer.lattice.graph import Lattice

_LEAST_GAIN = 0.25  # Nats a frame.


def windows(
    lattice: Lattice, frames: Ints, path: Ints, trellis: Floats, chains: Chains, slack: int
) -> tuple[Ints, int]:
    """The `frames` and `slack` to `retime` with: those given, unless `path` needs other times."""
    nodes, places = np.append(0, lattice.target[path]), np.arange(len(path))
    line = lattice.take(path, places, places + 1, lattice.times[nodes])
    own = replace(chains, firsts=chains.firsts[path], counts=chains.counts[path])
    near, far = (
        retime(line, at, np.zeros(len(path)), trellis, own, reach).score.sum()
        for at, reach in ((frames[nodes], slack), (_roomy(line, frames[nodes], own), MAX_SLACK))
    )
    if far - near < _LEAST_GAIN * len(trellis):
        return frames, slack
    return _roomy(lattice, frames, chains), MAX_SLACK


def _roomy(lattice: Lattice, frames: Ints, chains: Chains) -> Ints:
    """Move nodes as little as gives each arc a frame for every state, where there is room."""
    sizes = np.append(np.diff(chains.offsets), 0)[np.where(chains.counts, chains.firsts, -1)]
    _push_apart(moved := frames.copy(), lattice.source, lattice.target, sizes)
    return moved


@compiled
def _push_apart(frames: Ints, source: Ints, target: Ints, sizes: Ints) -> None:
    last = frames[-1]
    for arc in range(len(source)):
        frames[target[arc]] = min(max(frames[target[arc]], frames[source[arc]] + sizes[arc]), last)
    for arc in range(len(source) - 1, -1, -1):
        frames[source[arc]] = max(min(frames[source[arc]], frames[target[arc]] - sizes[arc]), 0)
