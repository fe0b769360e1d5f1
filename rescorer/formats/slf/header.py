"""A lattice's header: the fields and comments before its first node or link."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache

from rescorer.core.errors import RescoreError
from rescorer.formats.scanning import Text, decode_lines, line_at
from rescorer.formats.slf import strings

MAX_HEADER_BYTES = 1 << 20

_BODY = re.compile(rb"^[\x00-\x09\x0b-\x20]*[IJ][=~]", re.MULTILINE)
_FIELD = re.compile(
    r"""[\x00-\x20]* (?: \#(?P<comment>.*) | (?P<name>[^\x00-\x20=]+) =
    (?P<value> (?P<quote>["']) (?:(?!(?P=quote))[^\\]|\\.)* (?P=quote) (?![^\x00-\x20])
             | (?:\\[\\\x20]|[^\x00-\x20])* ))""",
    re.VERBOSE,
)
_SHORT_NAMES = {"V": "VERSION", "U": "UTTERANCE", "S": "SUBLAT", "NODES": "N", "LINKS": "L"}
_LOOK_ALIKES = {
    rb"^Frames \d+\s*$|^Nodes \d+ \(NODEID": "is a lattice in Sphinx's native format; have the "
    "decoder write HTK's SLF instead (-outlatfmt htk, or Lattice.write_htk)",
    rb"^k=\d+\s*$": "is a Cambridge confusion network (.scf); give the lattice that it came from",
    rb"^numaligns \d+": "is an SRILM confusion network; give the lattice that it came from",
    rb"^transitions \d+": "is an SRILM PFSG; convert it with lattice-tool -write-htk",
    rb"^#!MLF!#": "is a master label file, which holds transcripts; give a lattice",
    rb"^\d+\s+\d+\s+\S+\s+\S+,\S+,|\A\S+ \xd6\xfd\xb2\x7e": "is a Kaldi lattice where SLF is "
    "expected; start each with its key, and in Python use read_lattices",
    rb"\A\S+ +(\0B|\[)": "is a Kaldi archive of features or alignments; give one of lattices",
    rb"^\s*\$\w+\s*=.*[|;]|^#JSGF": "is a grammar; decode with it, and give the lattice",
}


@dataclass(frozen=True)
class Header:
    """`fields` are by their usual names. The body starts at byte `stop`."""

    fields: dict[str, str]
    comments: list[str]
    stop: int

    def number(self, name: str, default: float) -> float:
        """Return a field's finite value."""
        if name not in self.fields:
            return float(default)
        try:
            value = float(self.fields[name])
        except ValueError:
            value = math.nan
        if not abs(value) < 1e15:
            raise RescoreError(f"{name}={self.fields[name]:.40} is not a finite number; correct it")
        return value

    def index(self, name: str) -> int | None:
        """Return a field's whole, non-negative value, if the field is there."""
        if name not in self.fields:
            return None
        value = self.number(name, 0)
        if value < 0 or not value.is_integer():
            raise RescoreError(f"{name}={value:g} is not a whole number from 0 up; correct it")
        return int(value)


def read_header(data: Text, start: int) -> Header:
    """Parse the header that begins at byte `start`."""
    limit = start + MAX_HEADER_BYTES
    body = _BODY.search(data, start, limit)
    stop = body.start() if body else min(len(data), limit)
    if not body:
        for pattern, problem in _LOOK_ALIKES.items():
            if re.search(pattern, data[start : start + 4096], re.MULTILINE):
                raise RescoreError(problem)
    fields: dict[str, str] = {}
    comments: list[str] = []
    for number, line in enumerate(decode_lines(data[start:stop])):
        try:
            for name, value in _fields_of(line):
                if name is None:
                    comments.append(value)
                elif name in fields and name in ("N", "L"):
                    raise RescoreError(
                        "a header follows a lattice that has no links; remove that lattice"
                    )
                else:
                    fields[name] = value
        except RescoreError as error:
            raise RescoreError(error.problem, line=line_at(data, start) + number) from None
    if not body and stop == limit:
        raise RescoreError(f"has no node or link within {MAX_HEADER_BYTES:,} bytes; give a lattice")
    return Header(fields, comments, stop)


@lru_cache(maxsize=64)
def _fields_of(line: str) -> list[tuple[str | None, str]]:
    """A line's names and values. A comment has no name. Most lines recur in every lattice."""
    fields: list[tuple[str | None, str]] = []
    line = line.strip().removeprefix("\ufeff")
    at, line = 0, line.replace("silpenalty=", " silpenalty=")  # RASR leaves out this space.
    while at < len(line) and line != ".":
        field = _FIELD.match(line, at)
        if not field:
            found = line[at:][:40].strip()
            raise RescoreError(f"expected name=value, found {found!r}; give a lattice in HTK's SLF")
        at = field.end()
        if field["name"] is None:
            fields.append((None, field["comment"].strip()))
            continue
        name, value = _SHORT_NAMES.get(field["name"], field["name"]), strings.parse(field["value"])
        if name[:2] in ("I", "J", "I~", "J~"):
            raise RescoreError("a node or link is on the header's line; give it a line of its own")
        fields.append((name, value))
    return fields
