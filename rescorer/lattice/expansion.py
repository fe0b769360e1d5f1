"""Applying a language model: each node splits into the histories that the model tells apart."""

import math
from dataclasses import replace

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.core.jit import bare, compiled
from rescorer.core.words import is_marker
from rescorer.lattice import topology
from rescorer.lattice.columns import with_columns
from rescorer.lattice.graph import NULL, Lattice, Scales, connect, is_sentence_end
from rescorer.lattice.ngram import (
    EMPTY,
    END,
    START,
    NGramModel,
    Trie,
    advance,
    shorten,
    whole_backoff,
)
from rescorer.lattice.paths import checked_scores, prune

GROWTH = 2.0
HISTORIES = 32
SMALL = 2000
MAX_EXPANDED_ARCS = 100_000_000

_PAUSE, _FOREIGN, _CLOSE = -1, -2, -3  # Tokens that are not words of the model.
_RAREST_PAUSE = math.log(1e-4)  # A rarer `sil` or `sp` is a word of some text, as in en-us.
_SET_ASIDE = "own:"
_MOST_FOLLOWING = 128
_CLOSED = -2  # The history after a sentence's end.


def apply_lm(
    lattice: Lattice, model: NGramModel, *, growth: float = GROWTH, histories: int = HISTORIES
) -> Lattice:
    """Replace the LM scores, so that along any path they sum to log P(words, </s> | <s>).

    A history backs off as soon as no word after its node can use all of it, and a word that is
    certain to follow is scored at once. So an arc may carry a part of the next word's score.
    A silence or filler that the model lists is a word of it. Any other costs nothing and leaves the
    history as it is. A word that the model lacks counts as `<unk>`, or else as its rarest word.

    Two limits, under the lattice's scales, drop unlikely paths and leave the others' scores exact.
    A node keeps its best `histories` histories. And a result of more than `SMALL` arcs is pruned
    by a beam to about `growth` times the arcs that it had.
    """
    if histories < 1 or growth < 1:
        raise ValueError(f"growth and histories must be at least 1, not {growth} and {histories}")
    words = _words(lattice)
    if len(words) > 2 and all(model.index(word) in (None, model.unknown) for word in words):
        raise RescoreError(
            f"the language model has none of the lattice's words, such as {words[0]!r}; "
            "give a model for the recognizer's vocabulary"
        )
    tokens, size = _tokens(lattice, model), max(growth * lattice.n_arcs, SMALL)
    lattice, pruned = _expand(lattice, model, tokens, histories)
    if lattice.n_arcs > size:
        lattice, pruned = prune(lattice, size=size), True
    while pruned:  # Histories shift as arcs go. Once settled, applying it again changes nothing.
        lattice, pruned = _expand(lattice, model, tokens, histories)
    return lattice


def with_lm_column(lattice: Lattice, model: NGramModel, name: str, guide: Floats) -> Lattice:
    """As `apply_lm`, but into a column: the LM scores stay. `guide` ranks a node's histories."""
    own = {_SET_ASIDE + key: values for key, values in lattice.scores.items()}
    guided = replace(lattice, scores={**own, "acoustic": guide}, scales=Scales())
    expanded = _expand(guided, model, _tokens(lattice, model), HISTORIES)[0]
    scores = {key: expanded.scores[_SET_ASIDE + key] for key in lattice.scores}
    restored = replace(expanded, scores=scores, scales=lattice.scales)
    return with_columns(restored, {name: expanded.scores["lm"]})


def unknown_words(lattice: Lattice, model: NGramModel) -> list[str]:
    """Return the lattice's words that the model lacks."""
    return [word for word in _words(lattice) if model.index(word) is None]


def _words(lattice: Lattice) -> list[str]:
    used = np.flatnonzero(np.bincount(lattice.word)).tolist()
    return [lattice.vocabulary[index] for index in used if not is_marker(lattice.vocabulary[index])]


def _tokens(lattice: Lattice, model: NGramModel) -> Ints:
    """(vocabulary,) each word's index in the model, or a special token."""
    other = _FOREIGN if model.unknown is None else model.unknown
    tokens = []
    for word in lattice.vocabulary:
        if is_marker(word):
            tokens.append(_marker_token(word, model))
        else:
            tokens.append(other if (index := model.index(word)) is None else index)
    return np.array(tokens, np.int32)


def _marker_token(marker: str, model: NGramModel) -> int:
    if is_sentence_end(marker):
        return _CLOSE
    index = None if marker == NULL else model.index(marker)
    if index is None or index == model.index(START) or not model.predicts(index):
        return _PAUSE
    is_namesake = marker.isalpha() and model.logp[index] < _RAREST_PAUSE
    return _PAUSE if is_namesake else index


def _expand(
    lattice: Lattice, model: NGramModel, tokens: Ints, histories: int
) -> tuple[Lattice, bool]:
    """Return the expanded lattice, and whether any history was dropped."""
    start, end = (EMPTY if (i := model.index(word)) is None else i for word in (START, END))
    token = tokens[lattice.word]
    order, first = topology.group(lattice.source, lattice.n_nodes)
    ahead = _look_ahead(first, lattice.target[order], token[order], end, len(model.words))
    token[ahead[0][lattice.source] >= 0] = _PAUSE
    others = checked_scores(lattice, lattice.arc_scores(replace(lattice.scales, lm=0.0)))
    graph = lattice.source, lattice.target, token, others
    rules = start if model.order > 1 else EMPTY, end, model.unknown_logp
    limits = model.order, histories, float(lattice.scales.lm)
    room, count = lattice.n_arcs, -1
    while count < 0:
        if room == MAX_EXPANDED_ARCS:
            raise RescoreError(f"the language model makes over {room:,} arcs; prune the lattice")
        room = min(16 * room, MAX_EXPANDED_ARCS)  # Memory that stays unused costs nothing.
        arcs, lm = np.empty((3, room), np.int32), np.empty(room)
        count, pruned = _split(graph, ahead, model.trie, rules, limits, arcs, lm)
    origin, source, target = arcs[:, :count].copy()
    times = np.full(target[-1] + 1, lattice.times[0])
    times[target] = lattice.times[lattice.target[origin]]
    expanded = lattice.take(origin, source, target, times).with_scores(lm=lm[:count].copy())
    return connect(expanded) if pruned else expanded, pruned


@compiled
def _look_ahead(
    first: Ints, target: Ints, token: Ints, end: int, n_words: int
) -> tuple[Ints, Ints, Ints]:
    """Find what follows each node n, whose arcs are `first[n]:first[n + 1]`.

    `early[n]` is the word of all its arcs, if it has several and they agree. That word is scored
    on the way into the node, as the sentence's end is on the way into the last.
    `following[edges[n + 1]:edges[n]]` are the words that can be scored
    next, looking past pauses. A list that reaches `_MOST_FOLLOWING` is incomplete.
    """
    n_nodes = len(first) - 1
    early, edges = np.zeros(n_nodes, np.int32), np.zeros(n_nodes + 1, np.int64)
    following = np.empty(n_nodes * _MOST_FOLLOWING, np.int32)
    listed = np.zeros(n_words + 3, np.int32)  # Negative tokens count from its end.
    early[0], early[-1] = _PAUSE, _CLOSE
    for node in range(n_nodes - 2, 0, -1):
        agree = token[first[node]] >= 0 and first[node + 1] > first[node] + 1
        for arc in range(first[node], first[node + 1]):
            agree &= token[arc] == token[first[node]]
        early[node] = token[first[node]] if agree else _PAUSE
        size = edges[node + 1]
        for arc in range(first[node], first[node + 1]):
            after = target[arc]
            nearest = early[after] if agree or token[arc] == _PAUSE else token[arc]
            for index in range(edges[after] - edges[after + 1] if nearest == _PAUSE else 1):
                new = following[edges[after + 1] + index] if nearest == _PAUSE else nearest
                new = end if new == _CLOSE else new
                if listed[new] != node and size < edges[node + 1] + _MOST_FOLLOWING:
                    following[size], listed[new] = new, node
                    size += 1
        edges[node] = size
    return early, edges, following


@compiled
def _split(
    graph: tuple[Ints, Ints, Ints, Floats],
    ahead: tuple[Ints, Ints, Ints],
    trie: Trie,
    rules: tuple[int, int, float],
    limits: tuple[int, int, float],
    arcs: Ints,
    lm: Floats,
) -> tuple[int, bool]:
    """Fill `arcs` (origin, source and target) and `lm`. Return their count, or -1 for lack of room.

    A state is a node with a history. Node n has the states `states[n]:states[n + 1]`.
    """
    source, target, token, others = graph
    early, edges, following = ahead
    order, most, lm_scale = limits
    n_nodes, room, chain = len(early), len(lm), np.zeros(order, np.int32)
    states, place = np.zeros(n_nodes + 1, np.int32), np.empty(room + 1, np.int32)
    past, forward = np.empty(room + 1, np.int32), np.empty(room + 1, np.float64)
    made, made_lm = np.empty((3, room), np.int32), np.empty(room, np.float64)
    full, shed = np.empty((2, room), np.int32), np.empty(room, np.float64)
    past[0], forward[0], states[1] = rules[0], 0.0, 1
    count, arc, pruned = 0, 0, False
    for node in range(1, n_nodes):
        base, n_states, n_full, n_made = states[node], 0, 0, 0
        while arc < len(source) and target[arc] == node:
            for state in range(states[source[arc]], states[source[arc] + 1]):
                if count + n_made == room:
                    return -1, False
                history, score = _read(trie, chain, rules, past[state], token[arc])
                history, extra = _read(trie, chain, rules, history, early[node])
                # Each whole history that reaches this node is shortened to a state just once.
                seen = 0
                while seen < n_full and full[0, seen] != history:
                    seen += 1
                if seen == n_full:
                    full[0, seen], shed[seen], n_full = history, 0.0, n_full + 1
                    if history >= 0 and edges[node] - edges[node + 1] < _MOST_FOLLOWING:
                        history, shed[seen] = shorten(
                            trie, chain, history, following, edges[node + 1], edges[node]
                        )
                    found = 0
                    while found < n_states and past[base + found] != history:
                        found += 1
                    if found == n_states:
                        past[base + found], forward[base + found] = history, -math.inf
                        n_states += 1
                    full[1, seen] = found
                found, score = full[1, seen], score + extra + shed[seen]
                total = forward[state] + others[arc] + lm_scale * score
                if total > forward[base + found]:
                    forward[base + found] = total
                made[0, n_made], made[1, n_made], made[2, n_made] = arc, state, found
                made_lm[n_made] = score
                n_made += 1
            arc += 1
        kept = _keep_best(forward[base : base + n_states], most, place)
        pruned |= kept < n_states
        for old in range(n_states):
            if place[old] < 0:
                continue
            new = base + place[old]
            forward[new], past[new] = forward[base + old], past[base + old]
            for index in range(n_made):
                if made[2, index] == old:
                    arcs[0, count], arcs[1, count] = made[0, index], made[1, index]
                    arcs[2, count], lm[count] = new, made_lm[index]
                    count += 1
        states[node + 1] = base + kept
    return count, pruned


@bare
def _read(
    trie: Trie, chain: Ints, rules: tuple[int, int, float], history: int, token: int
) -> tuple[int, float]:
    """Return the history after a token, and its score. A new sentence may follow a closed one."""
    start, end, unknown_logp = rules
    if token == _PAUSE or (token == _CLOSE and history == _CLOSED):
        return history, 0.0
    history = start if history == _CLOSED else history
    if token == _FOREIGN:
        return EMPTY, unknown_logp + whole_backoff(trie, history)
    if token == _CLOSE:
        return _CLOSED, advance(trie, chain, history, end)[1] if end >= 0 else 0.0
    return advance(trie, chain, history, token)


@compiled
def _keep_best(scores: Floats, most: int, place: Ints) -> int:
    """Number the `most` best scores in their present order in `place`, and give the rest -1."""
    kept = 0
    for index in range(len(scores)):
        better = 0
        for other in range(len(scores) if len(scores) > most else 0):
            tied = scores[other] == scores[index]
            better += other < index if tied else scores[other] > scores[index]
        place[index] = kept if better < most else -1
        kept += better < most
    return kept
