"""The frame-level paper's experiment on Deterding's vowels."""

import csv
import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut

from rescorer.core.arrays import Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.experiments.corpus import Labels, Progress
from rescorer.formats.files import PathLike, read_text
from rescorer.report.printer import Cell, Table
from rescorer.svm import FrameSVC, PairwiseSVC

_COST = 10.0
_SETTINGS = ((2, 0.025, 32, 42), (3, 0.05, 31, 44), (4, 0.1, 32, 45))  # Then the paper's errors.
_GRID = {"C": [1, 10, 100], "gamma": [0.025, 0.05, 0.1, 0.2, 0.5, 1, 2]}
_COLUMNS = ["split", "speaker", "label"]


class Vowels(NamedTuple):
    """Features (n, d), and each row's speaker and vowel, numbered in the file's order."""

    x: Floats
    labels: Ints
    speakers: Labels


def read_vowels(path: PathLike) -> tuple[Vowels, Vowels]:
    """Return the training and test rows of a CSV file: split, speaker, label, then features."""
    lines = enumerate(csv.reader(read_text(path).splitlines()), 1)
    rows = [(number, [cell.strip() for cell in row]) for number, row in lines if "".join(row)]
    if not rows or [cell.lower() for cell in rows[0][1][:3]] != _COLUMNS or len(rows[0][1]) < 4:
        raise RescoreError(f"must begin with the columns {','.join(_COLUMNS)},x1,x2,...", path)
    width = len(rows[0][1]) - 3
    sets: dict[str, list[tuple[Floats, int, str]]] = {"train": [], "test": []}
    numbers: dict[str, int] = {}
    for number, row in rows[1:]:
        try:
            features = np.asarray_chkfinite(row[3:], float).reshape(width)
            sets[row[0].lower()].append(
                (features, numbers.setdefault(row[2], len(numbers)), row[1])
            )
        except KeyError, ValueError:
            raise RescoreError(
                f"expected train or test, a speaker, a label and {width} numbers", path, number
            ) from None
    present = {(label, speaker) for _, label, speaker in sets["train"]}
    speakers = {speaker for _, speaker in present}
    others = [{label for label, who in present if who != speaker} for speaker in speakers]
    if min(map(len, others), default=0) < 2 or not sets["test"]:
        raise RescoreError("needs test rows, and two training speakers with two vowels each", path)
    train, test = (Vowels(*map(np.array, zip(*part, strict=True))) for part in sets.values())
    return train, test


def vowel_experiment(train: Vowels, test: Vowels, progress: Progress = str) -> list[Table]:
    """Return the paper's table, and errors at settings chosen with and without the test rows."""
    progress("classifying vowels")

    def error(model: Any) -> float:
        # The paper's polynomials of raw features strain float32, by about 0.01 in a decision.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(train.x, train.labels)
        return 100 * (1 - float(model.score(test.x, test.labels)))

    papers: list[list[Cell]] = []
    for order, gamma, papers_rbf, papers_polynomial in _SETTINGS:
        rbf = FrameSVC(C=_COST, gamma=gamma, centres=None, scale=False)
        radial = error(rbf), error(PairwiseSVC(C=_COST, gamma=gamma))
        polynomial: dict[str, Any] = {"kernel": "poly", "degree": order, "gamma": 1, "coef0": 1}
        papers.append([
            f"{order} / {gamma:g}",
            *(papers_rbf, *radial, papers_polynomial),
            error(FrameSVC(C=_COST, centres=None, scale=False, **polynomial)),
            error(PairwiseSVC(C=_COST, **polynomial)),
            100 * rbf.shared_fraction_,
        ])  # fmt: skip
    chosen: list[list[Cell]] = [
        ["Pairs, picked on the test rows", "10", "0.5", "", error(PairwiseSVC(C=10, gamma=0.5))]
    ]
    for name, model in (("Pairs", PairwiseSVC()), ("Rest", FrameSVC(centres=None, scale=False))):
        search = GridSearchCV(model, _GRID, cv=LeaveOneGroupOut(), refit=False)
        best = search.fit(train.x, train.labels, groups=train.speakers).best_params_
        chosen.append([
            f"{name}, chosen by speaker folds",
            *(f"{best['C']:g}", f"{best['gamma']:g}", 100 * (1 - float(search.best_score_))),
            error(model.set_params(**best)),
        ])  # fmt: skip
    kinds = [f"{kernel}: {way}" for kernel in ("RBF", "Poly") for way in ("paper", "rest", "pairs")]
    return [
        Table(
            "vowels",
            f"Vowel error at the paper's settings and C = 10, % of {len(test.x)} rows, "
            "one against the rest and by pairs",
            ["Order / gamma", *kinds, "RBF's shared SVs"],
            papers,
        ),
        Table(
            "vowels-chosen",
            "Vowel error with the RBF kernel at chosen settings, %",
            ["SVMs", "C", "gamma", "Folds", "Test"],
            chosen,
        ),
    ]
