"""The benchmarks, and the steps of running one. Each step keeps its file in the work folder."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rescorer import Weighting, rescore_files, save_model, score_files, train, tune
from rescorer.evaluation.alignment import Rules
from rescorer.evaluation.edits import SCLITE
from rescorer.evaluation.scoring import Comparison
from rescorer.pipeline.encoders import DEFAULT, NONE
from rescorer.pipeline.rescore import MISFITS
from tools.benchmark.measure import SHARED

AN4, LIBRISPEECH, BENCHMARKS = (
    SHARED / name for name in ("corpora/an4", "corpora/librispeech", "benchmarks")
)

type Table = Iterator[Sequence[str]]
"""A heading, then rows."""


@dataclass(frozen=True)
class Training:
    """The arguments of `rescore train`, and a name for the model."""

    name: str = "an4"
    audio: Path = AN4 / "wav"
    reference: Path = AN4 / "train.trn"
    dictionary: Path = AN4 / "etc/an4.dic"
    noise: str | Path | None = None

    def model(self, work: Path, encoder: str = DEFAULT) -> Path:
        if not (path := work / f"{self.name}.{Path(encoder).name}.model").exists():
            files = self.audio, self.reference, self.dictionary
            save_model(train(*files, noise=self.noise, encoder=encoder).model, path)
        return path


@dataclass(frozen=True)
class Task:
    """`lattices` holds `test.first-pass.trn`, and `dev` and `test` by `layout`."""

    name: str
    lattices: Path
    audio: Path = AN4 / "wav"
    training: Training | None = Training()
    corpus: Path = AN4
    lm: str | None = None
    encoder: str = DEFAULT
    layout: str = "{}"
    homophones: tuple[tuple[str, str], ...] = (("O", "OH"),)
    text: Path | None = None
    neural_lm: str | None = None
    boost: Path | None = None

    @property
    def cepstral(self) -> Task:
        """The control: the same with `--encoder none`."""
        return replace(self, encoder=NONE)

    @property
    def rules(self) -> Rules:
        return Rules(self.homophones if self.corpus == AN4 else (), SCLITE)

    def tuned(self, work: Path, scorers: Sequence[str] | None = None) -> Path:
        """A model tuned on the development lattices."""
        label = "default" if scorers is None else "+".join(scorers) or "none"
        source = self.training.name if self.training else "packaged"
        if not (path := work / f"{self.name}.{source}.{Path(self.encoder).name}.{label}").exists():
            result = tune(
                self.training and self.training.model(work, self.encoder),
                self.lattices / self.layout.format("dev"),
                self.corpus / "dev.trn",
                audio=self.audio,
                encoder=self.encoder,
                weighting=Weighting(self.lm),
                text=self.text,
                neural_lm=self.neural_lm,
                equivalents=self.rules.equivalences,
                scorers=scorers,
            )
            save_model(result.model, path)
        return path

    def default(self, work: Path) -> Path | None:
        """The model that the benchmark's rules prescribe: tuned, or else the packaged one."""
        return self.training and self.tuned(work)

    def test(self, work: Path, model: Path | None, *, mbr: bool = False) -> Comparison:
        """Rescore the test lattices, and compare with the recognizer's own one-best."""
        best, weighting = work / f"{self.name}.ctm", Weighting(self.lm)
        summary = rescore_files(
            self.lattices / self.layout.format("test"),
            audio=self.audio,
            model=model,
            encoder=self.encoder,
            weighting=weighting,
            neural_lm=self.neural_lm,
            boost=self.boost,
            one_best=best,
            mbr=mbr,
        )
        if len(summary.failures) > summary.counts.get(MISFITS, 0):
            raise RuntimeError(summary.failures)
        if summary.failures:  # These keep their first-pass words, and count so.
            print(f"{self.name}: {len(summary.failures)} taken for wrong audio", file=sys.stderr)
        return self.score(best)

    def result(self, work: Path) -> Comparison:
        return self.test(work, self.default(work))

    def score(self, best: Path) -> Comparison:
        first = self.lattices / "test.first-pass.trn"
        return score_files(self.corpus / "test.trn", best, first, rules=self.rules)


SPHINX = Task("an4-sphinx", BENCHMARKS / "an4-sphinx")
HTK = Task("an4-htk", BENCHMARKS / "an4-htk")
KALDI = Task("an4-kaldi", BENCHMARKS / "an4-kaldi")
NOISY = Task(
    "an4-noisy",
    BENCHMARKS / "an4-noisy",
    BENCHMARKS / "an4-noisy/audio",
    Training("an4-white", noise="white"),
)
LIBRI = Task(
    "libri-sphinx", BENCHMARKS / "libri-sphinx", LIBRISPEECH / "audio", None, LIBRISPEECH, "en-us"
)


def error(result: Comparison) -> str:
    return f"{result.system.counts.error_rate:.1f}"


def before_and_after(result: Comparison) -> list[str]:
    """The cells under `CHANGE`."""
    first, change = result.baseline.counts.error_rate, result.difference
    return [
        f"{first:.1f}",
        f"**{error(result)}**",
        f"{change.points:+.1f} ({change.low:+.1f} to {change.high:+.1f})",
        f"{change.points / first:+.0%}",
    ]


CHANGE = ("First pass", "Rescored", "Difference (95% interval)", "Relative")
