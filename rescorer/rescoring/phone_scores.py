"""The columns of a model's phone scorers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rescorer.alignment.lexicon import Lexicon
from rescorer.features.recording import Recording
from rescorer.lattice.columns import columns_of, with_columns
from rescorer.lattice.graph import Lattice
from rescorer.rescoring.first_pass_scores import ACOUSTIC, LM
from rescorer.rescoring.model import Model
from rescorer.rescoring.source import COUNT, Prior, Scored, ScoreSource
from rescorer.scorers.arcs import PHONES, score_arcs

_LEAST_SPREAD = 0.1


@dataclass(frozen=True)
class PhoneScores(ScoreSource):
    """A column for each scorer, and with them the count of an arc's phones."""

    model: Model
    lexicon: Lexicon

    def priors(self, names: Sequence[str]) -> Mapping[str, Prior]:
        own = {
            name: Prior(scorer.weight, max(scorer.weight, _LEAST_SPREAD), 0.0, scorer.cost)
            for name in names
            if (scorer := self.model.scorers.get(name))
        }
        return {PHONES: COUNT} | own if own else {}

    def score(self, lattice: Lattice, recording: Recording, names: Sequence[str]) -> Scored:
        suited, earlier = self.model.scorers_for(recording), columns_of(lattice)
        if not (chosen := {name: suited[name] for name in names if name in suited}):
            return Scored(lattice)
        first_pass, aligner = earlier[ACOUSTIC] + earlier[LM], self.model.aligner(recording, names)
        rivals_only = self.model.encoder is not None  # That pays for some of the encoder's time.
        scored = score_arcs(
            lattice, first_pass, recording, self.lexicon, aligner, chosen, rivals_only
        )
        lattice = with_columns(replace(lattice, times=scored.times), scored.columns)
        return Scored(lattice, scored.unknown, scored.mismatch)
