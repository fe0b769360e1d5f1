"""Opening a language model, whatever its format."""

import os
from pathlib import Path

from rescorer.core.errors import RescoreError
from rescorer.formats.dictionary import ENGLISH, pocketsphinx_file
from rescorer.formats.files import Content, PathLike, reading, remembering
from rescorer.formats.lm import arpa, trie
from rescorer.lattice.ngram import NGramModel


def read_lm(path: PathLike) -> NGramModel:
    """Read ARPA, plain or gzipped, or a PocketSphinx binary model. `en-us` is the stock one."""
    return _read(lm_file(path))


def lm_file(path: PathLike) -> PathLike:
    """Return the file that a model's name stands for."""
    is_own = os.fspath(path) == ENGLISH and not Path(path).is_file()
    return pocketsphinx_file("en-us.lm.bin") if is_own else path


@remembering
def _read(path: PathLike) -> NGramModel:
    try:
        with reading(path) as stream:
            content = Content(stream, path)
            if b"Darpa Trigram LM" in content.data[:32]:
                raise RescoreError(
                    "is in Sphinx's old DMP format; convert it with pocketsphinx_lm_convert"
                )
            is_binary = content.data.startswith(trie.MAGIC)
            return trie.parse(content.whole()) if is_binary else arpa.parse(content)
    except RescoreError as error:
        raise error.within(path) from None
