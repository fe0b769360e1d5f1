"""Task grammars in any notation, and HTK's word networks in particular."""

import math
import re
from dataclasses import dataclass, field, replace

from rescorer.core.errors import RescoreError
from rescorer.formats.files import PathLike, read_text
from rescorer.formats.grammars import parse_hparse, parse_jsgf
from rescorer.formats.slf import strings
from rescorer.hmm.network import MAX_LINKS, MAX_NODES, WordNetwork

_IS_NETWORK = re.compile(r"^[ \t]*(VERSION|SUBLAT|N|NODES|[IJ])=[^;|\n]*$", re.MULTILINE)
_FIELD = re.compile(r"""\s*(?:\#.*|([^\s=]+)=((["'])(?:\\.|(?!\3)[^\\])+\3(?!\S)|(?:\\.|\S)+))""")
_SHORT = {"NODES": "N", "LINKS": "L", "WORD": "W", "START": "S", "END": "E", "language": "l"}


def read_network(path: PathLike) -> WordNetwork:
    """Read an HParse grammar, a JSGF grammar or an HTK word network, told apart by content."""
    text = read_text(path)
    if re.search(r"^[ \t]*#JSGF", text, re.MULTILINE):
        return parse_jsgf(text, path)
    return (parse_word_network if _IS_NETWORK.search(text) else parse_hparse)(text, path)


def parse_word_network(text: str, path: PathLike | None = None) -> WordNetwork:
    """Parse SLF as HParse and HBuild write it: with cycles and sub-lattices, and without times."""
    parts: dict[str, WordNetwork] = {}
    draft, number, held = _Draft(), 0, 0
    try:
        for number, line in enumerate(text.splitlines(), 1):  # noqa: B007 (the error names it)
            if line.strip() != ".":
                draft.add(_fields(line.strip()), parts)
            elif name := draft.header.get("SUBLAT") or draft.header.get("S"):
                parts[name], held, draft = draft.network(), held + len(draft.links), _Draft()
            if len(draft.words) > MAX_NODES or held + len(draft.links) > MAX_LINKS:
                raise ValueError(
                    f"it passes the limit of {MAX_NODES:,} nodes or {MAX_LINKS:,} links"
                )
        network = draft.network()
    except ValueError as error:
        problem = f"is no valid word network: {error}; write it again with HParse or HBuild"
        raise RescoreError(problem, path, number) from None
    tokens = list(dict.fromkeys(filter(None, network.words)))
    words = dict(zip(tokens, strings.parse_words(tokens), strict=True))
    return replace(network, words=tuple(words[token] if token else None for token in network.words))


def _fields(line: str) -> dict[str, str]:
    """Words keep their quotes, whose meaning only the whole file shows."""
    fields, at = {}, 0
    while at < len(line):
        if not (match := _FIELD.match(line, at)):
            raise ValueError(f"expected name=value, not {line[at:].strip()[:40]!r}")
        if match[1]:
            name, value = _SHORT.get(match[1], match[1]), strings.parse(match[2])
            fields[name] = match[2] if name == "W" and value != "!NULL" else value
        at = match.end()
    return fields


@dataclass
class _Draft:
    """A network being read. `nodes` gives, for a node's id, where it is entered and left."""

    header: dict[str, str] = field(default_factory=dict)
    words: list[str | None] = field(default_factory=list)
    links: list[tuple[int, int, float]] = field(default_factory=list)
    nodes: dict[int, tuple[int, int]] = field(default_factory=dict)
    joined: list[tuple[int, int]] = field(default_factory=list)

    def add(self, fields: dict[str, str], parts: dict[str, WordNetwork]) -> None:
        if "I" in fields:
            if (node := int(fields["I"])) in self.nodes:
                raise ValueError(f"node {node} is defined twice")
            if "L" in fields and fields["L"] not in parts:
                raise ValueError(f"the sub-lattice {fields['L']} is not defined above")
            self.nodes[node] = (
                self.embed(parts[fields["L"]]) if "L" in fields else self.word(fields)
            )
        elif "J" in fields:
            self.link(fields)
        else:
            self.header.update(fields)

    def word(self, fields: dict[str, str]) -> tuple[int, int]:
        self.words.append(None if fields.get("W", "!NULL") == "!NULL" else fields["W"])
        return len(self.words) - 1, len(self.words) - 1

    def embed(self, part: WordNetwork) -> tuple[int, int]:
        offset = len(self.words)
        self.words += part.words
        ends = (part.source + offset).tolist(), (part.target + offset).tolist()
        self.links += zip(*ends, part.log_probability.tolist(), strict=True)
        return part.start + offset, part.end + offset

    def link(self, fields: dict[str, str]) -> None:
        start, end = int(fields.get("S", -1)), int(fields.get("E", -1))
        if start not in self.nodes or end not in self.nodes:
            raise ValueError("the link's S= and E= must name nodes above it")
        self.joined.append((start, end))
        source, target = self.nodes[start][1], self.nodes[end][0]
        if "W" in fields and self.words[target] != fields["W"]:
            between = self.word(fields)[0]
            self.links.append((between, target, 0.0))
            target = between
        self.links.append((source, target, self.log_probability(fields.get("l"))))

    def log_probability(self, value: str | None) -> float:
        if value is None:
            return 0.0
        base, score = float(self.header.get("base", math.e)), float(value)
        score = math.log(score) if base == 0 else score * (math.log(base) or 1)
        if not abs(score) < 1e9:
            raise ValueError(f"l={value} is not a finite log probability")
        return score

    def network(self) -> WordNetwork:
        stated = int(self.header.get("N", 0)), int(self.header.get("L", 0))
        if stated != (len(self.nodes), len(self.joined)):
            raise ValueError(
                f"it has {len(self.nodes)} nodes and {len(self.joined)} links, "
                f"but the header says N={stated[0]} L={stated[1]}"
            )
        starts = self.nodes.keys() - {end for _, end in self.joined}
        ends = self.nodes.keys() - {start for start, _ in self.joined}
        starts, ends = starts - ends, ends - starts  # A node without any link is neither.
        if len(starts) != 1 or len(ends) != 1:
            raise ValueError(f"it has {len(starts)} starts and {len(ends)} ends, not one of each")
        start, end = self.nodes[starts.pop()][0], self.nodes[ends.pop()][1]
        return WordNetwork.of(self.words, self.links, start, end)
