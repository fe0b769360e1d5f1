"""Lattice formats. A file is read by its content, and written in that format or by its ending."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple
lazy import json

from rescorer.core.errors import RescoreError
from rescorer.formats import vosk
from rescorer.formats.encodings import decode
from rescorer.formats.files import STANDARD_STREAM, Content, PathLike, ending_of, reading
from rescorer.formats.kaldi import archives
from rescorer.formats.lattice_files import LatticeFiles, find_lattices
from rescorer.formats.names import JSON_ENDINGS, file_name, utterance_name
from rescorer.formats.scanning import all_lines
from rescorer.formats.slf import reader
from rescorer.lattice.graph import Lattice
lazy from rescorer.formats.slf import writer

type LatticeData = Lattice | PathLike | bytes | vosk.Result | Sequence[vosk.Result]
"""A lattice, its file, that file's content, or what `json.loads` makes of Vosk's results."""


@dataclass(frozen=True)
class Conventions:
    """What a file may not say itself.

    Attributes:
        words: Kaldi's symbol table.
        require_lm: refuse a lattice whose LM scores cannot be recovered.
        calibrate: for a format that holds words' confidences.
    """

    words: PathLike | None = None
    require_lm: bool = True
    calibrate: vosk.Calibrate = lambda posteriors: posteriors


@dataclass(frozen=True)
class LatticeFormat:
    """How to recognise, read and write one format.

    Attributes:
        endings: those that an output in this format may have.
        recognises: takes a file's first bytes.
        parse: yields lattices, and the faults of any that the file goes on after.
        format: gives one of the lattices of a stream, with its name.
        concatenates: whether a file can hold several utterances.
        is_archive: whether it usually does. An archive is never split into files.
    """

    endings: tuple[str, ...]
    recognises: Callable[[bytes], bool]
    parse: Callable[[Content, Conventions], Iterable[Lattice | RescoreError]]
    format: Callable[[Lattice, Conventions], bytes]
    concatenates: bool = True
    is_archive: bool = False


KALDI_BINARY = LatticeFormat(
    (".ark", ".lat"),
    archives.is_binary,
    lambda content, given: archives.read_archive(content, given.words),
    lambda lattice, given: archives.format_binary(lattice, given.words),
    is_archive=True,
)
KALDI_TEXT = replace(
    KALDI_BINARY,
    endings=(".txt", ".ark", ".lat"),
    recognises=archives.is_text,
    format=lambda lattice, _: archives.format_text(lattice),
)
KALDI_SCRIPT = replace(
    KALDI_BINARY,
    recognises=archives.is_script,
    parse=lambda content, given: archives.read_script(content, given.words),
)
VOSK = LatticeFormat(
    (*JSON_ENDINGS, ".txt"),
    vosk.is_json,
    lambda content, _: [vosk.parse(decode(content.whole()), file_name(content.path), content.path)],
    lambda lattice, given: vosk.format_results(lattice, given.calibrate),
    concatenates=False,
)
SLF = LatticeFormat(
    (".lat", ".slf", ".txt"),
    lambda _: True,
    lambda content, given: reader.parse_text(*all_lines(content), content.path, given.require_lm),
    lambda lattice, _: writer.format_named(lattice),
)
FORMATS = (VOSK, KALDI_BINARY, KALDI_TEXT, KALDI_SCRIPT, SLF)
"""SLF stands last and takes any content: its reader says what is wrong with one of no format."""
BY_ENDING = frozendict(
    {".lat": SLF, ".slf": SLF, ".ark": KALDI_BINARY, ".txt": KALDI_TEXT}
    | dict.fromkeys(JSON_ENDINGS, VOSK)
)


class Entry(NamedTuple):
    """One of a file's lattices, or why it cannot be read; and whether the file has no other."""

    lattice: Lattice | RescoreError
    format: LatticeFormat
    alone: bool


def output_format(path: PathLike | None, own: LatticeFormat) -> LatticeFormat:
    """The input's `own` format, unless the output's ending names another."""
    ending = ending_of(path or "")
    return own if ending in own.endings else BY_ENDING.get(ending, own)


def format_of(path: PathLike) -> LatticeFormat:
    """A file's format. A stream, or a file that cannot be read, counts as SLF."""
    try:
        if Path(path).is_file():
            with reading(path) as stream:
                return _recognised(Content(stream, path))
    except RescoreError:
        pass
    return SLF


def entries(name: str, path: PathLike, conventions: Conventions) -> Iterator[Entry]:
    """Yield the lattices of the file that was listed as `name`. There is one entry at least."""
    found = _with_faults(path, conventions)
    (first, kind), second = next(found), next(found, None)
    if second is None:
        if isinstance(first, Lattice) and name != first.name == utterance_name(path):
            first = replace(first, name=name)
        yield Entry(first, kind, True)
        return
    yield from (Entry(first, kind, False), Entry(*second, False))
    del first, second
    yield from (Entry(*each, False) for each in found)


def read_lattices(
    source: LatticeFiles, words: PathLike | None = None, *, require_lm: bool = True
) -> Iterator[Lattice]:
    """Yield the lattices of whatever `--lattice` takes, in any format. `words` is `--words`."""
    for name, path in find_lattices(source).items():
        for lattice, _, _ in entries(name, path, Conventions(words, require_lm)):
            if isinstance(lattice, RescoreError):
                raise lattice
            yield lattice


def as_lattice(data: LatticeData, conventions: Conventions) -> Lattice:
    """The one lattice that a caller's value holds. A string of one line is a path, unless JSON."""
    if isinstance(data, Lattice):
        return data
    if isinstance(data, dict | list | tuple):
        data = json.dumps(data, default=repr)
    if isinstance(data, str) and ("\n" in data or data.lstrip().startswith(("{", "[{"))):
        data = data.encode(errors="replace")
    if isinstance(data, bytes | bytearray):
        content = Content(io.BytesIO(data), STANDARD_STREAM)
        try:
            return _only(_recognised(content).parse(content, conventions))
        except RescoreError as error:
            raise RescoreError(error.problem, "the lattice", error.line) from None
    if not isinstance(data, str | os.PathLike):
        raise RescoreError("the lattice must be a Lattice, a file, its content or Vosk's result")
    return _only(entry.lattice for entry in entries(utterance_name(data), data, conventions))


def _only(found: Iterable[Lattice | RescoreError]) -> Lattice:
    first, *others = islice(found, 2)
    if isinstance(first, RescoreError):
        raise first
    if others:
        raise RescoreError("holds several lattices where one is expected; use read_lattices")
    return first


def _with_faults(
    path: PathLike, conventions: Conventions
) -> Iterator[tuple[Lattice | RescoreError, LatticeFormat]]:
    kind = SLF
    try:
        with reading(path) as stream:
            kind = _recognised(content := Content(stream, path))
            yield from ((lattice, kind) for lattice in kind.parse(content, conventions))
    except RescoreError as error:
        yield error.within(path), kind


def _recognised(content: Content) -> LatticeFormat:
    head = content.data.removeprefix(b"\xef\xbb\xbf")
    if ending_of(content.path) == ".scp":
        return KALDI_SCRIPT
    return next(each for each in FORMATS if each.recognises(head))
