"""Kaldi's files, written from the toy lattices without the product's own writers."""

import gzip
import struct

from tests import toy

SYMBOLS = ["<eps>", *toy.WORDS]


def arcs_of(seed, subsampling=1, gain=1.0, shift=0.0):
    """A toy sausage's arcs: source, target, word's number, both costs and transition ids."""
    lattice = toy.sausage(toy.speak(seed), seed=seed)
    frames = [round(100 * time / subsampling) for time in lattice.times]
    return [
        (
            int(source),
            int(target),
            word + 1 if word < len(toy.WORDS) else 0,
            1.75,
            -gain * round(4 * acoustic) / 4 - shift * (frames[target] - frames[source]),
            [1 + (arc + frame) % 9 for frame in range(frames[target] - frames[source])],
        )
        for arc, (source, target, word, acoustic) in enumerate(
            zip(
                lattice.source,
                lattice.target,
                lattice.word.tolist(),
                lattice.scores["acoustic"].tolist(),
                strict=True,
            )
        )
    ]


def as_text(key, arcs, spelled=False):
    lines = [
        f"{s}\t{t}\t{SYMBOLS[w] if spelled else w}\t{graph},{acoustic},{'_'.join(map(str, ids))}\n"
        for s, t, w, graph, acoustic, ids in arcs
    ]
    return f"{key} \n{''.join(lines)}{max(arc[1] for arc in arcs)}\n\n".encode()


def as_binary(key, arcs, cost="f"):
    count, kind = max(arc[1] for arc in arcs) + 1, f"compactlattice{struct.calcsize(cost)}4"
    parts = [
        f"{key} ".encode(),
        struct.pack("<ii6si16s", 2125659606, 6, b"vector", 16, kind.encode()),
    ]
    parts.append(struct.pack("<iiQqqq", 2, 0, 3, 0, count, 0))
    for state in range(count):
        own, final = (
            [arc for arc in arcs if arc[0] == state],
            float("inf") if state < count - 1 else 0,
        )
        parts.append(struct.pack(f"<2{cost}iq", final, final, 0, len(own)))
        for _, target, word, graph, acoustic, ids in own:
            layout = f"<2i2{cost}{len(ids) + 2}i"
            parts.append(struct.pack(layout, word, word, graph, acoustic, len(ids), *ids, target))
    return b"".join(parts)


def write_archive(path, seeds, entry=as_binary, **options):
    """Write the lattices of `toy.write_corpus`, with `words.txt` beside them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    data = b"".join(entry(f"spk{seed % 6}-{seed}", arcs_of(seed, **options)) for seed in seeds)
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    path.with_name("words.txt").write_text("".join(f"{w} {n}\n" for n, w in enumerate(SYMBOLS)))
    return path
