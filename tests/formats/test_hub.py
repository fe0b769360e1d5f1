"""Downloads, from a hub of our own on the loopback interface."""

import hashlib
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from rescorer.formats.checkpoints import read_encoder
from rescorer.formats.hub import PINNED
from rescorer.pipeline.encoders import DEFAULT

COMMIT = "c0ffee" + "0" * 34
EXAMPLE = Path(__file__).parents[2] / "lattices/austen-0880.lat"
OPEN = "from rescorer.pipeline.encoders import *; print(*vars(open_encoder({!r})[1]).values())"


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        server, (*_, revision, name) = self.server, self.path.split("/")
        if "/resolve/" not in self.path:  # The client asks for some settings of its own.
            return self.send_error(404)
        server.requests.append((self.command, self.path, self.headers["Content-Length"]))
        if server.status:
            return self.send_error(server.status)
        data = (server.folder / name).read_bytes()
        tag = hashlib.sha256(data).hexdigest()
        span = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        data = data[int(span[1]) : int(span[2]) + 1] if span else data
        self.send_response(206 if span else 200)
        self.send_header("X-Repo-Commit", COMMIT if revision == "main" else revision)
        self.send_header("ETag", f'"{tag}"')
        self.send_header("Content-Length", len(data))
        self.end_headers()
        if self.command == "GET":
            server.sent += len(data)
            self.wfile.write(
                data[: len(data) // 2] if server.cuts and span and int(span[1]) else data
            )
        return None

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(checkpoint, tmp_path, monkeypatch):
    """Processes that the test starts know only this hub, and an empty cache."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        vars(server).update(folder=checkpoint, requests=[], sent=0, status=None, cuts=False)
        for name in [name for name in os.environ if name.startswith(("HF_", "HUGGINGFACE_"))]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        (thread := threading.Thread(target=server.serve_forever, args=[0.01])).start()
        yield server
        server.shutdown()
        thread.join()


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_processes_share_one_download_of_the_tensors_in_use(hub, checkpoint):
    both = [python("-c", OPEN.format(DEFAULT)) for _ in range(2)]
    expected = f"{DEFAULT} {PINNED[DEFAULT]} 2 {read_encoder(checkpoint).digest} ()\n"
    assert [process.communicate()[0] for process in both] == [expected] * 2
    assert hub.sent < (checkpoint / "model.safetensors").stat().st_size / 5
    assert all(PINNED[DEFAULT] in path and not body for _, path, body in hub.requests)
    hub.requests.clear()
    assert python("-c", OPEN.format(DEFAULT)).communicate() == (expected, "")
    assert not hub.requests


def test_another_repository_is_pinned_when_it_is_first_used(hub, monkeypatch):
    online = python("-c", OPEN.format("our/whisper")).communicate()[0]
    assert online.startswith(f"our/whisper {COMMIT} ")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert python("-c", OPEN.format("our/whisper")).communicate()[0] == online


def test_a_download_that_breaks_off_leaves_nothing_behind(hub):
    hub.cuts = True
    assert "cannot be downloaded" in python("-c", OPEN.format(DEFAULT)).communicate()[1]
    hub.cuts = False
    assert python("-c", OPEN.format(DEFAULT)).communicate()[0].startswith(DEFAULT)


@pytest.mark.parametrize("offline", [True, False])
def test_without_the_weights_the_default_is_cepstra(hub, offline, monkeypatch, tmp_path):
    hub.status = 503
    monkeypatch.setenv("HF_HUB_OFFLINE", str(int(offline)))
    run = python("-m", "rescorer", "--lattice", EXAMPLE.parent, "--out", tmp_path / "out", "-j", 2)
    lines = [line for line in run.communicate()[1].splitlines() if "ompiling" not in line]
    assert (run.returncode, len(lines), len(hub.requests)) == (0, 2, 0 if offline else 1)
    assert lines[0].startswith("Using cepstra")
    assert all("features=cepstra" in path.read_text() for path in (tmp_path / "out").iterdir())


def test_without_the_weights_training_goes_on_unless_the_encoder_was_named(hub, speech, tmp_path):
    hub.status = 404
    data = "--audio", speech, "--ref", speech / "ref.trn", "--dict", speech / "toy.dic"
    command = "-m", "rescorer", "train", *data, "--scorers", "frame", "--out", tmp_path / "model"
    assert "cannot be downloaded" in python(*command, "--encoder", DEFAULT).communicate()[1]
    assert not (tmp_path / "model").exists()
    assert re.search("Using cepstra.*from cepstra", python(*command).communicate()[1], re.DOTALL)
    assert (tmp_path / "model").exists()
