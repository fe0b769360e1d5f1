"""What each writer means by its fields. Every dialect ends here, as the one `Lattice`."""

import math
import re
from dataclasses import replace

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.formats.scanning import Text, decode_words
from rescorer.formats.slf import joins, sphinx, strings
from rescorer.formats.slf.extras import EXTRAS
from rescorer.formats.slf.header import Header
from rescorer.formats.slf.origins import (
    POCKETSPHINX_SIGNATURE,
    SPHINX3_SIGNATURE,
    Writer,
    writer_of,
)
from rescorer.formats.slf.scanner import Body
from rescorer.lattice import topology
from rescorer.lattice.divisions import Divisions
from rescorer.lattice.graph import CYCLE, NULL, Lattice, Scales, connect, is_sentence_end
from rescorer.lattice.graph_scores import GRAPH_SCORES, KALDI_LM_SCALE

SCORE_NAMES = {"a": "acoustic", "l": "lm", "r": "pronunciation", "n": "ngram", "ds": "duration"}
SCORE_NAMES |= {name: name for name in EXTRAS}
USED_FIELDS = {
    *("VERSION", "N", "L", "start", "end", "dir", "base", "tscale", "wdpenalty", "acscale"),
    *("lmscale", "prscale", "amscale", "ngscale", "duscale", *(f"{name}scale" for name in EXTRAS)),
}
_SRILM_SCALES = {"ngram": "ng", "duration": "du"} | {name: name for name in EXTRAS}
_LOG_ZERO = -1e10  # As in HTK.
_NO_SCORES = np.zeros(0)
_CAPTION = re.compile(r"|header.*|size line\.?|(node|link)(s| definitions)\.?", re.IGNORECASE)


def to_lattice(name: str, header: Header, body: Body, data: Text, require_lm: bool) -> Lattice:
    """Interpret one scanned lattice."""
    nodes, links = body.nodes, body.links
    if not links.count:
        raise RescoreError("the lattice has no links, and so no path; decode with a wider beam")
    if not {"t", "a"} & (nodes.present | links.present) and _is_network(header, body):
        raise RescoreError(
            "is a grammar network, with no times or acoustic scores; give a recognizer's lattice"
        )
    start, end = header.index("start"), header.index("end")
    if max(start or 0, end or 0) >= len(nodes.word):
        raise RescoreError(f"start={start} or end={end} is not among the nodes; correct the header")
    writer = writer_of(header, body, data)
    backward = writer is Writer.POCKETSPHINX or header.fields.get("dir") == "b"
    owner = links.source if backward else links.target  # The node whose fields a link inherits.
    vocabulary, index = _vocabulary(body, writer)
    word = _inherited(body, "W", links.word, nodes.word, owner)
    variant = _inherited(body, "v", links.variant, nodes.variant, owner)
    scores, scales = _scores(header, body, owner, writer)
    times = nodes.numbers.get("t")
    draft = Lattice(
        name=name,
        times=np.zeros(len(nodes.word)) if times is None else times * header.number("tscale", 1),
        source=links.source,
        target=links.target,
        word=word if index is None else index[word],
        variant=_from_one(variant, writer),
        vocabulary=vocabulary,
        scores=scores,
        scales=scales,
        divisions=_divisions(body, owner, data),
        header={key: value for key, value in header.fields.items() if key not in USED_FIELDS},
        comments=_comments(header, writer),
    )
    draft = joins.undo(draft)
    if start is None:
        start = _start(draft)
    if end is None:
        draft, end = _with_end(draft)
    if backward:  # No link leaves the last node, so its word has no span and no score.
        last = nodes.word[end] if end < len(nodes.word) else 0
        last = last if index is None else index[last]
        draft = draft.with_arcs(np.array([end]), vocabulary[last], draft.times[end])
        end = draft.n_nodes - 1
    if writer is Writer.POCKETSPHINX:
        return _timed(
            sphinx.finish_pocketsphinx(draft, start, links.numbers.get("p"), header, require_lm)
        )
    lattice = _timed(connect(draft, start, end, overwrite=True))
    return sphinx.with_end_times(lattice) if writer is Writer.SPHINX4 else lattice


def _is_network(header: Header, body: Body) -> bool:
    """Tell a grammar from an untimed lattice with LM scores alone, which has a name or a scale."""
    return "l" not in body.links.present or not {"UTTERANCE", "lmscale"} & header.fields.keys()


def _comments(header: Header, writer: Writer) -> tuple[str, ...]:
    """A signature goes, or what is written from this lattice would be read as that dialect."""
    signatures = POCKETSPHINX_SIGNATURE, SPHINX3_SIGNATURE
    kept = [c for c in header.comments if c not in signatures and not _CAPTION.fullmatch(c)]
    return *kept, *([GRAPH_SCORES] if writer is Writer.KALDI else [])


def _vocabulary(body: Body, writer: Writer) -> tuple[tuple[str, ...], Ints | None]:
    """Return the words, and each scanned word's place among them if two spellings have merged."""
    tokens = decode_words(body.words)
    words = [NULL, *(strings.parse_words(tokens) if writer.escapes else map(_unquoted, tokens))]
    places = {word: place for place, word in enumerate(dict.fromkeys(words))}
    merged = len(places) < len(words)
    return tuple(places), np.array([places[word] for word in words], np.int32) if merged else None


def _unquoted(token: str) -> str:
    """A writer that escapes nothing has no word with a space, so such quotes are not letters."""
    return strings.parse(token) if " " in token else token


def _inherited(
    body: Body, field: str, own: np.ndarray, nodes: np.ndarray, owner: Ints
) -> np.ndarray:
    """Return the links' values of a field, taken from their nodes where they have none."""
    if field not in body.nodes.present:
        return own
    if field not in body.links.present:
        return topology.gathered(nodes, owner)
    return np.where(own != 0, own, nodes[owner])


def _from_one(variant: Ints, writer: Writer) -> Ints:
    """Count pronunciations from 1. RASR, known by the v=-1 of its nulls, counts from 0."""
    if writer is Writer.SPHINX3:  # Its v= is how many pronunciations the word has.
        return np.zeros_like(variant)
    if np.minimum.reduce(variant) >= 0:
        return variant
    return variant + 1 if (variant == 0).any() else np.maximum(variant, 0)


def _divisions(body: Body, owner: Ints, data: Text) -> Divisions | None:
    if "d" not in body.links.present | body.nodes.present:
        return None
    own, nodes = body.links.division, body.nodes.division
    start, stop = (_inherited(body, "d", own[edge], nodes[edge], owner) for edge in (0, 1))
    return Divisions(np.frombuffer(data, np.uint8), start, stop)


def _scores(
    header: Header, body: Body, owner: Ints, writer: Writer
) -> tuple[dict[str, Floats], Scales]:
    """Return natural logs, with SRILM's further scores folded in where the header weights them."""
    base = header.number("base", math.e)
    if base < 0:
        raise RescoreError(f"base={base:g} is not a base of logarithms; correct it")
    unit = 1.0 if base in (0, 1) else math.log(base)

    def logs(values: Floats) -> Floats:
        if base != 0:
            return values if unit == 1 else values * unit
        if values.min(initial=0) < 0:
            raise RescoreError("base=0 declares probabilities, but a score is negative; correct it")
        return np.log(values, out=np.full_like(values, _LOG_ZERO), where=values > 0)

    scores, present = {}, body.links.present | body.nodes.present
    for field, name in SCORE_NAMES.items():
        if field in present:
            own = logs(body.links.numbers.get(field, _NO_SCORES))
            nodes = logs(body.nodes.numbers.get(field, _NO_SCORES))
            scores[name] = _inherited(body, field, own, nodes, owner)
    lm_scale = header.number("lmscale", KALDI_LM_SCALE if writer is Writer.KALDI else 1)
    weights = {"acoustic": header.number("acscale", 1), "lm": lm_scale}
    if "ngram" in scores and not ("lm" in scores and scores["lm"].any()):
        scores["lm"], weights["lm"] = scores.pop("ngram"), header.number("ngscale", weights["lm"])
    for name, scale in _SRILM_SCALES.items():
        if name in scores and (weight := header.number(f"{scale}scale", 0)):
            into = "lm" if name == "ngram" else "acoustic"
            total = weights[into] * scores.get(into, 0.0) + weight * scores[name]
            weights[into] = weights[into] or 1.0
            scores[into] = total / weights[into]
    return scores, Scales(
        acoustic=weights["acoustic"],
        lm=weights["lm"],
        pronunciation=header.number("prscale", 1),
        word_penalty=_word_penalty(header, writer, base, unit),
        posterior=max(header.number("amscale", 0), 0) or None,
    )


def _word_penalty(header: Header, writer: Writer, base: float, unit: float) -> float:
    """HTK's is a natural log under any base. SRILM's is in the base, and Sphinx-3's no log."""
    penalty = header.number("wdpenalty", 0)
    if penalty > 0 and (writer is Writer.SPHINX3 or (base == 0 and writer is Writer.SRILM)):
        return math.log(penalty)
    return penalty if writer is Writer.HTK else penalty * unit


def _loose(draft: Lattice, having: Ints, lacking: Ints) -> Ints:
    """Return the nodes that are among `having` but not among `lacking`."""
    if not len(nodes := topology.difference(having, lacking, draft.n_nodes)):
        raise RescoreError(CYCLE)
    return nodes


def _start(draft: Lattice) -> int:
    """Of the nodes that no link enters, the first in time starts the lattice. The rest dangle."""
    if len(sources := _loose(draft, draft.source, draft.target)) == 1:
        return int(sources[0])
    times = np.nan_to_num(draft.times[sources])
    if (times == times.min()).sum() > 1:
        raise RescoreError("several nodes could be the start; name one in the header with start=")
    return int(sources[times.argmin()])


def _with_end(draft: Lattice) -> tuple[Lattice, int]:
    """Join the nodes that no link leaves and that end the utterance. The rest dangle."""
    sinks = _loose(draft, draft.target, draft.source)
    if len(sinks) > 1:
        closing = np.array([is_sentence_end(word) for word in draft.vocabulary])[draft.word]
        if len(closed := np.intersect1d(sinks, draft.target[closing])):
            sinks = closed
        times = np.nan_to_num(draft.times[sinks])
        sinks = sinks[times == times.max()]
    if len(sinks) == 1:
        return draft, int(sinks[0])
    return draft.with_arcs(sinks, NULL, draft.times[sinks[0]]), draft.n_nodes


def _timed(lattice: Lattice) -> Lattice:
    """The start may leave its time out. If another node does, the lattice has no times."""
    if not math.isnan(np.add.reduce(lattice.times)):
        return lattice
    missing = np.isnan(lattice.times)
    return replace(lattice, times=np.where(missing | missing[1:].any(), 0, lattice.times))
