"""The column of a neural language model, found by a search over the lattice.

Nodes are split by their last two words. Each then takes the whole history of the best path to
it, and shares the model's state with any node that has the same two words at about the same time.
The histories form one tree of prefixes, which the model reads in a single pass. A rival word thus
costs two words' work, and not the rest of the sentence. Nodes are taken best first, until the
tree has `_BREADTH` times as many words as the best path; the others are dropped.
"""

from dataclasses import dataclass, replace

import numpy as np

from rescorer.core.arrays import Floats, Ints, Seconds
from rescorer.lattice.columns import with_columns
from rescorer.lattice.graph import Lattice
from rescorer.lattice.histories import split_by_history
from rescorer.lattice.paths import best_path, prune, regrets
from rescorer.lattice.prefixes import CausalModel, PrefixTree
from rescorer.rescoring.first_pass_scores import LM, WORDS
from rescorer.rescoring.language import NEURAL, LanguageSource

_CONTEXT = 2
_BREADTH, _SPARE_WORDS = 5, 10
_BEAM = 14.0
_ARCS_A_WORD = 60
_SAME_TIME: Seconds = 0.4

type _Recent = tuple[str, ...]


@dataclass(frozen=True)
class NeuralScores(LanguageSource):
    """Along a path, the column sums to about log P(words, end)."""

    model: CausalModel

    name = NEURAL
    defaults = frozendict({NEURAL: 1.2, LM: -0.5, WORDS: 1.5})
    cost = 3.0

    def score(self, lattice: Lattice, guide: Floats) -> Lattice:
        length = int(lattice.is_word[best_path(lattice, guide)].sum())
        lattice = prune(lattice.with_scores(guide=guide), guide, size=_ARCS_A_WORD * (length + 2))
        start: _Recent = ()
        lattice, recent = split_by_history(lattice, start, _advance, lattice.scores["guide"], _BEAM)
        tree = PrefixTree[str]()
        prefix = _prefixes(lattice, recent, tree, _BREADTH * length + _SPARE_WORDS)
        lattice = lattice.with_scores(prefix=prefix[lattice.source].astype(float))
        lattice = lattice.select((prefix[lattice.source] >= 0) & (prefix[lattice.target] >= 0))
        scores = dict(lattice.scores)
        before, words = scores.pop("prefix").astype(int).tolist(), lattice.word.tolist()
        del scores["guide"]
        texts = [lattice.printed[word] for word in words]
        after = [
            tree.extended(p, text) if text else p for p, text in zip(before, texts, strict=True)
        ]
        is_last = lattice.target == lattice.n_nodes - 1
        of_words, of_ends = self.model.score(tree, set(np.array(after)[is_last].tolist()))
        column = np.where(lattice.is_word, of_words[after], 0) + np.where(
            is_last, of_ends[after], 0
        )
        return with_columns(replace(lattice, scores=scores), {NEURAL: column})


def _advance(recent: _Recent, word: str) -> _Recent:
    return (*recent, word)[-_CONTEXT:]


def _prefixes(lattice: Lattice, recent: list[_Recent], tree: PrefixTree, most: int) -> Ints:
    """Give each node its history in `tree`, or -1 if it is dropped."""
    prefix = np.full(lattice.n_nodes, -1)
    prefix[0], shared = 0, dict[_Recent, list[tuple[Seconds, int]]]()
    regret = regrets(lattice, lattice.scores["guide"]).round(5)
    regret[best_path(lattice, lattice.scores["guide"])] = -1  # Also ahead of its homophones.
    order = np.argsort(regret, kind="stable")
    for arc in order.tolist():
        source, target = lattice.source[arc], lattice.target[arc]
        if prefix[target] >= 0 or prefix[source] < 0:
            continue
        if not (word := lattice.printed[lattice.word[arc]]):
            prefix[target] = prefix[source]
            continue
        time, known = lattice.times[target], shared.setdefault(recent[arc], [])
        same = [own for then, own in known if abs(then - time) < _SAME_TIME and regret[arc] >= 0]
        if same or len(tree) <= most:
            prefix[target] = same[0] if same else tree.extended(prefix[source], word)
            known += [(time, prefix[target])] * (not same)
    return prefix
