"""SVM training and decisions on LibriSpeech phones, and the shift-invariant Gram matrix.

scikit-learn-intelex is no dependency: install it anywhere, and set INTELEX_PYTHON to that Python.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rescorer.core.arrays import Floats
from tools.benchmark.measure import SHARED, Measurement, Row, call, run

_CORES = min(2, len(os.sched_getaffinity(0)))
_TOLERANCE = 0.01  # Every solver stops within 0.001 of the optimum, each in its own way.


class _Side(NamedTuple):
    training: Measurement
    deciding: Measurement
    vectors: int


def svm(work: Path) -> Iterator[Row]:
    """Training on 30,000 segments, and all pairs' decisions, against SVC and intelex."""
    return _compare(work, 30_000, 10_000)


def svm_large(work: Path) -> Iterator[Row]:
    """The same with 100,000 segments, which takes the peers several minutes."""
    return _compare(work, 100_000, 4000)


def shift_kernel(work: Path) -> Iterator[Row]:
    """The shift-invariant Gram matrix against its 25 float32 matrix products alone."""
    from rescorer.features.waveform import waveform_rows
    from rescorer.formats.audio import read_audio
    from rescorer.svm.waveform_kernels import paper_kernels

    paths = sorted((SHARED / "corpora/librispeech/audio").rglob("*.opus"))[:8]
    samples = np.concatenate([read_audio(path, 16_000) for path in paths])
    rows = waveform_rows(samples, 16_000, np.linspace(0, len(samples) / 16_000, 4000))
    a, b, kernel = rows[::2].copy(), rows[1::2].copy(), paper_kernels(16_000)["K_s"]
    left, right = ([x[:, start : start + 1024] for start in range(0, 201, 50)] for x in (a, b))
    kernel(a[:1], b[:1])  # Loads compiled code.
    ours = call(lambda: kernel(a, b), repeats=4)
    theirs = call(lambda: [(u @ v.T)[:50].copy() for u in left for v in right], repeats=3)
    norms = [[np.linalg.norm(window, axis=1) for window in side] for side in (left, right)]
    d = np.array(theirs.result) / [np.outer(u[:50], v) for u in norms[0] for v in norms[1]]
    expected = (2 * (1 + d) ** 6 + 2 * (1 - d) ** 6).mean(axis=0)
    agree = np.allclose(ours.result[:50], expected, rtol=1e-3)
    yield Row("Shift-invariant Gram matrix, 2,000 × 2,000", ours, "25 products", theirs, agree)


def _compare(work: Path, count: int, tests: int) -> Iterator[Row]:
    x, labels = _segments(work)
    source = work / "svm-input.npz"
    np.savez(source, x=x[:count], labels=labels[:count], unseen=x[-tests:])
    ours = _measure(sys.executable, "rescorer.svm", "PairwiseSVC", source, repeats=2)
    intelex = os.environ.get("INTELEX_PYTHON", sys.executable)
    found = subprocess.run([intelex, "-c", "import sklearnex"], capture_output=True, check=False)
    peers = {"scikit-learn": (sys.executable, "sklearn.svm"), "intelex": (intelex, "sklearnex.svm")}
    square = np.ones((4096, 4096), np.float32)
    peak = square.size * len(square) / call(lambda: square @ square, _CORES, repeats=3).seconds
    rivals = len(set(labels[:count])) - 1
    rate = tests * ours.vectors * (x.shape[1] + rivals) / ours.deciding.seconds
    training = f"SVM training, {count:,} segments, {_CORES} cores"
    deciding = f"SVM decisions, {tests:,} segments × {ours.vectors:,} vectors, {_CORES} cores"
    for name, (python, module) in peers.items():
        if name == "intelex" and found.returncode:
            yield Row(training, ours.training, name)
            continue
        peer = _measure(python, module, "SVC", source)
        gap = float(np.abs(peer.deciding.result - ours.deciding.result).max())
        agree = gap < _TOLERANCE
        yield Row(training, ours.training, name, peer.training, agree, f"within {gap:.4f}")
        note = f"{rate / peak:.0%} of the matrix-product rate"
        yield Row(deciding, ours.deciding, name, peer.deciding, agree, note)


def _measure(python: str, module: str, name: str, source: Path, repeats: int = 1) -> _Side:
    script, target = Path(__file__).with_name("_svm_side.py"), source.with_name("svm-output.npy")
    process = run(python, "-P", script, module, name, source, target, cores=_CORES, repeats=repeats)
    fit, fit_cpu, decide, decide_cpu, vectors = map(float, process.result.split())
    return _Side(
        Measurement(fit, fit_cpu, process.peak_mb, None),
        Measurement(decide, decide_cpu, None, np.load(target)),
        int(vectors),
    )


def _segments(work: Path) -> tuple[Floats, np.ndarray]:
    """Return the segment scorer's features of LibriSpeech's phones, shuffled, and their classes."""
    from rescorer.experiments.regions import corpus_phones
    from rescorer.experiments.sources import read_transcribed
    from rescorer.formats.utterances import AudioSource

    path, folder = work / "svm-segments.npz", SHARED / "corpora/librispeech"
    if not path.exists():
        corpus = read_transcribed(
            AudioSource(folder / "audio").find(), folder / "train.trn", "en-us"
        )
        phones = corpus_phones(corpus)
        order = np.random.default_rng(0).permutation(len(phones.labels))
        labels = np.unique(phones.labels, return_inverse=True)[1]
        np.savez(path, x=phones.whole[order], labels=labels[order])
    with np.load(path) as data:
        return data["x"], data["labels"]


JOBS = {"svm": svm, "svm-large": svm_large, "shift-kernel": shift_kernel}
