"""Kaldi's archives, against `lattice-best-path`. One core each."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

from rescorer import Lattice, read_lattices
from rescorer.formats.files import writing
from rescorer.formats.kaldi.symbols import read_symbols
from rescorer.formats.lattices import KALDI_BINARY, KALDI_TEXT, Conventions
from rescorer.lattice.divisions import Spans
from tools.benchmark.lattices import alike, spoken
from tools.benchmark.measure import RESCORE, SHARED, Row, run, run_peer

_ARCS = 5_000_000
_AN4 = SHARED / "benchmarks/an4-kaldi/archives"


def best(work: Path) -> Iterator[Row]:
    """Read 5 M arcs with their transition ids and find the best paths, against Kaldi."""
    small = list(read_lattices(_AN4 / "test.aligned.lat.gz"))
    large = list(map(_with_ids, read_lattices(SHARED / "benchmarks/libri-sphinx/dev")))
    vocabulary = dict.fromkeys(
        word for each in large for word in each.vocabulary if word != "!NULL"
    )
    lines = (f"{word} {number}\n" for number, word in enumerate(["<eps>", *vocabulary]))
    (words := work / "words.txt").write_text("".join(lines))
    large = [replace(each, origin=read_symbols(words)) for each in large]
    for title, lattices, table, name in (
        ("AN4's", small, _AN4 / "words.txt", "small.ark"),
        ("LibriSpeech's", large, words, "large.ark"),
        ("LibriSpeech's, as text", large, words, "large.txt"),
    ):
        count = _write(archive := work / name, lattices)
        ours = run(*RESCORE, "lattice", "best", "--lattice", archive, "--words", table, repeats=2)
        theirs = run_peer("lattice-best-path", "--acoustic-scale=0.1", f"ark:{archive}", "ark,t:-")
        numbers = (
            [int(n) for line in theirs.result.splitlines() for n in line.split()[1:]]
            if theirs
            else []
        )
        agree = theirs and alike(spoken(ours.result), read_symbols(table).spell(numbers))
        archive.unlink()
        yield Row(
            f"Best path, 5 M arcs in {count:,} lattices like {title}",
            ours,
            "lattice-best-path",
            theirs,
            agree,
        )


def _with_ids(lattice: Lattice) -> Lattice:
    """A transition id for each frame, as a chain model has them, and no markers."""
    frames = np.rint(lattice.times / 0.03).astype(int)
    lengths = frames[lattice.target] - frames[lattice.source]
    return replace(
        lattice,
        vocabulary=tuple(word or "!NULL" for word in lattice.printed),
        transition_ids=Spans(
            np.arange(1000, 1000 + lengths.max(), dtype=np.int32), 0 * lengths, lengths
        ),
        header={"UTTERANCE": lattice.name},
    )


def _write(path: Path, lattices: list[Lattice]) -> int:
    """Repeat the lattices under new keys. Returns how many make `_ARCS`."""
    kind, arcs = KALDI_TEXT if path.suffix == ".txt" else KALDI_BINARY, 0
    entries = [(kind.format(each, Conventions()), each.n_arcs) for each in lattices]
    with writing(path) as stream:
        for count, (entry, size) in enumerate(cycle(entries), 1):
            stream.write(b"%d-%s" % (count, entry))
            if (arcs := arcs + size) >= _ARCS:
                break
    return count


JOBS = {"kaldi-best": best}
