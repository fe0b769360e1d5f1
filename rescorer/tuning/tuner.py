"""Choosing scorers and weights, and keeping as much of them as the evidence supports."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rescorer.core.threads import map_threads
from rescorer.evaluation.significance import Difference, paired_bootstrap
from rescorer.formats.speakers import Speakers
from rescorer.rescoring.first_pass_scores import ACOUSTIC, BASELINE
from rescorer.rescoring.language import BOOST
from rescorer.rescoring.model import Model
from rescorer.rescoring.second_pass import SecondPass
from rescorer.rescoring.source import Prior
from rescorer.rescoring.weights import BASELINE_WEIGHTS, ColumnWeights
from rescorer.tuning.fitting import Development

_FOLDS = 4
_SIGNIFICANT = 0.9
"""Tuned weights are kept whole if they win in this share of the bootstrap's resamples. At one
half and below, the first pass is kept instead. Resampling a few utterances overstates the share,
so k better ones count for at most 1 − 2⁻ᵏ, as in a sign test."""
_PRICE = 0.01
"""The share of the expected errors that a scorer must remove for each unit of its `cost`."""


@dataclass(frozen=True, eq=False)
class Tuning:
    """A tuned model, and the evidence for it.

    Attributes:
        errors: the first pass's, and the cross-validated ones of the tuned weights.
        difference: the second error rate less the first.
        trust: 1 if the tuned weights were kept whole, 0 if the first pass was kept instead.
        cross_entropy: the word confidences' normalised cross entropy, before and after.
        by_speaker: whether whole speakers were held out, and not just utterances.
        dropped: the scorers that removed too few errors for their cost.
        skipped: the reason for each utterance that could not be used.
    """

    model: Model
    words: int
    errors: tuple[int, int]
    difference: Difference
    trust: float
    cross_entropy: tuple[float | None, float | None]
    by_speaker: bool
    dropped: tuple[str, ...]
    skipped: Mapping[str, str] = frozendict()


def tune_weights(
    second_pass: SecondPass,
    development: Development,
    speakers: Speakers,
    scorers: Sequence[str],
    may_drop: bool,
    announce: Callable[[str], None],
) -> Tuning:
    """Fit the weights of these scorers, and cross-validate them by speaker."""
    groups = np.unique(list(speakers.by_name.values()), return_inverse=True)[1]
    folds = (groups if groups.any() else np.arange(len(groups))) % _FOLDS
    announce("weights")

    language = [source.name for source in second_pass.language]
    scorers = [*scorers, *language]

    def choose(part: Development) -> Mapping[str, Prior]:
        droppable = (scorers if may_drop else language) if part.trials else ()
        return second_pass.priors(_worth_their_cost(second_pass, part, scorers, droppable))

    priors, words = choose(development), development.lengths
    before, after = (
        development.unpruned.errors(BASELINE_WEIGHTS),
        development.held_out_errors(choose, folds),
    )
    difference = paired_bootstrap(after, before, words)
    sure = min(difference.probability_better, 1 - 0.5 ** np.count_nonzero(after < before))
    trust = float(np.interp(sure, (0.5, _SIGNIFICANT), (0, 1)))
    weights = _toward_first_pass(development.fit(priors)[0], trust)
    unused = {name: 0.0 for name in language if name not in (*weights.values, BOOST)}
    weights = replace(weights, values={**weights.values, **unused})  # Or they would get defaults.
    announce("confidences")
    weights, entropy = development.calibrated(weights)
    return Tuning(
        replace(second_pass.model, weights=weights),
        words=int(words.sum()),
        errors=(int(before.sum()), int(after.sum())),
        difference=difference,
        trust=trust,
        cross_entropy=(development.unpruned.cross_entropy(BASELINE_WEIGHTS), entropy),
        by_speaker=speakers.origin != "utterances" and bool(groups.any()),
        dropped=tuple(name for name in scorers if name not in priors),
    )


def _worth_their_cost(
    second_pass: SecondPass,
    development: Development,
    names: Sequence[str],
    droppable: Sequence[str],
) -> Sequence[str]:
    """Drop scorers one at a time, each time the one that does least for what it costs."""

    def risk(chosen: Sequence[str]) -> float:
        return development.fit(second_pass.priors(chosen))[1]

    priors = second_pass.priors(names)
    while optional := [
        name for name in names if name in droppable and priors[name].cost is not None
    ]:
        fewer = [[other for other in names if other != name] for name in optional]
        whole, *risks = map_threads(risk, [names, *fewer])
        costs = np.array([priors[name].cost for name in optional])
        profits = np.array(risks) - whole - _PRICE * costs * whole
        if profits.min() > 0:
            break
        names = fewer[int(profits.argmin())]
    return names


def _toward_first_pass(weights: ColumnWeights, trust: float) -> ColumnWeights:
    if trust == 0:
        return BASELINE_WEIGHTS
    rest = (1 - trust) * weights.values[ACOUSTIC]
    values = {n: trust * w + rest * BASELINE.get(n, 0) for n, w in weights.values.items()}
    by_noise = {name: trust * change for name, change in weights.by_noise.items()}
    return replace(weights, values=values, by_noise=by_noise)
