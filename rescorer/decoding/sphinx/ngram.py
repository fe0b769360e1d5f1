"""PocketSphinx's search with an n-gram model."""

import os
import tempfile
from codecs import BOM_UTF8
from pathlib import Path

import numpy as np
from pocketsphinx import Config

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.core.words import is_marker
from rescorer.decoding.sphinx import decoder
from rescorer.formats.dictionary import ENGLISH, Dictionary, pocketsphinx_file
from rescorer.formats.files import PathLike, read_bytes
from rescorer.formats.lm import trie
from rescorer.formats.lm.reader import read_lm
from rescorer.lattice.expansion import apply_lm
from rescorer.lattice.graph import Lattice, Scales, connect


class NGramSearch:
    """Recognizes the model's words that `dictionary` has. Without one, `lm` must be `en-us`."""

    def __init__(
        self, lm: PathLike, dictionary: Dictionary | None, scales: Scales, beam: float
    ) -> None:
        self.scales, self._lm = scales, read_lm(lm)
        defaults = Config()  # Each of the three passes has a weight, and they keep their ratios.
        share = decoder.lm_weight(scales) / defaults["bestpathlw"]
        settings = {name: share * defaults[name] for name in ("lw", "fwdflatlw", "bestpathlw")}
        penalty = scales.word_penalty / scales.acoustic * defaults["lw"] / defaults["bestpathlw"]
        settings["wip"] = decoder.probability(penalty)
        if dictionary is None:
            self.decoder = decoder.new_decoder(beam, **settings)
            return
        self.decoder = decoder.new_decoder(beam, lm=None, dict=None, **settings)
        words = {w: w for w in self._lm.words if w in dictionary and not is_marker(w)}
        if not words:
            raise RescoreError("none of its words has a pronunciation; give them with --dict", lm)
        decoder.add_words(self.decoder, dictionary, words)
        self._load(lm)

    def decode(self, samples: Floats, name: str) -> Lattice | None:
        """Return None if the audio is too short to hold a path."""
        if (graph := decoder.search(self.decoder, samples)) is None:
            return None
        lattice = connect(graph.draft(name, graph.words, graph.final, self.scales), graph.initial)
        # The decoder lets a sentence start anywhere, at a cost that all but forbids it.
        restarts = (np.array(lattice.vocabulary) == "!SENT_START")[lattice.word] & (
            lattice.source > 0
        )
        if (keep := lattice.connected(~restarts)).any():
            lattice = lattice.select(keep)
        return apply_lm(lattice, self._lm)

    def _load(self, lm: PathLike) -> None:
        """The decoder reads the model from a plain copy, since it knows no BOM and no CRLF."""
        is_own = os.fspath(lm) == ENGLISH and not Path(lm).is_file()
        data = read_bytes(pocketsphinx_file("en-us.lm.bin") if is_own else lm)
        if not data.startswith(trie.MAGIC):
            data = data.removeprefix(BOM_UTF8).replace(b"\r", b"") + b"\n"
        with tempfile.TemporaryDirectory() as folder:
            (plain := Path(folder, "lm")).write_bytes(data)
            try:
                self.decoder.add_lm_file("task", str(plain))
            except RuntimeError:
                problem = "PocketSphinx cannot use this model; give one of up to 5-grams, with </s>"
                raise RescoreError(problem, lm) from None
        self.decoder.activate_search("task")
