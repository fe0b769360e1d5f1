import logging
import socket
import threading
from functools import partial
from pathlib import Path

import pytest

from rescorer.batch import cluster
from rescorer.batch.runner import run_batch
from rescorer.batch.tasks import Batch, Task
from rescorer.core.errors import RescoreError
from rescorer.formats.files import read_text
from rescorer.pipeline.lattices import process_lattices
from rescorer.pipeline.operations import Best
from rescorer.pipeline.weighting import Weighting
from tests.batch.jobs import Job
from tests.lattice.builders import SMALL, arpa_text

distributed = pytest.importorskip("distributed")

TEXTS = [f"word{number}" for number in range(12)]


@pytest.fixture(scope="module")
def scheduler():
    """A real scheduler on loopback, with two worker processes."""
    import dask

    settings = {"distributed.scheduler.allowed-failures": 0}
    with (
        dask.config.set(settings),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            silence_logs=logging.CRITICAL,
        ) as local,
    ):
        yield local.scheduler_address


def test_a_cluster_equals_a_serial_run(tmp_path, scheduler, monkeypatch):
    texts = [*TEXTS, "threads"]
    serial = Job(tmp_path / "serial", texts)
    serial.run(jobs=1)
    monkeypatch.chdir(tmp_path)  # The workers stay where they were.
    spread = Job(Path("spread"), texts)
    assert spread.run(scheduler=scheduler).failures == ()
    assert (spread.received, spread.outputs()) == (serial.received, serial.outputs())
    setups = [pid for name, pid in spread.logged() if name == "setup"]
    assert len(setups) == len(set(setups))


def test_relative_paths_count_from_the_clients_folder(tmp_path, scheduler, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for name in "ab":
        Path(f"in/{name}.lat").write_text(SMALL)
    Path("lm").write_text(arpa_text({("four",): (-1, 0), ("for",): (-9, 0), ("café",): (-1, 0)}))
    settings = {"weighting": Weighting("lm"), "batch": Batch(scheduler=scheduler)}
    assert process_lattices(Best(), "in", one_best="best.trn", **settings).failures == ()
    assert Path("best.trn").read_text() == "four café (a)\nfour café (b)\n"


def test_standard_output_is_the_clients(tmp_path, scheduler, cli):
    (tmp_path / "a.lat").write_text(SMALL)
    line = "lattice", "nbest", "--lattice", tmp_path / "a.lat"
    assert cli(*line, "--scheduler", scheduler).stdout == cli(*line).stdout != ""


def test_a_worker_that_dies_loses_nothing(tmp_path, scheduler):
    job = Job(tmp_path, [*TEXTS[:6], "die once", *TEXTS[6:]])
    assert job.run(scheduler=scheduler).failures == ()
    assert [text for _, text in job.received] == [*TEXTS[:6], "die once", *TEXTS[6:]]
    assert job.ran().count("u06") == 2


def test_a_task_that_always_kills_its_worker_fails_alone(tmp_path, scheduler, monkeypatch):
    monkeypatch.setattr(cluster, "_CHUNKS", 5)
    job = Job(tmp_path, [*TEXTS[:4], "die", *TEXTS[4:]])
    (failure,) = job.run(scheduler=scheduler).failures
    assert failure.startswith("u04: its worker died")
    assert [text for _, text in job.received if text] == TEXTS


def test_a_failed_setup_stops_the_batch(tmp_path, scheduler):
    with pytest.raises(RescoreError, match="absent: cannot be read"):
        run_batch(
            partial(read_text, tmp_path / "absent"), [Task("a", 1)], Batch(scheduler=scheduler)
        )


def test_a_bad_address_gets_one_line(tmp_path):
    with pytest.raises(RescoreError, match="no Dask scheduler answers"):
        Job(tmp_path, ["a"]).run(scheduler="nonsense://")


@pytest.mark.parametrize("port_state", ["closed", "silent", "web server"])
def test_a_port_without_a_scheduler_gets_one_line(tmp_path, monkeypatch, port_state):
    import dask

    def answer():
        with server.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            connection.recv(4096)

    monkeypatch.setattr(cluster, "_HANDSHAKE_SECONDS", 0.5)
    with socket.socket() as server, dask.config.set({"distributed.comm.timeouts.connect": "0.5s"}):
        server.bind(("127.0.0.1", 0))
        if port_state != "closed":
            server.listen()
        if port_state == "web server":
            threading.Thread(target=answer, daemon=True).start()
        with pytest.raises(RescoreError, match=r"\A.*no Dask scheduler answers.*\Z"):
            Job(tmp_path, ["a"]).run(scheduler=f"tcp://127.0.0.1:{server.getsockname()[1]}")
