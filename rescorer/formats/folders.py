"""Searching folders."""

from collections.abc import Iterator
from pathlib import Path

from rescorer.core.errors import RescoreError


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
