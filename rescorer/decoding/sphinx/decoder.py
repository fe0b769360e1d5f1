"""What both of PocketSphinx's searches need: settings, words, and the lattice that comes out."""

import math
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pocketsphinx import Config, Decoder

from rescorer.core.arrays import Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.core.phones import is_silence
from rescorer.core.words import is_marker, without_variant
from rescorer.features.frames import to_seconds
from rescorer.formats.dictionary import Dictionary
from rescorer.formats.slf.sphinx import LM_SCALE, WORD_PENALTY
from rescorer.lattice.graph import NULL, Lattice, Scales

RATE = 16_000
SCALES = Scales(lm=LM_SCALE, word_penalty=WORD_PENALTY)
#: The decoder's main beam, 1e-48, as a natural log. Its other beams change in proportion.
BEAM = 48 * math.log(10)
START, END = "<s>", "</s>"

_BEAMS = ("beam", "wbeam", "pbeam", "lpbeam", "lponlybeam", "fwdflatbeam", "fwdflatwbeam")
_LOG_UNIT = math.log(1.0001)
_SENTENCE_MARKERS = {START: "!SENT_START", END: "!SENT_END"}


@dataclass(frozen=True)
class WordGraph:
    """A lattice in Sphinx's own form, which holds more than the SLF that it writes.

    A node is a word that begins at frame `start`, and its edges hold its score up to the next
    word. `state` is a grammar's state after the word, or -1.
    """

    frames: int
    initial: int
    final: int
    words: list[str]
    variant: Ints
    start: Ints
    last_end: Ints
    state: Ints
    source: Ints
    target: Ints
    acoustic: Floats

    @classmethod
    def parse(cls, text: str) -> WordGraph:
        head, _, edges = text.partition("\nEdges (FROM-NODEID TO-NODEID ASCORE)\n")
        lines = [line.split(" ") for line in head.split("\n") if not line.startswith("#")]
        facts = {line[0]: int(line[1]) for line in lines if len(line) == 2}
        nodes = [line for line in lines if line[-2] == ";"]
        words = [without_variant(node[1]) for node in nodes]
        variant = [int(n[1][len(word) + 1 : -1] or 1) for n, word in zip(nodes, words, strict=True)]
        start, last_end, state = np.array([(n[2], n[4], n[6]) for n in nodes], np.int64).T
        source, target, score = np.array(edges.split()[:-1], np.int64).reshape(-1, 3).T
        return cls(
            facts["Frames"], facts["Initial"], facts["Final"], words, np.array(variant),
            start, last_end, state, source, target, _LOG_UNIT * score,
        )  # fmt: skip

    def draft(self, name: str, words: Sequence[str], end: int, scales: Scales) -> Lattice:
        """Put the nodes' `words` on their edges. One more arc, the last, holds that of `end`."""
        labels = [_SENTENCE_MARKERS.get(w, NULL) if is_marker(w) else w for w in words]
        vocabulary, word = np.unique(labels, return_inverse=True)
        source = np.append(self.source, end)
        return Lattice(
            name=name,
            times=to_seconds(np.append(self.start, self.frames)),
            source=source,
            target=np.append(self.target, len(words)),
            word=word[source],
            variant=self.variant[source],
            vocabulary=tuple(vocabulary.tolist()),
            scores={"acoustic": np.append(self.acoustic, 0.0)},
            scales=scales,
            open_ended=True,
        )


def lm_weight(scales: Scales) -> float:
    """The weight of the LM where that of the acoustics is 1, as it is in the decoder."""
    if min(scales.lm, scales.acoustic) <= 0:
        raise RescoreError("PocketSphinx needs an LM scale and an acoustic scale above 0")
    return scales.lm / scales.acoustic


def probability(log: float) -> float:
    """Return exp(log), within what the decoder's single precision holds."""
    return math.exp(min(max(log, -80), 80))


def new_decoder(beam: float, **settings: object) -> Decoder:
    defaults = Config()
    beams = {name: max(defaults[name] ** (beam / BEAM), 1e-300) for name in _BEAMS}
    return Decoder(loglevel="FATAL", **beams, **settings)


def add_words(decoder: Decoder, dictionary: Dictionary, words: Mapping[str, str]) -> None:
    """Add words to the decoder, each under the key that its search uses."""
    for token, word in words.items():
        for variant, phones in enumerate(dictionary[word], 1):
            labels = " ".join("SIL" if is_silence(phone) else phone.upper() for phone in phones)
            try:
                decoder.add_word(token + f"({variant})" * (variant > 1), labels, False)
            except RuntimeError:
                raise RescoreError(
                    f"{word} is pronounced {labels}, but PocketSphinx has only the CMU phones; "
                    "give a dictionary in those, or use --engine builtin with your own model"
                ) from None


def search(decoder: Decoder, samples: Floats) -> WordGraph | None:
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
        return WordGraph.parse(path.read_text("utf-8"))
