"""Opening a language model, whatever its format."""

import os
from functools import lru_cache
from pathlib import Path

from rescorer.core.errors import RescoreError
from rescorer.formats.dictionary import ENGLISH, pocketsphinx_file
from rescorer.formats.files import PathLike, read_bytes
from rescorer.formats.ledger import note_input
from rescorer.formats.lm import arpa, trie
from rescorer.lattice.ngram import NGramModel


def read_lm(path: PathLike) -> NGramModel:
    """Read ARPA, plain or gzipped, or a PocketSphinx binary model. `en-us` is PocketSphinx's own.

    The last two are remembered while their files stay the same, so every job of a batch may ask.
    """
    note_input(path := lm_file(path))  # A remembered model is not opened again.
    try:
        status = Path(path).stat()
    except OSError as error:
        raise RescoreError(f"cannot be read: {error.strerror}", path) from None
    return _read(os.fspath(path), (status.st_ino, status.st_size, status.st_mtime_ns))


def lm_file(path: PathLike) -> PathLike:
    """Return the file that a model's name stands for."""
    is_own = os.fspath(path) == ENGLISH and not Path(path).is_file()
    return pocketsphinx_file("en-us.lm.bin") if is_own else path


@lru_cache(maxsize=2)
def _read(path: str, version: tuple[int, ...]) -> NGramModel:
    data = read_bytes(path)
    try:
        if b"Darpa Trigram LM" in data[:32]:
            raise RescoreError(
                "is in Sphinx's old DMP format; convert it with pocketsphinx_lm_convert"
            )
        return trie.parse(data) if data.startswith(trie.MAGIC) else arpa.parse(data)
    except RescoreError as error:
        raise error.within(path) from None
