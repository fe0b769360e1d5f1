"""The Sphinx decoders' lattices, whose nodes hold the times at which words start.

PocketSphinx scores a word on the links that leave its node, and shows its LM only in the
posteriors. Sphinx-4 scores it on the links that enter.
"""

import math
from dataclasses import replace

import numpy as np

from rescorer.core.arrays import Bools, Floats
from rescorer.core.errors import RescoreError
from rescorer.formats.slf.header import Header
from rescorer.formats.slf.origins import SPHINX_START
from rescorer.lattice.graph import Lattice, connect

# The decoder's defaults. Its best path weights the LM by bestpathlw, and log(wip) by that over lw.
# The penalties for silence and fillers are already part of a=.
LM_SCALE = 9.5
WORD_PENALTY = math.log(0.65) * LM_SCALE / 6.5
_ASCALE = 20.0


def with_end_times(lattice: Lattice) -> Lattice:
    """End each of Sphinx-4's words where the next starts, but never before it starts itself."""
    times = np.append(np.full(lattice.n_nodes - 1, np.inf), lattice.times[-1])
    np.minimum.at(times, lattice.source, lattice.ends)
    for source, target in zip(lattice.source.tolist(), lattice.target.tolist(), strict=True):
        times[target] = max(times[target], times[source])
    return replace(lattice, times=times)


def restarts(lattice: Lattice) -> Bools:
    """(arcs,) sentence starts after the first, which PocketSphinx's LM all but forbids."""
    is_start = np.array([word == SPHINX_START for word in lattice.vocabulary])
    return is_start[lattice.word] & (lattice.source > 0)


def finish_pocketsphinx(
    draft: Lattice, start: int, posterior: Floats | None, header: Header, require_lm: bool
) -> Lattice:
    """Connect a draft whose last arc is the end node's word, and give it the decoder's LM."""
    scales = replace(
        draft.scales,
        lm=header.number("lmscale", LM_SCALE),
        word_penalty=header.number("wdpenalty", WORD_PENALTY),
    )
    posterior = np.append(np.ones(draft.n_arcs - 1) if posterior is None else posterior, 1.0)
    lattice = connect(
        replace(draft, scales=scales, open_ended=True).with_scores(p=posterior),
        start,
    )
    scores = dict(lattice.scores)
    posterior = scores.pop("p")
    keep = lattice.connected((posterior > 0) & ~restarts(lattice))
    if not keep.any():
        keep = lattice.connected(posterior > 0)
    if "lm" not in scores and keep.any() and (posterior != 1).any():
        scores["lm"] = _recovered_lm(lattice, posterior)
    elif "lm" not in scores and require_lm and lattice.n_arcs >= lattice.n_nodes:
        raise RescoreError(
            "PocketSphinx wrote no LM scores, and no posteriors to recover them from; give the "
            "model with --lm, or ask the decoder for its hypothesis before saving the lattice"
        )
    lattice = replace(lattice, scores=scores)
    return lattice.select(keep) if keep.any() else lattice


def _recovered_lm(lattice: Lattice, posterior: Floats) -> Floats:
    """Return log P(link | its source) − a/20, whose sum along a path is the LM's, less a constant.

    A node's posterior is the sum over its links on either side. After pruning both sums fall
    short, so the larger is the better estimate.
    """
    posterior = np.maximum(posterior, np.finfo(float).tiny)
    leaving = np.bincount(lattice.source, posterior, lattice.n_nodes)
    entering = np.bincount(lattice.target, posterior, lattice.n_nodes)
    node = np.maximum(leaving, entering)[lattice.source]
    lm = np.log(posterior / node) - lattice.scores["acoustic"] / _ASCALE
    lm[-1] = 0.0
    return lm
