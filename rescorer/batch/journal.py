"""The record of finished tasks, from which an interrupted batch resumes.

Each run appends to a hidden file of its own in the output folder, so that shards never write to
the same one. A line is `name-digest key result-as-JSON`. The key covers the settings, the task,
its inputs as they were before it ran, its output as it was after, and the result: a change to any
of them, or a line cut short, only means that the task runs again.
"""

import copyreg
import hashlib
import json
import os
import pickle
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from operator import methodcaller
from pathlib import Path, PurePath
from types import FunctionType
from typing import Any

from rescorer.batch.tasks import Result, Setup, Task
from rescorer.core.errors import RescoreError
from rescorer.core.words import Word
from rescorer.formats.files import STANDARD_STREAM, PathLike
from rescorer.formats.ledger import file_status

_JOURNALS = ".rescore-*.resume"
_HALF_WRITTEN = "." + "[0-9a-f]" * 32 + ".partial"


class Journal:
    """Earlier runs' records of `finished` tasks, by index, and where this run notes its own."""

    def __init__(
        self, folder: Path, setup: Setup, inputs: Iterable[PathLike], tasks: Sequence[Task[Any]]
    ) -> None:
        self._folder, self._tasks, self._started = folder, tasks, time.time()
        self._path = folder / _JOURNALS.replace("*", os.urandom(8).hex())
        # This file's own stamp changes when another version of the package is installed.
        settings = _digest(_describe(setup), [_stamp(path) for path in (__file__, *inputs)])
        self._before = [
            _digest(settings, task.name, _describe(task.item), [*map(_stamp, task.inputs)])
            for task in tasks
        ]
        self.finished: dict[int, bytes] = {}
        self._superseded: list[Path] = []
        self._read_earlier()

    def _read_earlier(self) -> None:
        earlier = sorted(self._folder.glob(_JOURNALS))
        places = {_digest(task.name): k for k, task in enumerate(self._tasks if earlier else ())}
        for journal in earlier:
            with suppress(OSError), journal.open("rb") as lines:  # Its shard may just have ended.
                if self._read(lines, places) and journal.stat().st_mtime < self._started:
                    self._superseded.append(journal)

    def result(self, index: int) -> Result:
        """Return the result of a task that was found finished."""
        transcripts, counts, text = json.loads(self.finished[index])
        words = {name: [Word(*word) for word in each] for name, each in transcripts.items()}
        return Result(words, counts, text)

    def note(self, index: int, result: Result) -> None:
        """Record a task that has succeeded, unless it used files that the key does not cover.

        One that holds other utterances than its own may have read their audio.
        """
        task = self._tasks[index]
        has_others = result.size != 1 or result.transcripts.keys() - {task.name}
        if has_others or (task.output and not task.output.exists()):
            return
        transcripts = {
            name: [(word.text, word.start, word.end, word.confidence) for word in words]
            for name, words in result.transcripts.items()
        }
        fields = transcripts, dict(result.counts), result.text  # Some are NumPy's scalars.
        record = json.dumps(fields, default=methodcaller("item")).encode() + b"\n"
        line = b" ".join([_digest(task.name), self._key(index, record), record])
        try:
            with self._path.open("ab") as stream:
                stream.write(line)
        except OSError as error:
            problem = f"cannot be written: {error.strerror}; fix that, and run again to resume"
            raise RescoreError(problem, self._folder) from None

    def discard(self) -> None:
        """After a whole batch, remove its records, and what its killed runs left half written."""
        with suppress(OSError):
            for path in (self._path, *self._superseded):
                path.unlink(missing_ok=True)
            if self._superseded and not any(self._folder.glob(_JOURNALS)):
                for path in self._folder.glob(_HALF_WRITTEN):
                    if path.stat().st_mtime < self._started:
                        path.unlink()

    def _key(self, index: int, record: bytes) -> bytes:
        output = self._tasks[index].output
        return _digest(self._before[index], output and _stamp(output), record)

    def _read(self, lines: Iterable[bytes], places: dict[bytes, int]) -> bool:
        """Keep the records that hold, and tell whether all the lines were about our tasks."""
        all_ours = True
        for line in lines:
            if len(fields := line.split(b" ", 2)) == 3:
                name, key, record = fields
                if name not in places:
                    all_ours = False
                elif key == self._key(places[name], record):
                    self.finished[places[name]] = record
        return all_ours


def _stamp(path: PathLike) -> tuple[int, ...] | None:
    """The change time also shows a file that was replaced by `cp -p`."""
    if os.fspath(path) == STANDARD_STREAM:  # What came through a pipe cannot be known again.
        return (time.time_ns(),)
    status = file_status(path)
    return status and (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def _digest(*parts: object) -> bytes:
    """Hash strings, bytes, numbers, and lists or tuples of them."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).hexdigest().encode()


def _describe(value: Any, holders: tuple[int, ...] = ()) -> str:
    """Write out all that pickle would store of a value, in a form that equal values share.

    Pickle's own bytes also show how a path was joined, which equal parts are one object, and the
    order of a set. That of a mapping does count here, as it may shape a result.
    """
    kind = type(value)
    if value is None or kind in (str, bytes, int, float, bool):
        return repr(value)
    if isinstance(value, PurePath):
        return f"path({str(value)!r})"
    if isinstance(value, type | FunctionType):  # By name. Pickle refuses a name that is ambiguous.
        return f"name({pickle.dumps(value)!r})"
    if id(value) in holders:
        return f"cycle({holders.index(id(value))})"
    holders = *holders, id(value)
    if kind in (tuple, list, set, frozenset, dict):
        items = [_describe(item, holders) for item in (value.items() if kind is dict else value)]
        return f"{kind.__name__}({','.join(sorted(items) if kind in (set, frozenset) else items)})"
    reducer = copyreg.dispatch_table.get(kind)
    parts = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(parts, str):
        return f"name({pickle.dumps(value)!r})"
    parts = [list(part) if isinstance(part, Iterator) else part for part in parts]
    return f"object({_describe(parts, holders)})"
