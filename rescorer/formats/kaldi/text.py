"""Kaldi's text form of a lattice: a line for each arc and final state, and then an empty one.

compact       SOURCE TARGET WORD [GRAPH,ACOUSTIC,ID_ID_...]
not compact   SOURCE TARGET ID WORD [GRAPH,ACOUSTIC]
final         STATE [WEIGHT]
"""

import re

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.core.jit import bare
from rescorer.formats.kaldi.fst import AGAIN, FINAL, LARGEST_COST, Fst
from rescorer.formats.kaldi.symbols import MAX_SYMBOL
from rescorer.formats.scanning import (
    NEWLINE,
    SPACE,
    decode_words,
    intern,
    natural,
    number,
    word_table,
)
from rescorer.lattice.graph import MAX_LINKS, NULL

EPSILON = "<eps>"

_EMPTY_LINE = re.compile(rb"\n[ \t\r]*\n")
_COMMA, _UNDERSCORE, _CAPITAL_I = b",_I"
_MOST_FIELDS = 5


def parse(data: bytes, at: int, is_ended: bool) -> tuple[Fst | RescoreError, int] | None:
    """As `binary.parse`, from the newline after a key. The last may lack its empty line."""
    if empty := _EMPTY_LINE.search(data, at):
        lines, end = data[at + 1 : empty.start() + 1], empty.end()
    elif is_ended:
        lines, end = data[at + 1 :].rstrip() + b"\n", len(data)
    else:
        return None
    try:
        fst = _fst(lines)
    except RescoreError as error:
        return error, end
    is_cut = not empty and not (fst.arcs.size and _has_every_state(fst))
    return None if is_cut else (fst, end)


def format_fst(fst: Fst) -> bytes:
    """Return a compact lattice, from the newline after its key."""
    spellings = [EPSILON if word == NULL else "_".join(word.split()) for word in fst.spellings]
    lines = [""]
    columns = *fst.arcs.tolist(), *fst.costs.tolist(), *fst.spans.tolist()
    for source, target, label, graph, acoustic, first, stop in zip(*columns, strict=True):
        weight = f"{graph:z.8g},{acoustic:z.8g},{'_'.join(map(str, fst.ids[first:stop].tolist()))}"
        word = spellings[label] if spellings else label
        lines.append(f"{source}" if target == FINAL else f"{source}\t{target}\t{word}\t{weight}")
    return "\n".join([*lines, "\n"]).encode()


def _fst(lines: bytes) -> Fst:
    if (size := lines.count(b"\n")) > MAX_LINKS:
        raise RescoreError(f"has more than the limit of {MAX_LINKS:,} arcs; prune the lattice")
    arcs, costs, spans = (
        np.empty((3, size), np.int32),
        np.zeros((2, size)),
        np.empty((2, size), np.int64),
    )
    ids, (words, slots) = np.empty(len(lines) // 2, np.int32), word_table(size)
    tallies, fields = np.zeros(3, np.int64), np.empty((_MOST_FIELDS + 1, 2), np.int64)
    text = np.frombuffer(lines, np.uint8)
    fault, count = _scan(text, fields, words, slots, tallies, arcs, costs, ids, spans)
    if fault >= 0:
        found = lines[fault : fault + 60].partition(b"\n")[0].decode(errors="replace")
        raise RescoreError(f"expected an arc or a final state, not {found!r}; {AGAIN}")
    n_words, n_ids, n_frames = tallies.tolist()
    tokens, spellings = [lines[a:b] for a, b in words[1 : n_words + 1].tolist()], tuple[str, ...]()
    if all(token.isdigit() and len(token) < 10 and int(token) <= MAX_SYMBOL for token in tokens):
        labels = [0, *map(int, tokens)]
    else:
        spellings = (NULL, *decode_words(tokens))
        labels = [0 if word == EPSILON else place for place, word in enumerate(spellings)]
    arcs, costs, spans = arcs[:, :count].copy(), costs[:, :count].copy(), spans[:, :count].copy()
    arcs[2] = np.array(labels, np.int32)[arcs[2]]
    start, n_states = int(arcs[0, 0]) if count else 0, int(arcs[:2].max(initial=0)) + 1
    return Fst(start, n_states, arcs, costs, ids[:n_ids], spans, not n_frames, spellings)


def _has_every_state(fst: Fst) -> bool:
    return bool(np.isin(fst.arcs[1], np.append(fst.arcs[0], FINAL)).all())


@bare
def _scan(
    text: Ints, fields: Ints, words: Ints, slots: Ints, tallies: Ints, arcs: Ints, costs: Floats,
    ids: Ints, spans: Ints,
) -> tuple[int, int]:  # fmt: skip
    """Return where the first faulty line starts, or -1, and the number of arcs.

    Labels are numbered by `intern`. `tallies` counts them, the ids, and the arcs of one frame.
    """
    at = count = 0
    most_states = 2 * arcs.shape[1] + 1000
    while at < len(text):
        line, n = at, 0
        while text[at] != NEWLINE:
            if text[at] <= SPACE:
                at += 1
            elif n == _MOST_FIELDS:
                return line, 0
            else:
                fields[n, 0] = at
                while text[at] > SPACE:
                    at += 1
                fields[n, 1], n = at, n + 1
        at += 1
        if n == 0 or (n == 2 and text[fields[1, 0]] == _CAPITAL_I):  # Infinity is not final.
            continue
        spans[0, count] = tallies[1]
        is_weighted = (
            n != 1 and n != 3 and _weight(text, fields[n - 1, 0], count, costs, ids, tallies)
        )
        n -= is_weighted
        source, target, label = _whole(text, fields, 0), FINAL, 0
        if n > 1:
            target = _whole(text, fields, 1)
            if not (3 <= n <= 4 and 0 <= target < most_states):
                return line, 0
            label = intern(text, fields[n - 1, 0], fields[n - 1, 1], text, words, slots, tallies)
        if n == 4:
            ids[tallies[1]] = transition = _whole(text, fields, 2)
            if transition < 0 or (not is_weighted and _has_comma(text, fields[3, 0], fields[3, 1])):
                return line, 0
            tallies[1] += transition > 0
            tallies[2] += 1
        if not 0 <= source < most_states:
            return line, 0
        arcs[0, count], arcs[1, count], arcs[2, count] = source, target, label
        spans[1, count], count = tallies[1], count + 1
    return -1, count


@bare
def _whole(text: Ints, fields: Ints, field: int) -> int:
    """The field as a whole number, or -1."""
    value, stop = natural(text, fields[field, 0])
    return value if stop == fields[field, 1] else -1


@bare
def _has_comma(text: Ints, first: int, stop: int) -> bool:
    """A field with a comma past its start is no word, but a damaged weight."""
    for at in range(first + 1, stop):  # noqa: SIM110 (Numba has no generators)
        if text[at] == _COMMA:
            return True
    return False


@bare
def _weight(text: Ints, at: int, arc: int, costs: Floats, ids: Ints, tallies: Ints) -> bool:
    """Parse a weight into an arc's costs and the next ids, if the field is one."""
    graph, at = number(text, at)
    if text[at] != _COMMA:
        return False
    acoustic, at = number(text, at + 1)
    count, sign = tallies[1], _COMMA
    while text[at] == sign and text[at + 1] > SPACE:
        ids[count], at = natural(text, at + 1)
        if ids[count] < 0:
            return False
        count, sign = count + 1, _UNDERSCORE
    at += text[at] == _COMMA and sign == _COMMA
    if text[at] > SPACE or not abs(graph) + abs(acoustic) < LARGEST_COST:
        return False
    costs[0, arc], costs[1, arc], tallies[1] = graph, acoustic, count
    return True
