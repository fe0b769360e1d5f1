"""Finding the times of an N-best list that came without any."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rescorer.alignment.aligner import Aligner
from rescorer.alignment.cutting import ArcPronunciations
from rescorer.alignment.lexicon import Lexicon
from rescorer.alignment.placing import retime_widely
from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.features.frames import FRAME_RATE, to_seconds
from rescorer.features.recording import Recording
from rescorer.hmm.forced import Transcript
from rescorer.lattice.graph import Lattice

_WINDOW = 30 * FRAME_RATE
_MOST_ARCS = 3000  # Far more than a window holds.


def with_times(
    lattice: Lattice, recording: Recording, lexicon: Lexicon, aligner: Aligner
) -> Lattice:
    """Align the path that fits best, lay the other nodes between its own, and then align every arc.

    The nodes must be in the order of the times that they lack.
    """
    trellis = aligner.trellis(recording)
    nodes, times = np.transpose(
        [
            (0, 0),
            *_boundaries(lattice, trellis, lexicon, aligner),
            (lattice.n_nodes - 1, len(trellis)),
        ]
    )
    frames = np.interp(np.arange(lattice.n_nodes), nodes, times).astype(np.int64)
    frames[0] = 0
    rough = replace(lattice, times=to_seconds(frames))
    chains = ArcPronunciations.of(rough, lexicon, aligner).chains
    timing = retime_widely(lattice, frames, np.zeros(lattice.n_arcs), trellis, chains)
    return replace(lattice, times=to_seconds(timing.nodes))


def _boundaries(
    lattice: Lattice, trellis: Floats, lexicon: Lexicon, aligner: Aligner
) -> Iterator[tuple[int, int]]:
    """Yield the node and the frame at which each word of the best-fitting path starts and ends.

    A long recording goes window by window, of which the last third is aligned again with the next.
    """
    pronounced = lexicon.pronounce(lattice.vocabulary)
    words = [pronounced[w] if lattice.printed[w] else None for w in lattice.word.tolist()]
    arcs = list(zip(lattice.source.tolist(), lattice.target.tolist(), words, strict=True))
    node = start = 0
    while True:
        first, is_last = np.searchsorted(lattice.target, node + 1), start + _WINDOW >= len(trellis)
        ahead = arcs[first : None if is_last else first + _MOST_ARCS]
        transcript = Transcript.of_graph([(a - node, b - node, word) for a, b, word in ahead])
        found = (transcript if is_last else transcript.open_ended()).align(
            trellis[start : start + _WINDOW], lexicon.models.stay, aligner.columns
        )
        if found is None:
            raise RescoreError("its words do not fit into the audio; give their times (SetWords)")
        done, kept = 0, _WINDOW if is_last else 2 * _WINDOW // 3
        path = np.unique(found.words[found.words >= 0])
        for arc, (begin, end) in zip(path.tolist(), found.word_edges.tolist(), strict=True):
            if end > kept:
                kept = begin
                break
            yield ahead[arc][0], start + begin
            yield (node := ahead[arc][1]), start + (done := end)
        if is_last:
            return
        start += done or kept or _WINDOW // 3
