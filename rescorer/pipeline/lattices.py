"""The lattice commands: read lattices, weight them, and do one thing to each."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from rescorer.batch.outputs import beside_earlier, claim_outputs, kept_earlier, output_in
from rescorer.batch.runner import run_batch
from rescorer.batch.tasks import Batch, Result, Summary, Task, Worker
from rescorer.core.errors import RescoreError
from rescorer.formats.files import STANDARD_STREAM, PathLike, output_name, write_file
from rescorer.formats.folders import note_product
from rescorer.formats.lattices import named_lattices, output_format
from rescorer.formats.ledger import one_job
from rescorer.formats.lm.reader import read_lm
from rescorer.formats.names import is_lattice_name
from rescorer.formats.transcripts import transcript_ending
from rescorer.formats.utterances import Utterance, find_lattices
from rescorer.lattice.expansion import apply_lm, unknown_words
from rescorer.lattice.graph import Lattice
from rescorer.lattice.graph_scores import has_graph_scores, split_graph_scores
from rescorer.pipeline.operations import Operation, Outcome, Wanted

UNKNOWN_TO_LM = "unknown to the LM"
NO_LM = "none"


@dataclass(frozen=True)
class Weighting:
    """A language model and scales to use in place of a lattice's own. None keeps its own.

    `old_lm` is the model of Kaldi's decoding graph, which `lm` replaces, or "none" to replace the
    whole of the graph's scores.
    """

    lm: PathLike | None = None
    lm_scale: float | None = None
    word_penalty: float | None = None
    acoustic_scale: float | None = None
    pronunciation_scale: float | None = None
    posterior_scale: float | None = None
    old_lm: PathLike | None = None

    @property
    def models(self) -> list[PathLike]:
        """The language models that `apply` may read."""
        return [path for path in (self._old_model, self.lm) if path and self.lm]

    @property
    def _old_model(self) -> PathLike | None:
        return None if os.fspath(self.old_lm or NO_LM) == NO_LM else self.old_lm

    def apply(self, lattice: Lattice) -> Lattice:
        scales = lattice.scales.overridden(
            lm=self.lm_scale,
            word_penalty=self.word_penalty,
            acoustic=self.acoustic_scale,
            pronunciation=self.pronunciation_scale,
            posterior=self.posterior_scale,
        )
        lattice = replace(lattice, scales=scales)
        if self.lm is None:
            return lattice
        if has_graph_scores(lattice):
            if self.old_lm is None:
                raise RescoreError(
                    "Kaldi's l= holds pronunciation and silence costs besides the LM's; give the "
                    f"decoding graph's LM as --old-lm to keep them, or --old-lm {NO_LM} not to"
                )
            old = self._old_model
            lattice = split_graph_scores(lattice, read_lm(old) if old else None)
        lattice = apply_lm(lattice, read_lm(self.lm))
        return replace(lattice, header={**lattice.header, "lmname": Path(self.lm).name})


@one_job()
def process_lattices(
    operation: Operation,
    source: PathLike | None,
    script: PathLike | None = None,
    *,
    weighting: Weighting | None = None,
    out: PathLike | None = None,
    one_best: PathLike | None = None,
    batch: Batch | None = None,
) -> Summary:
    """Apply `operation` to a file, to a folder's tree, and to the files that `script` lists.

    `out` takes what the operation makes, and `one_best` its words. `out` is a folder, with a file
    for each utterance, if it is one already or ends in a slash, or if it is to take many lattices
    and lacks a file's ending. Otherwise it takes everything in order; `-` is standard output.
    After failures, such a file does not replace an earlier one, but goes beside it.
    """
    weighting, files = weighting or Weighting(), find_lattices(source, script)
    out, one_best = output_name(out), output_name(one_best)
    searched = Path(source) if source is not None and Path(source).is_dir() else None
    many = script is not None or searched is not None
    folder = Path(out) if out is not None and _is_folder(out, many, operation) else None
    gathered = out is not None and folder is None and len(files) > 1
    if gathered and not operation.concatenates:
        raise RescoreError("cannot hold several pictures; give a folder as --out", out)

    def output(name: str) -> Path | None:
        if folder is not None:
            return output_in(folder, name, operation.endings[0])
        return None if out is None or gathered else Path(out)

    tasks = [
        Task(each.name, each, (path, *(audio.path for audio in each.recordings)), output(each.name))
        for each, path in zip(operation.utterances(files), files.values(), strict=True)
    ]
    inputs = [script, *weighting.models, *operation.inputs]
    if gathered:
        claim_outputs([out, one_best])
    wanted = Wanted(
        product=out is not None,
        words=one_best is not None,
        confidences=one_best is not None and transcript_ending(one_best) != ".trn",
    )
    job = _Job(operation, weighting, wanted, out, folder, searched, alone=len(tasks) == 1)
    run = partial(run_batch, job.prepared, tasks, batch, inputs=inputs, one_best=one_best)
    if not gathered:
        return run(folder=folder)
    assert out is not None
    if os.fspath(out) == STANDARD_STREAM:
        write_file(out, operation.heading)
        return run(receive=lambda _, result: write_file(out, result.text))
    texts: list[str] = []
    summary = run(receive=lambda _, result: texts.append(result.text))
    if not any(texts):
        return summary
    remarks = job.write(out, texts, whole=not summary.failures)
    return replace(summary, remarks=summary.remarks + remarks)


def _is_folder(out: PathLike, many: bool, operation: Operation) -> bool:
    name = os.fspath(out)
    if name == STANDARD_STREAM:
        return False
    if Path(name).exists():
        return Path(name).is_dir()
    is_file = name.lower().removesuffix(".gz").endswith(operation.endings)
    return name.endswith(("/", os.sep)) or (many and not is_file)


@dataclass(frozen=True)
class _Job:
    """One file's work. A file may hold many lattices; `alone` says that there is no other file.

    `folder` takes the outputs, and `searched` is where the inputs were found.
    """

    operation: Operation
    weighting: Weighting
    wanted: Wanted
    out: PathLike | None
    folder: Path | None
    searched: Path | None
    alone: bool

    def prepared(self) -> Worker:
        for model in self.weighting.models:
            read_lm(model)
        self.operation.prepare()
        return self.run

    def run(self, task: Task[Utterance]) -> Result:
        """A lattice that fails does not stop those after it, unless it cannot even be read."""
        transcripts, counts, errors = {}, Counter[str](), []
        products: list[Lattice | str] = []
        require_lm = self.operation.needs_scores and self.weighting.lm is None
        try:
            for lattice, alone in named_lattices(task.name, task.inputs[0], require_lm=require_lm):
                output = self._output(task, lattice.name)
                wanted = replace(self.wanted, utterance=task.item, alone=alone)
                outcome = self._outcome(lattice, wanted, counts)
                errors += [outcome.error] if outcome.error else []
                if outcome.words is not None:
                    transcripts[lattice.name] = outcome.words
                if outcome.product is None:
                    continue
                if self.folder is not None and output is not None:
                    self.write(output, [outcome.product])
                else:
                    products.append(outcome.product)
            if products and task.output is not None:
                errors += self.write(task.output, products, whole=not errors)
            text = "" if task.output else _joined(products, self.out)
        except RescoreError as fault:
            text, errors = "", [*errors, str(fault.within(task.item.lattice))]
        return Result(transcripts, counts, text, " | ".join(errors) or None)

    def _outcome(self, lattice: Lattice, wanted: Wanted, counts: Counter[str]) -> Outcome:
        try:
            if self.weighting.lm is not None:
                counts[UNKNOWN_TO_LM] += len(unknown_words(lattice, read_lm(self.weighting.lm)))
            lattice = self.operation.restore(lattice)
            lattice = self.weighting.apply(lattice)
            outcome = self.operation(lattice, wanted)
        except RescoreError as fault:
            which = "" if lattice.name == wanted.utterance.name else f"{lattice.name}: "
            error = f"{which}{fault.within(wanted.utterance.lattice)}"
            return Outcome(None, self.operation.fallback(lattice), error=error)
        counts.update(outcome.counts)
        return outcome

    def _output(self, task: Task[Utterance], name: str) -> Path | None:
        """Each of a file's lattices gets a file of its own, if a folder takes them."""
        if self.folder is None or name == task.name:
            return task.output
        folder = self.folder if self.alone else output_in(self.folder, task.name, "")
        return output_in(folder, name, self.operation.endings[0])

    def write(
        self, path: PathLike, products: Sequence[Lattice | str], whole: bool = True
    ) -> tuple[str, ...]:
        """Return a remark if products that are not `whole` have gone beside an earlier file."""
        if len(products) > 1 and not self.operation.concatenates:
            raise RescoreError("holds several lattices; give a folder as --out")
        written = path if whole else beside_earlier(path)
        piped = os.fspath(path) == STANDARD_STREAM
        if len(products) == 1 and isinstance(products[0], Lattice) and not piped:
            output_format(path).write(written, products[0])
        else:
            write_file(written, self.operation.heading + _joined(products, path))
        if self.searched is not None and not piped and is_lattice_name(os.fspath(path)):
            note_product(self.searched, written)
        return kept_earlier(path, written)


def _joined(products: Sequence[Lattice | str], path: PathLike | None) -> str:
    formatted = output_format(path).format
    return "".join(
        each if isinstance(each, str) else formatted(each).decode(errors="replace")
        for each in products
    )
