"""Finding weights on development lattices, and judging them on speakers that they never saw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from rescorer.core.arrays import Bools, Floats, Ints
from rescorer.core.threads import map_threads
from rescorer.evaluation.alignment import GAP, Alignment, Rules, Vocabulary, align
from rescorer.evaluation.confidence import normalised_cross_entropy
from rescorer.lattice.consensus import confidences
from rescorer.lattice.paths import best_path, path_words
from rescorer.rescoring.first_pass_scores import LM
from rescorer.rescoring.source import Prior
from rescorer.rescoring.weights import ColumnWeights, log_odds, noisiness, untuned
from rescorer.svm.calibration import fit_sigmoids
from rescorer.tuning.risk import Risk
from rescorer.tuning.trials import Trial

_SHARPNESS = 2.0
"""Expected errors are taken under posteriors this much sharper, to be near the best path's."""
_LEAST_NOISE_RANGE = 0.25
_MEAN_AND_CHANGE = ((1.25, -0.75), (-0.75, 1.25))  # ((a + b) / 2)² + (b − a)² as a quadratic form.
_TEMPERATURES = (0.7, 1.0, 1.4, 2.0, 2.8)


@dataclass(frozen=True, eq=False)
class Development:
    """Utterances to tune on, and the rules by which their errors count."""

    trials: Sequence[Trial]
    rules: Rules

    def __getitem__(self, chosen: Bools) -> Development:
        return replace(self, trials=list(compress(self.trials, chosen)))

    @property
    def unpruned(self) -> Development:
        return replace(self, trials=[trial.unpruned or trial for trial in self.trials])

    def fit(self, priors: Mapping[str, Prior]) -> tuple[ColumnWeights, float]:
        """The weights near their priors with the fewest expected errors, and that penalised number.

        Where the recordings differ enough in noise, each weight may change with it.
        """
        names, (low, high) = list(priors), self._noise_range
        moving = [n for n in names if n != LM] if high - low >= _LEAST_NOISE_RANGE else []

        def columns(trial: Trial) -> Floats:
            """A moving weight is two, one for each end of the range, so each has its bound."""
            place = np.interp(noisiness(trial.snr_db), (low, high), (0, 1))
            quiet = [(1 - place * (name in moving)) * trial.columns[name] for name in names]
            return np.array(quiet + [place * trial.columns[name] for name in moving])

        lattices, errors = zip(*((t.lattice, t.errors) for t in self.trials), strict=True)
        risk = Risk.of(lattices, errors, [columns(trial) for trial in self.trials])
        start, spread, least = np.array([astuple(priors[n])[:3] for n in (*names, *moving)]).T
        coupling = np.eye(len(start))
        for place, name in enumerate(moving, len(names)):
            ends = [names.index(name), place]
            coupling[np.ix_(ends, ends)] = _MEAN_AND_CHANGE
        found, minimum = risk.minimise(_SHARPNESS * start, spread, _SHARPNESS * least, coupling)
        quiet, noisy = np.split(found / _SHARPNESS, [len(names)])
        values = dict(zip(names, quiet.tolist(), strict=True))
        by_noise = {n: w - values[n] for n, w in zip(moving, noisy.tolist(), strict=True)}
        return ColumnWeights(values, by_noise, (low, high) if moving else (0.0, 1.0)), minimum

    def errors(self, weights: ColumnWeights) -> Ints:
        """Each utterance's word errors."""
        return self._aligned(self._paths(weights)).errors

    @property
    def lengths(self) -> Ints:
        """Each utterance's number of reference words."""
        return self._aligned([np.zeros(0, int)] * len(self.trials)).lengths

    def held_out_errors(
        self, choose: Callable[[Development], Mapping[str, Prior]], folds: Ints
    ) -> Ints:
        """Each utterance's errors, with columns chosen and weights fitted on the other folds."""

        def test(fold: int) -> Ints:
            others = self[folds != fold]
            priors = choose(others)
            weights = others.fit(priors)[0] if others.trials else untuned(priors)
            return self[folds == fold].errors(weights)

        by_fold = np.concatenate(map_threads(test, np.unique(folds)))
        return by_fold[np.argsort(np.argsort(folds, kind="stable"))]

    def calibrated(self, weights: ColumnWeights) -> tuple[ColumnWeights, float | None]:
        """Set the temperature and confidence map. Also returns their normalised cross entropy."""
        paths = self._paths(weights)
        correct = self._correct(paths)

        def attempt(temperature: float) -> tuple[ColumnWeights, float | None]:
            posteriors = self._posteriors(weights, paths, temperature)
            sigmoid = fit_sigmoids(log_odds(posteriors), correct, np.zeros(len(correct), int), 1)
            slope, offset = np.ravel(sigmoid).tolist()
            fitted = replace(weights, temperature=temperature, confidence=(slope, offset))
            return fitted, normalised_cross_entropy(fitted.calibrate(posteriors), correct)

        if correct.all() or not correct.any():
            return weights, None
        return max(map_threads(attempt, _TEMPERATURES), key=lambda pair: pair[1] or 0)

    def cross_entropy(self, weights: ColumnWeights) -> float | None:
        """The normalised cross entropy of the words' posteriors as they are."""
        paths = self._paths(weights)
        posteriors = self._posteriors(weights, paths, weights.temperature)
        return normalised_cross_entropy(weights.calibrate(posteriors), self._correct(paths))

    @cached_property
    def _noise_range(self) -> tuple[float, float]:
        low, high = np.quantile([noisiness(trial.snr_db) for trial in self.trials], [0.1, 0.9])
        return float(low), float(high)

    def _paths(self, weights: ColumnWeights) -> list[Ints]:
        return [best_path(trial.lattice, trial.scores(weights)) for trial in self.trials]

    def _aligned(self, paths: Sequence[Ints]) -> Alignment:
        references = [trial.reference for trial in self.trials]
        return align(references, self._words(paths), self.rules)

    def _words(self, paths: Sequence[Ints]) -> list[list[str]]:
        pairs = zip(self.trials, paths, strict=True)
        return [[word.text for word in path_words(trial.lattice, path)] for trial, path in pairs]

    def _correct(self, paths: Sequence[Ints]) -> Bools:
        alignment = self._aligned(paths)
        return (alignment.reference == alignment.hypothesis)[alignment.hypothesis != GAP]

    def _posteriors(
        self, weights: ColumnWeights, paths: Sequence[Ints], temperature: float
    ) -> Floats:
        """Those of the paths' words, less the words that the rules ignore."""
        codes = Vocabulary(self.rules)
        counted = np.array([codes[w] != GAP for words in self._words(paths) for w in words], bool)
        return np.concatenate([
            confidences(trial.lattice, path, trial.scores(weights), temperature)
            for trial, path in zip(self.trials, paths, strict=True)
        ])[counted]  # fmt: skip
