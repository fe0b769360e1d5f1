"""What the task's text, a neural language model and boosts add, alone and with the classifiers."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from rescorer import load_model, read_lattices, save_model
from rescorer.core.words import fold
from rescorer.evaluation.alignment import HIT
from rescorer.evaluation.scoring import Score
from rescorer.formats.lm.reader import read_lm
from rescorer.formats.transcripts import read_transcripts
from rescorer.rescoring.weights import BASELINE_WEIGHTS
from tools.benchmark.measure import NEURAL_LM
from tools.scoreboard.tasks import AN4, KALDI, LIBRI, Table, Task, error

_COMMON_WORDS, _DISTRACTORS = 5000, 9


def language_table(work: Path) -> Table:
    yield "Benchmark", "Option", "First pass", "The option alone", "Classifiers", "Both"
    apart = replace(KALDI, name="apart", homophones=())
    for title, task, option, changed in (
        (
            "`an4-kaldi`, O and OH apart",
            apart,
            "--text",
            replace(apart, name="text", text=AN4 / "train.trn"),
        ),
        ("`an4-kaldi`", KALDI, "--neural-lm", replace(KALDI, name="neural", neural_lm=NEURAL_LM)),
        ("`libri-sphinx`", LIBRI, "--neural-lm", replace(LIBRI, neural_lm=NEURAL_LM)),
        ("`libri-sphinx`", LIBRI, "--boost", replace(LIBRI, boost=boost_list(work, "test"))),
    ):
        plain, both = task.result(work), changed.result(work)
        alone = changed.test(work, changed.tuned(work, []) if task.training else _unweighted(work))
        first_pass = f"{plain.baseline.counts.error_rate:.1f}"
        yield title, f"`{option}`", first_pass, error(alone), error(plain), f"**{error(both)}**"
        if changed.boost:
            before, after = (split_errors(each.system, changed, "test") for each in (plain, both))
            for kind, old, new in zip(("listed words", "other words"), before, after, strict=True):
                yield "", f"Errors on {kind}", "", "", str(old), str(new)


def boost_list(work: Path, part: str) -> Path:
    """The references' words that are not among the English model's commonest, and others such."""
    model, rng = read_lm("en-us"), np.random.default_rng(0)
    rare = {model.words[k] for k in np.argsort(-model.logp[: len(model.words)])[_COMMON_WORDS:]}
    spoken = {
        fold(w.text) for ws in read_transcripts(LIBRI.corpus / f"{part}.trn").values() for w in ws
    }
    wanted = {word for word in spoken if word in rare or model.index(word) is None}
    others = rng.choice(sorted(rare - spoken), _DISTRACTORS * len(wanted), replace=False)
    (path := work / f"{part}.boost").write_text(
        "".join(f"{word}\n" for word in sorted({*wanted, *others}))
    )
    return path


def split_errors(score: Score, task: Task, part: str) -> tuple[int, int]:
    """Errors on listed words that their utterance's lattice holds, and all others."""
    listed, alignment = set(task.boost.read_text().split()), score.alignment
    held = {
        each.name: listed & set(map(fold, each.printed))
        for each in read_lattices(task.lattices / part)
    }
    counts = Counter(
        fold(alignment.label(alignment.reference[k]) or "")
        in held[score.names[alignment.owners[k]]]
        for k in np.flatnonzero(alignment.edits != HIT)
    )
    return counts[True], counts[False]


def _unweighted(work: Path) -> Path:
    save_model(
        replace(load_model(encoder="none"), weights=BASELINE_WEIGHTS), path := work / "unweighted"
    )
    return path
