"""The batch runner: what a second core gains, and what memory many files take."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from tools.benchmark.measure import RESCORE, SHARED, Row, run


def jobs(work: Path) -> Iterator[Row]:
    """Two processes against one, rescoring LibriSpeech's test lattices."""
    sides = []
    for count in (2, 1):
        out = work / f"jobs-{count}"
        command = (
            *("--lattice", SHARED / "benchmarks/libri-sphinx/test", "--lm", "en-us"),
            *("--audio", SHARED / "corpora/librispeech", "--out", out),
            *("--one-best", out / "best.ctm", "--jobs", count),
        )
        measured = run(*RESCORE, *command, cores=count, repeats=count)
        sides.append((measured, {path.name: path.read_bytes() for path in out.iterdir()}))
    (two, two_files), (one, one_files) = sides
    yield Row("rescore --jobs 2, `libri-sphinx`", two, "--jobs 1", one, two_files == one_files)


def many_files(work: Path) -> Iterator[Row]:
    """Time and memory over 1,000 and 10,000 lattices, on two cores."""
    lattices = sorted((SHARED / "benchmarks/an4-htk/test").rglob("*.lat*"))
    for count in (1_000, 10_000):
        folder, out = work / f"many-{count}", work / "many-out"
        if not folder.exists():
            folder.mkdir()
            for number in range(count):
                source = lattices[number % len(lattices)]
                (folder / f"{number}-{source.name}").symlink_to(source)
        files = "--lattice", folder, "--out", out, "--one-best", out / "best.ctm"
        measured = run(*RESCORE, "lattice", "prune", "--beam", 50, *files, cores=2)
        shutil.rmtree(out)
        yield Row(f"lattice prune, {count:,} files", measured)


JOBS = {"jobs": jobs, "many-files": many_files}
