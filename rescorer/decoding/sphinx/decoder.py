"""PocketSphinx's decoder: its settings, its words, and the lattice that comes out."""

import math
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from pocketsphinx import Config, Decoder

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.core.phones import is_silence
from rescorer.core.words import is_marker, without_variant
from rescorer.features.frames import to_seconds
from rescorer.formats.dictionary import Dictionary
from rescorer.formats.slf.sphinx import LM_SCALE, WORD_PENALTY
from rescorer.lattice.graph import NULL, Lattice, Scales, connect
from rescorer.lattice.ngram import END, START

RATE = 16_000
SCALES = Scales(lm=LM_SCALE, word_penalty=WORD_PENALTY)
#: The decoder's main beam, 1e-48, as a natural log. Its other beams change in proportion.
BEAM = 48 * math.log(10)

_BEAMS = ("beam", "wbeam", "pbeam", "lpbeam", "lponlybeam", "fwdflatbeam", "fwdflatwbeam")
_LOG_UNIT = math.log(1.0001)
_SENTENCE_MARKERS = {START: "!SENT_START", END: "!SENT_END"}


def new_decoder(scales: Scales, beam: float, **settings: object) -> Decoder:
    """Each of the three passes has an LM weight and beams, and they keep their ratios."""
    if min(scales.lm, scales.acoustic) <= 0:
        raise RescoreError("PocketSphinx needs an LM scale and an acoustic scale above 0")
    defaults = Config()
    share = scales.lm / scales.acoustic / defaults["bestpathlw"]  # Its acoustic scale is 1.
    weights = {name: share * defaults[name] for name in ("lw", "fwdflatlw", "bestpathlw")}
    penalty = scales.word_penalty / scales.acoustic * defaults["lw"] / defaults["bestpathlw"]
    wip = math.exp(min(max(penalty, -80), 80))  # What its single precision holds.
    beams = {name: max(defaults[name] ** (beam / BEAM), 1e-300) for name in _BEAMS}
    return Decoder(loglevel="FATAL", wip=wip, **weights, **beams, **settings)


def add_words(
    decoder: Decoder, dictionary: Dictionary, words: Iterable[str], to_lm: bool = False
) -> None:
    """Add every pronunciation of the words to the decoder, and `to_lm` to its present search."""
    words = list(words)
    for word in words:
        for variant, phones in enumerate(dictionary[word], 1):
            labels = " ".join("SIL" if is_silence(phone) else phone.upper() for phone in phones)
            try:
                decoder.add_word(
                    word + f"({variant})" * (variant > 1), labels, to_lm and word == words[-1]
                )
            except RuntimeError:
                raise RescoreError(
                    f"{word} is pronounced {labels}, but PocketSphinx has only the CMU phones; "
                    "give a dictionary in those, or use --engine builtin with your own model"
                ) from None


def search(decoder: Decoder, samples: Floats, name: str, scales: Scales) -> Lattice | None:
    """Decode one utterance. None if no path came through."""
    peak = max(float(np.abs(samples).max()), 1.0)
    decoder.reinit_feat()  # Forgets the last recording's noise, so that order does not matter.
    decoder.start_utt()
    decoder.process_raw(np.rint(samples * (32767 / peak)).astype(np.int16).tobytes(), full_utt=True)
    decoder.end_utt()
    if (lattice := decoder.get_lattice()) is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        lattice.write(str(path := Path(folder, "lattice")))
        return _parse(path.read_text("utf-8"), name, scales)


def _parse(text: str, name: str, scales: Scales) -> Lattice:
    """Read a lattice in Sphinx's own form, which holds more than the SLF that it writes.

    A node is a word with its first frame, and its edges hold its score up to the next word. The
    words move onto their edges, and one more arc, the last, holds that of the final node.
    """
    head, _, edges = text.partition("\nEdges (FROM-NODEID TO-NODEID ASCORE)\n")
    lines = [line.split(" ") for line in head.split("\n") if not line.startswith("#")]
    facts = {line[0]: int(line[1]) for line in lines if len(line) == 2}
    nodes = [line for line in lines if line[-2] == ";"]
    words = [without_variant(node[1]) for node in nodes]
    variant = [int(n[1][len(word) + 1 : -1] or 1) for n, word in zip(nodes, words, strict=True)]
    labels = [_SENTENCE_MARKERS.get(w, NULL) if is_marker(w) else w for w in words]
    vocabulary, word = np.unique(labels, return_inverse=True)
    source, target, score = np.array(edges.split()[:-1], np.int64).reshape(-1, 3).T
    source = np.append(source, facts["Final"])
    draft = Lattice(
        name=name,
        times=to_seconds([*(int(node[2]) for node in nodes), facts["Frames"]]),
        source=source,
        target=np.append(target, len(nodes)),
        word=word[source],
        variant=np.array(variant)[source],
        vocabulary=tuple(vocabulary.tolist()),
        scores={"acoustic": np.append(_LOG_UNIT * score, 0.0)},
        scales=scales,
        open_ended=True,
    )
    return connect(draft, facts["Initial"])
