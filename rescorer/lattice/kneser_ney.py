"""Estimating an n-gram model: interpolated Kneser-Ney, with three discounts an order.

The method is Chen and Goodman's (1998), in the form of Heafield et al., "Scalable modified
Kneser-Ney language model estimation" (2013).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.lattice.ngram import END, START, UNKNOWN, Table

_START, _END = 1, 2
_FALLBACK = np.array([0, 0.5, 1, 1.5])  # For counts of 0, 1, 2 and more, where text is too little.
_NEVER = 1e-99


class _Grams(NamedTuple):
    """One order's distinct n-grams, and where their first and their last n − 1 words are below."""

    words: Ints
    counts: Ints
    prefix: Ints
    suffix: Ints


def estimate(sentences: Sequence[Sequence[str]], order: int) -> tuple[list[str], list[Table]]:
    """Return the words and the tables of a model. `<unk>` gets the share of an unseen word."""
    codes = {UNKNOWN: 0, START: _START, END: _END}
    marked = (word for sentence in sentences for word in (START, *sentence, END))
    text = np.fromiter((codes.setdefault(word, len(codes)) for word in marked), np.int64)
    orders = _counted(text, len(codes), order)
    probabilities, weights = [np.array([1 / (len(codes) - 1)])], []
    for grams, longer in zip(orders, [*orders[1:], None], strict=True):
        counts = _adjusted(grams, longer)
        discounts = _discounts(counts)[np.minimum(counts, 3)]
        totals, spared = (
            np.bincount(grams.prefix, each, len(probabilities[-1])) for each in (counts, discounts)
        )
        weights.append(np.divide(spared, totals, out=np.ones(len(totals)), where=totals > 0))
        lower = weights[-1][grams.prefix] * probabilities[-1][grams.suffix]
        probabilities.append((counts - discounts) / totals[grams.prefix] + lower)
    probabilities[1][_START] = _NEVER
    weights.append(np.ones(len(probabilities[-1])))
    logs = zip(orders, map(np.log, probabilities[1:]), map(np.log, weights[1:]), strict=True)
    return list(codes), [(grams.words, logp, backoff) for grams, logp, backoff in logs]


def _counted(text: Ints, size: int, order: int) -> list[_Grams]:
    """No n-gram reaches past a sentence's end. Orders of which there is none are left out."""
    none = np.zeros(size, np.int64)
    orders = [_Grams(np.arange(size)[:, None], np.bincount(text, minlength=size), none, none)]
    starts, numbers = np.arange(len(text)), text.copy()
    for n in range(1, order):
        if not len(starts := starts[text[starts + n - 1] != _END]):
            break
        keys = numbers[starts] * size + text[starts + n]
        _, one, group, counts = np.unique(keys, True, True, True)
        prefix, suffix = numbers[starts[one]], numbers[starts[one] + 1]
        words = np.column_stack([orders[-1].words[prefix], text[starts[one] + n]])
        orders.append(_Grams(words, counts, prefix, suffix))
        numbers[starts] = group
    return orders


def _adjusted(grams: _Grams, longer: _Grams | None) -> Ints:
    """Below the highest order, an n-gram counts once for each word that it follows."""
    counts = grams.counts
    if longer is not None:
        followed = np.bincount(longer.suffix, minlength=len(counts))
        counts = np.where(grams.words[:, 0] == _START, counts, followed)
    return np.where(grams.words[:, -1] == _START, 0, counts)


def _discounts(counts: Ints) -> Floats:
    times, k = np.bincount(np.minimum(counts, 5), minlength=6)[1:5], np.arange(1, 4)
    if not times[:3].all():
        return _FALLBACK
    discounts = k - (k + 1) * times[0] / (times[0] + 2 * times[1]) * times[1:] / times[:3]
    return np.append(0, discounts) if (discounts > 0).all() else _FALLBACK
