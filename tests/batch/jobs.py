"""A small job for the runner's tests. Its inputs say how each task behaves."""

import os
import signal
import sys
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

from rescorer.batch.runner import run_batch
from rescorer.batch.tasks import Batch, Result, Task
from rescorer.core.errors import RescoreError
from rescorer.core.words import Word
from rescorer.formats.files import replacing, write_file


@dataclass
class Shouter:
    log: Path
    suffix: str = ""

    def __post_init__(self):
        self.note("setup")

    def note(self, text):
        with self.log.open("a") as stream:
            stream.write(f"{text} {os.getpid()}\n")

    def __call__(self, task):
        self.note(task.name)
        text = task.item.read_text()
        first_time = self.log.read_text().count(f"{task.name} ") == 1
        if text == "die" or (text == "die once" and first_time):
            os.kill(os.getpid(), signal.SIGKILL)
        if text == "hang once" and first_time:
            with replacing(task.output):
                self.note("hanging")
                time.sleep(60)
        if text == "refuse":
            raise RescoreError("is bad; mend it", task.item)
        if text == "crash":
            raise KeyError("bug")
        if text == "threads":
            text = str({pool["num_threads"] for pool in threadpool_info()})
        words = {task.name: [Word(text + self.suffix, 0.1, np.float32(0.5), 0.25)]}
        if text == "fall back":
            return Result(words, error="no audio")
        write_file(task.output, text.upper() + self.suffix)
        return Result(words, {"letters": np.int64(len(text))}, text)


def name_as_word(task):
    return Result({task.name: [Word(task.name)]})


def overwrite(task):
    write_file(task.item, "lost")
    return Result()


class Job:
    """Inputs u00, u01, ... in `root`, with the given texts."""

    def __init__(self, root, texts=()):
        self.root, self.out, self.log = root, root / "out", root / "log"
        self.model, self.one_best = root / "model", root / "best.ctm"
        for number, text in enumerate(texts):
            write_file(root / "in" / f"u{number:02}", text)
        if texts:
            self.model.write_text("model")

    def run(self, suffix="", **options):
        inputs = sorted((self.root / "in").iterdir())
        tasks = [Task(path.name, path, (path,), self.out / path.name) for path in inputs]
        self.received = []
        self.log.write_text(self.log.read_text() if options.pop("keep_log", False) else "")
        return run_batch(
            partial(Shouter, self.log, suffix),
            tasks,
            Batch(**options),
            inputs=[self.model, None],
            folder=self.out,
            one_best=self.one_best,
            receive=lambda task, result: self.received.append((task.name, result.text)),
        )

    def logged(self):
        return [line.split() for line in self.log.read_text().splitlines()]

    def ran(self):
        return sorted(name for name, _ in self.logged() if name.startswith("u"))

    def outputs(self):
        """Everything that the batch left, hidden files too."""
        return {path.name: path.read_text() for path in [*self.out.iterdir(), self.one_best]}


if __name__ == "__main__":
    # A shell makes its background jobs, and so their children, ignore Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    from tests.batch import jobs

    jobs.Job(Path(sys.argv[1])).run(jobs=2, verbose=True)
