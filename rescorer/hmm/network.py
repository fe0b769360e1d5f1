"""Word networks: which words may follow which."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.lattice.ngram import END, START, NGramModel

MAX_NODES = 1_000_000
MAX_LINKS = 5_000_000
MAX_BIGRAM_WORDS = 1000


@dataclass(frozen=True, eq=False)
class WordNetwork:
    """A graph with a word, or None, on each node. It may have cycles.

    Sentences are the paths from node `start` to node `end`. `source`, `target` and
    `log_probability` have one value for each link.
    """

    words: tuple[str | None, ...]
    source: Ints
    target: Ints
    log_probability: Floats
    start: int
    end: int

    @classmethod
    def of(
        cls,
        words: Iterable[str | None],
        links: Iterable[tuple[int, int, float]],
        start: int,
        end: int,
    ) -> WordNetwork:
        """Take each link as (source, target, log probability)."""
        source, target, log_probability = np.array(list(links), float).reshape(-1, 3).T
        ends = source.astype(np.int64), target.astype(np.int64)
        return cls(tuple(words), *ends, log_probability, start, end)

    @property
    def vocabulary(self) -> list[str]:
        """The distinct words, in order of their first node."""
        return [word for word in dict.fromkeys(self.words) if word is not None]


def word_loop(words: Iterable[str]) -> WordNetwork:
    """Any of the words, any number of times, with no preference among them."""
    nodes = (None, *words)
    hub, others = np.zeros(len(nodes) - 1, np.int64), np.arange(1, len(nodes))
    source, target = np.append(hub, others), np.append(others, hub)
    return WordNetwork(nodes, source, target, np.zeros(len(source)), 0, 0)


def bigram_loop(words: Sequence[str], bigram: Callable[[], Floats]) -> WordNetwork:
    """Any word after any other. `bigram()[i, j]` is log P(words[j] | words[i]).

    That table has one more row, for the sentence's start, and one more column, for its end.
    """
    count = len(words)
    if count > MAX_BIGRAM_WORDS:
        raise RescoreError(
            f"a bigram loop holds at most {MAX_BIGRAM_WORDS} words, not {count}; "
            "use a word network from HBuild, or the pocketsphinx engine"
        )
    source, target = np.divmod(np.arange((count + 1) ** 2), count + 1)
    target[target == count] = count + 1
    return WordNetwork((*words, None, None), source, target, bigram().ravel(), count, count + 1)


def estimate_bigram(sentences: Iterable[Sequence[int]], count: int) -> Floats:
    """Return the table of `bigram_loop` from sentences of word indices below `count`.

    Smoothing is Witten and Bell's: P(w | v) = (c(v, w) + n(v) P(w)) / (c(v) + n(v)), where n(v)
    different words followed v, and P(w) is the add-one unigram.
    """
    pairs = np.zeros((count + 1, count + 1))
    for sentence in sentences:
        np.add.at(pairs, ([count, *sentence], [*sentence, count]), 1)
    unigram = (pairs.sum(axis=0) + 1) / (pairs.sum() + count + 1)
    followers = np.maximum((pairs > 0).sum(axis=1, keepdims=True), 1)
    return np.log((pairs + followers * unigram) / (pairs.sum(axis=1, keepdims=True) + followers))


def lm_bigram(model: NGramModel, words: Sequence[str]) -> Floats:
    """Return the table of `bigram_loop` from an n-gram model that has all the words."""
    known = [model.index(word) for word in words]
    start, end = model.index(START), model.index(END)
    table = np.zeros((len(words) + 1, len(words) + 1))
    histories = np.array([-1 if index is None else index for index in (*known, start)])
    backoff = np.where(histories < 0, 0, model.backoff[histories]) * (model.order > 1)
    for column, word in enumerate((*known, end)):
        if word is not None:
            listed = np.full(len(model.words) + 1, np.nan)
            bigrams = slice(model.first[word], model.first[word + 1])
            listed[model.word[bigrams]] = model.logp[bigrams]
            own = listed[histories]
            table[:, column] = np.where(np.isnan(own), backoff + model.logp[word], own)
    return table
