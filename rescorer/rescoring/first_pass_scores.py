"""The columns that every lattice has: the recognizer's scores, and counts of words and pauses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rescorer.features.recording import Recording
from rescorer.lattice.columns import with_columns
from rescorer.lattice.graph import Lattice
from rescorer.rescoring.source import COUNT, Prior, Scored, ScoreSource

ACOUSTIC, LM, WORDS, PAUSES = "acoustic", "lm", "words", "pauses"

_SCORE = Prior(1.0, 0.5, least=0.05)
_PRIORS = frozendict({ACOUSTIC: _SCORE, LM: _SCORE, WORDS: COUNT, PAUSES: COUNT})
_USUAL_LM_SCALE = 10.0

BASELINE: frozendict[str, float] = frozendict(
    {name: prior.weight for name, prior in _PRIORS.items()}
)
"""The weights that leave the recognizer's ranking as it is."""


class FirstPassScores(ScoreSource):
    """The scores are in nats, and the word penalty goes with the acoustic one."""

    def priors(self, names: Sequence[str]) -> Mapping[str, Prior]:
        return _PRIORS

    def score(self, lattice: Lattice, recording: Recording, names: Sequence[str]) -> Scored:
        unit = score_unit(lattice)
        acoustic = lattice.arc_scores(replace(lattice.scales, lm=0.0, pronunciation=0.0))
        columns = {
            ACOUSTIC: acoustic / unit,
            LM: (lattice.arc_scores() - acoustic) / unit,
            WORDS: lattice.is_word.astype(float),
            PAUSES: (~lattice.is_word & (lattice.ends > lattice.starts)).astype(float),
        }
        return Scored(with_columns(lattice, columns))


def score_unit(lattice: Lattice) -> float:
    """How much of the recognizer's score is one nat of probability.

    That is its LM scale, by the field's convention. A lattice that has neither LM scores nor an LM
    scale holds plain acoustic likelihoods, whose differences are about ten times too large.
    """
    scales = lattice.scales
    if scales.lm > 1 or (scales.lm > 0 and np.any(lattice.scores.get("lm", 0))):
        return scales.lm
    return _USUAL_LM_SCALE * (scales.acoustic or 1)
