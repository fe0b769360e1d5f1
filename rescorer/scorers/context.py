"""The *context* scorer: for each confusable pair and case, parallel SVMs over regions."""

from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from rescorer.alignment.segments import Segments
from rescorer.alignment.training_set import TrainingSet
from rescorer.core.arrays import Bools, Floats, Ints, distinct
from rescorer.features.recording import Recording
from rescorer.scorers.pairwise import MachineScorer, Svms, at_most, with_false_spans
from rescorer.scorers.regions import CASES, REGIONS, cases, region_features, region_weights
from rescorer.svm.coupling import log_probability
from rescorer.svm.machine import Machine

# A slot is one region of one case. Phone p in slot s is the machine's class s × phones + p.
_CASE = np.array([case for case, regions in enumerate(REGIONS) for _ in regions])
_REGION = np.concatenate(REGIONS)
_SLOTS = len(_CASE)

_PAIRS = 100
_COST = 2.0
_SHARPNESS = 1.0
_MAX_SEGMENTS = 100_000
_FEWEST, _MOST = 40, 500  # Examples of a phone in a case. Too few are made up from other cases.
_MOST_OTHERS = 1200
_ANY = 0.7
_ROUNDS = 3


class ContextScorer(MachineScorer):
    """A pair's log odds in a case are the sum over its slots, whose weights are in the machine."""

    weight = 0.2
    cost = None
    slots = _SLOTS

    @classmethod
    def train(cls, data: TrainingSet) -> Self:
        other, width = data.n_phones, data.n_phones + 1
        x, marks, folds = data.collect(partial(_examples, other), copies=2, limit=_MAX_SEGMENTS)
        rows, slots = _slot_rows(marks[:, 0], marks[:, 1:] > 0, data.rng())
        x, labels = x[rows, _REGION[slots]], slots * width + marks[rows, 0]
        shifts = width * np.arange(_SLOTS)[:, None, None]
        rivals = np.vstack([data.pairs[:_PAIRS], [(phone, other) for phone in range(other)]])
        svms = Svms.of(x, _SHARPNESS, _COST, _SLOTS * width, data.start.get("context"))
        pairs = svms.trainable((rivals + shifts).reshape(-1, 2), labels)

        unseen = np.zeros((len(x), width), np.float32)
        for turn in range(_ROUNDS):
            held = folds[rows] % _ROUNDS == turn
            twin = svms.fit(pairs, x[~held], labels[~held])
            unseen[held] = np.nan_to_num(_rivals(twin, x[held], labels[held]), posinf=0)

        weights, offsets = np.zeros((2, len(pairs)))
        slot, (first, second) = pairs[:, 0] // width, pairs.T % width
        one, group = distinct(_CASE[slot], first, second)
        for number, (p, q) in enumerate(zip(first[one], second[one], strict=True)):
            mine = np.flatnonzero(group == number)
            sides = [(unseen[labels == a, q], -unseen[labels == b, p]) for a, b in pairs[mine]]
            decisions = np.column_stack([np.concatenate(side) for side in sides])
            wins = np.arange(len(decisions)) < len(sides[0][0])
            weights[mine], offset = region_weights(decisions, wins)
            offsets[mine[weights[mine].argmax()]] = offset
        used = weights > 0
        return cls(svms.fit(pairs[used], x, labels).scaled(weights[used], offsets[used]))

    def score(self, recording: Recording, segments: Segments) -> Floats:
        n_phones, of_case = self.machine.n_classes // _SLOTS, cases(segments)
        owner, case = np.nonzero(of_case)
        phone, start, end = segments.phone[owner], segments.start[owner], segments.end[owner]
        one, group = distinct(case, phone, start, end)
        rows, slots = np.nonzero(case[one, None] == _CASE)
        x = region_features(recording, start[one], end[one])[rows, _REGION[slots]]
        odds = _rivals(self.machine, x, slots * n_phones + phone[one][rows])
        firsts, paired = np.searchsorted(rows, np.arange(len(one))), np.isfinite(odds)
        sums = np.add.reduceat(np.where(paired, odds, 0), firsts)
        scores = log_probability(np.where(np.logical_or.reduceat(paired, firsts), sums, np.inf))
        return np.bincount(owner, scores[group]) / of_case.sum(axis=1)


def _rivals(machine: Machine, x: Floats, labels: Ints) -> Floats:
    """(n, phones): each row's decisions against the other phones of its slot."""
    n_phones = machine.n_classes // _SLOTS
    odds = machine.rival_decisions(x, labels).reshape(len(x), _SLOTS, n_phones)
    return odds[np.arange(len(x)), labels // n_phones]


def _examples(
    other: int, recording: Recording, segments: Segments, rng: np.random.Generator
) -> tuple[Floats, Ints]:
    anything = replace(segments, phone=np.full(len(segments), other))
    segments = with_false_spans(segments, other, rng) + anything[rng.random(len(segments)) < _ANY]
    marks = np.column_stack([segments.phone, cases(segments)])
    return region_features(recording, segments.start, segments.end), marks


def _slot_rows(phones: Ints, of_case: Bools, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Pair segments with slots. The slots of one case get the same segments, in the same order."""
    chosen, most = [], np.append(np.full(phones.max(), _MOST), _MOST_OTHERS)
    for case in range(len(CASES)):
        own, other = np.flatnonzero(of_case[:, case]), np.flatnonzero(~of_case[:, case])
        lacking = _FEWEST - np.bincount(phones[own], minlength=phones.max() + 1)
        own = own[at_most(phones[own], most, rng)]
        chosen.append(np.append(own, other[at_most(phones[other], lacking, rng)]))
    rows = [chosen[case] for case in _CASE]
    return np.concatenate(rows), np.repeat(np.arange(_SLOTS), [*map(len, rows)])
