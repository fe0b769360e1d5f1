"""Tasks on a Dask cluster, whose workers have this package and see the same files."""

import os
import pickle
import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

lazy import dask
lazy import distributed
lazy from distributed.client import ClosedClientError

from rescorer.batch.tasks import LOST, Result, Setup, Task, attempt
from rescorer.batch.workers import hold_to_one_thread
from rescorer.core.errors import RescoreError

_CHUNKS = 2000  # Enough to keep a large cluster busy, and few enough for its scheduler.
_MAX_CHUNK = 64
_HANDSHAKE_SECONDS = 5.0

# Each of a worker's threads keeps its own setup: a recognizer need not be safe to share.
_local = threading.local()


def run_on_cluster(
    setup: Setup, tasks: Sequence[Task[Any]], address: str
) -> Generator[tuple[int, Result]]:
    """Yield (index, result) as tasks finish. The scheduler reruns those of a worker that dies."""
    with _connected(address) as client:
        try:
            yield from _run_on(client, setup, tasks)
        except (distributed.CancelledError, ClosedClientError, OSError, ImportError) as error:
            problem = f"the cluster failed ({error!r}); fix it, and run again to resume"
            raise RescoreError(problem, address) from None


def _run_on(client: Any, setup: Setup, tasks: Sequence[Task[Any]]) -> Generator[tuple[int, Result]]:
    # As a task's result, the setup is sent to each worker once, and outlives any one of them.
    job = client.submit(_labelled, pickle.dumps(setup), Path.cwd(), pure=False)

    def run(indices: Sequence[int], size: int) -> Generator[tuple[int, Result], None, list[int]]:
        """Run tasks in chunks, and return those whose workers died."""
        chunks = [indices[first : first + size] for first in range(0, len(indices), size)]
        loads = [pickle.dumps([_anchored(tasks[index]) for index in chunk]) for chunk in chunks]
        held = dict(zip(client.map(_run_chunk, loads, job=job, pure=False), chunks, strict=True))
        killed: list[int] = []
        for future in distributed.as_completed(list(held), loop=client.loop):
            chunk = held.pop(future)
            try:
                yield from zip(chunk, future.result(), strict=True)
            except distributed.KilledWorker:
                killed += chunk
        return killed

    size = min(1 + len(tasks) // _CHUNKS, _MAX_CHUNK)
    killed = yield from run(range(len(tasks)), size)
    if size > 1:
        killed = yield from run(killed, 1)
    for index in killed:  # All that waited on a dying worker failed with it: try each alone.
        if (yield from run([index], 1)):
            yield index, LOST


def _connected(address: str) -> Any:
    """Dask would wait for ever on a port that says nothing, and trips on any other protocol."""
    try:
        wait = dask.utils.parse_timedelta(dask.config.get("distributed.comm.timeouts.connect", 30))
        connect = partial(distributed.Client, address, set_as_default=False)
    except ImportError:
        raise RescoreError("--scheduler needs Dask; run `pip install distributed`") from None
    outcomes: SimpleQueue[Any] = SimpleQueue()

    def try_to_connect() -> None:
        try:
            outcomes.put(connect())
        except Exception as error:
            outcomes.put(error)

    threading.Thread(target=try_to_connect, daemon=True).start()
    try:
        outcome = outcomes.get(timeout=wait + _HANDSHAKE_SECONDS)
    except Empty:
        outcome = TimeoutError("the port stays silent")
    if isinstance(outcome, Exception):
        is_garbled = isinstance(outcome, MemoryError)  # Its first bytes were taken for a length.
        reason = "another program does" if is_garbled else " ".join(str(outcome).split())
        raise RescoreError(f"no Dask scheduler answers ({reason}); check the address", address)
    return outcome


def _labelled(setup: bytes, folder: Path) -> tuple[bytes, bytes, Path]:
    return os.urandom(16), setup, folder


def _run_chunk(load: bytes, job: tuple[bytes, bytes, Path]) -> list[Result]:
    """Set up once for each batch: by the next one, the model's file may have changed."""
    label, setup, folder = job
    with _working_folder.shared(folder):
        if getattr(_local, "label", None) != label:
            hold_to_one_thread()
            _local.worker = pickle.loads(setup)()
            _local.label = label
        return [attempt(_local.worker, task) for task in pickle.loads(load)]


def _anchored(task: Task[Any]) -> Task[Any]:
    """An output must not go astray on a worker that lacks the client's working folder."""
    return replace(task, output=task.output and task.output.absolute())


class _WorkingFolder:
    """A process has one, so threads whose clients work in different folders take turns."""

    def __init__(self) -> None:
        self._turn = threading.Condition()
        self._users: list[Path] = []
        self._own = Path()

    @contextmanager
    def shared(self, folder: Path) -> Iterator[None]:
        """Count relative paths from `folder`. Where this host lacks it, from the root."""
        with self._turn:
            self._turn.wait_for(lambda: not self._users or folder in self._users)
            if not self._users:
                self._own = Path.cwd()
                os.chdir(folder if os.access(folder, os.X_OK) else folder.anchor)
            self._users.append(folder)
        try:
            yield
        finally:
            with self._turn:
                self._users.pop()
                if not self._users:
                    os.chdir(self._own)
                    self._turn.notify_all()


_working_folder = _WorkingFolder()
