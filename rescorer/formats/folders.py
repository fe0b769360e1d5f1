"""Searching folders."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from rescorer.core.errors import RescoreError
from rescorer.formats.files import PathLike, read_bytes
from rescorer.formats.ledger import file_status

_PRODUCTS = ".rescore-outputs"
_FULL_NAMES = os.path.abspath, os.path.realpath  # A link may lead into a folder, or out of it.


def walk(folder: Path, deep: bool = True) -> Iterator[Path]:
    """A tree's files in sorted order, hidden ones aside. Links are followed, each folder once."""

    def refuse(error: OSError) -> None:
        if deep:
            raise RescoreError(f"cannot be searched: {error.strerror}", error.filename)

    seen = set()
    for here, folders, files in folder.walk(on_error=refuse, follow_symlinks=True):
        if (real := here.resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if deep and not name.startswith("."))
        yield from (here / name for name in sorted(files) if not name.startswith("."))


def require(path: Path) -> None:
    if not path.exists():
        raise RescoreError("there is no such file or folder", path)


def is_same_file(first: Path, second: Path) -> bool:
    return first == second or os.path.realpath(first) == os.path.realpath(second)


def note_product(folder: Path, path: PathLike) -> None:
    """If a file that was made from a folder's content lies within it, note it for `sources`."""
    if any(Path(form(folder)) in Path(form(path)).parents for form in _FULL_NAMES):
        with suppress(OSError), (folder / _PRODUCTS).open("ab") as notes:
            notes.write(_note(folder, path) + b"\n")


def sources(folder: Path, paths: Iterable[Path]) -> list[Path]:
    """Return a folder's files without its products, so that a second run equals the first."""
    if not (folder / _PRODUCTS).is_file():
        return list(paths)
    notes = set(read_bytes(folder / _PRODUCTS).splitlines())
    return [path for path in paths if _note(folder, path) not in notes]


def _note(folder: Path, path: PathLike) -> bytes:
    """The size shows if another file has since taken the name."""
    status = file_status(path)
    name = os.path.relpath(os.path.realpath(path), folder.resolve())
    return os.fsencode(f"{status and status.st_size} {name}")
