"""The files that a job reads and those that it replaces. No file may be both.

`formats.files` enters every file that it opens. Whatever finds files to read later enters them as
it finds them, and a job claims its outputs as soon as it knows them, so that a clash shows before
any work is done. Outside a job, nothing is noted.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from rescorer.core.errors import RescoreError

type PathLike = str | os.PathLike[str]
#: Inode, size and time of change: the same under any name or link, and on any host of a cluster.
type _Identity = tuple[int, int, int]


@dataclass
class Ledger:
    """Inputs are looked up only once there is an output that they could clash with."""

    _unidentified: set[str | int] = field(default_factory=set)
    _inputs: set[_Identity] = field(default_factory=set)
    _outputs: dict[_Identity, PathLike] = field(default_factory=dict)

    def add_input(self, file: PathLike | int) -> None:
        self._unidentified.add(file if isinstance(file, int) else os.fspath(file))
        self._identify_inputs()

    def add_output(self, path: PathLike) -> None:
        if identity := _identity(path):
            self._outputs[identity] = path
            self._check(identity)
            self._identify_inputs()

    def _identify_inputs(self) -> None:
        while self._outputs and self._unidentified:
            if identity := _identity(self._unidentified.pop()):
                self._inputs.add(identity)
                self._check(identity)

    def _check(self, identity: _Identity) -> None:
        if identity in self._inputs and identity in self._outputs:
            problem = "is an input, and would be overwritten; write elsewhere"
            raise RescoreError(problem, self._outputs[identity])


_current: ContextVar[Ledger | None] = ContextVar("ledger", default=None)


@contextmanager
def one_job(ledger: Ledger | None = None) -> Iterator[Ledger]:
    """Keep a ledger: the given one, or that of the enclosing job, or a new one."""
    ledger = ledger or _current.get() or Ledger()
    with _current.set(ledger):
        yield ledger


def note_input(file: PathLike | int) -> None:
    """Refuse a file, or a descriptor's, that the job is to replace."""
    if ledger := _current.get():
        ledger.add_input(file)


def note_output(path: PathLike) -> None:
    """Refuse a file that the job reads."""
    if ledger := _current.get():
        ledger.add_output(path)


def file_status(file: PathLike | int) -> os.stat_result | None:
    """Return a file's status, or None where there is none to be had."""
    try:
        return os.stat(file)  # noqa: PTH116 (making a Path costs more than the call)
    except OSError, ValueError:
        return None


def _identity(file: PathLike | int) -> _Identity | None:
    status = file_status(file)
    if status and stat.S_ISREG(status.st_mode):
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None
