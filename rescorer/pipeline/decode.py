"""A first pass over audio, for those who have no lattices yet."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from rescorer.batch.outputs import output_in
from rescorer.batch.runner import run_batch
from rescorer.batch.tasks import Batch, Result, Summary, Task, Worker
from rescorer.core.errors import RescoreError
from rescorer.decoding.engine import Engine
from rescorer.formats.audio import read_audio
from rescorer.formats.files import STANDARD_STREAM, PathLike, output_name
from rescorer.formats.ledger import one_job
from rescorer.formats.names import is_lattice_name
from rescorer.formats.slf.writer import format_lattice, write_lattice
from rescorer.formats.utterances import AudioSource, Utterance
from rescorer.lattice.consensus import best_words
from rescorer.pipeline.first_pass import FirstPass

SECONDS, ARCS = "seconds", "arcs"


@one_job()
def decode(
    audio: PathLike | None,
    out: PathLike | None = None,
    settings: FirstPass | None = None,
    *,
    script: PathLike | None = None,
    raw_rate: int | None = None,
    one_best: PathLike | None = None,
    batch: Batch | None = None,
) -> Summary:
    """Recognize an audio file, a folder's tree or a list, and the audio that `script` lists.

    `out` is a folder for the lattices or, for one utterance, a `.lat` file. `one_best` takes the
    words. The summary counts `SECONDS` of audio and `ARCS`.
    """
    settings, utterances = settings or FirstPass(), AudioSource(audio, script, raw_rate).find()
    name = os.fspath(output_name(out) or "")
    is_file = name == STANDARD_STREAM or (is_lattice_name(name) and not Path(name).is_dir())
    if is_file and len(utterances) > 1:
        raise RescoreError(f"cannot hold {len(utterances)} lattices; give a folder as --out", out)
    folder = None if out is None or is_file else Path(out)
    tasks = [
        Task(
            each.name,
            each,
            tuple(recording.path for recording in each.recordings),
            output_in(folder, each.name, ".lat") if folder else Path(name) if is_file else None,
        )
        for each in utterances.values()
    ]
    inputs = [audio if audio and Path(audio).is_file() else None, script, *settings.files]
    setup = partial(_prepare, settings.settled(), len(tasks) > 1)
    segments = {name: each.segment for name, each in utterances.items() if each.segment}
    return run_batch(
        setup,
        tasks,
        batch,
        inputs=inputs,
        folder=folder,
        one_best=one_best,
        segments=lambda: segments,
    )


def _prepare(settings: FirstPass, warm_up: bool) -> Worker:
    """Decoding a little noise compiles the loops once, before the workers fork."""
    engine = settings.load()
    with suppress(RescoreError):
        if warm_up:
            noise = np.random.default_rng(0).normal(0, 0.01, engine.rate // 5)
            best_words(lattice := engine.lattice(noise.astype(np.float32), ""))
            format_lattice(lattice)
    return partial(_decode_one, engine)


def _decode_one(engine: Engine, task: Task[Utterance]) -> Result:
    audio = task.item.audio
    samples = read_audio(audio, engine.rate, engine.lowest_rate)
    try:
        lattice = engine.lattice(samples, task.name).rounded()
    except RescoreError as error:
        raise error.within(audio.path) from None
    if task.output is not None:
        write_lattice(task.output, lattice)
    counts = {SECONDS: len(samples) / engine.rate, ARCS: lattice.n_arcs}
    return Result({task.name: best_words(lattice)}, counts)
