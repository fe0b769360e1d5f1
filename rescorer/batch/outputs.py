"""Where results go: inside the folder that was named, and never over an input."""

import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path

from rescorer.core.errors import RescoreError
from rescorer.formats.files import STANDARD_STREAM, PathLike

_UNSAFE = re.compile(r"^\.|[/\\:\x00-\x1f]")


def output_in(folder: Path, name: str, ending: str) -> Path:
    """Return an utterance's file. Its name may come from an untrusted file, so it is no path.

    >>> output_in(Path("out"), "../a", ".lat").as_posix()
    'out/%2E.%2Fa.lat'
    """
    return folder / (_UNSAFE.sub(lambda sign: f"%{ord(sign[0]):02X}", name or ".") + ending)


def protect_inputs(inputs: Iterable[PathLike | None], outputs: Iterable[PathLike | None]) -> None:
    """Refuse an output that is an input under any name or link, or that is written twice."""
    written: set[str] = set()
    existing: dict[tuple[int, int], PathLike] = {}
    for output in outputs:
        if output is None or os.fspath(output) == STANDARD_STREAM:
            continue
        status = file_status(output)
        if status and stat.S_ISDIR(status.st_mode):
            raise RescoreError("is a folder; name a file to write", output)
        if status and not stat.S_ISREG(status.st_mode):
            continue
        if (name := os.path.abspath(output)) in written:  # noqa: PTH100 (it also folds "..")
            raise RescoreError("would be written twice; give each output its own name", output)
        written.add(name)
        if status:
            existing[status.st_dev, status.st_ino] = output
    for source in inputs if existing else ():
        status = None if source is None else file_status(source)
        if status and (output := existing.get((status.st_dev, status.st_ino))):
            raise RescoreError("is an input, and would be overwritten; write elsewhere", output)


def file_status(path: PathLike) -> os.stat_result | None:
    """Return a file's status, or None where there is none to be had."""
    try:
        return os.stat(path)  # noqa: PTH116 (making a Path costs more than the call)
    except OSError, ValueError:
        return None
