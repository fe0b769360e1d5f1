"""Kaldi's archives of lattices, read as a stream, and the scripts that point into them."""

import re
from collections.abc import Iterator
from pathlib import Path

from rescorer.core.errors import RescoreError
from rescorer.formats.encodings import decode
from rescorer.formats.files import Content, PathLike, reading
from rescorer.formats.kaldi import binary, text
from rescorer.formats.kaldi.decode_folder import decoding_of
from rescorer.formats.kaldi.fst import AGAIN, Fst, LatticeBuilder, MissingSymbols, to_fst
from rescorer.formats.kaldi.symbols import SymbolTable, read_symbols
from rescorer.formats.listings import locate, numbered_lines_of
from rescorer.formats.names import utterance_name
from rescorer.lattice.graph import Lattice

_LONGEST_KEY = 1000
_KEY = re.compile(rb"(?:\xef\xbb\xbf)?\s*+([^\x00-\x20]{1,%d}+)[ \t]?" % _LONGEST_KEY)
_LINE_END = re.compile(rb"[ \t\r]*\n")
_BINARY = re.compile(rb"\s*+\S++ " + binary.MAGIC)
_TEXT = re.compile(rb"\s*+(?:[^\s=#{\[]\S*+[ \t\r]*+\n\s*+)+\d++[ \t]++\d++[ \t]++\S")
_SCRIPT = re.compile(rb"\s*+[^\s=#]++[ \t]++[^\n]+?(?::\d++|\|)[ \t\r]*(?:\n|\Z)")
_OFFSET = re.compile(r"(.+):(\d{1,18})")


def is_binary(head: bytes) -> bool:
    return _BINARY.match(head) is not None


def is_text(head: bytes) -> bool:
    return _TEXT.match(head) is not None


def is_script(head: bytes) -> bool:
    """Whether the first line is `KEY ARCHIVE:OFFSET`, or a command in its place."""
    return _SCRIPT.match(head, 0, 4 * _LONGEST_KEY) is not None


def read_archive(content: Content, words: PathLike | None) -> Iterator[Lattice | RescoreError]:
    """Yield each lattice, or its fault. Raises where the rest of the file cannot be read."""
    reader, at = _Reader(content.path, words), 0
    while True:
        if len(content.data) - at < 2 * _LONGEST_KEY:
            content.extend(at)
            at = 0
        if not (key := _KEY.match(content.data, at)):
            if content.data[at:].strip():
                place = f"byte {content.dropped + at:,}"
                raise RescoreError(f"expected an utterance's key at {place}; {AGAIN}", content.path)
            if content.is_ended:
                return
            at = len(content.data)
            continue
        lattice, at = reader.read(_decoded(key[1]), content, key.end())
        yield lattice


def read_script(content: Content, words: PathLike | None) -> Iterator[Lattice | RescoreError]:
    """As `read_archive`, for the lattices that the lines of an `.scp` point to."""
    reader = _Reader(content.path, words)
    for number, line in numbered_lines_of(decode(content.whole()), content.path):
        try:
            key, path, offset = _pointer(line, content.path)
            with reading(path) as stream:
                stream.seek(offset)
                part = Content(stream, path)
                part.dropped = offset
                lattice = reader.read(key, part, 0)[0]
        except MissingSymbols:
            raise
        except RescoreError as error:
            lattice = RescoreError(str(error), content.path, number)
        yield lattice


def format_binary(lattice: Lattice, words: PathLike | None) -> bytes:
    """Return a lattice as an entry of a binary archive."""
    symbols = _own_symbols(lattice) or (read_symbols(words) if words else None)
    if symbols is None:
        raise RescoreError("a binary archive needs the words' numbers; give words.txt as --words")
    return _key(lattice) + binary.format_fst(to_fst(lattice, symbols))


def format_text(lattice: Lattice) -> bytes:
    """Return a lattice as an entry of a text archive, with numbers for words if it came so."""
    return _key(lattice) + text.format_fst(to_fst(lattice, _own_symbols(lattice)))


class _Reader:
    """Reads lattices for one archive or script. A name that recurs gets its number added."""

    def __init__(self, path: PathLike, words: PathLike | None) -> None:
        decoding = decoding_of(path)
        words = words or decoding.words
        self._builder = LatticeBuilder(decoding, read_symbols(words) if words else None)
        self._names: set[str] = set()

    def read(self, key: str, content: Content, at: int) -> tuple[Lattice | RescoreError, int]:
        """Return the lattice that starts at a place in `content.data`, and where it ends there."""
        name, place = utterance_name(key), content.dropped + at
        if name in self._names:
            name += f"-{len(self._names) + 1}"
        self._names.add(name)
        end = None
        try:
            fst, end = _parsed(content, at)
            if isinstance(fst, RescoreError):
                raise fst
            return self._builder.build(name, key, fst), end
        except MissingSymbols as error:
            raise MissingSymbols(error.problem, content.path) from None
        except RescoreError as error:
            fault = RescoreError(f"{key}, at byte {place:,}: {error.problem}", content.path)
            if end is None:
                raise fault from None
            return fault, end


def _parsed(content: Content, at: int) -> tuple[Fst | RescoreError, int]:
    while True:
        was_ended = content.is_ended
        if line_end := _LINE_END.match(content.data, at):
            found = text.parse(content.data, line_end.end() - 1, was_ended)
        else:
            found = binary.parse(content.data, at)
        if found:
            return found
        if was_ended:
            raise RescoreError(f"is truncated; {AGAIN}")
        content.extend(at)
        at = 0


def _pointer(line: str, script: PathLike) -> tuple[str, Path, int]:
    key, *rest = line.split(maxsplit=1)
    if not rest or line.endswith("|"):
        raise RescoreError("expected KEY ARCHIVE:OFFSET; commands are never run, so name the file")
    pointer = _OFFSET.fullmatch(rest[0])
    name, offset = pointer.groups() if pointer else (rest[0], 0)
    return key, locate(name, script), int(offset)


def _decoded(key: bytes) -> str:
    return key.decode() if key.isascii() else decode(key)


def _own_symbols(lattice: Lattice) -> SymbolTable | None:
    return lattice.origin if isinstance(lattice.origin, SymbolTable) else None


def _key(lattice: Lattice) -> bytes:
    key = lattice.header["UTTERANCE"] if lattice.transition_ids else lattice.name
    return "_".join(key.split()).encode() + b" "
