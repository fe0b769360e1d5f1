"""Writing SLF that HTK and SRILM both read: natural logs, end times, one word a node."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.core.jit import bare
from rescorer.formats.files import PathLike, writing
from rescorer.formats.names import utterance_name
from rescorer.formats.scanning import release
from rescorer.formats.slf import joins, strings
from rescorer.formats.slf.dialects import SCORE_NAMES, USED_FIELDS
from rescorer.formats.slf.extras import to_fields
from rescorer.lattice.divisions import Divisions
from rescorer.lattice.graph import DECIMALS, NULL, Lattice, rounded
from rescorer.lattice.paths import posteriors

MAX_WRITTEN = 1e11  # Fifteen digits, which every float holds.

_UNIT = 10**DECIMALS
_LONGEST_HTK_VALUE = 131
_LINES_A_BLOCK = 8192
_LONGEST_FIELD = 24
_NEWLINE, _SPACE, _EQUALS, _MINUS, _POINT, _ZERO = b"\n =-.0"
_I, _J, _LOWER_E = b"IJe"
# As NumPy scalars, so that Numba does not compile `_name` anew for each constant.
_T, _W, _V, _S, _E, _D, _P = np.frombuffer(b"tWvSEdp", np.uint8)
_NO_DIVISIONS = Divisions.of([])
_POWERS = 10.0 ** np.arange(110)


def write_lattice(path: PathLike, lattice: Lattice) -> None:
    """Write a lattice atomically, gzipped if the name ends in `.gz`. `-` is standard output.

    `p=` holds the posteriors under the lattice's scales. Scores that SLF has no field for are
    left out.
    """
    with writing(path) as stream:
        stream.writelines(_blocks(lattice))


def format_lattice(lattice: Lattice) -> bytes:
    """Return what `write_lattice` writes."""
    return b"".join(_blocks(lattice))


def format_named(lattice: Lattice) -> bytes:
    """As `format_lattice`, where no file's name tells the utterance, so that the header must."""
    if utterance_name(lattice.header.get("UTTERANCE", lattice.name)) != lattice.name:
        lattice = replace(lattice, header={**lattice.header, "UTTERANCE": lattice.name})
    return format_lattice(lattice)


def _blocks(lattice: Lattice) -> Iterator[bytes]:
    lattice = to_fields(lattice)
    fields = {field: name for field, name in SCORE_NAMES.items() if name in lattice.scores}
    columns, times = np.empty((len(fields), lattice.n_arcs)), rounded(lattice.times)
    for column, name in zip(columns, fields.values(), strict=True):
        column[:] = rounded(lattice.scores[name])
    if not np.max([columns.max(), -columns.min(), times.max(), -times.min()]) <= MAX_WRITTEN:
        raise RescoreError(f"a score or time is beyond ±{MAX_WRITTEN:g}; check the scales")
    posterior = posteriors(lattice.with_scores(**dict(zip(fields.values(), columns, strict=True))))
    nodes = joins.word_nodes(lattice)
    joined = np.flatnonzero(nodes.origin[:-1] == nodes.origin[1:])
    yield _header(lattice, len(nodes.origin), len(joined))
    yield from _node_blocks(lattice, nodes, times)
    names = np.array([list(field.encode().ljust(2, b"\0")) for field in fields], np.uint8)
    divisions, source = lattice.divisions or _NO_DIVISIONS, nodes.own[lattice.source]
    yield from _link_blocks(0, source, nodes.entered, names, columns, posterior, divisions)
    if not len(joined):
        return
    source, target = joined.astype(np.int32), nodes.own[nodes.origin[joined]]
    mass = np.bincount(nodes.entered, posterior)[joined].astype(np.float64)
    yield from _link_blocks(lattice.n_arcs, source, target, names[:0], columns, mass, _NO_DIVISIONS)


def _spans(count: int) -> Iterator[tuple[int, int]]:
    return ((at, min(at + _LINES_A_BLOCK, count)) for at in range(0, count, _LINES_A_BLOCK))


def _node_blocks(lattice: Lattice, nodes: joins.WordNodes, times: Floats) -> Iterator[bytes]:
    words = [strings.encode(word) for word in (*lattice.vocabulary, NULL)]
    encoded, edges = np.frombuffer(b"".join(words), np.uint8), np.cumsum([0, *map(len, words)])
    word = np.where(nodes.arc < 0, len(words) - 1, lattice.word[nodes.arc])
    variant = np.where(nodes.arc < 0, 0, lattice.variant[nodes.arc])
    times, lengths = times[nodes.origin] if times.any() else times[:0], np.diff(edges)
    for first, stop in _spans(len(word)):
        size = (stop - first) * 4 * _LONGEST_FIELD + lengths[word[first:stop]].sum()
        out = np.empty(size, np.uint8)
        yield out[: _nodes(out, first, stop, times, word, variant, encoded, edges)].tobytes()


def _link_blocks(
    number: int,
    source: Ints,
    target: Ints,
    names: Ints,
    columns: Floats,
    posterior: Floats,
    divisions: Divisions,
) -> Iterator[bytes]:
    """`names` is (fields, 2), the letters of each row of `columns` that is to be written."""
    fields = names, columns, posterior, divisions.values, divisions.start, divisions.stop
    for first, stop in _spans(len(source)):
        copied = (divisions.stop[first:stop] - divisions.start[first:stop]).sum()
        out = np.empty((stop - first) * (len(names) + 5) * _LONGEST_FIELD + copied, np.uint8)
        yield out[: _links(out, first, stop, number, source, target, *fields)].tobytes()
        release(divisions.values)


def _header(lattice: Lattice, n_nodes: int, n_joins: int) -> bytes:
    """Facts that HTK could not read as fields become comments."""
    scales = lattice.scales
    comments = [line for text in lattice.comments for line in text.splitlines() if line.strip()]
    facts = {"UTTERANCE": strings.encode(lattice.name)[:_LONGEST_HTK_VALUE].decode(errors="ignore")}
    for name, value in lattice.header.items():
        token = strings.encode(value)
        if name.isascii() and name.isalnum() and 0 < len(token) <= _LONGEST_HTK_VALUE:
            facts[name] = token.decode()
        else:
            comments.append(f"{name}={token.decode()}")
    if n_joins:
        comments.append(joins.COMMENT.format(n_joins))
    numbers = {"lmscale": scales.lm, "wdpenalty": scales.word_penalty, "acscale": scales.acoustic}
    numbers["prscale"] = scales.pronunciation
    if scales.posterior:
        numbers["amscale"] = scales.posterior
    if "ngram" in lattice.scores:
        numbers["ngscale"] = 0  # SRILM would otherwise add n= to l=, which HTK does not.
    lines = [
        *(f"# {text.strip()}" for text in comments),
        "VERSION=1.0",
        *(f"{name}={value}" for name, value in facts.items() if value and name not in USED_FIELDS),
        *(f"{name}={float(value)!r}" for name, value in numbers.items()),
        f"N={n_nodes} L={lattice.n_arcs + n_joins}\n",
    ]
    return "\n".join(lines).encode()


@bare
def _nodes(
    out: Ints,
    first: int,
    stop: int,
    times: Floats,
    word: Ints,
    variant: Ints,
    encoded: Ints,
    edges: Ints,
) -> int:
    """Write node lines into `out`, which must be long enough. Return their length."""
    at = 0
    for node in range(first, stop):
        out[at], out[at + 1] = _I, _EQUALS
        at = _integer(out, at + 2, node)
        if len(times):
            at = _fixed(out, _name(out, at, _T), times[node])
        at = _copy(out, _name(out, at, _W), encoded, edges[word[node]], edges[word[node] + 1])
        if variant[node] > 0:
            at = _integer(out, _name(out, at, _V), variant[node])
        out[at] = _NEWLINE
        at += 1
    return at


@bare
def _links(
    out: Ints,
    first: int,
    stop: int,
    number: int,
    source: Ints,
    target: Ints,
    names: Ints,
    columns: Floats,
    posterior: Floats,
    text: Ints,
    start: Ints,
    end: Ints,
) -> int:
    """Write link lines, numbered from `number`, into `out`. Return their length."""
    at = 0
    for arc in range(first, stop):
        out[at], out[at + 1] = _J, _EQUALS
        at = _integer(out, at + 2, number + arc)
        at = _integer(out, _name(out, at, _S), source[arc])
        at = _integer(out, _name(out, at, _E), target[arc])
        for field in range(len(names)):
            out[at], out[at + 1], out[at + 2] = _SPACE, names[field, 0], names[field, 1]
            at += 3 if names[field, 1] else 2
            out[at] = _EQUALS
            at = _fixed(out, at + 1, columns[field, arc])
        at = _probability(out, _name(out, at, _P), posterior[arc])
        if len(start) and end[arc] > start[arc]:
            at = _copy(out, _name(out, at, _D), text, start[arc], end[arc])
        out[at] = _NEWLINE
        at += 1
    return at


@bare
def _name(out: Ints, at: int, letter: int | np.uint8) -> int:
    out[at], out[at + 1], out[at + 2] = _SPACE, letter, _EQUALS
    return at + 3


@bare
def _copy(out: Ints, at: int, text: Ints, start: int, stop: int) -> int:
    for index in range(np.uint64(stop - start)):
        out[np.uint64(at) + index] = text[np.uint64(start) + index]
    return at + stop - start


@bare
def _integer(out: Ints, at: int, value: int) -> int:
    stop, limit = at + 1, 10
    while value >= limit:
        stop, limit = stop + 1, limit * 10
    _digits(out, at, stop, value)
    return stop


@bare
def _digits(out: Ints, first: int, stop: int, value: int) -> None:
    rest, ten = np.uint64(value), np.uint64(10)
    for at in range(stop - 1, first - 1, -1):
        out[np.uint64(at)], rest = np.uint64(_ZERO) + rest % ten, rest // ten


@bare
def _fixed(out: Ints, at: int, value: float) -> int:
    """Write a rounded number with two decimals, or all of them if it needs more."""
    if value < 0:
        out[at] = _MINUS
        at += 1
    units = int(abs(value) * _UNIT + 0.5)
    at = _integer(out, at, units // _UNIT)
    out[at] = _POINT
    _digits(out, at + 1, at + 1 + DECIMALS, units % _UNIT)
    return at + 1 + (DECIMALS if units % (_UNIT // 100) else 2)


@bare
def _probability(out: Ints, at: int, value: float) -> int:
    """Write five or six significant digits, as 0.123456 or 1.2345e-07."""
    if not 1e-99 < value < 0.9999995:
        out[at] = _ZERO + (value > 0.5)
        return at + 1
    if value >= 0.01:
        out[at], out[at + 1] = _ZERO, _POINT
        _digits(out, at + 2, at + 8, int(value * 1e6 + 0.5))
        return at + 8
    power = int(-math.log10(value)) + 1
    digits = int(value * _POWERS[power + 4] + 0.5)
    if digits >= 100_000:
        digits, power = digits // 10, power - 1
    out[at], out[at + 1] = _ZERO + digits // 10_000, _POINT
    _digits(out, at + 2, at + 6, digits)
    out[at + 6], out[at + 7] = _LOWER_E, _MINUS
    _digits(out, at + 8, at + 10, power)
    return at + 10
