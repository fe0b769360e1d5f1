"""Tasks on this machine: in this process, or in a pool of them that outlives its workers.

The standard pools either hang or give up when a worker is killed, and cannot report which task it
held. This one knows, because each worker has a pipe of its own.
"""

import os
import pickle
import signal
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Generator, Sequence
from contextlib import closing, nullcontext, suppress
from typing import Any
lazy import multiprocessing
lazy from multiprocessing.connection import Connection, wait
lazy from multiprocessing.process import BaseProcess

from threadpoolctl import threadpool_limits

from rescorer.batch.tasks import LOST, Result, Setup, Task, Worker, attempt
from rescorer.core.errors import RescoreError

MAX_DEATHS = 3
_MAX_STARTUP_DEATHS = 10
_CHUNK_SECONDS = 0.05  # Quick tasks are sent together, so that messages cost next to nothing.
_MAX_CHUNK = 64
_GRACE_SECONDS = 1.0
_THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "BLIS")


def hold_to_one_thread() -> None:
    """Keep a worker's BLAS from competing with other workers, also where it is loaded later."""
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in _THREAD_VARIABLES})
    threadpool_limits(1)


def run_locally(
    setup: Setup, tasks: Sequence[Task[Any]], jobs: int
) -> Generator[tuple[int, Result]]:
    """Yield (index, result) as tasks finish. A lone task keeps all threads, unless `jobs` is 1."""
    is_serial = jobs == 1 or len(tasks) == 1
    pickled_setup = b"" if is_serial else pickle.dumps(setup)  # Before it loads anything.
    worker = setup()
    with threadpool_limits(1) if jobs == 1 or len(tasks) > 1 else nullcontext():
        if is_serial:
            yield from enumerate(attempt(worker, task) for task in tasks)
            return
        with closing(_Pool(pickled_setup, worker, tasks, min(jobs, len(tasks)))) as pool:
            yield from pool.results()


class _Pool:
    def __init__(
        self, pickled_setup: bytes, worker: Worker, tasks: Sequence[Task[Any]], size: int
    ) -> None:
        self._pickled_setup, self._worker = pickled_setup, worker
        self._tasks, self._size = tasks, size
        self._waiting = deque(range(len(tasks)))
        self._deaths: Counter[int] = Counter()
        self._chunk, self._any_answered = 1, False
        self._processes: dict[Connection, BaseProcess] = {}
        self._held: dict[Connection, list[int]] = {}

    def results(self) -> Generator[tuple[int, Result]]:
        while self._waiting or self._held:
            while self._waiting and len(self._held) < self._size:
                self._assign(self._start())
            for pipe in wait(list(self._held)):
                assert isinstance(pipe, Connection)
                yield from self._collect(pipe)

    def close(self) -> None:
        """Workers get a moment to remove half-written files."""
        for pipe, process in self._processes.items():
            pipe.close()
            process.terminate()
        deadline = time.monotonic() + _GRACE_SECONDS
        for process in self._processes.values():
            process.join(max(0, deadline - time.monotonic()))
            process.kill()
            process.join()

    def _start(self) -> Connection:
        """A fork starts at once, and shares the loaded model. It is safe only without threads."""
        ours, theirs = multiprocessing.Pipe()
        process: BaseProcess
        if sys.platform == "linux" and threading.active_count() == 1:
            inherited = theirs, self._worker, [ours, *self._processes]
            process = multiprocessing.get_context("fork").Process(target=_forked, args=inherited)
        else:
            fresh = theirs, self._pickled_setup
            process = multiprocessing.get_context("spawn").Process(target=_spawned, args=fresh)
        process.daemon = True
        process.start()
        theirs.close()
        self._processes[ours] = process
        return ours

    def _assign(self, pipe: Connection) -> None:
        """A task whose worker has died is sent alone, so that only the cause of it fails."""
        fair_share = max(1, len(self._waiting) // (2 * self._size))
        count = 1 if self._waiting[0] in self._deaths else min(self._chunk, fair_share)
        self._held[pipe] = [self._waiting.popleft() for _ in range(count)]
        with suppress(OSError):  # The worker has died, which the next wait will show.
            pipe.send([self._tasks[index] for index in self._held[pipe]])

    def _collect(self, pipe: Connection) -> list[tuple[int, Result]]:
        held = self._held.pop(pipe)
        try:
            results, seconds = pipe.recv()
        except EOFError, OSError:
            pipe.close()
            self._processes.pop(pipe).join()
            self._deaths.update(held)
            if not self._any_answered and self._deaths.total() > _MAX_STARTUP_DEATHS * self._size:
                raise RescoreError(
                    "every worker dies before its first result; use --jobs 1 to see why, or in a"
                    ' script, start the batch under `if __name__ == "__main__":`'
                ) from None
            self._waiting.extendleft(i for i in reversed(held) if self._deaths[i] < MAX_DEATHS)
            return [(index, LOST) for index in held if self._deaths[index] >= MAX_DEATHS]
        self._any_answered = True
        fitting = int(_CHUNK_SECONDS * len(held) / max(seconds, 1e-6))
        self._chunk = max(1, min(fitting, 2 * self._chunk, _MAX_CHUNK))
        if self._waiting:
            self._assign(pipe)
        return list(zip(held, results, strict=True))


def _forked(pipe: Connection, worker: Worker, parents_ends: list[Connection]) -> None:
    for end in parents_ends:  # Left open, they would hide the parent's death.
        end.close()
    _serve(pipe, worker)


def _spawned(pipe: Connection, pickled_setup: bytes) -> None:
    hold_to_one_thread()
    _serve(pipe, pickle.loads(pickled_setup)())


def _serve(pipe: Connection, worker: Worker) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with suppress(EOFError, OSError):
        while True:
            tasks = pipe.recv()
            started = time.perf_counter()
            results = [attempt(worker, task) for task in tasks]
            pipe.send((results, time.perf_counter() - started))
