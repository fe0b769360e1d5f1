"""Kaldi's `words.txt`: the word that each number of a lattice stands for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rescorer.core.arrays import Ints
from rescorer.core.errors import RescoreError
from rescorer.core.words import is_marker
from rescorer.formats.files import PathLike, read_text, remembering
from rescorer.lattice.graph import NULL

MAX_SYMBOL = 50_000_000


@dataclass(frozen=True, eq=False)
class SymbolTable:
    """Number 0 is no word, whatever the file calls it."""

    words: Mapping[int, str]
    path: PathLike

    def spell(self, numbers: Iterable[int]) -> tuple[str, ...]:
        try:
            return tuple(map(self.words.__getitem__, numbers))
        except KeyError as missing:
            problem = f"word {missing} is not in {self.path}; give the graph's own as --words"
            raise RescoreError(problem) from None

    def numbers(self, words: Iterable[str]) -> Ints:
        """A marker that the table lacks is 0, and any other word -1."""
        return np.array([self._numbers.get(w, is_marker(w) - 1) for w in words], np.int32)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in self.words.items()}


@remembering
def read_symbols(path: PathLike) -> SymbolTable:
    """Read lines of `WORD NUMBER`."""
    words: dict[int, str] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        word, _, symbol = line.replace("\t", " ").strip(" \r").rpartition(" ")
        if not (word or symbol):
            continue
        if not (word and symbol.isdecimal() and len(symbol) < 10 and int(symbol) <= MAX_SYMBOL):
            problem = f"expected WORD NUMBER, up to {MAX_SYMBOL:,}, not {line[:60]!r}"
            raise RescoreError(f"{problem}; give Kaldi's words.txt", path, number)
        if words.setdefault(int(symbol), word.strip(" ")) != word.strip(" "):
            raise RescoreError(f"{symbol} stands for two words; keep one", path, number)
    return SymbolTable(words | {0: NULL}, path)
