"""Outputs never cost an input or an earlier result, and a fault in writing is one line."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from rescorer.batch.runner import run_batch
from rescorer.batch.tasks import Batch, Task
from rescorer.formats.files import read_text, write_file
from rescorer.formats.ledger import one_job
from tests.batch.jobs import overwrite
from tests.lattice.builders import SMALL


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Run a command beside `lat/a.lat` and `lat/b.lat`."""
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        write_file(f"lat/{name}.lat", SMALL)
    return lambda line: cli(*line.split())


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("[!.]*") if path.is_file()}


def spawn(line, **streams):
    command = [sys.executable, "-m", "rescorer", *line.split()]
    root = {"PYTHONPATH": str(Path(__file__).parents[2])}
    return subprocess.run(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | root, **streams
    )


@pytest.mark.parametrize(
    "line",
    [
        "--lattice lat/a.lat --audio list.txt --out list.txt",
        "--lattice lat/a.lat --audio list.txt --out other.wav",
        "--lattice lat/a.lat --audio data --out data/wav.scp",
        "--lattice lat/a.lat --audio data --out data/segments",
        "lattice info --lattice lat -C config.txt --out config.txt",
        "-C config.txt lattice info --lattice lat/a.lat --out config.txt",
        "lattice info -S list.txt --shard 1/2 --out other.wav",
        "lattice oracle --lattice lat --ref data --out data/text",
        "decode --audio data --out link.lat",
        "confusions --ref data --hyp data --phones --pairs data/text",
        "confusions --ref data --hyp data --phones --audio list.txt --pairs a.wav",
        "confusions --ref data --hyp data --phones -C config.txt --out config.txt",
        "classify -C config.txt --vowels absent --out linked",
    ],
)
def test_inputs_that_are_named_indirectly(run, line):
    write_file("list.txt", "a.wav\nother.wav\n")
    write_file("data/wav.scp", "r a.wav\n")
    write_file("data/segments", "a r 0 1\n")
    write_file("data/text", "a four café\nb for\n")
    for name in ("a.wav", "other.wav", "config.txt"):
        write_file(name, "# precious")
    Path("link.lat").symlink_to("data/segments")
    Path("linked").mkdir()
    Path("linked/results.md").symlink_to("../config.txt")
    before, result = files(), run(line)
    assert (result.exit_code, files()) == (1, before)
    assert "is an input, and would be overwritten" in result.stderr


@pytest.mark.parametrize("afresh", [False, True])
def test_workers_know_what_the_job_has_read(tmp_path, monkeypatch, afresh):
    if afresh:
        monkeypatch.setattr("threading.active_count", lambda: 2)
    write_file(path := tmp_path / "read", "precious")
    with one_job():
        read_text(path)
        tasks = [Task(name, path) for name in "ab"]
        summary = run_batch(partial(partial, overwrite), tasks, Batch(2))
    assert ["is an input" in line for line in summary.failures] == [True, True]
    assert path.read_text() == "precious"


@pytest.mark.parametrize("out", ["lat/new/", "lat/all.lat", "lat/deep/all.slf.gz"])
def test_outputs_inside_the_input_folder_are_no_inputs(run, out):
    write_file("lat/several.lat", f"UTTERANCE=c\n{SMALL}UTTERANCE=d\n{SMALL}")
    assert run(f"lattice posteriors --lattice lat -j 1 --out {out}").exit_code == 0
    first = files()
    assert run(f"lattice posteriors --lattice lat -j 2 --out {out}").exit_code == 0
    assert files() == first
    for source in ("lat", out):
        assert run(f"lattice best --lattice {source} -j 1").stdout.count("for café") == 4


def test_a_lattice_that_takes_an_outputs_name_is_an_input(run):
    run(line := "lattice posteriors --lattice lat -j 1 --out lat/all.lat")
    write_file("lat/all.lat", SMALL)
    assert "is an input" in run(line).stderr


@pytest.mark.parametrize(
    ("option", "name"),
    [("nbest --out", "x.tsv"), ("posteriors --out", "x.lat"), ("best -i", "x.mlf")],
)
def test_failures_leave_an_earlier_result_as_it_was(run, option, name):
    run(line := f"lattice {option} {name} --lattice lat -j 1")
    complete = Path(name).read_text()
    write_file("lat/b.lat", SMALL[:-30])
    result = run(line)
    assert (result.exit_code, Path(name).read_text()) == (1, complete)
    assert f"the incomplete result is in incomplete-{name}" in result.stderr
    incomplete = Path(f"incomplete-{name}").read_text()
    assert complete.startswith(incomplete)
    assert "café" in incomplete


def test_a_one_best_that_loses_no_utterance_is_replaced_despite_failures(run):
    write_file("lat/b.lat", SMALL[:-30])
    write_file("x.trn", "earlier (a)\n")
    assert run("lattice best --lattice lat -j 1 -i x.trn").exit_code == 1
    assert Path("x.trn").read_text() == "for café (a)\n"


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
@pytest.mark.parametrize(
    "line", ["best --lattice lat -i", "best --lattice lat/a.lat --out", "info --lattice lat --out"]
)
def test_standard_output_under_another_name(run, line, name):
    assert run(f"lattice {line} {name} -j 1").stdout == run(f"lattice {line} - -j 1").stdout != ""


def test_standard_output_is_appended_to_where_the_shell_says_so(run):
    write_file("log", "earlier\n")
    with Path("log").open("a") as log:
        spawn("lattice info --lattice lat --out /dev/stdout", stdout=log)
    assert Path("log").read_text() == "earlier\n" + run("lattice info --lattice lat -j 1").stdout


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    "line", ["--help", "score --ref r.trn --hyp r.trn", "lattice info --lattice lat"]
)
def test_a_full_standard_output_is_one_line(run, line):
    write_file("r.trn", "a (u)\n")
    with Path("/dev/full").open("w") as full:
        done = spawn(line, stdout=full)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "cannot be written: No space left" in done.stderr
