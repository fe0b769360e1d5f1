"""N-best lists as a lattice, in which hypotheses share their words and so can recombine."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from rescorer.core.arrays import Floats, Ints, Seconds
from rescorer.core.errors import RescoreError
from rescorer.core.spelling import LITERAL
from rescorer.core.words import Word
from rescorer.evaluation.alignment import Rules, align
from rescorer.lattice.graph import NULL, Lattice, Scales, connect
from rescorer.lattice.paths import best_completions, regrets

MARGIN: Seconds = 0.5
"""The pause before the first word and after the last. Endpointers wait for as much silence."""

_LIST = "list"  # The score that numbers each arc's list, from 1.
_TICKS = 1000  # In a second.
_OVERLAP: Seconds = 0.1
_SCALES = Scales(acoustic=10.0, lm=10.0)  # The LM scale says that the scores are in nats.

type _Arc = tuple[int, int, str]  # Start and end in ticks, and the label.


class Hypothesis(NamedTuple):
    """Words, with or without times, and their log probability up to a constant."""

    words: Sequence[Word]
    score: float


def merged(name: str, lists: Sequence[Sequence[Hypothesis]]) -> Lattice:
    """Join the lists of one recording's successive utterances.

    Words with the same label and times are one arc. Without times, those of a list are aligned
    by edit distance. A hypothesis's loss against its list's best goes on the arcs that no better
    one has, so no recombined path beats the best.
    """
    words = [word for each in lists for hypothesis in each for word in hypothesis.words]
    is_timed = bool(words) and all(word.start is not None for word in words)
    scores: dict[_Arc, tuple[float, int]] = {}
    spoken = [(n, each) for n, each in enumerate(lists, 1) if any(h.words for h in each)]
    ranked = [sorted(each, key=lambda hypothesis: -hypothesis.score) for _, each in spoken]
    spans = [[_timed(h) for h in each] if is_timed else _lined_up(each) for each in ranked]
    edge = max(_first(spans[0]) - _ticks(MARGIN), 0) if spans else 0
    for place, (hypotheses, paths) in enumerate(zip(ranked, spans, strict=True)):
        paths = [list(_in_order(path, edge, 0 if is_timed else edge)) for path in paths]
        last = max(path[-1][1] for path in paths if path)
        stop = last + _ticks(MARGIN)
        if is_timed and place + 1 < len(spans):
            if (following := _first(spans[place + 1])) < last - _ticks(_OVERLAP):
                raise RescoreError("its times start again; give each recording a file of its own")
            stop = max((last + following) // 2, last)
        losses = _losses([list(_with_pauses(path, edge, stop)) for path in paths], hypotheses)
        for arc, loss in reversed(losses.items()):  # Of equal arcs the later wins.
            scores[arc] = hypotheses[0].score * (arc[0] == edge) - loss, spoken[place][0]
        edge = stop
    return _lattice(name, scores or {(0, 1, NULL): (0.0, 0)}, is_timed)


def part_of(lattice: Lattice, number: int) -> Lattice | None:
    """The arcs of one list, counted from 0, with the best way into and out of them."""
    if _LIST not in lattice.scores:
        return lattice
    if not len(arcs := np.flatnonzero(lattice.scores[_LIST] == number + 1)):
        return None
    scores, source, target = lattice.arc_scores(), lattice.source[arcs], lattice.target[arcs]
    opens, closes = ~np.isin(source, target), ~np.isin(target, source)
    after = best_completions(lattice, scores)[target]
    before = -regrets(lattice, scores)[arcs] - scores[arcs] - after
    first, last = source.min(), target.max()
    source, target = np.where(opens, first, source), np.where(closes, last, target)
    part = lattice.take(arcs, source - first, target - first, lattice.times[first : last + 1])
    added = (opens * before + closes * after) / (lattice.scales.acoustic or 1)
    return connect(part.with_scores(acoustic=part.scores["acoustic"] + added))


def path_of(lattice: Lattice, labels: Sequence[str], scores: Floats) -> Ints | None:
    """The best path that has just these labels, nulls aside, if there is one."""
    reached: list[dict[int, tuple[float, tuple[int, ...]]]] = [{} for _ in lattice.times]
    reached[0][0] = 0.0, ()
    columns = lattice.source, lattice.target, lattice.word, scores
    for arc, (source, target, word, score) in enumerate(
        zip(*(column.tolist() for column in columns), strict=True)
    ):
        label = lattice.vocabulary[word]
        for count, (total, path) in reached[source].items():
            if label == NULL or (count < len(labels) and labels[count] == label):
                new, done = (total + score, (*path, arc)), count + (label != NULL)
                reached[target][done] = max(new, reached[target].get(done, new))
    found = reached[-1].get(len(labels))
    return None if found is None else np.array(found[1])


def _ticks(time: Seconds | None) -> int:
    return round((time or 0) * _TICKS)


def _first(paths: Sequence[Sequence[_Arc]]) -> int:
    return min(path[0][0] for path in paths if path)


def _timed(hypothesis: Hypothesis) -> list[_Arc]:
    return [(_ticks(word.start), _ticks(word.end), word.text) for word in hypothesis.words]


def _lined_up(hypotheses: Sequence[Hypothesis]) -> list[list[_Arc]]:
    """Stand-in times: the best one's word k lasts from 2k + 1 to 2k + 2 s, and others follow it."""
    strings = [[word.text for word in hypothesis.words] for hypothesis in hypotheses]
    alignment, paths = align(strings[:1] * len(strings), strings, Rules(spelling=LITERAL)), []
    for pair in range(len(strings)):
        path: list[_Arc] = []
        time = 0
        for is_extra, group in groupby(alignment.columns(pair), lambda column: column[0] is None):
            labels = [label for _, label in group]
            if is_extra:
                spans = list(pairwise(time + k / len(labels) for k in range(len(labels) + 1)))
            else:
                spans = [(time + 2 * k + 1, time + 2 * k + 2) for k in range(len(labels))]
                time += 2 * len(labels)
            path += [
                (_ticks(a), _ticks(b), w) for (a, b), w in zip(spans, labels, strict=True) if w
            ]
        paths.append(path)
    return paths


def _in_order(path: Sequence[_Arc], time: int, shift: int) -> Iterator[_Arc]:
    """Each word lasts a tick at least, and starts no sooner than the one before it ends."""
    for start, end, label in path:
        start = max(start + shift, time)
        yield start, (time := max(end + shift, start + 1)), label


def _with_pauses(path: Sequence[_Arc], time: int, stop: int) -> Iterator[_Arc]:
    for arc in path:
        yield from [(time, arc[0], NULL)] * (time < arc[0])
        yield arc
        time = arc[1]
    yield from [(time, stop, NULL)] * (time < stop)


def _losses(paths: Sequence[Sequence[_Arc]], hypotheses: Sequence[Hypothesis]) -> dict[_Arc, float]:
    losses: dict[_Arc, float] = {}
    for path, hypothesis in zip(paths, hypotheses, strict=True):
        new = [arc for arc in path if arc not in losses]
        left = hypotheses[0].score - hypothesis.score - sum(losses.get(arc, 0) for arc in path)
        charged = [arc for arc in new if arc[2] != NULL] or new
        losses |= dict.fromkeys(new, 0.0) | {arc: max(left, 0) / len(charged) for arc in charged}
    return losses


def _lattice(name: str, scores: dict[_Arc, tuple[float, int]], is_timed: bool) -> Lattice:
    starts, ends, labels = zip(*scores, strict=True)
    ticks, nodes = np.unique([*starts, *ends], return_inverse=True)
    vocabulary = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    acoustic, lists = np.array(list(scores.values())).T.copy()
    draft = Lattice(
        name,
        ticks / _TICKS * is_timed,
        nodes[: len(labels)],
        nodes[len(labels) :],
        np.array([vocabulary[label] for label in labels]),
        np.zeros(len(labels), np.int32),
        tuple(vocabulary),
        {"acoustic": acoustic, _LIST: lists},
        _SCALES,
    )
    return replace(connect(draft), is_excerpt=True)
