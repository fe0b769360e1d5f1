"""Tasks on a Dask cluster, whose workers have this package and see the same files."""

import io
import os
import pickle
import threading
from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

lazy import distributed

from rescorer.batch.tasks import LOST, Result, Setup, Task, attempt
from rescorer.batch.workers import hold_to_one_thread
from rescorer.core.errors import RescoreError

_CHUNKS = 2000  # Enough to keep a large cluster busy, and few enough for its scheduler.
_MAX_CHUNK = 64

# Each of a worker's threads keeps its own setup: a recognizer need not be safe to share.
_local = threading.local()


def run_on_cluster(
    setup: Setup, tasks: Sequence[Task[Any]], address: str
) -> Generator[tuple[int, Result]]:
    """Yield (index, result) as tasks finish. The scheduler reruns those of a worker that dies."""
    try:
        client = distributed.Client(address, set_as_default=False)
    except ImportError:
        raise RescoreError("--scheduler needs Dask; run `pip install distributed`") from None
    except (OSError, ValueError) as error:
        problem = f"no Dask scheduler answers ({error}); check the address"
        raise RescoreError(problem, address) from None

    # As a task's result, the setup is sent to each worker once, and outlives any one of them.
    job = client.submit(_labelled, _portable(setup), pure=False)

    def run(indices: Sequence[int], size: int) -> Generator[tuple[int, Result], None, list[int]]:
        """Run tasks in chunks, and return those whose workers died."""
        chunks = [indices[first : first + size] for first in range(0, len(indices), size)]
        loads = [_portable([_anchored(tasks[index]) for index in chunk]) for chunk in chunks]
        held = dict(zip(client.map(_run_chunk, loads, job=job, pure=False), chunks, strict=True))
        killed: list[int] = []
        for future in distributed.as_completed(list(held), loop=client.loop):
            chunk = held.pop(future)
            try:
                yield from zip(chunk, future.result(), strict=True)
            except distributed.KilledWorker:
                killed += chunk
            except (distributed.CancelledError, OSError, ImportError) as error:
                problem = f"the cluster failed ({error!r}); fix it, and run again to resume"
                raise RescoreError(problem, address) from None
        return killed

    with client:
        size = min(1 + len(tasks) // _CHUNKS, _MAX_CHUNK)
        killed = yield from run(range(len(tasks)), size)
        if size > 1:
            killed = yield from run(killed, 1)
        for index in killed:  # All that waited on a dying worker failed with it: try each alone.
            if (yield from run([index], 1)):
                yield index, LOST


def _labelled(setup: bytes) -> tuple[bytes, bytes]:
    return os.urandom(16), setup


def _run_chunk(load: bytes, job: tuple[bytes, bytes]) -> list[Result]:
    """Set up once for each batch: by the next one, the model's file may have changed."""
    if getattr(_local, "job", None) != job:
        hold_to_one_thread()
        _local.worker = pickle.loads(job[1])()
        _local.job = job
    return [attempt(_local.worker, task) for task in pickle.loads(load)]


def _anchored(task: Task[Any]) -> Task[Any]:
    return replace(task, output=task.output and task.output.absolute())


def _portable(value: object) -> bytes:
    """Pickle with the paths that exist made absolute: workers have another working folder."""

    class Pickler(pickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, Path) and os.path.lexists(part):
                return Path, (str(part.absolute()),)
            return NotImplemented

    stream = io.BytesIO()
    Pickler(stream).dump(value)
    return stream.getvalue()
