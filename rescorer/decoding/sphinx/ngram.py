"""PocketSphinx's search with an n-gram model."""

import os
import tempfile
from pathlib import Path

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.core.words import is_marker
from rescorer.decoding.sphinx import decoder
from rescorer.formats.dictionary import ENGLISH, Dictionary
from rescorer.formats.files import PathLike, read_bytes
from rescorer.formats.lm import arpa, trie
from rescorer.formats.lm.reader import lm_file, read_lm
from rescorer.formats.slf.sphinx import restarts
from rescorer.lattice.expansion import apply_lm
from rescorer.lattice.graph import Lattice, Scales


class NGramSearch:
    """Recognizes the model's words that `dictionary` has. Without one, `lm` must be `en-us`.

    That model is nobody's choice of words, so with it all of the dictionary's are recognized.
    """

    def __init__(
        self, lm: PathLike, dictionary: Dictionary | None, scales: Scales, beam: float
    ) -> None:
        self.scales, self._lm = scales, read_lm(lm)
        if dictionary is None:
            self.decoder = decoder.new_decoder(scales, beam)
            return
        self.decoder = decoder.new_decoder(scales, beam, lm=None, dict=None)
        words = dict.fromkeys(w for w in self._lm.words if w in dictionary and not is_marker(w))
        listed = dictionary.entries() if os.fspath(lm) == ENGLISH else ()
        absent = (entry.word for entry in listed if self._lm.index(entry.word) is None)
        others = list(dict.fromkeys(word for word in absent if not is_marker(word)))
        if not (words or others):
            raise RescoreError("none of its words has a pronunciation; give them with --dict", lm)
        decoder.add_words(self.decoder, dictionary, words)
        self._load(lm)
        decoder.add_words(self.decoder, dictionary, others, to_lm=True)

    def decode(self, samples: Floats, name: str) -> Lattice | None:
        """Return None if the audio is too short to hold a path."""
        if (lattice := decoder.search(self.decoder, samples, name, self.scales)) is None:
            return None
        if (keep := lattice.connected(~restarts(lattice))).any():
            lattice = lattice.select(keep)
        return apply_lm(lattice, self._lm)

    def _load(self, lm: PathLike) -> None:
        """The decoder reads the model from a plain copy, since it knows no other dialect."""
        data = read_bytes(lm_file(lm))
        if not data.startswith(trie.MAGIC):
            data = arpa.standard_text(data).encode()
        with tempfile.TemporaryDirectory() as folder:
            (plain := Path(folder, "lm")).write_bytes(data)
            try:
                self.decoder.add_lm_file("task", str(plain))
            except RuntimeError:
                problem = "PocketSphinx cannot use this model; give one of up to 5-grams, with </s>"
                raise RescoreError(problem, lm) from None
        self.decoder.activate_search("task")
