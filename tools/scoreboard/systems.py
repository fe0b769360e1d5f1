"""The default system beside its controls, the packaged model, and each scorer's share."""

from dataclasses import replace
from pathlib import Path

from rescorer import decode, load_model, score_files
from rescorer.pipeline.first_pass import FirstPass
from tools.scoreboard.tasks import (
    AN4,
    CHANGE,
    HTK,
    KALDI,
    LIBRI,
    NOISY,
    SPHINX,
    Table,
    before_and_after,
    error,
)


def main_table(work: Path) -> Table:
    controls = "Retuned, no classifier", "Aligner's GMM", "`--encoder none`"
    yield "Benchmark", *CHANGE, *controls, "Against `--encoder none`"
    for task in (SPHINX, HTK, KALDI, NOISY, LIBRI):
        plain = task.cepstral
        results = [plain.test(work, plain.tuned(work, names)) for names in ([], ["gmm"])]
        results.append(plain.result(work))
        best = work / f"{task.name}.ctm"
        cepstral = best.rename(work / "cepstral.ctm")
        result = task.result(work)
        gain = score_files(task.corpus / "test.trn", best, cepstral, rules=task.rules)
        cells = *before_and_after(result), *map(error, results), before_and_after(gain)[2]
        yield f"`{task.name}`", *cells


def word_loop_table(work: Path) -> Table:
    yield "Built-in recognizer, word loop", "Word error"
    audio, best = AN4 / "wav/an4test_clstk", work / "loop.trn"
    for title, task in (("With the encoder", SPHINX), ("`--encoder none`", SPHINX.cepstral)):
        settings = FirstPass(model=task.training.model(work, task.encoder), loop="word")
        decode(audio, None, settings, one_best=best)
        yield title, error(task.score(best))


def packaged_table(work: Path) -> Table:
    yield "Packaged model, no options", *CHANGE, "`--encoder none`"
    for task in (SPHINX, HTK, KALDI, NOISY, replace(LIBRI, lm=None)):
        control = error(task.cepstral.test(work, None))
        yield f"`{task.name}`", *before_and_after(task.test(work, None)), control


def scorer_table(work: Path) -> Table:
    tasks = SPHINX, NOISY
    yield "Scorers", *(f"`{task.name}`{how}" for task in tasks for how in ("", ", with *state*"))
    trained = [load_model(task.training.model(work)).scorers.keys() for task in tasks]
    for row in ("state", "segment", "context", "segment,context", "kernel", "frame"):
        names, cells = row.split(","), []
        for task, known in zip(tasks, trained, strict=True):
            for chosen in (names, ["state", *names]):
                is_tried = known >= set(chosen) and len(set(chosen)) == len(chosen)
                cells.append(error(task.test(work, task.tuned(work, chosen))) if is_tried else "")
        yield f"*{row}*", *cells
