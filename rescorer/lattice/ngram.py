"""A back-off n-gram model, as a trie in arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.jit import bare, compiled
from rescorer.core.words import fold, without_variant
from rescorer.lattice.topology import group

START, END, UNKNOWN = "<s>", "</s>", "<unk>"
MAX_ORDER = 10
EMPTY = -1  # The history of no words. Any other is a node of the trie.

type Trie = tuple[Ints, Ints, Ints, Floats, Floats]  # word, first, parent, logp, backoff
type Table = tuple[Ints, Floats, Floats]
"""One order's (count, n) word indices, log probabilities and back-off weights."""

_NEVER = -98 * np.log(10)  # ARPA files give -99 to words that are never predicted.


@dataclass(frozen=True, eq=False)
class NGramModel:
    """log P(w | h) is the n-gram's own if `h w` is listed, else backoff(h) + log P(w | h[1:]).

    The trie runs backwards in time, as PocketSphinx's does. Node w < len(words) is the unigram w.
    Its children, the nodes `first[n]:first[n + 1]`, each put one `word` in front of its n-gram,
    and are sorted by that word. `logp` and `backoff` are natural logs. `logp` is NaN for an
    n-gram that is there only as the end of longer ones.
    """

    words: tuple[str, ...]
    order: int
    word: Ints
    first: Ints
    logp: Floats
    backoff: Floats

    @classmethod
    def from_tables(cls, words: Sequence[str], tables: list[Table]) -> NGramModel:
        """Build the trie. It empties `tables`, of which the first lists every word, in order."""
        order, counts = len(tables), [len(grams) for grams, _, _ in tables]
        # Column d has the word that is d places from the end, of each n-gram that has one.
        columns = [
            np.concatenate([grams[:, -1 - depth] for grams, _, _ in tables[depth:]], dtype=np.int32)
            for depth in range(order)
        ]
        values, room = [table[1:] for table in tables], sum(map(len, columns))
        tables.clear()
        word, first = np.zeros(room, np.int32), np.zeros(room + 1, np.int32)
        logp, backoff = np.zeros((2, room), np.float32)
        nodes, start, stop = columns.pop(0), 0, len(words)
        word[:stop] = np.arange(stop)
        for depth, count in enumerate(counts):
            if depth:
                by_word = group(columns[0], len(words))[0]
                start, stop = (
                    stop,
                    _branch(nodes, columns.pop(0), by_word, start, stop, word, first),
                )
                del by_word
            logp[start:stop] = np.nan
            _scatter(nodes[:count], *values.pop(0), logp, backoff)
            nodes = nodes[count:]
        first[start : stop + 1] = stop
        return cls(tuple(words), order, word[:stop], first[: stop + 1], logp[:stop], backoff[:stop])

    def index(self, word: str) -> int | None:
        """Find a word by its exact spelling, or else whatever its case."""
        exact = self._exact.get(without_variant(word))
        return self._folded.get(fold(word)) if exact is None else exact

    def predicts(self, index: int) -> bool:
        """Tell a word that can follow others from one that is listed only to stand before them."""
        return bool(self.logp[index] > _NEVER)

    def log_probabilities(self, sentence: Sequence[str]) -> list[float]:
        """Those of each word and of the sentence's end. A word that the model lacks has NaN."""
        chain, found = np.zeros(self.order, np.int32), []
        history = self.index(START) if self.order > 1 else None
        for index in map(self.index, (*sentence, END)):
            logp = math.nan
            if index is not None:
                history, logp = advance(
                    self.trie, chain, EMPTY if history is None else history, index
                )
            history = None if index is None else history
            found.append(logp)
        return found

    @cached_property
    def trie(self) -> Trie:
        """The arrays that `advance` and `shorten` take."""
        return self.word, self.first, _parents(self.first), self.logp, self.backoff

    @cached_property
    def unknown_logp(self) -> float:
        """What a word costs if the model has neither it nor `<unk>`: as much as its rarest word."""
        unigrams = self.logp[: len(self.words)]
        return float(unigrams.min(where=unigrams > _NEVER, initial=0.0))

    @cached_property
    def unknown(self) -> int | None:
        """The index of `<unk>`, if the model can predict it."""
        index = self._exact.get(UNKNOWN, self._exact.get(UNKNOWN.upper()))
        return index if index is not None and self.predicts(index) else None

    @cached_property
    def _exact(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    @cached_property
    def _folded(self) -> dict[str, int]:
        """Of words that differ only in case, the likeliest."""
        rising = np.argsort(self.logp[: len(self.words)], kind="stable").tolist()
        return {fold(self.words[index]): index for index in rising}


@compiled
def _branch(
    nodes: Ints, earlier: Ints, by_word: Ints, start: int, stop: int, word: Ints, first: Ints
) -> int:
    """Add the children of the nodes `start:stop`, and move each n-gram's node to its child.

    `earlier` has each n-gram's next word back, and `by_word` sorts them. Returns the trie's size.
    """
    ends = np.zeros(stop - start + 1, np.int32)
    for node in nodes:
        ends[node - start + 1] += 1
    for place in range(1, len(ends)):
        ends[place] += ends[place - 1]
    order = np.empty(len(nodes), np.int32)
    for gram in by_word:
        order[ends[nodes[gram] - start]] = gram
        ends[nodes[gram] - start] += 1
    size, place = stop, 0
    for node in range(start, stop):
        first[node] = size
        while place < ends[node - start]:
            gram, place = order[place], place + 1
            if size == first[node] or word[size - 1] != earlier[gram]:
                word[size], size = earlier[gram], size + 1
            nodes[gram] = size - 1
    return size


@compiled
def _scatter(nodes: Ints, logps: Floats, backoffs: Floats, logp: Floats, backoff: Floats) -> None:
    """Zeros are not written, so that the highest order's back-off weights take no memory."""
    for gram in range(len(nodes)):
        logp[nodes[gram]] = logps[gram]
        if backoff[nodes[gram]] != backoffs[gram]:
            backoff[nodes[gram]] = backoffs[gram]


@compiled
def _parents(first: Ints) -> Ints:
    parent = np.full(len(first) - 1, EMPTY, np.int32)
    for node in range(len(parent)):
        parent[first[node] : first[node + 1]] = node
    return parent


@bare
def advance(trie: Trie, chain: Ints, history: int, new: int) -> tuple[int, float]:
    """Return the history after the word `new`, and log P(new | history).

    `chain` is scratch space, as long as the model's order.
    """
    word, first, parent, logp, backoff = trie
    length = _suffixes(parent, history, chain)
    node, after, score, used = new, new if len(chain) > 1 else EMPTY, 0.0 + logp[new], 0
    for depth in range(1, length + 1):
        node = _child(word, first, node, word[chain[length - depth]])
        if node < 0:
            break
        if depth + 1 < len(chain):
            after = node
        if logp[node] == logp[node]:
            score, used = logp[node], depth
    for index in range(length - used):
        score += backoff[chain[index]]
    return after, score


@bare
def shorten(
    trie: Trie, chain: Ints, history: int, words: Ints, start: int, stop: int
) -> tuple[int, float]:
    """Cut a history to what any of `words[start:stop]` can use; return the weight shed, too."""
    word, first, parent, _, backoff = trie
    length, needed = _suffixes(parent, history, chain), 0
    for index in range(start, stop):
        if needed == length:
            break
        node, depth = words[index], 0
        while depth < length and node >= 0:
            node = _child(word, first, node, word[chain[length - 1 - depth]])
            depth += node >= 0
        needed = depth if depth > needed else needed
    weight = 0.0
    for index in range(length - needed):
        weight += backoff[chain[index]]
    return chain[length - needed] if needed else EMPTY, weight


@bare
def whole_backoff(trie: Trie, history: int) -> float:
    """Return the weight of backing off from a history all the way to the unigrams."""
    weight = 0.0
    while history >= 0:
        weight, history = weight + trie[4][history], trie[2][history]
    return weight


@bare
def _suffixes(parent: Ints, history: int, chain: Ints) -> int:
    """List a history's suffixes in `chain`, longest first, and return their number."""
    length = 0
    while history >= 0:
        chain[length], history, length = history, parent[history], length + 1
    return length


@bare
def _child(word: Ints, first: Ints, node: int, earlier: int) -> int:
    """Return the node that puts the word `earlier` in front of `node`'s n-gram, or -1."""
    low, size = first[node], first[node + 1] - first[node]
    while size > 1:
        half = size >> 1
        low += half * (word[low + half] <= earlier)
        size -= half
    return low if size and word[low] == earlier else -1
