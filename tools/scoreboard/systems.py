"""The default system beside its controls, the packaged model, and each scorer's share."""

from dataclasses import replace
from pathlib import Path

from rescorer import load_model, score_files
from tools.scoreboard.tasks import CHANGE, HTK, LIBRI, NOISY, SPHINX, Table, before_and_after, error


def main_table(work: Path) -> Table:
    yield "Benchmark", *CHANGE, "Retuned, no classifier", "Aligner's GMM", "Against the GMM"
    for task in (SPHINX, HTK, NOISY, LIBRI):
        controls = [error(task.test(work, task.tuned(work, names))) for names in ([], ["gmm"])]
        best = work / f"{task.name}.ctm"
        gmm = best.rename(work / "gmm.ctm")
        result = task.test(work, task.default(work))
        gain = score_files(task.corpus / "test.trn", best, gmm, rules=task.rules)
        yield f"`{task.name}`", *before_and_after(result), *controls, before_and_after(gain)[2]


def packaged_table(work: Path) -> Table:
    yield "Packaged model, no options", *CHANGE
    for task in (SPHINX, HTK, NOISY, replace(LIBRI, lm=None)):
        yield f"`{task.name}`", *before_and_after(task.test(work, None))


def scorer_table(work: Path) -> Table:
    tasks = SPHINX, NOISY
    yield "Scorer", *(f"`{task.name}`, {how}" for task in tasks for how in ("alone", "left out"))
    trained = [list(load_model(task.training.model(work)).scorers) for task in tasks]
    for name in [*trained[-1], "all"]:
        cells = []
        for task, names in zip(tasks, trained, strict=True):
            subsets = [names] if name == "all" else [[name], [n for n in names if n != name]]
            tried = subsets if name in (*names, "all") else []
            cells += [*(error(task.test(work, task.tuned(work, each))) for each in tried), "", ""][
                :2
            ]
        yield name, *cells
