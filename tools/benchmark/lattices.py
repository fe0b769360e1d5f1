"""Lattice jobs, against HTK's HLRescore, SRILM's lattice-tool and Kaldi. One core each."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from rescorer.core.words import is_marker
from rescorer.formats.files import read_bytes, write_file
from rescorer.formats.lm.reader import read_lm
from rescorer.formats.slf.reader import read_lattice
from rescorer.formats.slf.writer import format_lattice
from rescorer.formats.transcripts import read_transcripts
from rescorer.lattice.consensus import consensus
from rescorer.lattice.expansion import apply_lm
from rescorer.lattice.nbest import nbest
from rescorer.lattice.oracle import oracle
from rescorer.lattice.paths import best_path, path_words, posteriors, prune
from tools.benchmark import lattice_inputs as inputs
from tools.benchmark.measure import RESCORE, SHARED, Measurement, Row, call, run, run_peer

_SMALL = 1000
_DICTIONARY = SHARED / "benchmarks/an4-htk/triphones.dict"
_HOMOPHONES = {"OH": "O"}


def best(work: Path) -> Iterator[Row]:
    """Read SLF with d= and find the best path, against HLRescore."""
    for size, script in _hvite_inputs(work, 8_000_000):
        ours = _ours("best", "-S", script)
        theirs = run_peer(
            *_hlrescore(work), "-f", "-i", work / "htk.mlf", "-S", script, _DICTIONARY
        )
        agree = None
        if theirs:
            found = read_transcripts(work / "htk.mlf").values()
            agree = alike(spoken(ours.result), [word.text for words in found for word in words])
        yield Row(f"Best path, {size}", ours, "HLRescore -f", theirs, agree)


def write(work: Path) -> Iterator[Row]:
    """Read, compute posteriors and write, against HLRescore and SRILM."""
    for name in ("ours", "htk", "srilm"):
        (work / name).mkdir(exist_ok=True)
    for size, script in _hvite_inputs(work, 4_000_000):
        ours = _ours("posteriors", "-S", script, "--out", work / "ours", "--posterior-scale", 8)
        job, name = f"Posteriors and write, {size}", Path(script.read_text().split()[0]).name
        theirs = run_peer(*_hlrescore(work), "-w", "-l", work / "htk", "-S", script, _DICTIONARY)
        agree = theirs and alike(*(_best(work / who / name) for who in ("ours", "htk")))
        yield Row(job, ours, "HLRescore -w (no posteriors)", theirs, agree)
        theirs = run_peer(
            *("lattice-tool", "-read-htk", "-in-lattice-list", script, "-compute-posteriors"),
            *("-write-htk", "-out-lattice-dir", work / "srilm", "-overwrite"),
        )
        agree = theirs and _same_posteriors(work / "ours" / name, work / "srilm" / name)
        yield Row(job, ours, "lattice-tool", theirs, agree)


def mbr(work: Path) -> Iterator[Row]:
    """Minimum Bayes risk decoding, against Kaldi."""
    write_file(dense := work / "dense.scp", f"{inputs.dense_lattice(work, 1_000_000)}\n")
    write_file(real := work / "real.scp", "\n".join(map(str, inputs.real_files("libri-sphinx"))))
    copies = {file: work / "unzipped" / file.stem for file in inputs.real_files("libri-sphinx")}
    for file, copy in copies.items():
        write_file(copy, read_bytes(file))
    write_file(plain := work / "unzipped.scp", "\n".join(map(str, copies.values())))
    sizes = {"1 M links": dense, "libri-sphinx as it is": real, "unzipped, as Kaldi's is": plain}
    for size, script in sizes.items():
        archive = work / "kaldi.txt"
        words = inputs.kaldi_archive(archive, map(read_lattice, script.read_text().splitlines()))
        ours = _ours("mbr", "-S", script)
        theirs = run_peer("lattice-mbr-decode", f"ark,t:{archive}", "ark,t:-")
        lines = theirs.result.splitlines() if theirs else []
        found = [words[int(index)] for line in lines for index in line.split()[1:]]
        agree = theirs and alike(spoken(ours.result), found)
        yield Row(f"MBR, {size}", ours, "lattice-mbr-decode", theirs, agree)


def scaling(work: Path) -> Iterator[Row]:
    """Each lattice command on 1 M and 10 M links, and batches of 1,000 and 10,000 files."""
    for millions in (1, 10):
        path = inputs.long_lattice(work, millions * 1_000_000)
        for command in ("best", "mbr", "nbest -n 10", "posteriors", "prune --beam 100"):
            out = ("--out", "/dev/null") if command != "best" and command != "mbr" else ()
            ours = _ours(*command.split(), "--lattice", path, *out, repeats=1 + (millions == 1))
            yield Row(f"`lattice {command}`, {millions} M links", ours)
    for count in (1000, 10_000):
        yield Row(
            f"Best path, {count:,} files", _ours("best", "-S", inputs.small_lattices(work, count))
        )


def language_models(work: Path) -> Iterator[Row]:
    """Load a trigram model and apply it, against SRILM."""
    files = inputs.real_files("libri-sphinx")[:8]
    for file in files:
        write_file(work / "plain" / file.stem, format_lattice(read_lattice(file)))
    write_file(script := work / "plain.scp", "".join(f"{work}/plain/{f.stem}\n" for f in files))
    yield Row("Apply en-us, 8 lattices", _ours("best", "-S", script, "--lm", "en-us"))
    for copies in (1, 5):
        arpa = inputs.large_arpa(work, copies)
        ours = _ours("best", "-S", script, "--lm", arpa, "-p", 0, repeats=1 + (copies == 1))
        theirs = run_peer(
            *("lattice-tool", "-read-htk", "-in-lattice-list", script, "-viterbi-decode"),
            *("-lm", arpa, "-htk-wdpenalty", 0, "-ignore-vocab", _markers(work)),
        )
        lines = theirs.result.splitlines() if theirs else []
        found = [word for line in lines for word in line.split()[1:] if not is_marker(word)]
        agree = theirs and alike(spoken(ours.result), found)
        job = f"Load {3.8 * copies:.1f} M n-grams of ARPA and apply them, 8 lattices"
        yield Row(job, ours, "lattice-tool -lm", theirs, agree)


def functions(work: Path) -> Iterator[Row]:
    """The public lattice functions, over all lattices of libri-sphinx."""
    files, model = inputs.real_files("libri-sphinx"), read_lm("en-us")
    reading = call(lambda: [read_lattice(file) for file in files], repeats=2)
    size = f"{len(files)} lattices, {sum(each.n_arcs for each in reading.result):,} links"
    yield Row(f"`read_lattice`, gzipped, {size}", reading)
    for name, function in {
        "best_path": best_path,
        "posteriors": posteriors,
        "prune": lambda lattice: prune(lattice, beam=60),
        "nbest(100)": lambda lattice: nbest(lattice, 100),
        "oracle": lambda lattice: oracle(lattice, lattice.vocabulary[:40]),
        "consensus": consensus,
        "apply_lm": lambda lattice: apply_lm(lattice, model),
        "format_lattice": format_lattice,
    }.items():
        yield Row(f"`{name}`", call(lambda f=function: list(map(f, reading.result)), repeats=2))


JOBS = {
    "lattice-best": best,
    "lattice-write": write,
    "lattice-mbr": mbr,
    "lattice-scaling": scaling,
    "lattice-lm": language_models,
    "lattice-api": functions,
}


def _ours(*arguments: object, repeats: int = 2) -> Measurement:
    return run(*RESCORE, "lattice", *arguments, repeats=repeats)


def _hvite_inputs(work: Path, n_links: int) -> list[tuple[str, Path]]:
    write_file(script := work / "long.scp", f"{inputs.long_lattice(work, n_links)}\n")
    small = inputs.small_lattices(work, _SMALL)
    return [(f"{n_links // 10**6} M links", script), (f"{_SMALL:,} lattices", small)]


def _hlrescore(work: Path) -> tuple[object, ...]:
    """HLRescore needs the sentence markers' names, and ignores the header's scales."""
    settings = "HLRESCORE: STARTWORD = !SENT_START\nHLRESCORE: ENDWORD = !SENT_END\n"
    write_file(work / "htk.config", settings)
    return "HLRescore", "-C", work / "htk.config", "-p", -40.0


def _markers(work: Path) -> Path:
    write_file(work / "markers.txt", "!SENT_START\n!SENT_END\n")
    return work / "markers.txt"


def spoken(trn: str) -> list[str]:
    return [word for line in trn.splitlines() for word in line.split()[:-1]]


def _best(path: Path) -> list[str]:
    lattice = read_lattice(path)
    return [word.text for word in path_words(lattice, best_path(lattice))]


def alike(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Peers add scores in single precision and break ties their own way, so 1% may differ.

    A word that differs changes up to four pairs of neighbours.
    """
    mine, other = (
        Counter(pairwise(_HOMOPHONES.get(word, word) for word in words)) for words in (ours, theirs)
    )
    return (mine - other).total() + (other - mine).total() <= 4 * math.ceil(0.01 * len(ours))


def _same_posteriors(*paths: Path) -> bool:
    """Compare the sorted posteriors of all links, since SRILM numbers them anew."""
    link = re.compile(rb"^J=[^\n]*\sp=(\S+)", re.MULTILINE)
    ours, theirs = (np.sort(np.array(link.findall(path.read_bytes()), float)) for path in paths)
    return ours.shape == theirs.shape and bool(np.allclose(ours, theirs, atol=1e-3))
