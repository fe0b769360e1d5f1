"""The lattice commands: read lattices, weight them, and do one thing to each."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from rescorer.batch.outputs import claim_outputs
from rescorer.batch.runner import run_batch
from rescorer.batch.tasks import Batch, Summary, Task
from rescorer.core.errors import RescoreError
from rescorer.formats.files import STANDARD_STREAM, PathLike, ending_of, output_name
from rescorer.formats.lattice_files import SPECIFIER, LatticeFiles, find_lattices, given_paths
from rescorer.formats.lattices import SLF, format_of, output_format
from rescorer.formats.ledger import one_job
from rescorer.formats.transcripts import has_times
from rescorer.formats.utterances import Utterance
from rescorer.pipeline.lattice_job import Job
from rescorer.pipeline.operations import Operation, Wanted
from rescorer.pipeline.products import Destination
from rescorer.pipeline.weighting import Weighting


@one_job()
def process_lattices(
    operation: Operation,
    source: LatticeFiles | None,
    script: PathLike | None = None,
    *,
    words: PathLike | None = None,
    weighting: Weighting | None = None,
    out: PathLike | None = None,
    one_best: PathLike | None = None,
    batch: Batch | None = None,
) -> Summary:
    """Apply `operation` to files, to folders' trees, and to the files that `script` lists.

    `out` takes what the operation makes, and `one_best` its words. `out` is a folder, with a file
    for each utterance or archive, if it is one already or ends in a slash, or if it is to take many
    files and lacks a file's ending. Otherwise it takes everything in order; `-` is standard output.
    After failures, such a file does not replace an earlier one, but goes beside it.
    """
    weighting, files = weighting or Weighting(), find_lattices(source, script)
    out, one_best, batch = output_name(out), output_name(one_best), batch or Batch()
    if SPECIFIER.match(os.fspath(out or "")):
        raise RescoreError("is Kaldi's way to name an output; give the file's name alone", out)
    searched = tuple(path for path in given_paths(source) if path.is_dir())
    many = script is not None or bool(searched) or len(files) > 1
    is_folder = out is not None and _is_folder(out, many, operation)
    destination = Destination(operation, out, is_folder, searched, is_sole=len(files) == 1)
    utterances = operation.utterances(files)
    tasks = [_task([each], destination.output(each)) for each in utterances]
    is_gathered = out is not None and not is_folder and len(files) > 1
    first_kind = partial(format_of, utterances[0].lattice or "")
    is_one_task = len(files) > 1 and batch.scheduler is None and operation.needs_one_process
    if is_one_task and is_folder and first_kind().is_archive:
        is_one_task, batch = False, replace(batch, jobs=1)
    if is_gathered:
        claim_outputs([out, one_best])
        destination.check_gathering(kind := first_kind())
        is_slf = not operation.makes_lattices or output_format(out, kind) is SLF
        is_one_task |= kind.is_archive or not is_slf
    if is_one_task:
        shard = utterances[batch.shard[0] - 1 :: batch.shard[1]]
        tasks = [_task(shard, Path(out) if out and is_gathered else None)]
        batch, is_gathered = replace(batch, shard=(1, 1)), False
    wanted = Wanted(out is not None, one_best is not None, bool(one_best and has_times(one_best)))
    run = partial(
        run_batch,
        Job(operation, weighting, words, wanted, destination).prepared,
        tasks,
        batch,
        inputs=[script, words, *weighting.models, *operation.inputs],
        one_best=one_best,
        segments=operation.segments,
    )
    if not is_gathered:
        return run(folder=Path(out) if out and is_folder else None)
    with destination.opened(out) as sink:
        summary = run(receive=lambda _, result: sink.add(result.text) if result.text else None)
        remarks = sink.finish(is_whole=not summary.failures)
    return replace(summary, remarks=summary.remarks + remarks)


def _task(files: Sequence[Utterance], output: Path | None) -> Task[Sequence[Utterance]]:
    """Archives that go into one file are one task, so that they stream."""
    lattices = [file.lattice for file in files if file.lattice]
    audio = [audio.path for file in files for audio in file.recordings]
    return Task(files[0].name if files else "", tuple(files), (*lattices, *audio), output)


def _is_folder(out: PathLike, many: bool, operation: Operation) -> bool:
    name = os.fspath(out)
    if name == STANDARD_STREAM:
        return False
    if Path(name).exists():
        return Path(name).is_dir()
    is_archive = operation.makes_lattices and name.lower().endswith(".gz")
    is_file = ending_of(name) in operation.endings or is_archive
    return name.endswith(("/", os.sep)) or (many and not is_file)
