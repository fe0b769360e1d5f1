"""Lattice formats. A file is read by its content, and written by its ending."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from rescorer.core.errors import RescoreError
from rescorer.formats.files import PathLike
from rescorer.formats.names import LATTICE_ENDINGS, utterance_name
from rescorer.formats.scanning import Text, read_lines
from rescorer.formats.slf import reader, writer
from rescorer.lattice.graph import Lattice


@dataclass(frozen=True)
class LatticeFormat:
    """How to recognise, read and write one format.

    Attributes:
        parse: takes what `read_lines` returns, the path, and whether LM scores are required.
        write: writes a file that holds one lattice.
        format: gives one of the lattices of a stream, with its name.
    """

    endings: tuple[str, ...]
    recognises: Callable[[Text], bool]
    parse: Callable[[Text, bool, PathLike, bool], Iterator[Lattice]]
    write: Callable[[PathLike, Lattice], None]
    format: Callable[[Lattice], bytes]


SLF = LatticeFormat(
    LATTICE_ENDINGS, lambda _: True, reader.parse_text, writer.write_lattice, writer.format_named
)
FORMATS = (SLF,)
"""SLF stands last and takes any content: its reader says what is wrong with one of no format."""


def output_format(path: PathLike | None) -> LatticeFormat:
    """The format that a file's ending names, and by default SLF."""
    name = os.fspath(path or "").lower().removesuffix(".gz")
    return next((each for each in FORMATS if name.endswith(each.endings)), SLF)


def named_lattices(name: str, path: Path, *, require_lm: bool) -> Iterator[tuple[Lattice, bool]]:
    """Yield each lattice of the file that was listed as `name`, and whether it is the only one."""
    data, finished = read_lines(path)
    parse = next(each.parse for each in FORMATS if each.recognises(data))
    lattices = parse(data, finished, path, require_lm)
    first = next(lattices)
    try:
        second = next(lattices, None)
    except RescoreError:
        yield first, False
        raise
    if second is None:
        yield replace(first, name=name) if first.name == utterance_name(path) else first, True
    else:
        yield from ((first, False), (second, False))
        yield from ((lattice, False) for lattice in lattices)
