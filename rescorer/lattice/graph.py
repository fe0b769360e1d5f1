"""The word lattice: an acyclic graph in arrays, whose every arc has a word, a span and scores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from rescorer.core.arrays import Bools, Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.core.jit import compiled
from rescorer.core.words import is_marker, spelled, without_variant
from rescorer.lattice import topology
from rescorer.lattice.divisions import ArcPhones, Divisions, Spans

NULL = "!NULL"
MAX_NODES = MAX_LINKS = 50_000_000
"""The most that a lattice may have in a file."""
DECIMALS = 4
"""The places to which files hold times and scores."""
CYCLE = "the lattice has a cycle; write it again from the recognizer"
NO_PATH = "the lattice has no path from its start to its end; decode again with a wider beam"


def is_sentence_end(word: str) -> bool:
    return word.lower().removeprefix("!") in ("</s>", "sent_end", "sent-end") or word == "!EXIT"


@dataclass(frozen=True)
class Scales:
    """How an arc's scores add up, as in HTK. Every word but `!NULL` pays the word penalty.

    A path's probability is proportional to exp(score / `posterior_scale`).
    """

    acoustic: float = 1.0
    lm: float = 1.0
    pronunciation: float = 1.0
    word_penalty: float = 0.0
    posterior: float | None = None

    @property
    def posterior_scale(self) -> float:
        """`posterior` where it is given, else the LM scale, else 1."""
        return self.posterior or (self.lm if self.lm > 0 else 1.0)

    def overridden(self, **given: float | None) -> Scales:
        """Replace the scales that are given as other than None."""
        return replace(self, **{name: value for name, value in given.items() if value is not None})


@dataclass(frozen=True, eq=False)
class Lattice:
    """Competing word strings for one utterance.

    Node 0 is the only start and the last node the only end. Every arc lies on a path between
    them, leads to a higher node, and arcs are sorted by target. So the arcs in order make a
    forward pass, and in reverse a backward pass. `connect` puts any graph in this form.

    Attributes:
        times: (nodes,) seconds. All zero if the lattice has no times.
        source, target: (arcs,) nodes.
        word: (arcs,) indices into `vocabulary`, which may also hold words that no arc has.
        variant: (arcs,) the pronunciation's place in the dictionary, from 1; 0 if unknown.
        scores: (arcs,) natural logs by name. "acoustic" is always there. Only it, "lm" and
            "pronunciation" count in a path's score; any others are carried along.
        divisions: the arcs' phone alignments, if the recognizer gave them.
        transition_ids: Kaldi's, one for each of an arc's frames.
        outputs: what a dictionary prints for some of the vocabulary: "" is nothing. Others print
            as themselves, and markers not at all.
        header, comments: facts from the file that are kept but not used.
        open_ended: the last node is where the last word or pause starts, as in PocketSphinx's.
        is_rescored: "acoustic" is no longer the recognizer's; see `rescorer.lattice.columns`.
        column_weights: what each of rescoring's columns was multiplied by in the new "acoustic".
        is_excerpt: the recording may go on before and after the lattice, as around N-best lists.
        origin: what the reader of the lattice's format has kept for that format's writer.
    """

    name: str
    times: Floats
    source: Ints
    target: Ints
    word: Ints
    variant: Ints
    vocabulary: tuple[str, ...]
    scores: Mapping[str, Floats]
    scales: Scales = Scales()
    divisions: Divisions | None = None
    header: Mapping[str, str] = frozendict()
    comments: tuple[str, ...] = ()
    open_ended: bool = False
    is_rescored: bool = False
    outputs: Mapping[str, str] = frozendict()
    transition_ids: Spans | None = None
    is_excerpt: bool = False
    origin: object = None
    column_weights: Mapping[str, float] = frozendict()

    def __post_init__(self) -> None:
        """Give each array the one type that the loops are compiled for."""
        fields, per_arc = self.__dict__, self.per_arc
        fields["times"] = np.ascontiguousarray(self.times, np.float64)
        for name in ("source", "target", "word", "variant"):
            fields[name] = per_arc(fields[name], np.int32)
        fields["scores"] = scores = {name: per_arc(values) for name, values in self.scores.items()}
        if "acoustic" not in scores:
            scores["acoustic"] = np.zeros(self.n_arcs)

    @property
    def n_nodes(self) -> int:
        return len(self.times)

    @property
    def n_arcs(self) -> int:
        return len(self.source)

    @property
    def starts(self) -> Floats:
        """(arcs,) seconds."""
        return self.times[self.source]

    @property
    def ends(self) -> Floats:
        """(arcs,) seconds."""
        return self.times[self.target]

    @property
    def is_timed(self) -> bool:
        return bool(self.times[-1] or self.times.any())

    @cached_property
    def is_word(self) -> Bools:
        """(arcs,) false for nulls, sentence ends, silences and fillers."""
        return (self._classes > 0)[self.word]

    def word_class(self, arcs: Ints | slice) -> Ints:
        """Number the words of `arcs` from 1, alike if they print alike. Markers get 0."""
        return self._classes[self.word[arcs]]

    @cached_property
    def printed(self) -> tuple[str, ...]:
        """What a transcript has for each word of the vocabulary: "" for a marker."""
        if not self.outputs:
            return tuple(map(_printed, self.vocabulary))
        return tuple(without_variant(self.outputs.get(w, _printed(w))) for w in self.vocabulary)

    @cached_property
    def _classes(self) -> Ints:
        codes = {"": 0}
        keys = map(spelled, self.printed)
        return np.array([codes.setdefault(key, len(codes)) for key in keys], np.int32)

    @cached_property
    def phones(self) -> ArcPhones | None:
        """The recognizer's own phones of each arc, or None unless it gave their durations."""
        return self.divisions.phones() if self.divisions else None

    def per_arc(self, values: object, dtype: type = np.float64) -> np.ndarray:
        """Return `values` as a contiguous array, having checked that there is one for each arc."""
        array: np.ndarray = np.ascontiguousarray(values, dtype)
        if array.shape != (len(self.source),):
            raise ValueError(f"expected a value for each of {self.n_arcs} arcs, got {array.shape}")
        return array

    def require_times(self) -> None:
        """Refuse a lattice whose arcs cannot be placed in a recording."""
        if not self.is_timed:
            raise RescoreError("the lattice has no times; write it with t= on every node")
        if self.times.min() < 0 or (self.ends < self.starts).any():
            raise RescoreError("a link ends before it starts, or before 0 s; check the t= fields")

    def arc_scores(self, scales: Scales | None = None) -> Floats:
        """(arcs,) each arc's share of a path's score, by default under the lattice's own scales."""
        scales = scales or self.scales
        if scales.word_penalty:
            penalties = [scales.word_penalty * (word != NULL) for word in self.vocabulary]
            total = topology.gathered(np.array(penalties, float), self.word)
        else:
            total = np.zeros(len(self.word))
        for name in ("acoustic", "lm", "pronunciation"):
            if name in self.scores:
                _add_scaled(total, float(getattr(scales, name)), self.scores[name])
        return total

    def with_scores(self, **scores: Floats) -> Lattice:
        """Add or replace scores by name."""
        return replace(self, scores={**self.scores, **scores})

    def with_outputs(self, output: Callable[[str], str | None]) -> Lattice:
        """Take what is printed for each word from a dictionary, which gives None if it lacks it."""
        found = ((word, output(word)) for word in self.vocabulary)
        return replace(self, outputs={word: text for word, text in found if text is not None})

    def rounded(self) -> Lattice:
        """Round times and scores as writing does: reading the file gives exactly these arcs."""
        scores = {name: rounded(values) for name, values in self.scores.items()}
        return replace(self, times=rounded(self.times), scores=scores)

    def connected(self, keep: Bools) -> Bools:
        """(arcs,) those of `keep` that lie on a whole path of such arcs."""
        keep = self.per_arc(keep, np.bool_)
        return topology.on_paths(self.source, self.target, keep, self.n_nodes, 0, self.n_nodes - 1)

    def select(self, keep: Bools) -> Lattice:
        """Return the lattice of the arcs in `connected(keep)`, in their present order."""
        return _restrict(self, self.connected(keep))

    def take(self, arcs: Ints, source: Ints, target: Ints, times: Floats) -> Lattice:
        """Lay copies of `arcs` between new nodes. The caller keeps the order of nodes and arcs."""
        return replace(
            self,
            times=times,
            source=source,
            target=target,
            word=self.word[arcs],
            variant=self.variant[arcs],
            scores={name: values[arcs] for name, values in self.scores.items()},
            divisions=self.divisions and self.divisions.take(arcs),
            transition_ids=self.transition_ids and self.transition_ids.take(arcs),
        )

    def with_arcs(self, source: Ints, word: str, time: float) -> Lattice:
        """Add a last node at `time`, and an arc with no score to it from each of `source`."""
        vocabulary = self.vocabulary if word in self.vocabulary else (*self.vocabulary, word)
        count = len(source)
        return replace(
            self,
            times=np.append(self.times, time),
            source=np.append(self.source, source),
            target=np.append(self.target, np.full(count, self.n_nodes)),
            word=np.append(self.word, np.full(count, vocabulary.index(word))),
            variant=np.append(self.variant, np.zeros(count, np.int32)),
            vocabulary=vocabulary,
            scores={
                name: np.append(values, np.zeros(count)) for name, values in self.scores.items()
            },
            divisions=self.divisions and self.divisions.padded(count),
            transition_ids=self.transition_ids and self.transition_ids.padded(count),
        )


def connect(
    draft: Lattice, start: int = 0, end: int | None = None, *, overwrite: bool = False
) -> Lattice:
    """Put a graph whose nodes and arcs are in any order into the form that `Lattice` promises.

    What lies on no path from `start` to `end` (by default the last node) is dropped.
    A graph that is already in form is returned as it is. `overwrite` saves memory by sorting the
    draft's own arrays, no two of which may then be the same.
    """
    count = draft.n_nodes
    end = count - 1 if end is None else end
    if not draft.n_arcs:
        raise RescoreError(NO_PATH)
    if not (0 <= start < count and 0 <= end < count):
        raise ValueError(f"start {start} and end {end} must be among the {count} nodes")
    top_node, top_word, in_order = topology.survey(draft.source, draft.target, draft.word)
    if top_node >= count or top_word >= len(draft.vocabulary):
        raise ValueError("an arc's node or word is not among those that there are")
    if not in_order:
        if not overwrite:
            nodes = draft.source.copy(), draft.target.copy()
            draft = draft.take(np.arange(draft.n_arcs), *nodes, draft.times.copy())
        rank = _sort(draft)
        start, end = rank[start], rank[end]
    every = np.ones(draft.n_arcs, np.bool_)
    useful = topology.on_paths(draft.source, draft.target, every, count, int(start), int(end))
    return _restrict(draft, useful)


def rounded(values: Floats) -> Floats:
    """Round to `DECIMALS` places."""
    result = values * 10**DECIMALS
    np.rint(result, out=result)
    result /= 10**DECIMALS
    return result


@lru_cache(maxsize=1 << 16)
def _printed(word: str) -> str:
    return "" if is_marker(word) else without_variant(word)


def _sort(draft: Lattice) -> Ints:
    """Sort nodes and arcs in place, and return each node's new number. Mostly, few of them move."""
    source, target = draft.source, draft.target
    rank, moved, origin = topology.sort(source, target, draft.n_nodes)
    if not len(rank):
        raise RescoreError(CYCLE)
    draft.times.put(rank, draft.times.copy())
    kept = filter(None, (draft.divisions, draft.transition_ids))
    spans = [edge for each in kept for edge in (each.start, each.stop)]
    for values in (source, target, draft.word, draft.variant, *draft.scores.values(), *spans):
        topology.move(values, moved, origin)
    return rank


def _restrict(lattice: Lattice, useful: Bools) -> Lattice:
    """Drop the arcs that are not `useful`, and the nodes that are left without an arc."""
    if not (count := np.count_nonzero(useful)):
        raise RescoreError(NO_PATH)
    used = topology.touched(lattice.source, lattice.target, useful, lattice.n_nodes)
    if (count, np.count_nonzero(used)) == (lattice.n_arcs, lattice.n_nodes):
        return lattice
    number = np.cumsum(used, dtype=np.int32) - 1
    arcs = np.flatnonzero(useful)
    source, target = lattice.source[arcs], lattice.target[arcs]
    topology.renumber(source, number)
    topology.renumber(target, number)
    return lattice.take(arcs, source, target, lattice.times[used])


@compiled
def _add_scaled(total: Floats, scale: float, values: Floats) -> None:
    for arc in range(len(total)):
        total[arc] += scale * values[arc]
