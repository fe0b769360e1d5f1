"""Reading SLF files into lattices, and saying what is wrong with those that cannot be read."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from rescorer.core.errors import RescoreError
from rescorer.formats.files import STANDARD_STREAM, Content, PathLike, reading
from rescorer.formats.names import file_name, utterance_name
from rescorer.formats.scanning import Text, all_lines, line_at
from rescorer.formats.slf import dialects
from rescorer.formats.slf.extras import from_fields
from rescorer.formats.slf.header import Header, read_header
from rescorer.formats.slf.scanner import MAX_WORDS, Body, Fault, scan
from rescorer.lattice.graph import MAX_LINKS, MAX_NODES, Lattice

_SHORTEST_LINK = len("J=0 S=0 E=1\n")
_NOTHING = re.compile(rb"(?:\s|#[^\n]*\n|\.\s)*+\Z")
_AGAIN = "write or copy the lattice again"
_SUBLATTICE = "sub-lattices belong to grammar networks; give a lattice that a recognizer wrote"
_FAULTS = {
    Fault.FIELD: "expected a new field as name=value, found {found!r}; " + _AGAIN,
    Fault.NUMBER: "{found!r} is not a finite number of a usable size; correct or remove it",
    Fault.INDEX: "{found!r} does not fit the header's counts, N={nodes} L={links}; correct them",
    Fault.REPEAT: "{found!r} is defined twice; give each node and link its own number",
    Fault.ENDPOINT: "the link lacks S= or E=, so the file may be truncated; " + _AGAIN,
    Fault.SUBLATTICE: _SUBLATTICE,
    Fault.WORDS: f"holds more than the limit of {MAX_WORDS:,} distinct words; split it",
    Fault.UNDEFINED: "a link above leads from or to a node that is not defined; " + _AGAIN,
    Fault.CUT: "is truncated within a field; " + _AGAIN,
}


def read_lattice(path: PathLike, *, require_lm: bool = True) -> Lattice:
    """Read a file that holds one lattice, plain or gzipped. `-` is standard input.

    A PocketSphinx lattice whose LM scores cannot be recovered is refused, unless `require_lm` is
    false, as it should be when the caller is about to apply a language model.
    """
    with reading(path) as stream:
        lattices = parse_text(*all_lines(Content(stream, path)), path, require_lm)
    lattice = next(lattices)
    if next(lattices, None):
        raise RescoreError("holds several lattices where one is expected; split it", path)
    return lattice


def parse_text(data: Text, finished: bool, path: PathLike, require_lm: bool) -> Iterator[Lattice]:
    """Parse each of the concatenated lattices in what `all_lines` returns for `path`.

    A lattice that has a file to itself is named after the file, and any other by its `UTTERANCE=`.
    If that is missing or was used before, its number in the file is added.
    """
    stem = file_name(path)
    start, count, last, names = 0, 0, False, set()
    while not last:
        count += 1
        try:
            header = read_header(data, start)
            body = _read_body(data, header, finished)
            last = _NOTHING.match(data, body.stop) is not None
            if last and not finished:
                _check_last_line(data)
            lattice = from_fields(dialects.to_lattice(stem, header, body, data, require_lm))
        except RescoreError as error:
            line = error.line or (line_at(data, start) if start else None)
            raise RescoreError(error.problem, path, line) from None
        alone = last and count == 1
        if not alone or os.fspath(path) == STANDARD_STREAM:
            name = utterance_name(header.fields.get("UTTERANCE", ""))
            if not name or name in names:
                name = stem if alone else f"{name or stem}-{count}"
            names.add(name)
            lattice = replace(lattice, name=name)
        yield lattice
        start = body.stop


def _read_body(data: Text, header: Header, finished: bool) -> Body:
    if "SUBLAT" in header.fields:
        raise RescoreError(_SUBLATTICE)
    nodes, links = header.index("N"), header.index("L")
    if nodes is None or links is None:
        what = "lacks the counts N= and L=" if header.fields else "holds no lattice"
        raise RescoreError(f"{what}; {_AGAIN}")
    if nodes > MAX_NODES or links > MAX_LINKS:
        raise RescoreError(
            f"N={nodes} L={links} passes the limits of {MAX_NODES:,} nodes and {MAX_LINKS:,} "
            "links; prune or split the lattice"
        )
    if max(links, nodes // 4 - 1) * _SHORTEST_LINK > len(data) - header.stop:
        raise RescoreError(f"is truncated: too short for N={nodes} L={links}; {_AGAIN}")
    body = scan(data, header.stop, nodes, links, blank=float(header.number("base", 1) == 0))
    if body.fault:
        found = (data[body.stop : body.stop + 40].split() or [b""])[0].decode(errors="replace")
        cut = not finished and data.find(b"\n", body.stop) == len(data) - 1
        problem = _FAULTS[body.fault].format(found=found, nodes=nodes, links=links)
        problem += " (the file may be truncated here)" * (cut and "truncated" not in problem)
        raise RescoreError(problem, line=line_at(data, min(body.stop, len(data) - 1)))
    if body.links.count != links or body.nodes.count not in (0, nodes):
        raise RescoreError(
            f"the header says N={nodes} L={links}, but {body.nodes.count} nodes and "
            f"{body.links.count} links follow; if it is truncated or damaged here, {_AGAIN}",
            line=line_at(data, min(body.stop, len(data) - 1)),
        )
    return body


def _check_last_line(data: Text) -> None:
    """Refuse a last link that lacks its newline, and also a score that the links before it have."""
    *others, last = [
        {field[:2] for field in line.split()} & {b"J=", b"a=", b"l=", b"p="}
        for line in data[-(1 << 14) :].splitlines()[-9:]
    ]
    if len(others) == 8 and b"J=" in last and set.intersection(*others) > last:
        problem = f"is truncated within its last link; {_AGAIN}"
        raise RescoreError(problem, line=line_at(data, len(data) - 1))
