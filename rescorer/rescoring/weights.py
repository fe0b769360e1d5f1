"""How an arc's scores combine into one log probability."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from rescorer.core.arrays import Floats
from rescorer.lattice.graph import Lattice
from rescorer.scorers.arcs import PHONES
from rescorer.scorers.base import Scorer

ACOUSTIC, LM, WORDS, PAUSES = "acoustic", "lm", "words", "pauses"
FIRST_PASS = {ACOUSTIC: 1.0, LM: 1.0, WORDS: 0.0, PAUSES: 0.0}
"""The weights that leave the recognizer's ranking as it is."""

_USUAL_LM_SCALE = 10.0
_HALF_NOISY_DB = 15.0


@dataclass(frozen=True)
class Weights:
    """A weight for each column of scores: those of `first_pass_columns`, and the scorers'.

    Attributes:
        by_noise: how far each weight moves as `noisiness` goes from the low to the high end of
            `noise_range`. The LM's weight never moves.
        temperature: posteriors are proportional to exp(weighted sum / temperature).
        confidence: the slope and offset that take the log odds of a word's posterior to those of
            its being right.
    """

    values: Mapping[str, float]
    by_noise: Mapping[str, float] = field(default_factory=dict)
    noise_range: tuple[float, float] = (0.0, 1.0)
    temperature: float = 1.0
    confidence: tuple[float, float] = (1.0, 0.0)

    @property
    def scorers(self) -> list[str]:
        """The scorers that have a say."""
        return [name for name in self.values if name not in (*FIRST_PASS, PHONES)]

    def at(self, snr_db: float) -> Weights:
        """The fixed weights for a recording of this signal-to-noise ratio."""
        place = float(np.interp(noisiness(snr_db), self.noise_range, (0, 1)))
        values = {k: v + place * self.by_noise.get(k, 0) for k, v in self.values.items()}
        return replace(self, values=values, by_noise={})

    def combine(self, columns: Mapping[str, Floats]) -> Floats:
        """(arcs,) the weighted sum."""
        return np.sum([weight * columns[name] for name, weight in self.values.items()], axis=0)

    def calibrate(self, posteriors: Floats) -> Floats:
        """Turn words' posteriors into their chances of being right."""
        slope, offset = self.confidence
        return 1 / (1 + np.exp(-slope * log_odds(posteriors) - offset))


def log_odds(posteriors: Floats) -> Floats:
    """A lattice that has lost every rival claims certainty, so the odds are capped."""
    bounded = np.clip(posteriors, 1e-4, 1 - 1e-4)
    return np.log(bounded / (1 - bounded))


def noisiness(snr_db: float) -> float:
    """0 in silence, 1 in pure noise: the shape of the waveform-kernel paper's λ."""
    return 1 / (1 + 10 ** ((snr_db - _HALF_NOISY_DB) / 10))


def score_unit(lattice: Lattice) -> float:
    """How much of the recognizer's score is one nat of probability.

    That is its LM scale, by the field's convention. A lattice that has neither LM scores nor an LM
    scale holds plain acoustic likelihoods, which overstate their case about tenfold.
    """
    scales = lattice.scales
    if scales.lm > 1 or (scales.lm > 0 and np.any(lattice.scores.get("lm", 0))):
        return scales.lm
    return _USUAL_LM_SCALE * (scales.acoustic or 1)


def first_pass_columns(lattice: Lattice) -> dict[str, Floats]:
    """The recognizer's scores in nats, its word penalty with the acoustic one; and two counts."""
    unit = score_unit(lattice)
    acoustic = lattice.arc_scores(replace(lattice.scales, lm=0.0, pronunciation=0.0))
    return {
        ACOUSTIC: acoustic / unit,
        LM: (lattice.arc_scores() - acoustic) / unit,
        WORDS: lattice.is_word.astype(float),
        PAUSES: (~lattice.is_word & (lattice.ends > lattice.starts)).astype(float),
    }


def default_weights(scorers: Mapping[str, Scorer]) -> Weights:
    """The first pass as it is, and each scorer at its usual weight."""
    own = {name: scorer.weight for name, scorer in scorers.items()}
    return Weights(FIRST_PASS | ({PHONES: 0.0} if own else {}) | own)
