"""Parallel SVMs over the regions of confusable pairs, against one SVM without context."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rescorer.alignment.segments import Segments
from rescorer.core.arrays import Bools, Floats, Ints, Rows
from rescorer.core.errors import RescoreError
from rescorer.core.phones import VOWELS
from rescorer.core.threads import map_threads
from rescorer.evaluation.confusions import Confusions
from rescorer.experiments.corpus import Labelled, Labels, Progress, SplitCorpus
from rescorer.features.cepstra import FrontEnd
from rescorer.features.frames import to_frames
from rescorer.features.recording import Recording
from rescorer.formats.audio import read_audio
from rescorer.report.printer import Cell, Table
from rescorer.scorers.pairwise import at_most, rbf_for
from rescorer.scorers.regions import CASES, REGIONS, cases, region_features, region_weights
from rescorer.scorers.segment import segment_features
from rescorer.svm.coupling import votes
from rescorer.svm.training import train

FOLDS = 5
_PAPERS_PAIR = ("f", "s")
_PAIRS = 10
_MOST = 3000  # Examples of one phone.
_FEWEST = 5
_COST = 2.0
_WAYS = ("No context", "Context split", "Segment SVM")


@dataclass(frozen=True, eq=False)
class Phones(Rows):
    """Every phone of a corpus, with its speaker's fold and its features.

    `regions` is (n, 4, 33). `own` (n, 33) is the phone's own frames as one region, and `whole`
    (n, 161) what the segment scorer sees.
    """

    labels: Labels
    folds: Ints
    cases: Bools
    regions: Floats
    own: Floats
    whole: Floats


def region_experiment(
    corpus: SplitCorpus, pairs: Sequence[tuple[str, str]] = (), progress: Progress = str
) -> list[Table]:
    """Return error by region for the first pair, and with and without context for them all.

    By default the pairs are /f/–/s/ and the ten that a segment classifier confuses most. A pair
    has few examples, so every speaker is tested, in five folds.
    """
    progress("training SVMs for regions")
    phones, rng = corpus_phones(corpus), np.random.default_rng(0)
    phones = phones[at_most(np.unique(phones.labels, return_inverse=True)[1], _MOST, rng)]
    for name in itertools.chain(*pairs):
        if not _is_testable(phones, name):
            raise RescoreError(f"too few speakers have examples of /{name}/; choose another pair")
    chosen = list(dict.fromkeys(pairs or _default_pairs(phones)))
    if not chosen:
        raise RescoreError("no pair of phones is frequent and confused; give more speech")
    results = map_threads(lambda pair: _pair_results(phones, pair), chosen)
    rows: list[list[Cell]] = [row for row, _ in results]
    if len(rows) > 1:
        means = np.array([row[2:] for row in rows], float).mean(axis=0).tolist()
        rows.append(["mean", "", *means])
    title = "Error by pair, %, by speaker folds"
    return [
        *results[0][1],
        Table("pairs", title, ["Pair", "Phones", *_WAYS], [r[:5] for r in rows], 2, "bars"),
        Table(
            "pairs-balanced",
            "Balanced error by pair (the mean of both phones' errors), %",
            ["Pair", *_WAYS],
            [[row[0], *row[5:]] for row in rows],
            2,
            "bars",
        ),
    ]


def corpus_phones(corpus: SplitCorpus) -> Phones:
    """Measure the phones of all three sets."""
    front_end = FrontEnd.for_rate(corpus.rate)
    everything = [*corpus.train, *corpus.dev, *corpus.test]
    speakers, numbers = np.unique([each.speaker for each in everything], return_inverse=True)
    folds = np.random.default_rng(0).permutation(len(speakers))[numbers] % FOLDS
    if len(speakers) == 1:
        folds = np.arange(len(everything)) % FOLDS

    def measure(labelled: Labelled, fold: int) -> tuple[np.ndarray, ...]:
        recording = Recording.of(read_audio(labelled.audio, corpus.rate), front_end)
        starts, count = to_frames(labelled.starts), len(labelled.labels)
        ends = np.maximum(to_frames(labelled.ends), starts + 1)
        vowel = np.pad(np.isin(labelled.labels, list(VOWELS)), 1)
        regions, unused = region_features(recording, starts, ends), np.zeros(count, int)
        segments = Segments(
            unused, starts, ends, unused, unused, vowel[:-2], vowel[2:], unused * 1.0
        )
        return (
            corpus.scored(labelled.labels),
            np.full(count, fold),
            cases(segments),
            regions,
            regions[:, REGIONS[-1]].mean(axis=1),
            segment_features(recording, starts, ends),
        )

    return Phones(*map(np.concatenate, zip(*map_threads(measure, everything, folds), strict=True)))


def _is_testable(phones: Phones, name: str) -> bool:
    """Whether a phone has examples to train on, whichever fold is held out."""
    counts = np.bincount(phones.folds[phones.labels == name], minlength=FOLDS)
    return bool(counts.sum() - counts.max() >= _FEWEST)


def _default_pairs(phones: Phones) -> list[tuple[str, str]]:
    names, labels = np.unique(phones.labels, return_inverse=True)
    seen = phones.folds > 0
    machine = train(
        phones.whole[seen], labels[seen], rbf_for(phones.whole, 1.0), _COST, tolerance=0.1
    )
    decided = votes(machine.decisions(phones.whole[~seen]), machine.pairs, len(names)).argmax(
        axis=1
    )
    ranked = Confusions.from_labels(phones.labels[~seen].tolist(), names[decided].tolist()).pairs()
    usable = {name for name in names.tolist() if _is_testable(phones, name)}
    confused = [(p.first, p.second) for p in ranked if {p.first, p.second} <= usable][:_PAIRS]
    return [_PAPERS_PAIR, *confused] if set(_PAPERS_PAIR) <= usable else confused


def _pair_results(corpus: Phones, pair: tuple[str, str]) -> tuple[list[Cell], list[Table]]:
    """Return a pair's row of errors, plain and then balanced, and its table for each case."""
    phones = corpus[np.flatnonzero(np.isin(corpus.labels, pair))]
    wins, everyone = phones.labels == pair[0], np.ones(len(phones.labels), bool)
    split, tables = np.zeros(len(wins)), []
    for case, regions, members in zip(CASES, REGIONS, phones.cases.T, strict=True):
        if not members.any():
            continue
        parts = [phones.regions[:, region] for region in regions]
        unsplit = (2 * phones.own + (parts[0] if case == "PV" else parts[-1])) / 3
        decisions = np.column_stack([_unseen(x, wins, phones.folds, members) for x in parts])
        odds = _log_odds(decisions, wins[members], phones.folds[members])
        split[members] += odds
        columns = {
            f"{case}({'+'.join(str(k + 1) for k in subset)})": decisions[:, subset].sum(axis=1)
            for size in range(1, len(regions) + 1)
            for subset in itertools.combinations(range(len(regions)), size)
        }
        x = phones.own if case == "NV" else unsplit
        columns[f"{case}, unsplit"] = _unseen(x, wins, phones.folds, members)
        columns["weighted"] = odds
        rows: list[list[Cell]] = [[n, *_errors(h, wins[members])] for n, h in columns.items()]
        counts = " and ".join(f"{(phones.labels[members] == p).sum():,} /{p}/" for p in pair)
        header = ["Regions", *(f"/{phone}/" for phone in pair), "All", "Balanced"]
        title = f"Error by region in the case {case}, % of {counts}"
        tables.append(Table(f"regions-{case.lower()}", title, header, rows, 2, "bars"))
    plain, whole = (
        _log_odds(_unseen(x, wins, phones.folds, everyone)[:, None], wins, phones.folds)
        for x in (phones.own, phones.whole)
    )
    errors = np.array([_errors(odds, wins)[2:] for odds in (plain, split, whole)])
    return ["–".join(pair), len(wins), *errors.T.ravel().tolist()], tables


def _unseen(x: Floats, wins: Bools, folds: Ints, members: Bools) -> Floats:
    """Return the members' decisions, each from an SVM that weighs both phones alike and never saw
    its fold. Where a case has too few examples, those of all cases train it.
    """
    decisions, kernel = np.zeros(len(x)), rbf_for(x, 1.0)
    for fold in np.unique(folds[members]):
        seen = members & (folds != fold)
        if np.bincount(wins[seen], minlength=2).min() < _FEWEST:
            seen = folds != fold
        labels = (~wins[seen]).astype(int)
        costs = _COST * len(labels) / (2 * np.bincount(labels)[labels])
        machine = train(x[seen], labels, kernel, costs, tolerance=0.01)
        decisions[folds == fold] = machine.decisions(x[folds == fold])[:, 0]
    return decisions[members]


def _log_odds(decisions: Floats, wins: Bools, folds: Ints) -> Floats:
    """Weight the (n, regions) decisions of each fold as the other folds suggest."""
    odds = np.zeros(len(wins))
    for fold in np.unique(folds):
        weights, offset = region_weights(decisions[folds != fold], wins[folds != fold])
        odds[folds == fold] = decisions[folds == fold] @ weights + offset
    return odds


def _errors(decisions: Floats, wins: Bools) -> list[float]:
    """Return the error in % of the first phone, the second, all, and the mean of the two."""
    wrong = 100.0 * ((decisions > 0) != wins)
    first, second = (wrong[side].mean() if side.any() else np.nan for side in (wins, ~wins))
    return [first, second, wrong.mean(), (first + second) / 2]
