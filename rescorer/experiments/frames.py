"""Frame-level SVMs on the frames of a corpus: the paper's Switchboard experiment."""

from collections.abc import Sequence

import numpy as np

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.core.phones import SILENCE_LABEL, VOWELS
from rescorer.core.threads import map_threads
from rescorer.experiments.corpus import Labelled, Labels, Progress, SplitCorpus
from rescorer.features.cepstra import FrontEnd, cepstra
from rescorer.features.frames import to_frames
from rescorer.formats.audio import read_audio
from rescorer.report.printer import Cell, Table
from rescorer.svm.frame import FrameSVC

_PHONES = 16
_TEST_FRAMES = 100
_COST = 10.0
_SETTINGS = ((2, 0.1, 68, 68), (3, 1.0, 64, 66), (5, 10.0, 51, 68))  # Then the paper's errors.


def frame_experiment(corpus: SplitCorpus, progress: Progress = str) -> list[Table]:
    """Return the error on single frames of 13 cepstra, by kernel, with 200 centres a phone.

    The classes are the 16 commonest of the vowels, /s/, /f/, /l/ and /r/, and in another phone
    set the 16 commonest phones. Up to 100 frames of each are tested.
    """
    progress("training frame-level SVMs")
    x, y = _frames(corpus, corpus.train)
    names, counts = np.unique(y[y != SILENCE_LABEL], return_counts=True)
    ranked = names[np.argsort(-counts, kind="stable")].tolist()
    papers = [name for name in ranked if name in VOWELS | {"s", "f", "l", "r"}]
    phones = (papers if len(papers) >= _PHONES // 2 else ranked)[:_PHONES]
    x, y = x[np.isin(y, phones)], y[np.isin(y, phones)]
    unseen, truth = _frames(corpus, corpus.test)
    rng = np.random.default_rng(0)
    picks = [rng.permutation(np.flatnonzero(truth == phone))[:_TEST_FRAMES] for phone in phones]
    if len(phones) < 2 or not len(tested := np.concatenate(picks)):
        raise RescoreError("the training and test sets need two phones in common; give more speech")

    def error(model: FrameSVC) -> float:
        return 100 * (1 - float(model.fit(x, y).score(unseen[tested], truth[tested])))

    rows: list[list[Cell]] = []
    for order, gamma, papers_rbf, papers_polynomial in _SETTINGS:
        rbf = FrameSVC(C=_COST, gamma=gamma)
        polynomial = FrameSVC(C=1.0, kernel="poly", degree=order, gamma=1.0, coef0=1.0)
        sigmoid = FrameSVC(C=_COST, kernel="sigmoid", gamma=gamma / 10, coef0=-1.0)
        errors = error(rbf), papers_rbf, error(polynomial), papers_polynomial, error(sigmoid)
        rows.append([f"{order} / {gamma:g}", *errors, 100 * rbf.shared_fraction_])
    header = ["Order / gamma", "RBF", "paper", "Polynomial", "paper", "Sigmoid", "RBF's shared SVs"]
    title = f"Frame error, % of {len(tested):,} frames of {len(phones)} phones"
    return [Table("frames", title, header, rows)]


def _frames(corpus: SplitCorpus, recordings: Sequence[Labelled]) -> tuple[Floats, Labels]:
    front_end = FrontEnd.for_rate(corpus.rate)

    def labelled(recording: Labelled) -> tuple[Floats, Labels]:
        features = cepstra(front_end.spectra(read_audio(recording.audio, corpus.rate)), 13)
        frames = np.arange(len(features))[:, None]
        inside = (to_frames(recording.starts) <= frames) & (frames < to_frames(recording.ends))
        rows, phones = np.nonzero(inside)
        return features[rows], corpus.scored(recording.labels)[phones]

    features, labels = zip(*map_threads(labelled, recordings), strict=True)
    return np.vstack(features), np.concatenate(labels)
