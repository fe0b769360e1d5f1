"""Small random lattices and language models, and the brute force that the tests compare with."""

import math
from itertools import pairwise

import numpy as np

from rescorer.formats.scanning import terminated
from rescorer.formats.slf.reader import parse_text
from rescorer.lattice.graph import Lattice, Scales, connect
from rescorer.lattice.paths import best_path, path_words

VOCABULARY = ("!NULL", "<sil>", "a", "b", "c", "d")
SEEDS = range(40)

SMALL = """\
VERSION=1.0
lmscale=2.0 wdpenalty=-1.0
N=5 L=5
I=0 t=0.00 W=!NULL
I=1 t=0.30 W=four v=1
I=2 t=0.30 W=for v=2
I=3 t=0.70 W=café
I=4 t=0.80 W=</s>
J=0 S=0 E=1 a=-10.0 l=-2.0
J=1 S=0 E=2 a=-11.0 l=-1.0
J=2 S=1 E=3 a=-20.0 l=-1.5
J=3 S=2 E=3 a=-20.0 l=-1.5
J=4 S=3 E=4 a=-5.0 l=-0.5
"""


def parse_lattices(data, path="-", require_lm=True):
    return parse_text(*terminated(data), path, require_lm)


def parse(text, **options):
    (lattice,) = parse_lattices(
        text.encode() if isinstance(text, str) else text, "in.lat", **options
    )
    return lattice


def random_draft(seed, most_nodes=8):
    """A graph with shuffled nodes and arcs, and its start and end. Some arcs may dangle."""
    rng = np.random.default_rng(seed)
    n_nodes = rng.integers(2, most_nodes + 1)
    spine = np.unique([0, *rng.integers(0, n_nodes, 3), n_nodes - 1])
    pairs = [*pairwise(spine)]
    pairs += [sorted(rng.choice(n_nodes, 2, replace=False)) for _ in range(2 * n_nodes)]
    number, count = rng.permutation(n_nodes), len(pairs)
    source, target = number[rng.permutation(pairs).T]
    times = np.empty(n_nodes)
    times[number] = np.arange(n_nodes) / 10
    shared = rng.integers(0, len(VOCABULARY), n_nodes)[source]  # As in PocketSphinx's lattices.
    word = np.where(rng.random(n_nodes)[source] < 0.4, shared, rng.integers(0, 6, count))
    scores = {"acoustic": rng.normal(-5, 3, count), "lm": rng.normal(-2, 1, count)}
    scales = Scales(acoustic=0.5, lm=2.0, word_penalty=-0.7)
    variant = rng.integers(0, 3, count) * (word > 0)
    draft = Lattice("u", times, source, target, word, variant, VOCABULARY, scores, scales)
    return draft, number[0], number[-1]


def random_lattice(seed, most_nodes=8):
    return connect(*random_draft(seed, most_nodes))


def all_paths(lattice, node=0, end=None):
    if node == (lattice.n_nodes - 1 if end is None else end):
        return [[]]
    arcs = np.flatnonzero(lattice.source == node).tolist()
    return [[arc, *rest] for arc in arcs for rest in all_paths(lattice, lattice.target[arc], end)]


def score(lattice, path):
    scales, scores = lattice.scales, lattice.scores
    return sum(
        scales.acoustic * scores["acoustic"][arc]
        + scales.lm * scores["lm"][arc]
        + scales.word_penalty * (lattice.vocabulary[lattice.word[arc]] != "!NULL")
        for arc in path
    )


def probabilities(lattice, paths, scale):
    weights = np.array([math.exp(score(lattice, path) / scale) for path in paths])
    return weights / weights.sum()


def spoken(lattice, path):
    words = (lattice.vocabulary[lattice.word[arc]] for arc in path)
    return tuple(word for word in words if word[0] not in "!<")


def best_words(lattice):
    return " ".join(word.text for word in path_words(lattice, best_path(lattice)))


def distance(first, second):
    row = list(range(len(second) + 1))
    for word in first:
        above, row = row, [row[0] + 1]
        for index, other in enumerate(second):
            row.append(min(above[index] + (word != other), above[index + 1] + 1, row[-1] + 1))
    return row[-1]


def random_ngrams(seed, order, words=("a", "b", "c", "d")):
    """{n-gram: (log10 P, log10 back-off)}. Each prefix is listed, but a suffix need not be."""
    rng = np.random.default_rng(seed)
    grams = latest = [("<s>",), ("</s>",), *((word,) for word in words)]
    for _ in range(order - 1):
        longer = [(*g, w) for g in latest if g[-1] != "</s>" for w in (*words, "</s>")]
        latest = [gram for gram in longer if rng.random() < 0.5]
        grams = grams + latest
    values = rng.uniform(-2, -0.1, (len(grams), 2)).round(3).tolist()
    return {g: (p, b * (len(g) < order)) for g, (p, b) in zip(grams, values, strict=True)}


def arpa_text(ngrams):
    orders = range(1, max(map(len, ngrams)) + 1)
    lines = ["\\data\\", *(f"ngram {n}={sum(len(g) == n for g in ngrams)}" for n in orders)]
    for n in orders:
        lines += ["", f"\\{n}-grams:"]
        lines += [
            f"{logp}\t{' '.join(gram)}" + (f"\t{backoff}" if backoff else "")
            for gram, (logp, backoff) in ngrams.items()
            if len(gram) == n
        ]
    return "\n".join([*lines, "", "\\end\\", ""])


def sentence_logp(ngrams, words):
    def conditional(gram):
        if gram in ngrams:
            return ngrams[gram][0]
        return ngrams.get(gram[:-1], (0, 0))[1] + conditional(gram[1:])

    sentence = ("<s>", *words, "</s>")
    return math.log(10) * sum(conditional(sentence[: n + 1]) for n in range(1, len(sentence)))
