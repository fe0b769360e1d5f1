"""What all lists of files share: their lines, and where the files that they name are."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from rescorer.core.errors import RescoreError
from rescorer.formats.audio import Audio
from rescorer.formats.ctm import Segment
from rescorer.formats.files import PathLike, read_text

type AudioAt = Callable[[Path], Audio]
"""Describes the whole of a file that a list names."""

_QUOTES = re.compile(r"""^'(.*)'$|"([^"]*)\"""")


class Listed(NamedTuple):
    """An utterance of a list, with its audio or what is wrong with its line.

    One that `is_alias` is the same speech as others, and is used only where it is asked for.
    """

    name: str
    audio: Audio | RescoreError
    speaker: str | None = None
    segment: Segment | None = None
    is_alias: bool = False


def numbered_lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """A list's lines, without blank ones and comments."""
    return numbered_lines_of(read_text(path), path)


def numbered_lines_of(text: str, path: PathLike) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.splitlines(), 1):
        if "\0" in line:
            raise RescoreError("is binary data; give a list of files as text", path, number)
        if line := re.sub(r"^#.*|\s#(\s.*)?$", "", line.strip()).strip():
            yield number, line


def unquoted(text: str) -> str:
    return _QUOTES.sub(r"\1\2", text)


def locate(name: str, listing: PathLike) -> Path:
    """A relative name counts from the working folder, as in HTK and Kaldi, else from the list."""
    if os.path.isfile(name := unquoted(name.strip())):  # noqa: PTH113 (the usual case, at a third of the cost)
        return Path(name)
    spellings = (name, name.replace("\\", "/"))
    places = (Path(folder, each) for folder in ("", Path(listing).parent) for each in spellings)
    return next(filter(Path.is_file, places), Path(name))
