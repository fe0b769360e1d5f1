"""The lattice commands: read lattices, weight them, and do one thing to each."""

import os
import sys
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from rescorer.batch.outputs import output_in, protect_inputs
from rescorer.batch.runner import run_batch
from rescorer.batch.tasks import Batch, Result, Summary, Task, Worker
from rescorer.core.errors import RescoreError
from rescorer.formats.files import STANDARD_STREAM, PathLike, write_file
from rescorer.formats.lattices import named_lattices, output_format
from rescorer.formats.lm.reader import read_lm
from rescorer.formats.transcripts import transcript_ending
from rescorer.formats.utterances import Utterance, find_lattices
from rescorer.lattice.expansion import apply_lm, unknown_words
from rescorer.lattice.graph import Lattice
from rescorer.pipeline.operations import Operation, Outcome, Wanted

UNKNOWN_TO_LM = "unknown to the LM"


@dataclass(frozen=True)
class Weighting:
    """A language model and scales to use in place of a lattice's own. None keeps its own."""

    lm: PathLike | None = None
    lm_scale: float | None = None
    word_penalty: float | None = None
    acoustic_scale: float | None = None
    pronunciation_scale: float | None = None
    posterior_scale: float | None = None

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
        lattice = apply_lm(lattice, read_lm(self.lm))
        return replace(lattice, header={**lattice.header, "lmname": Path(self.lm).name})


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
    """
    weighting, files = weighting or Weighting(), find_lattices(source, script)
    many = script is not None or Path(source or "").is_dir()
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
    inputs = [script, weighting.lm, *operation.inputs]
    if gathered:
        protect_inputs([*inputs, *(p for task in tasks for p in task.inputs)], [out, one_best])
    wanted = Wanted(
        product=out is not None,
        words=one_best is not None,
        confidences=one_best is not None and transcript_ending(one_best) != ".trn",
    )
    job = _Job(operation, weighting, wanted, out, folder, alone=len(tasks) == 1)
    run = partial(run_batch, job.prepared, tasks, batch, inputs=inputs, one_best=one_best)
    if not gathered:
        return run(folder=folder)
    assert out is not None
    if os.fspath(out) == STANDARD_STREAM:
        sys.stdout.write(operation.heading)
        return run(receive=lambda _, result: print(result.text, end=""))
    texts = [operation.heading]
    summary = run(receive=lambda _, result: texts.append(result.text))
    if any(texts[1:]):
        write_file(out, "".join(texts))
    return summary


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
    """One file's work. A file may hold many lattices; `alone` says that there is no other file."""

    operation: Operation
    weighting: Weighting
    wanted: Wanted
    out: PathLike | None
    folder: Path | None
    alone: bool

    def prepared(self) -> Worker:
        if self.weighting.lm is not None:
            read_lm(self.weighting.lm)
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
                    self._write(output, [outcome.product])
                else:
                    products.append(outcome.product)
            if products and task.output is not None:
                self._write(task.output, products)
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
        output = output_in(folder, name, self.operation.endings[0])
        protect_inputs(task.inputs, [output])
        return output

    def _write(self, path: Path, products: list[Lattice | str]) -> None:
        if len(products) > 1 and not self.operation.concatenates:
            raise RescoreError("holds several lattices; give a folder as --out")
        piped = os.fspath(path) == STANDARD_STREAM
        if len(products) == 1 and isinstance(products[0], Lattice) and not piped:
            output_format(path).write(path, products[0])
        else:
            write_file(path, self.operation.heading + _joined(products, path))


def _joined(products: list[Lattice | str], path: PathLike | None) -> str:
    formatted = output_format(path).format
    return "".join(
        each if isinstance(each, str) else formatted(each).decode(errors="replace")
        for each in products
    )
