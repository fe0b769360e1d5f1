"""Where results go: inside the folder that was named, and never over an input."""

import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path

from rescorer.core.errors import RescoreError
from rescorer.formats.files import STANDARD_STREAM, PathLike, descriptor
from rescorer.formats.ledger import file_status, note_input, note_output, one_job

_UNSAFE = re.compile(r"^\.|[/\\:\x00-\x1f]")


def output_in(folder: Path, name: str, ending: str) -> Path:
    """Return an utterance's file. Its name may come from an untrusted file, so it is no path.

    >>> output_in(Path("out"), "../a", ".lat").as_posix()
    'out/%2E.%2Fa.lat'
    """
    return folder / (_UNSAFE.sub(lambda sign: f"%{ord(sign[0]):02X}", name or ".") + ending)


def claim_outputs(outputs: Iterable[PathLike | None]) -> None:
    """Before any work, refuse an output that is a folder, is named twice, or is an input."""
    claimed: set[str] = set()
    for output in outputs:
        if output is None or os.fspath(output) == STANDARD_STREAM:
            continue
        status = file_status(output)
        if status and stat.S_ISDIR(status.st_mode):
            raise RescoreError("is a folder; name a file to write", output)
        if status and not stat.S_ISREG(status.st_mode):
            continue
        if (name := os.path.abspath(output)) in claimed:  # noqa: PTH100 (it also folds "..")
            raise RescoreError("would be written twice; give each output its own name", output)
        claimed.add(name)
        if status:
            note_output(output)


def beside_earlier(path: PathLike) -> PathLike:
    """Return where an incomplete result goes: beside a file that holds an earlier one, if any."""
    status = file_status(path)
    if descriptor(path) is None and status and stat.S_ISREG(status.st_mode) and status.st_size:
        return Path(path).with_name(f"incomplete-{Path(path).name}")
    return path


def kept_earlier(path: PathLike, written: PathLike) -> tuple[str, ...]:
    """Return the remark that is due if `beside_earlier` has chosen another file."""
    remark = f"{path} stays as it was, and the incomplete result is in {written}"
    return (remark,) * (written != path)


@one_job()
def protect_inputs(inputs: Iterable[PathLike | None], outputs: Iterable[PathLike | None]) -> None:
    """Claim outputs, and refuse any that is among inputs which the job has yet to open."""
    for path in filter(None, inputs):
        note_input(path)
    claim_outputs(outputs)
