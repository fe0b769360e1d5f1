"""Kaldi's graph scores, which hold more than a language model's.

A path's l= sums the log probabilities of its words, its pronunciations, its optional silences and
its HMM transitions. Determinization has moved these along the path, so no arc shows which is
which: only the decoding graph's own language model can be taken out, as `lmrescore.sh` does.
"""

from dataclasses import replace

from rescorer.lattice.graph import Lattice
lazy from rescorer.lattice.expansion import apply_lm
lazy from rescorer.lattice.ngram import NGramModel

GRAPH_SCORES = "l= holds Kaldi's graph scores."
"""The comment that marks such a lattice, also once it has been written."""
ASSUMED_SCALE = "The LM scale is assumed."
"""The comment of a lattice from an archive, if nothing has said how it was decoded."""
KALDI_LM_SCALE = 10.0
"""Kaldi's usual weight. Its recipes scale a chain model's acoustic scores up to suit it."""


def has_graph_scores(lattice: Lattice) -> bool:
    return GRAPH_SCORES in lattice.comments


def without_comment(lattice: Lattice, comment: str) -> Lattice:
    return replace(lattice, comments=tuple(c for c in lattice.comments if c != comment))


def split_graph_scores(lattice: Lattice, model: NGramModel | None) -> Lattice:
    """Leave `model`'s part in the LM scores, and move the rest to the pronunciation scores.

    Every path keeps its score. Without a model, all counts as the LM's.
    """
    lattice = without_comment(lattice, GRAPH_SCORES)
    scales = lattice.scales
    if model is None or scales.lm == 0:
        return lattice
    lattice = apply_lm(lattice.with_scores(graph=lattice.scores["lm"]), model)
    scores = dict(lattice.scores)
    own = scores.get("pronunciation", 0.0) * scales.pronunciation / scales.lm
    scores["pronunciation"] = own + scores.pop("graph") - scores["lm"]
    return replace(lattice, scores=scores, scales=replace(scales, pronunciation=scales.lm))
