"""What a batch is made of, and how one task runs, wherever that is."""

import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rescorer.core.errors import RescoreError
from rescorer.core.words import Word


@dataclass(frozen=True, slots=True)
class Task[Item]:
    """One utterance's work: a picklable `item`, the files it reads, and the file it writes."""

    name: str
    item: Item
    inputs: tuple[Path, ...] = ()
    output: Path | None = None


@dataclass(frozen=True, slots=True)
class Result:
    """What a task hands back, besides its file.

    `transcripts` go to the one-best, `counts` are added up over the batch, and `text` is the
    caller's own. A task that fails may raise `RescoreError`, or return the line as `error`
    together with what it could save, such as the first pass's words. A task whose `size` is several
    utterances has a line for each that failed. `remarks` go to the summary.
    """

    transcripts: Mapping[str, Sequence[Word]] = frozendict()
    counts: Mapping[str, float] = frozendict()
    text: str = ""
    error: str | None = None
    size: int = 1
    remarks: tuple[str, ...] = ()


#: The result of a task that takes its worker with it every time.
LOST = Result(error="its worker died repeatedly, perhaps for lack of memory; use fewer --jobs")

type Worker = Callable[[Task[Any]], Result]
#: Loads what all tasks need. It is picklable, and holds every setting that shapes a result.
type Setup = Callable[[], Worker]


@dataclass(frozen=True)
class Batch:
    """How a batch runs. None of this changes an utterance's result.

    `jobs` counts processes, and None is all cores. `shard` (i, n) takes every nth task, from the
    ith, counting from 1. `scheduler` is a Dask scheduler's address. With `verbose`, failures go
    to standard error as they happen, under a progress bar if that is a terminal.
    """

    jobs: int | None = None
    shard: tuple[int, int] = (1, 1)
    scheduler: str | None = None
    resume: bool = True
    verbose: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.shard[0] <= self.shard[1] or (self.jobs is not None and self.jobs < 1):
            raise ValueError(f"jobs and shards count from 1, unlike those of {self}")


@dataclass(frozen=True)
class Summary:
    """A finished batch. Of its `tasks`, some were `resumed`, and some gave a line of `failures`.

    A task counts once for each of its utterances. `remarks` name the files that failures have kept
    from being replaced.
    """

    tasks: int
    resumed: int
    failures: tuple[str, ...]
    counts: Mapping[str, float]
    seconds: float
    remarks: tuple[str, ...] = ()


def attempt(worker: Worker, task: Task[Any]) -> Result:
    """Run a task. Whatever goes wrong becomes its result, so that the batch goes on."""
    try:
        return worker(task)
    except RescoreError as error:
        return Result(error=str(error))
    except MemoryError:
        return Result(error="ran out of memory; use fewer --jobs, or a smaller input")
    except BrokenPipeError:
        raise
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}:{frame.lineno}"
        return Result(error=f"unexpected {error!r} at {place}; please report it")
