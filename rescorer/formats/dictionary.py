"""Pronunciation dictionaries of HTK, Sphinx and Kaldi, and PocketSphinx's English one."""

import bisect
import importlib.util
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from rescorer.core.errors import RescoreError
from rescorer.core.phones import base_phone, is_silence
from rescorer.core.words import fold, is_marker, without_variant
from rescorer.formats.files import PathLike, read_text
from rescorer.formats.htk_strings import unescape

type Pronunciation = tuple[str, ...]

#: Stands for PocketSphinx's English dictionary where a file's name is expected.
ENGLISH = "en-us"
MAX_PHONES = 1000

_MOST_LOOK_UPS = 5000  # Beyond this, one pass over the file is quicker.
_HEAD = re.compile(r'"((?:\\.|[^"\\])+)"(?=\s|$)|((?:\\.|\S)+)')
# Where every line has a tab, that ends the word, which may then hold spaces.
_UNTABBED = re.compile(r"^ *[^\s#;][^\t\n]*$", re.MULTILINE)
_TABBED_HEAD = re.compile(r'[^\s"]+(?: [^\s\[\d.]\S*)+(?=\t)')
_NUMBER = re.compile(r"[-+]?(\d+\.\d*|\.\d+|\d+(?=e)|[01]$)(e[-+]?\d+)?", re.IGNORECASE)
_OUTPUT = re.compile(r"\s*\[([^\]]*)\](?=\s+[^\s#])|\s*\[()\]")


class Entry(NamedTuple):
    """One pronunciation. `output` is what a recognizer prints for the word: "" is nothing."""

    word: str
    phones: Pronunciation
    probability: float = 1.0
    output: str | None = None


class Dictionary(Mapping[str, tuple[Pronunciation, ...]]):
    """Each word's pronunciations, in the order in which lattices number them.

    Keys are folded words, and any spelling finds its word. Phones are `base_phone`s.

    >>> parse_dictionary("READ R IY1 D\\nREAD(2) R EH1 D sp")["Read"]
    (('r', 'iy', 'd'), ('r', 'eh', 'd'))
    """

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._entries: dict[str, list[Entry]] = {}
        for entry in entries:
            self._entries.setdefault(fold(entry.word), []).append(entry)

    def __getitem__(self, word: str) -> tuple[Pronunciation, ...]:
        return tuple(entry.phones for entry in self._entries[fold(word)])

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def entries(self, words: Iterable[str] | None = None) -> list[Entry]:
        """Return the entries of all words, or of those among `words` that are known."""
        keys = self._entries if words is None else dict.fromkeys(map(fold, words))
        return [entry for key in keys for entry in self._entries.get(key, ())]

    @cached_property
    def phones(self) -> frozenset[str]:
        """All the speech phones in use."""
        used = {phone for entry in self.entries() for phone in entry.phones}
        return frozenset(phone for phone in used if not is_silence(phone))

    def extended(self, other: Dictionary) -> Dictionary:
        """Add the words that only `other` has."""
        return Dictionary(
            self.entries() + other.entries(w for w in other if w not in self._entries)
        )

    def within(self, phones: Iterable[str]) -> Dictionary:
        """Keep the pronunciations whose speech phones are all among `phones`."""
        foreign = self.phones.difference(phones)
        return Dictionary(entry for entry in self.entries() if foreign.isdisjoint(entry.phones))


def read_dictionary(path: PathLike, words: Iterable[str] | None = None) -> Dictionary:
    """Read a dictionary file, or the English one for `en-us`; if given, only `words` of it."""
    if os.fspath(path) == ENGLISH and not Path(path).is_file():
        return english_dictionary(words)
    dictionary = parse_dictionary(read_text(path), path, words)
    if not dictionary and words is None:
        raise RescoreError("holds no pronunciations; expected lines of WORD PHONE PHONE ...", path)
    return dictionary


def parse_dictionary(
    text: str, path: PathLike | None = None, words: Iterable[str] | None = None
) -> Dictionary:
    """Parse lines of `WORD [output] probability phone ...`, the middle two optional.

    Pauses at the ends of a spoken word, such as HTK's `sp`, are dropped: aligners add their own.
    """
    if "\0" in text:
        raise RescoreError("is binary data or UTF-16; save the dictionary as UTF-8 text", path)
    wanted = None if words is None else set(map(fold, words))
    numbered, tabbed = [], "\t" in text and not _UNTABBED.search(text)
    for number, line in enumerate(text.splitlines(), 1):
        line = line.strip()
        head = (tabbed and _TABBED_HEAD.match(line)) or _HEAD.match(line)
        if not head or line.startswith((";;", "#")):
            continue
        try:
            spelling = unescape(head[head.lastindex or 0])
            word = without_variant(spelling)
            if wanted is None or fold(word) in wanted:
                variant = int(spelling[len(word) + 1 : -1] or 0)
                numbered.append((variant, _entry(word, line[head.end() :])))
        except ValueError as error:
            raise RescoreError(f"{error}; correct or remove the line", path, number) from None
    numbered.sort(key=lambda pair: pair[0])
    return Dictionary(entry for _, entry in numbered if entry.phones)


def format_dictionary(dictionary: Dictionary) -> str:
    """Return text in HTK's format, which `parse_dictionary` reads back as the same dictionary."""
    lines = []
    for word, phones, probability, output in dictionary.entries():
        fields = [re.sub(r"""^['"#;]|[\\\s]""", r"\\\g<0>", word)]
        fields += [] if output is None else [f"[{output}]"]
        fields += [] if probability == 1 else [repr(probability)]
        lines.append(" ".join([*fields, *phones]) + "\n")
    return "".join(lines)


def pocketsphinx_file(name: str) -> Path:
    """Return a file of PocketSphinx's English model, without importing the recognizer."""
    package = importlib.util.find_spec("pocketsphinx")
    if package is None or package.origin is None:
        raise RescoreError("the English model is missing; run `pip install pocketsphinx`")
    return Path(package.origin).parent / "model" / ENGLISH / name


def english_dictionary(words: Iterable[str] | None = None) -> Dictionary:
    """Return the CMU dictionary that PocketSphinx installs; or just `words`, in milliseconds."""
    text = _english_text()
    wanted = None if words is None else dict.fromkeys(map(fold, words))
    if wanted is None or len(wanted) > _MOST_LOOK_UPS:
        return parse_dictionary(text, words=wanted)

    def word_at(offset: int) -> str:
        start = text.rfind("\n", 0, offset) + 1
        return without_variant(text[start : text.index(" ", start)])

    lines = []
    for word in wanted:  # The file is sorted by word.
        first = last = bisect.bisect_left(range(len(text)), word, key=word_at)
        while last < len(text) and word_at(last) == word:
            last = text.index("\n", last) + 1
        lines.append(text[first:last])
    return parse_dictionary("".join(lines))


@cache
def _english_text() -> str:
    return read_text(pocketsphinx_file("cmudict-en-us.dict")).strip() + "\n"


def _entry(word: str, rest: str) -> Entry:
    """Parse what follows the word. Kaldi may add three figures for silence to the probability."""
    output = None
    if symbol := _OUTPUT.match(rest):
        output, rest = symbol[1] or "", rest[symbol.end() :]
    fields = (re.split(r"\s#", rest)[0] if "#" in rest else rest).split()
    figures = len(list(takewhile(_NUMBER.fullmatch, fields)))
    probability = float(fields[0]) if figures else 1.0
    if not 0 < probability <= 1:
        raise ValueError(f"{word} has the probability {fields[0]}, which is not in (0, 1]")
    phones = tuple(map(base_phone, fields[figures:]))
    if not phones and output is None and not is_marker(word):
        raise ValueError(f"{word} has no phones")
    if len(phones) > MAX_PHONES:
        raise ValueError(f"{word} has more phones than the limit of {MAX_PHONES}")
    if spoken := [place for place, phone in enumerate(phones) if not is_silence(phone)]:
        phones = phones[spoken[0] : spoken[-1] + 1]
    if phones and (_NUMBER.fullmatch(phones[0]) or any(p.startswith(("#", "[")) for p in phones)):
        raise ValueError(f"{word} has a number, a comment or a bracket among its phones")
    return Entry(word, phones, probability, output)
