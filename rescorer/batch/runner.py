"""The batch runner: one function over many utterances, on one core, all cores or a cluster."""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

lazy from tqdm import tqdm

from rescorer.batch.outputs import beside_earlier, kept_earlier, protect_inputs
from rescorer.batch.tasks import Batch, Result, Setup, Summary, Task, Worker
from rescorer.batch.workers import run_locally
from rescorer.core.errors import RescoreError
from rescorer.formats.ctm import Segment
from rescorer.formats.files import STANDARD_STREAM, PathLike, descriptor, output_name
from rescorer.formats.ledger import Ledger, one_job
from rescorer.formats.transcripts import (
    format_transcript,
    read_transcripts,
    transcript_ending,
    write_formatted,
)
lazy from rescorer.batch.cluster import run_on_cluster
lazy from rescorer.batch.journal import Journal


@one_job()
def run_batch(
    setup: Setup,
    tasks: Sequence[Task[Any]],
    batch: Batch | None = None,
    *,
    inputs: Iterable[PathLike | None] = (),
    folder: Path | None = None,
    one_best: PathLike | None = None,
    receive: Callable[[Task[Any], Result], None] | None = None,
    segments: Callable[[], Mapping[str, Segment]] = dict,
) -> Summary:
    """Call `setup()` once a process, and the worker that it returns once a task.

    `inputs` are the files that every task depends on, such as the model. `folder` is the output
    folder, if there is one: an interrupted batch resumes from a journal there, or else beside
    `one_best`. Results reach `receive` and `one_best` in the tasks' order, and are not kept.
    If failures leave out utterances that an earlier `one_best` has, the new one goes beside it.
    A CTM places the utterances in their recordings by `segments`.

    A task's failure is in the summary. `RescoreError` means that the batch as a whole cannot run.
    """
    started, batch, one_best = time.perf_counter(), batch or Batch(), output_name(one_best)
    ending = None if one_best is None else transcript_ending(one_best)
    places = segments() if ending == ".ctm" else {}
    shared = [path for path in inputs if path is not None]
    read = (path for paths in (shared, *(task.inputs for task in tasks)) for path in paths)
    protect_inputs(read, [one_best, *(task.output for task in tasks)])
    tasks = tasks[batch.shard[0] - 1 :: batch.shard[1]]
    home = _journal_folder(folder, one_best)
    journal = Journal(home, setup, shared, tasks) if home and len(tasks) > 1 else None
    resumed = set(journal.finished if journal and batch.resume else ())
    failures: list[str] = []
    counts: Counter[str] = Counter()
    texts: list[tuple[str, str]] = []
    size, remarks = 0, tuple[str, ...]()
    watched = batch.verbose and len(tasks) > 1 and sys.stderr.isatty()
    with (
        closing(_in_order(setup, tasks, journal, resumed, batch)) as results,
        _with_bar(tasks) if watched else nullcontext(tasks) as counted,
    ):
        for task, result in zip(counted, results, strict=True):
            errors = result.error.splitlines() if result.error else []
            for name, words in result.transcripts.items() if ending else ():
                try:
                    texts.append(
                        (name, format_transcript(name, words, ending or "", places.get(name)))
                    )
                except RescoreError as fault:
                    errors += [str(fault)] * (len(errors) < result.size)
            for error in errors:
                failures.append(
                    error if task.name in error or result.size > 1 else f"{task.name}: {error}"
                )
                if batch.verbose:
                    (tqdm.write if watched else print)(f"Error: {failures[-1]}", file=sys.stderr)
            size, remarks = size + result.size, remarks + result.remarks
            counts.update(result.counts)
            if receive is not None:
                receive(task, result)
    if one_best is not None and (texts or not failures):
        is_short = failures and _holds_others(one_best, {name for name, _ in texts})
        written = beside_earlier(one_best) if is_short else one_best
        write_formatted(written, [text for _, text in texts])
        remarks += kept_earlier(one_best, written)
    if journal and not (failures and folder):  # In a folder, a rerun then does only the failures.
        journal.discard()
    seconds = time.perf_counter() - started
    return Summary(size, len(resumed), tuple(failures), dict(counts), seconds, remarks)


def _holds_others(one_best: PathLike, names: set[str]) -> bool:
    """Whether an earlier one-best has other utterances. Looking does not make it an input."""
    try:
        with one_job(Ledger()):
            return (
                Path(one_best).is_file() and not read_transcripts(one_best, names).keys() <= names
            )
    except RescoreError:
        return True


def _journal_folder(folder: Path | None, one_best: PathLike | None) -> Path | None:
    """Make and return the output folder, or else that of the one-best's file."""
    if folder is None:
        if one_best is None or os.fspath(one_best) == STANDARD_STREAM:
            return None
        folder = Path(one_best).parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        problem = f"cannot be made a folder: {error.strerror}; name another"
        raise RescoreError(problem, folder) from None
    return folder


def _in_order(
    setup: Setup,
    tasks: Sequence[Task[Any]],
    journal: Journal | None,
    resumed: set[int],
    batch: Batch,
) -> Generator[Result]:
    """Results are noted as they come, and wait here for their turn."""
    pending = [index for index in range(len(tasks)) if index not in resumed]
    early: dict[int, Result] = {}
    with closing(_run(setup, [tasks[index] for index in pending], batch)) as finished:
        for index in range(len(tasks)):
            if journal and index in resumed:
                early[index] = journal.result(index)
            while index not in early:
                place, result = next(finished)
                early[pending[place]] = result
                if journal and result.error is None:
                    journal.note(pending[place], result)
            yield early.pop(index)


def _run(setup: Setup, tasks: Sequence[Task[Any]], batch: Batch) -> Generator[tuple[int, Result]]:
    with one_job() as ledger:
        setup = partial(_set_up_within, ledger, setup)
    if batch.scheduler is not None and not any(map(_uses_stream, tasks)):
        return run_on_cluster(setup, tasks, batch.scheduler)
    return run_locally(setup, tasks, batch.jobs or os.process_cpu_count() or 1)


def _set_up_within(ledger: Ledger, setup: Setup) -> Worker:
    """Make a worker's files part of the job, in whichever process it runs."""
    with one_job(ledger):
        return partial(_work_within, ledger, setup())


def _work_within(ledger: Ledger, worker: Worker, task: Task[Any]) -> Result:
    with one_job(ledger):
        return worker(task)


def _uses_stream(task: Task[Any]) -> bool:
    """Whether a task needs this process's own input or output, which no other host has."""
    return any(descriptor(path) is not None for path in (*task.inputs, task.output) if path)


def _with_bar(tasks: Sequence[Task[Any]]) -> tqdm[Task[Any]]:
    class Bar(tqdm):
        monitor_interval = 0  # The monitor is a thread, which would rule out forking.

    return Bar(tasks, unit="utt", miniters=1, leave=False, dynamic_ncols=True)
