import os
import threading
from functools import partial

import click
import pytest
from click.testing import CliRunner

from rescorer.batch.outputs import output_in, protect_inputs
from rescorer.batch.runner import run_batch
from rescorer.batch.tasks import Batch, Summary, Task
from rescorer.cli.batch_options import batch_options, close_batch
from rescorer.core.errors import RescoreError
from rescorer.formats.files import read_text
from tests.batch.jobs import Job

TEXTS = [f"word{number}" for number in range(40)]


@pytest.mark.parametrize("jobs", [1, 2, 5])
def test_results_come_in_order_with_any_number_of_jobs(tmp_path, jobs):
    job = Job(tmp_path, TEXTS)
    summary = job.run(jobs=jobs)
    names = [f"u{number:02}" for number in range(40)]
    assert job.received == list(zip(names, TEXTS, strict=True))
    assert job.outputs() == {
        **{name: text.upper() for name, text in job.received},
        "best.ctm": "".join(f"{n} 1 0.100 0.400 {text} 0.250000\n" for n, text in job.received),
    }
    assert (summary.tasks, summary.failures, summary.counts) == (40, (), {"letters": 230})
    assert job.ran() == names
    assert len({pid for name, pid in job.logged() if name != "setup"}) == jobs
    setups = [pid for name, pid in job.logged() if name == "setup"]
    assert len(setups) == len(set(setups))


def test_a_program_with_threads_gets_fresh_workers(tmp_path):
    job, stop = Job(tmp_path, ["threads"] * 4), threading.Event()
    thread = threading.Thread(target=stop.wait)
    thread.start()
    try:
        job.run(jobs=2)
    finally:
        stop.set()
        thread.join()
    assert [text for _, text in job.received] == ["{1}"] * 4
    assert [name for name, _ in job.logged()].count("setup") == 3


@pytest.mark.parametrize("jobs", [1, 2])
def test_blas_has_one_thread(tmp_path, jobs):
    job = Job(tmp_path, ["threads"] * 2)
    job.run(jobs=jobs)
    assert [text for _, text in job.received] == ["{1}"] * 2


def test_a_lone_task_needs_no_pool(tmp_path):
    job = Job(tmp_path, ["one"])
    job.run(jobs=4)
    assert {pid for _, pid in job.logged()} == {str(os.getpid())}


@pytest.mark.parametrize("jobs", [1, 2])
def test_failures_are_named_and_the_rest_go_on(tmp_path, capsys, jobs):
    job = Job(tmp_path, ["a", "refuse", "crash", "fall back", "b"])
    summary = job.run(jobs=jobs, verbose=True)
    refused, crashed, fell_back = summary.failures
    assert refused == f"{tmp_path}/in/u01: is bad; mend it"
    assert crashed.startswith("u02: unexpected KeyError('bug') at jobs.py:")
    assert fell_back == "u03: no audio"
    assert capsys.readouterr().err == "".join(f"Error: {line}\n" for line in summary.failures)
    assert job.one_best.read_text().split()[4::6] == ["a", "fall_back", "b"]


def test_an_earlier_one_best_outlives_a_batch_that_gave_nothing(tmp_path):
    job = Job(tmp_path, ["refuse"])
    job.one_best.write_text("earlier")
    assert job.run().failures
    assert job.one_best.read_text() == "earlier"


def test_a_failed_setup_stops_the_batch(tmp_path):
    with pytest.raises(RescoreError, match="absent: cannot be read"):
        run_batch(partial(read_text, tmp_path / "absent"), [Task("a", 1), Task("b", 2)], Batch(2))


def test_a_killed_worker_loses_nothing(tmp_path):
    job = Job(tmp_path, [*TEXTS[:20], "die once", *TEXTS[20:]])
    assert job.run(jobs=2).failures == ()
    assert len(job.received) == 41
    assert (job.out / "u20").read_text() == "DIE ONCE"


def test_a_task_that_always_kills_its_worker_fails_alone(tmp_path):
    job = Job(tmp_path, [*TEXTS[:20], "die", *TEXTS[20:]])
    (failure,) = job.run(jobs=2).failures
    assert failure.startswith("u20: its worker died")
    assert [text for _, text in job.received if text] == TEXTS


def test_workers_that_never_answer_stop_the_batch(tmp_path):
    with pytest.raises(RescoreError, match="every worker dies"):
        Job(tmp_path, ["die"] * 40).run(jobs=2)


def test_shards_divide_the_tasks(tmp_path):
    job, parts = Job(tmp_path, TEXTS[:5]), []
    for number in range(1, 7):
        job.run(jobs=1, shard=(number, 6))
        parts.append(job.ran())
    assert parts == [["u00"], ["u01"], ["u02"], ["u03"], ["u04"], []]


@pytest.mark.parametrize("name", ["../up", "/etc/x", "..", "", "a/../../b", "c:\\x", ".h", "a\0b"])
def test_a_name_stays_inside_the_folder(tmp_path, name):
    path = output_in(tmp_path, name, ".lat")
    assert path.resolve().parent == tmp_path.resolve()
    assert not path.name.startswith(".")


def test_an_ordinary_name_is_kept(tmp_path):
    assert output_in(tmp_path, "café 1.a-b", ".lat") == tmp_path / "café 1.a-b.lat"


def test_inputs_are_protected_under_any_name(tmp_path):
    source = tmp_path / "in.lat"
    source.write_text("precious")
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    (tmp_path / "sub").mkdir()
    for output in ("in.lat", "soft", "hard", "sub/../in.lat"):
        with pytest.raises(RescoreError, match="is an input"):
            protect_inputs([None, source], [tmp_path / output])
    with pytest.raises(RescoreError, match="written twice"):
        protect_inputs([], [tmp_path / "new", tmp_path / "sub/../new"])
    with pytest.raises(RescoreError, match="is a folder"):
        protect_inputs([], [tmp_path])
    protect_inputs([source, "-"], ["-", None, os.devnull, os.devnull, tmp_path / "new"])


def test_a_batch_refuses_to_overwrite_before_it_starts(tmp_path):
    job = Job(tmp_path, ["a", "b"])
    job.out = tmp_path / "in"
    with pytest.raises(RescoreError, match="is an input"):
        job.run()
    assert job.logged() == []


@click.command()
@click.option("--failed", default=0)
@batch_options
def command(failed, batch):
    click.echo(batch)
    close_batch(Summary(1200, 3, ("line",) * failed, {}, 2.04), "Rescored", "5 words changed")


def test_options_and_the_closing_line():
    result = CliRunner().invoke(command, ["--jobs=3", "--shard=2/4", "--no-resume"])
    assert result.stdout == f"{Batch(3, (2, 4), None, False, True)}\n"
    assert (result.exit_code, result.stderr) == (
        0,
        "Rescored 1,200 utterances in 2.0 s; 3 kept from an earlier run; 5 words changed.\n",
    )
    result = CliRunner().invoke(command, ["--failed=2"])
    assert result.exit_code == 1
    assert result.stderr.startswith("Rescored 1,198 of 1,200 utterances")
    assert result.stderr.endswith("; 2 failed.\n")


@pytest.mark.parametrize("shard", ["0/4", "5/4", "2", "a/b"])
def test_a_bad_shard_is_refused(shard):
    result = CliRunner().invoke(command, ["--shard", shard])
    assert result.exit_code == 2
    assert "from 1 to N" in result.stderr
