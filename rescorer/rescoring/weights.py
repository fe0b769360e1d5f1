"""How an arc's scores combine into one log probability."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rescorer.core.arrays import Floats
from rescorer.rescoring.first_pass_scores import BASELINE, LM
from rescorer.rescoring.language import LANGUAGE_COLUMNS, LanguageSource
from rescorer.rescoring.source import Prior
from rescorer.scorers.arcs import PHONES

_HALF_NOISY_DB = 15.0


@dataclass(frozen=True)
class ColumnWeights:
    """A weight for each column of scores: the first pass's, and the scorers'.

    Attributes:
        by_noise: how far each weight moves as `noisiness` goes from the low to the high end of
            `noise_range`. The LM's weight never moves.
        temperature: posteriors are proportional to exp(weighted sum / temperature).
        confidence: the slope and offset that take the log odds of a word's posterior to those of
            its being right.
    """

    values: Mapping[str, float]
    by_noise: Mapping[str, float] = frozendict()
    noise_range: tuple[float, float] = (0.0, 1.0)
    temperature: float = 1.0
    confidence: tuple[float, float] = (1.0, 0.0)

    @property
    def scorers(self) -> list[str]:
        """The columns of phone scorers."""
        return [name for name in self.values if name not in (*BASELINE, PHONES, *LANGUAGE_COLUMNS)]

    def with_language(self, sources: Sequence[LanguageSource]) -> ColumnWeights:
        """The weights for just these sources. One that was not tuned gets its defaults."""
        absent = set(LANGUAGE_COLUMNS) - {source.name for source in sources}
        values = {name: weight for name, weight in self.values.items() if name not in absent}
        for source in sources:
            for name, share in source.defaults.items() if source.name not in values else ():
                values[name] = values.get(name, 0) + share * self.values[LM]
        return replace(self, values=values)

    def at(self, snr_db: float) -> ColumnWeights:
        """The fixed weights for a recording of this signal-to-noise ratio."""
        place = float(np.interp(noisiness(snr_db), self.noise_range, (0, 1)))
        values = {k: v + place * self.by_noise.get(k, 0) for k, v in self.values.items()}
        return replace(self, values=values, by_noise={})

    def combine(self, columns: Mapping[str, Floats]) -> Floats:
        """(arcs,) the weighted sum of those columns that are there."""
        return np.sum([w * columns[n] for n, w in self.values.items() if n in columns], axis=0)

    def calibrate(self, posteriors: Floats) -> Floats:
        """Turn words' posteriors into their chances of being right."""
        slope, offset = self.confidence
        return 1 / (1 + np.exp(-slope * log_odds(posteriors) - offset))


BASELINE_WEIGHTS = ColumnWeights(BASELINE)


def untuned(priors: Mapping[str, Prior]) -> ColumnWeights:
    """Each column at its usual weight."""
    return ColumnWeights({name: prior.weight for name, prior in priors.items()})


def log_odds(posteriors: Floats) -> Floats:
    """A lattice with no rival to a word gives it a posterior of 1, so the odds are capped."""
    bounded = np.clip(posteriors, 1e-4, 1 - 1e-4)
    return np.log(bounded / (1 - bounded))


def noisiness(snr_db: float) -> float:
    """0 in silence, 1 in pure noise: the shape of the waveform-kernel paper's λ."""
    return 1 / (1 + 10 ** ((snr_db - _HALF_NOISY_DB) / 10))
