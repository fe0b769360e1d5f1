"""PocketSphinx's search with a word network."""

import heapq
import math
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.core.words import is_marker
from rescorer.decoding.sphinx.ngram import NGramSearch
from rescorer.formats.dictionary import Dictionary
from rescorer.hmm.network import WordNetwork
from rescorer.lattice.graph import Lattice, Scales
from rescorer.lattice.ngram import END, START

MAX_PAIRS = 2_000_000
_WIDER = 3  # How much the beams grow when they have lost every sentence.
_UNLIKELIEST = -80.0
_FORBIDDEN = -99  # As a base 10 log, far below any two probabilities of the network.


class GrammarSearch:
    """Recognizes a network's sentences, with pauses and noises between any two words.

    The network becomes a bigram whose words are its nodes, which is exact. PocketSphinx's own
    grammar search would keep only the best of the words that end in one phone, such as B, D and
    P, and so leave nothing to rescore.
    """

    def __init__(
        self, network: WordNetwork, dictionary: Dictionary, scales: Scales, beam: float
    ) -> None:
        spoken = {n: word for n, word in enumerate(network.words) if word and not is_marker(word)}
        if missing := [word for word in dict.fromkeys(spoken.values()) if word not in dictionary]:
            raise RescoreError(
                f"{len(missing)} word(s) have no pronunciation, such as {', '.join(missing[:5])}; "
                "give them with --dict"
            )
        self.scales, self._beam = scales, beam
        self._words = {f"w{node}": word for node, word in spoken.items()}
        self._dictionary = Dictionary(
            entry._replace(word=token)
            for token, word in self._words.items()
            for entry in dictionary.entries([word])
        )
        self._arpa = _bigram(network, {node: f"w{node}" for node in spoken})
        self._searches = {1: self._search(1)}

    def decode(self, samples: Floats, name: str) -> Lattice | None:
        """Return None if no sentence fits the audio."""
        for width in (1, _WIDER):
            if width not in self._searches:
                self._searches[width] = self._search(width)
            lattice = self._searches[width].decode(samples, name)
            if (
                lattice
                and (allowed := lattice.connected(lattice.scores["lm"] > 2 * _FORBIDDEN)).any()
            ):
                labels = [self._words.get(token, token) for token in lattice.vocabulary]
                words, index = np.unique(labels, return_inverse=True)
                named = replace(lattice, vocabulary=tuple(words.tolist()), word=index[lattice.word])
                return named.select(allowed)
        return None

    def _search(self, width: int) -> NGramSearch:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "grammar.lm")).write_text(self._arpa)
            return NGramSearch(path, self._dictionary, self.scales, width * self._beam)


def _bigram(network: WordNetwork, tokens: dict[int, str]) -> str:
    """Return ARPA text that allows just the pairs of tokens that follow each other."""
    pairs = [
        f"{max(score, _UNLIKELIEST) / math.log(10):.6f} {before} {after}"
        for before, after, score in islice(_pairs(network, tokens), MAX_PAIRS + 1)
    ]
    if len(pairs) > MAX_PAIRS:
        raise RescoreError(
            f"the grammar allows more pairs of words than the limit of {MAX_PAIRS:,}; "
            "give an n-gram model with --lm, or use --engine builtin"
        )
    if not pairs or not tokens:
        raise RescoreError("the grammar allows no sentence of words; correct it")
    singles = [f"{_FORBIDDEN} {token} 0" for token in (START, END, *tokens.values())]
    counts = f"\\data\\\nngram 1={len(singles)}\nngram 2={len(pairs)}"
    return "\n".join([counts, "\n\\1-grams:", *singles, "\n\\2-grams:", *pairs, "\n\\end\\\n"])


def _pairs(network: WordNetwork, tokens: dict[int, str]) -> Iterator[tuple[str, str, float]]:
    """Each token's successors, by Dijkstra's search through the nodes that have no token."""
    start, end = len(network.words), len(network.words) + 1
    onward: list[list[tuple[float, int]]] = [[] for _ in range(end + 1)]
    links = network.source.tolist(), network.target.tolist(), network.log_probability.tolist()
    for source, target, score in zip(*links, strict=True):
        onward[source].append((-score, target))
    onward[start].append((0.0, network.start))
    onward[network.end].append((0.0, end))
    for origin, token in {start: START, **tokens}.items():
        queue, reached = sorted(onward[origin]), set()
        while queue:
            cost, node = heapq.heappop(queue)
            if node in reached:
                continue
            reached.add(node)
            if node == end or node in tokens:
                yield token, tokens.get(node, END), -cost
            else:
                for step, target in onward[node]:
                    heapq.heappush(queue, (cost + step, target))
