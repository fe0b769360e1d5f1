"""Which stretch of audio holds each error, and which stretches the page has room for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rescorer.core.arrays import Floats, Ints, Seconds, distinct
from rescorer.evaluation.alignment import HIT, Alignment
from rescorer.evaluation.analysis import Analysis
from rescorer.evaluation.edits import GAP
from rescorer.evaluation.joint import JointColumns

_MOST_MISSES = 200


class Clip(NamedTuple):
    """A stretch of the utterance at a place in the score. An infinite end is the utterance's."""

    utterance: int
    start: Seconds = 0.0
    end: Seconds = np.inf


def error_spans(analyses: Sequence[Analysis], joint: JointColumns) -> list[Floats]:
    """For each system, (2, its columns): the start and the end of the clip of an error there.

    A wrong word's own times need not hold the word that was spoken. So a clip runs from the right
    word before its run of errors to the right word after it, both included. A system without
    times takes the other's.
    """
    timed = []
    for system, each in enumerate(analyses):
        is_hit = each.score.alignment.edits == HIT
        times = (np.where(is_hit, each.score.of_words(edge), np.nan) for edge in ("start", "end"))
        timed.append(np.stack([joint.spread(system, values, np.nan) for values in times]))
    spans = []
    for each, places, own, other in zip(analyses, joint.places, timed, timed[::-1], strict=True):
        words, (starts, ends) = each.score.alignment, np.where(np.isnan(own), other, own)[:, places]
        is_timed = (words.edits == HIT) & ~np.isnan(starts + ends)
        columns = np.arange(len(starts))
        before = np.maximum.accumulate(np.where(is_timed, columns, -1))
        after = np.minimum.accumulate(np.where(is_timed, columns, len(columns))[::-1])[::-1]
        start = np.where(before >= words.bounds[words.owners], starts[before], 0)
        is_closed = after < words.bounds[words.owners + 1]
        end = np.where(is_closed, np.append(ends, 0)[after], np.inf)
        is_in_order = start < end
        spans.append(np.stack([start * is_in_order, np.where(is_in_order, end, np.inf)]))
    return spans


def by_interest(analyses: Sequence[Analysis], spans: Sequence[Floats]) -> Iterator[Clip]:
    """Errors' clips, then whole utterances.

    A common error's second example comes before a rare one's first, and the baseline's come late.
    """
    found = []
    for system, (each, span) in enumerate(zip(analyses, spans, strict=True)):
        words, phones = each.score.alignment, each.phones
        interest = _interest(words)
        origins = np.maximum(phones.ref_origins, phones.hyp_origins)
        np.maximum.at(interest, origins, _interest(phones.alignment))
        wrong = words.edits != HIT
        found.append(np.vstack([interest / (1 + 2 * system), words.owners, span])[:, wrong])
    table = np.hstack(found)
    for _, utterance, start, end in table[:, np.argsort(-table[0], kind="stable")].T:
        yield Clip(int(utterance), float(start), float(end))
    yield from map(Clip, np.argsort(-analyses[0].score.alignment.errors, kind="stable").tolist())


def within_budget(
    wanted: Iterable[Clip], duration: Callable[[int], Seconds], budget: Seconds
) -> list[Clip]:
    """Take clips in turn while they fit. Those that overlap become one, and are counted once.

    >>> within_budget([Clip(0, 1, 3), Clip(1), Clip(0, 2)], lambda _: 5.0, budget=4.5)
    [Clip(utterance=0, start=1, end=5.0)]
    """
    held: dict[int, list[Clip]] = {}
    misses = 0
    for utterance, start, end in wanted:
        if start >= (end := min(end, duration(utterance))):
            continue
        own = held.get(utterance, [])
        joined = [clip for clip in own if clip.start <= end and start <= clip.end]
        start, end = min([start, *(c.start for c in joined)]), max([end, *(c.end for c in joined)])
        if (cost := end - start - sum(clip.end - clip.start for clip in joined)) <= budget:
            held[utterance] = [c for c in own if c not in joined] + [Clip(utterance, start, end)]
            budget -= cost
        elif (misses := misses + 1) > _MOST_MISSES:
            break
    return sorted(clip for own in held.values() for clip in own)


def _interest(alignment: Alignment) -> Floats:
    """(columns,) how often an error is made, over its rank among the instances of that error."""
    wrong = np.flatnonzero(alignment.edits != HIT)
    kinds: Ints = distinct(alignment.reference[wrong] - GAP, alignment.hypothesis[wrong] - GAP)[1]
    order = np.lexsort((-alignment.errors[alignment.owners[wrong]], kinds))
    rank = np.arange(len(order)) - np.searchsorted(kinds[order], kinds[order])
    interest = np.zeros(len(alignment.edits))
    interest[wrong[order]] = np.bincount(kinds)[kinds[order]] / (1 + rank)
    return interest
