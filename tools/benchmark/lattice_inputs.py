"""Large inputs for the lattice jobs, made from real lattices and kept in the work folder."""

import itertools
import math
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from rescorer.core.words import is_marker
from rescorer.formats.files import read_bytes, replacing, write_file
from rescorer.formats.lm.reader import read_lm
from rescorer.formats.slf.reader import read_lattice
from rescorer.formats.slf.writer import write_lattice
from rescorer.lattice.expansion import apply_lm
from rescorer.lattice.graph import Lattice
from tools.benchmark.measure import SHARED

_NODE = re.compile(rb"^I=(\d+) +t=(\S+)(.*\n)", re.MULTILINE)
_LINK = re.compile(rb"^J=\d+ +S=(\d+) +E=(\d+) *(.*\n)", re.MULTILINE)


def real_files(benchmark: str) -> list[Path]:
    return sorted((SHARED / "benchmarks" / benchmark).glob("*/*.lat.gz"))


def long_lattice(work: Path, n_links: int) -> Path:
    """HVite's lattices with `d=`, line for line, joined end to start up to `n_links`."""
    path = work / f"long-{n_links}.lat"
    if path.exists():
        return path
    texts = [read_bytes(file) for file in real_files("an4-htk")]
    pieces = [
        (
            [(int(i), float(t), rest) for i, t, rest in _NODE.findall(text)],
            [(int(s), int(e), rest) for s, e, rest in _LINK.findall(text)],
        )
        for text in texts
    ]
    nodes, links, joint, count, clock = [b"I=0    t=0.00  W=!NULL\n"], [], 0, 0, 0.0
    for own_nodes, own_links in itertools.cycle(pieces):
        if count >= n_links:
            break
        first = len(nodes) - 1
        nodes += [b"I=%-4d t=%.2f%s" % (first + i, clock + t, rest) for i, t, rest in own_nodes[1:]]
        ids = [joint, *range(first + 1, len(nodes))]
        lines = (
            b"J=%-5d S=%-4d E=%-4d %s" % (j, ids[s], ids[e], rest)
            for j, (s, e, rest) in enumerate(own_links, count)
        )
        links.append(b"".join(lines))
        (end,) = set(range(len(ids))) - {source for source, _, _ in own_links}
        joint, count, clock = ids[end], count + len(own_links), clock + own_nodes[end][1]
    with replacing(path) as stream:
        stream.write(texts[0][: texts[0].index(b"\nN=")] + b"\nN=%d L=%d\n" % (len(nodes), count))
        stream.writelines(nodes + links)
    return path


def small_lattices(work: Path, count: int) -> Path:
    """A script file of HVite's lattices, not compressed, repeated under new names."""
    texts = [read_bytes(file) for file in real_files("an4-htk")]
    paths = [work / "small" / f"{index:05}.lat" for index in range(count)]
    for path, text in zip(paths, itertools.cycle(texts)):
        if not path.exists():
            write_file(path, text)
    write_file(script := work / f"small-{count}.scp", "".join(f"{path}\n" for path in paths))
    return script


def dense_lattice(work: Path, n_links: int) -> Path:
    """PocketSphinx's largest lattices of read books, expanded by its trigrams and joined."""
    path = work / f"dense-{n_links}.lat"
    if path.exists():
        return path
    parts: list[Lattice] = []
    for file in sorted(real_files("libri-sphinx"), key=lambda file: -file.stat().st_size):
        if sum(part.n_arcs for part in parts) >= n_links:
            break
        parts.append(apply_lm(read_lattice(file), read_lm("en-us"), growth=math.inf, histories=999))
    firsts = np.cumsum([0, *(part.n_nodes - 1 for part in parts)])
    clocks = np.cumsum([0, *(part.times[-1] for part in parts)])
    words = np.cumsum([0, *(len(part.vocabulary) for part in parts)])
    vocabulary, index = np.unique(
        [w for part in parts for w in part.vocabulary], return_inverse=True
    )
    joined = replace(
        parts[0],
        times=np.concatenate(
            [[0], *(p.times[1:] + t for p, t in zip(parts, clocks, strict=False))]
        ),
        source=np.concatenate([p.source + n for p, n in zip(parts, firsts, strict=False)]),
        target=np.concatenate([p.target + n for p, n in zip(parts, firsts, strict=False)]),
        word=index[np.concatenate([p.word + n for p, n in zip(parts, words, strict=False)])],
        variant=np.concatenate([part.variant for part in parts]),
        vocabulary=tuple(vocabulary.tolist()),
        scores={name: np.concatenate([p.scores[name] for p in parts]) for name in parts[0].scores},
    )
    write_lattice(path, joined)
    return path


def kaldi_archive(path: Path, lattices: Iterable[Lattice]) -> list[str]:
    """Write Kaldi's text form, with costs already scaled. Return the words by id."""
    ids = {"<eps>": 0}
    with replacing(path) as stream:
        for lattice in lattices:
            own = [0 if is_marker(w) else ids.setdefault(w, len(ids)) for w in lattice.vocabulary]
            costs = -lattice.arc_scores() / lattice.scales.posterior_scale
            columns = lattice.source, lattice.target, np.array(own)[lattice.word], costs
            arcs = sorted(zip(*(column.tolist() for column in columns), strict=True))
            lines = "".join(f"{s} {e} {word} 0,{cost:.4f},\n" for s, e, word, cost in arcs)
            stream.write(f"{lattice.name}\n{lines}{lattice.n_nodes - 1} 0,0,\n\n".encode())
    return list(ids)


def large_arpa(work: Path, copies: int) -> Path:
    """PocketSphinx's 3.8 M n-grams as ARPA, and further copies over renamed words."""
    path = work / f"en-us-{copies}.arpa"
    if path.exists():
        return path
    model = read_lm("en-us")
    word, first, parent, logp, backoff = model.trie
    names = np.array([f"{name}@" for name in model.words], object)
    with replacing(path) as stream:
        edges = [0, len(model.words), first[len(model.words)], len(word)]
        sizes = "".join(f"ngram {n}={copies * size}\n" for n, size in enumerate(np.diff(edges), 1))
        stream.write(f"\\data\\\n{sizes}".encode())
        for n, (start, stop) in enumerate(itertools.pairwise(edges), 1):
            nodes = [np.arange(start, stop)]
            for _ in range(n - 1):
                nodes.append(parent[nodes[-1]])
            order = np.lexsort(word[np.array(nodes[::-1])])
            columns = [names[word[each[order]]] for each in nodes]
            logs = np.array([logp[start:stop], backoff[start:stop]], float)[:, order] / math.log(10)
            line = "%.4f\t" + " ".join(["%s"] * n) + ("\t%.4f\n" if n < 3 else "\n")
            rows = zip(logs[0].tolist(), *columns, *logs[1 : 1 + (n < 3)].tolist(), strict=True)
            text = "".join(line % row for row in rows)
            stream.write(f"\n\\{n}-grams:\n".encode())
            stream.writelines(text.replace("@", "@" * copy).encode() for copy in range(copies))
        stream.write(b"\n\\end\\\n")
    return path
