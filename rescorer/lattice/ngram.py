"""A back-off n-gram model, as a trie in arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.jit import bare
from rescorer.core.words import fold, without_variant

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
    def from_tables(cls, words: Sequence[str], tables: Sequence[Table]) -> NGramModel:
        """Build the trie. The first table lists every word, in order."""
        size = len(words)
        nodes = [grams[:, -1].astype(np.int64) for grams, _, _ in tables]
        levels = [(np.arange(size), tables[0][1], tables[0][2])]
        children = []
        for depth in range(1, len(tables)):
            keys = [nodes[n] * size + tables[n][0][:, n - depth] for n in range(depth, len(tables))]
            distinct, places = np.unique(np.concatenate(keys), return_inverse=True)
            nodes[depth:] = np.split(places, np.cumsum([len(key) for key in keys[:-1]]))
            logp = np.full(len(distinct), np.nan, np.float32)
            backoff = np.zeros(len(distinct), np.float32)
            logp[nodes[depth]], backoff[nodes[depth]] = tables[depth][1:]
            children.append(np.bincount(distinct // size, minlength=len(levels[-1][0])))
            levels.append((distinct % size, logp, backoff))
        counts = np.concatenate([[size], *children, np.zeros(len(levels[-1][0]), np.int32)])
        word, logp, backoff = (
            np.concatenate(parts, dtype=dtype)
            for parts, dtype in zip(zip(*levels, strict=True), "iff", strict=True)
        )
        return cls(
            tuple(words), len(tables), word, np.cumsum(counts, dtype=np.int32), logp, backoff
        )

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
        fans = np.diff(self.first, prepend=np.int32(0))
        parent = np.repeat(np.arange(EMPTY, len(self.word), dtype=np.int32), fans)
        return self.word, self.first, parent, self.logp, self.backoff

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
