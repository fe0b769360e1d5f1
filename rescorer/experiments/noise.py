"""Waveform and PLP classifiers, trained on clean speech and tested in noise."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rescorer.core.arrays import Bools, Floats
from rescorer.core.errors import RescoreError
from rescorer.core.phones import SILENCE_LABEL
from rescorer.core.threads import map_threads
from rescorer.experiments.corpus import Labels, Picked, Progress, SplitCorpus
from rescorer.features.noise import MAX_SNR_DB, Noise, NoiseSource, add_noise, estimate_noise
from rescorer.features.plp import centre_frames, cmvn, plp
from rescorer.features.waveform import noise_variances, waveform_rows
from rescorer.report.printer import Cell, Table
from rescorer.svm.mixing import WEIGHTS, Mixing, mix
from rescorer.svm.phone import PhoneSVC
from rescorer.svm.waveform_kernels import paper_kernels

SNRS = (None, 18, 12, 6, 0, -6)
"""In dB; None is clean speech."""
ESTIMATED_SNRS = (30, 24, 18, 12, 6, 0, -6)
_NEAR_BEST = 2.0  # Points of error, as in the paper's figure 5.


@dataclass(frozen=True)
class _Trial:
    """Every classifier's decisions on one set of phones in one noise."""

    labels: Labels
    variances: Floats
    decisions: Mapping[str, Floats]

    def mixed(self, weights: Floats | float) -> Floats:
        return mix(self.decisions["K_n"], self.decisions["PLP"], weights)

    def without_silence(self) -> _Trial:
        """Drop the silences, and overrule the SVM that looks for them."""
        spoken = self.labels != SILENCE_LABEL
        decisions = {name: values[spoken] for name, values in self.decisions.items()}
        for values in decisions.values():
            values[:, -1] = -1
        return _Trial(self.labels[spoken], self.variances[spoken], decisions)


type _Series = Mapping[str, Sequence[_Trial]]
"""For each noise, a trial at each of `SNRS`."""


class _Classifiers:
    """The PLP classifier, and a waveform classifier for each kernel."""

    def __init__(self, corpus: SplitCorpus, segments: int) -> None:
        training = corpus.pick(corpus.train, segments)
        labels = np.concatenate([picked.labels for picked in training])
        if len(set(labels) - {SILENCE_LABEL}) < 2:
            raise RescoreError("the training set needs two different phones; give more speech")
        waveform, cepstra = _features(training, corpus.rate, [None] * len(training))
        self.corpus, self.silence = corpus, SILENCE_LABEL if SILENCE_LABEL in labels else None
        self.plp = PhoneSVC(silence=self.silence).fit(cepstra, labels)
        self.waveform = {
            name: PhoneSVC([kernel], silence=self.silence).fit(waveform, labels)
            for name, kernel in paper_kernels(corpus.rate).items()
        }

    def trial(self, recordings: Sequence[Picked], noises: Sequence[Noise]) -> _Trial:
        rows, cepstra = _features(recordings, self.corpus.rate, noises)
        decisions = {name: model.pair_decisions(rows) for name, model in self.waveform.items()}
        decisions["K_n"] += decisions["K_s"]
        decisions["PLP"] = self.plp.pair_decisions(cepstra)
        labels = np.concatenate([picked.labels for picked in recordings])
        return _Trial(labels, noise_variances(rows), decisions)

    def wrong(self, trial: _Trial, decisions: Floats) -> Bools:
        return self.corpus.scored(self.plp.decode(decisions)) != self.corpus.scored(trial.labels)


def noise_experiment(
    corpus: SplitCorpus,
    noises: Mapping[str, NoiseSource],
    segments: int = 8000,
    known: bool = False,
    progress: Progress = str,
) -> list[Table]:
    """Return error against SNR for each kernel and the combination, and λ against SNR.

    `segments` phones train the classifiers, and a quarter as many each fit λ and test. Unless the
    noise is `known`, its level and spectrum are estimated from each recording.
    """
    progress("training waveform and PLP classifiers")
    classifiers = _Classifiers(corpus, segments)

    def run(role: str, recordings: Sequence[Picked]) -> _Series:
        clean = classifiers.trial(*_corrupted(recordings, "white", None, known))
        series = {name: [clean] for name in noises}
        for (name, source), snr_db in itertools.product(noises.items(), SNRS[1:]):
            progress(f"classifying {role} phones in {name} noise at {snr_db} dB")
            series[name].append(classifiers.trial(*_corrupted(recordings, source, snr_db, known)))
        return series

    tested = corpus.pick(corpus.test, segments // 4)
    dev, test = run("development", corpus.pick(corpus.dev, segments // 4)), run("test", tested)
    tables = []
    if classifiers.silence:
        tables = _tables(classifiers, dev, test, "with silence")
        dev, test = (
            {name: [trial.without_silence() for trial in trials] for name, trials in part.items()}
            for part in (dev, test)
        )
    speech = _tables(classifiers, dev, test, "without silence")
    return [*speech, *tables, estimate_table(tested, noises)]


def _tables(classifiers: _Classifiers, dev: _Series, test: _Series, task: str) -> list[Table]:
    """Fit one curve λ(σ²) to all the noises, and count every classifier's errors."""
    pooled = list(itertools.chain(*dev.values()))
    if not all(len(trials[0].labels) for trials in [*dev.values(), *test.values()]):
        raise RescoreError("the held-out speakers have no phones but silence; give more speech")
    wrong = [np.column_stack([classifiers.wrong(t, t.mixed(w)) for w in WEIGHTS]) for t in pooled]
    fitted = Mixing.fit(np.concatenate([trial.variances for trial in pooled]), np.vstack(wrong))
    curves = {"paper's λ": Mixing(), "refitted λ": fitted}

    def errors(trial: _Trial) -> dict[str, float]:
        decisions = dict(trial.decisions)
        for name, curve in curves.items():
            decisions[f"K_n + PLP, {name}"] = trial.mixed(curve.weight(trial.variances))
        return {name: 100 * classifiers.wrong(trial, h).mean() for name, h in decisions.items()}

    tables, ending = [], task.replace(" ", "-")
    for noise, trials in test.items():
        found = [errors(trial) for trial in trials]
        rows: list[list[Cell]] = [[name, *(each[name] for each in found)] for name in found[0]]
        title = f"Phone error in {noise} noise {task}, % of {len(trials[0].labels):,}"
        tables.append(Table(f"{noise}-{ending}", title, _header(SNRS), rows, chart="lines"))
    first = next(iter(dev))
    title = f"The waveform's weight λ in {first} noise {task}, on development speakers"
    rows = _weight_rows(dev[first], wrong[: len(SNRS)], curves)
    return [*tables, Table(f"lambda-{ending}", title, _header(SNRS), rows, 2, "lines", "λ")]


def estimate_table(recordings: Sequence[Picked], noises: Mapping[str, NoiseSource]) -> Table:
    """Return the error of the estimated SNR, in dB, over the recordings."""
    rows: list[list[Cell]] = []
    for name, source in noises.items():
        errors = np.array([
            [noise.snr_db - snr_db for noise in _corrupted(recordings, source, snr_db, False)[1]]
            for snr_db in ESTIMATED_SNRS
        ])  # fmt: skip
        rows.append([f"{name}, mean", *errors.mean(axis=1).tolist()])
        rows.append([f"{name}, RMS", *np.sqrt((errors**2).mean(axis=1)).tolist()])
    own = np.median([estimate_noise(picked.samples).snr_db for picked in recordings])
    title = (
        f"Error of the estimated SNR in dB, over {len(recordings)} recordings "
        f"(their own noise is estimated at a median of {own:.0f} dB)"
    )
    return Table("snr-estimate", title, _header(ESTIMATED_SNRS), rows)


def _corrupted(
    recordings: Sequence[Picked], source: NoiseSource, snr_db: float | None, known: bool
) -> tuple[list[Picked], list[Noise]]:
    """Return the recordings with noise, and the estimates of it that the classifiers get."""
    rng, noisy, estimates = np.random.default_rng(0), [], []
    for picked in recordings:
        clean = picked.samples
        samples = clean if snr_db is None else add_noise(clean, source, snr_db, rng)
        noise = estimate_noise(samples - clean if known else samples)
        noisy.append(picked._replace(samples=samples))
        truth = MAX_SNR_DB if snr_db is None else snr_db
        estimates.append(replace(noise, snr_db=truth) if known else noise)
    return noisy, estimates


def _features(
    recordings: Sequence[Picked], rate: int, noises: Sequence[Noise | None]
) -> tuple[Floats, Floats]:
    def both(picked: Picked, noise: Noise | None) -> tuple[Floats, Floats]:
        return (
            waveform_rows(picked.samples, rate, picked.centres, noise),
            centre_frames(cmvn(plp(picked.samples, rate)), picked.centres),
        )

    waveform, cepstra = zip(*map_threads(both, recordings, noises), strict=True)
    return np.vstack(waveform), np.vstack(cepstra)


def _weight_rows(
    trials: Sequence[_Trial], by_weight: Sequence[Bools], curves: Mapping[str, Mixing]
) -> list[list[Cell]]:
    errors = [100 * wrong.mean(axis=0) for wrong in by_weight]
    near = [WEIGHTS[error <= error.min() + _NEAR_BEST] for error in errors]
    rows: list[list[Cell]] = [
        ["best λ", *(float(WEIGHTS[error.argmin()]) for error in errors)],
        ["lowest within 2 points", *(float(weights[0]) for weights in near)],
        ["highest within 2 points", *(float(weights[-1]) for weights in near)],
    ]
    for name, curve in curves.items():
        label = f"{name} (α {curve.alpha:g}, β {curve.beta:g}, σ₀² {curve.knee:g})"
        rows.append([label, *(float(curve.weight(trial.variances).mean()) for trial in trials)])
    return rows


def _header(snrs: Sequence[float | None]) -> list[str]:
    return ["SNR, dB", *("clean" if snr_db is None else f"{snr_db:g}" for snr_db in snrs)]
