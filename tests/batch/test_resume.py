import os
import pickle
import pty
import re
import signal
import subprocess
import sys
import termios
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest

from rescorer.batch.runner import run_batch
from rescorer.batch.tasks import Batch, Task
from rescorer.core.errors import RescoreError
from tests.batch.jobs import Job, name_as_word

ROOT = Path(__file__).parents[2]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start(job, **options):
    command = [sys.executable, "-m", "tests.batch.jobs", job.root]
    return subprocess.Popen(command, cwd=ROOT, start_new_session=True, **options)


def noted(job):
    return sum(path.read_text().count("\n") for path in job.out.glob(".*.resume"))


@pytest.fixture
def stopped(tmp_path):
    """A batch that did three tasks of four."""
    job = Job(tmp_path, ["a", "b", "c", "refuse"])
    assert len(job.run(jobs=1).failures) == 1
    (tmp_path / "in/u03").write_text("d")
    return job


def test_a_resumed_batch_equals_a_whole_one(stopped):
    summary = stopped.run(jobs=2)
    assert (summary.resumed, stopped.ran()) == (3, ["u03"])
    resumed = stopped.outputs(), stopped.received, summary.counts
    summary = stopped.run(jobs=1)
    assert summary.resumed == 0
    assert resumed == (stopped.outputs(), stopped.received, summary.counts)
    assert sorted(stopped.outputs()) == ["best.ctm", "u00", "u01", "u02", "u03"]


@pytest.mark.parametrize("options", [{"suffix": "!"}, {"resume": False}])
def test_other_settings_reuse_nothing(stopped, options):
    assert stopped.run(jobs=1, **options).resumed == 0
    assert len(stopped.ran()) == 4
    assert noted(stopped) == 0


def test_another_model_reuses_nothing(stopped):
    stopped.model.write_text("another")
    assert stopped.run(jobs=1).resumed == 0


def test_output_of_other_settings_in_between_is_not_reused(stopped):
    (stopped.root / "in/u03").write_text("refuse")
    stopped.run(jobs=1, suffix="!")
    assert stopped.run(jobs=1).resumed == 0
    assert (stopped.out / "u00").read_text() == "A"


def test_changed_inputs_and_outputs_are_done_again(stopped):
    source = stopped.root / "in/u00"
    before = source.stat()
    while source.stat().st_ctime_ns == before.st_ctime_ns:  # The same size and date, as by cp -p.
        source.write_text("z")
        os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    (stopped.out / "u01").unlink()
    stopped.run(jobs=1)
    assert stopped.ran() == ["u00", "u01", "u03"]
    assert (stopped.out / "u00").read_text() == "Z"


def test_a_damaged_journal_only_costs_time(stopped):
    (journal,) = stopped.out.glob(".*.resume")
    journal.write_bytes(b"\xff\n" + journal.read_bytes().replace(b'"a"', b'"x"')[:-5])
    stopped.run(jobs=1)
    assert stopped.ran() == ["u00", "u02", "u03"]


def test_shards_that_share_a_folder_keep_each_others_progress(tmp_path):
    job = Job(tmp_path, ["a", "b", "refuse", "d"])
    job.run(jobs=1, shard=(1, 2))
    job.run(jobs=1, shard=(2, 2))
    (tmp_path / "in/u02").write_text("c")
    assert job.run(jobs=1, shard=(1, 2)).resumed == 1
    assert sorted(job.outputs()) == ["best.ctm", "u00", "u01", "u02", "u03"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_at_the_very_end_loses_nothing(tmp_path):
    job = Job(tmp_path, ["a", "b"])
    job.one_best.symlink_to("/dev/full")
    with pytest.raises(RescoreError, match="No space left"):
        job.run(jobs=1)
    job.one_best.unlink()
    assert (job.run(jobs=1).resumed, job.logged()) == (2, [])
    assert job.one_best.read_text().split()[4::6] == ["a", "b"]


def test_without_a_folder_the_journal_lies_beside_the_one_best(tmp_path):
    def interrupt(task, result):
        if task.name == "b":
            raise KeyboardInterrupt

    setup = partial(partial, name_as_word)
    tasks, one_best = [Task(name, None) for name in "abc"], tmp_path / "best.trn"
    with pytest.raises(KeyboardInterrupt):
        run_batch(setup, tasks, Batch(1), one_best=one_best, receive=interrupt)
    assert run_batch(setup, tasks, Batch(1), one_best=one_best).resumed == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a (a)\nb (b)\nc (c)\n"]


@dataclass(frozen=True)
class Settings:
    value: object

    def prepare(self):
        return name_as_word

    def prepare_otherwise(self):
        return name_as_word


def prepare(value):
    return name_as_word


def resumed_by(folder, *runs):
    """Interrupt a run of the first (setup, item), and count what that of the second reuses."""

    def run(setup, item, receive=None):
        tasks = [Task(name, item) for name in "ab"]
        return run_batch(setup, tasks, Batch(1), one_best=folder / "best.trn", receive=receive)

    def interrupt(task, result):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(*runs[0], interrupt)
    return run(*runs[1]).resumed


def ring(*items):
    items = list(items)
    items.append(items)
    return items


PLACES = {
    "partial": lambda value: (partial(prepare, value), None),
    "method": lambda value: (Settings(value).prepare, None),
    "item": lambda value: (partial(prepare, None), Settings(value)),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (Path("a") / "b" / "c", Path("a/b") / "c"),
        (["word"] * 2, ["word", "WORD".lower()]),
        ({0, 8}, set([8, 0])),  # noqa: C405 (a literal may be reordered)
        (ring(Path("a", "b")), ring(Path("a/b"))),
    ],
)
def test_equal_values_resume_though_their_pickles_differ(tmp_path, place, first, second):
    assert pickle.dumps(first) != pickle.dumps(second)
    assert resumed_by(tmp_path, PLACES[place](first), PLACES[place](second)) == 1


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (Path("a/b"), Path("a/c")),
        (Path("a"), "a"),
        (1, 1.0),
        (["a,b"], ["a", "b"]),
        ({1, 2}, {1, 3}),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
        (frozendict(a=1), frozendict(a=2)),
        (np.arange(5000), np.where(np.arange(5000) == 2500, 0, np.arange(5000))),
        (re.compile("a"), re.compile("b")),
        (ring(1), ring(2)),
        (prepare, name_as_word),
        (np.sin, np.cos),
        (min, max),
        (Settings(1).prepare, Settings(1).prepare_otherwise),
    ],
)
def test_other_values_resume_nothing(tmp_path, place, first, second):
    assert resumed_by(tmp_path, PLACES[place](first), PLACES[place](second)) == 0


def test_a_closure_is_refused_as_its_name_hides_its_settings(tmp_path):
    with pytest.raises(pickle.PicklingError):
        run_batch(
            lambda: name_as_word, [Task("a", None), Task("b", None)], Batch(1), folder=tmp_path
        )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_process_resumes(tmp_path, stop):
    job = Job(tmp_path, ["hang once", "b", "c", "d"])
    with start(job, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: noted(job) == 3 and "hanging" in job.log.read_text())
        finally:
            os.killpg(process.pid, stop)
    assert not (job.out / "u00").exists()
    assert len(list(job.out.glob(".*.partial"))) == (stop == signal.SIGKILL)
    assert job.run(jobs=1, keep_log=True).resumed == 3
    assert sorted(job.outputs()) == ["best.ctm", "u00", "u01", "u02", "u03"]


def test_an_idle_worker_ends_with_its_parent(tmp_path):
    job = Job(tmp_path, ["hang once", "b"])
    with start(job) as process:
        try:
            wait_until(lambda: noted(job) == 1)
            idle = psutil.Process(int(dict(job.logged())["u01"]))
            process.kill()
            with suppress(psutil.NoSuchProcess):
                wait_until(lambda: idle.status() == psutil.STATUS_ZOMBIE)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_only_a_terminal_shows_a_bar(tmp_path):
    job = Job(tmp_path, ["a", "b"])
    assert start(job, stderr=subprocess.PIPE).communicate()[1] == b""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    assert start(job, stderr=terminal).wait() == 0
    assert b"0/2" in os.read(screen, 4096)
    assert [name for name, _ in job.logged()].count("setup") == 1  # The bar left forking possible.
    os.close(screen)
    os.close(terminal)
