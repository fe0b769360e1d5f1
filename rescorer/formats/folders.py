"""Searching folders."""

import os
from collections.abc import Iterator
from pathlib import Path

from rescorer.core.errors import RescoreError


def walk(folder: Path, deep: bool = True) -> Iterator[Path]:
    """A tree's files in sorted order, hidden ones aside. Links are followed, each folder once."""

    def refuse(error: OSError) -> None:
        if deep:
            raise RescoreError(f"cannot be searched: {error.strerror}", error.filename)

    seen = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent)
        if (real := here.resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if deep and not name.startswith("."))
        yield from (here / name for name in sorted(files) if not name.startswith("."))
