"""Pronunciation dictionaries of HTK, Sphinx and Kaldi, and PocketSphinx's English one."""

import bisect
import importlib.util
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from rescorer.core.collector import collector_paused
from rescorer.core.dictionary import Dictionary, Entry, headword
from rescorer.core.errors import RescoreError
from rescorer.core.phone_sets import PhoneSet, phone_names
from rescorer.core.phones import ARPABET, SILENCE_LABEL, is_silence
from rescorer.core.spelling import Spelling
from rescorer.core.words import fold, is_marker, without_variant
from rescorer.formats.files import PathLike, read_text
from rescorer.formats.htk_strings import unescape

#: Stands for PocketSphinx's English dictionary where a file's name is expected.
ENGLISH = "en-us"
MAX_PHONES = 1000

_MOST_LOOK_UPS = 5000  # Beyond this, one pass over the file is quicker.
_HEAD = re.compile(r'"((?:\\.|[^"\\])+)"(?=\s|$)|((?:\\.|\S)+)')
# Where every line has a tab, that ends the word, which may then hold spaces.
_UNTABBED = re.compile(r"^ *[^\s#;][^\t\n]*$", re.MULTILINE)
_TABBED_HEAD = re.compile(r'[^\s"]+(?: [^\s\[\d.]\S*)+(?=\t)')
_DECIMAL = re.compile(r"[-+]?(\d+\.\d*|\.\d+|\d+(?=e))(e[-+]?\d+)?", re.IGNORECASE)
_OUTPUT = re.compile(r"\s*\[([^\]]*)\](?=\s+[^\s#])|\s*\[()\]")
_SYNTAX = re.compile(r'["#;\[\\\t]')  # A line without these is just its fields.
_SIGN_WORD = re.compile(r"#\w+-\w")
# Dictionaries of all English list the name Sil. That does not make a recognizer's `sil` a word.
_SIL, _GENERAL_SIZE = ("sil", ("s", "ih", "l")), 100_000


class _Line(NamedTuple):
    """`head` is the word with its variant number, and `fields` are its figures and phones.

    A line that is `hashed` starts with `#`, and may be a comment.
    """

    number: int
    head: str
    output: str | None
    fields: list[str]
    hashed: bool


def read_dictionary(
    path: PathLike, words: Iterable[str] | None = None, phones: Iterable[str] = ()
) -> Dictionary:
    """Read a dictionary file, or the English one for `en-us`. See `parse_dictionary`."""
    return open_dictionary(path, phones)(words)


def open_dictionary(
    path: PathLike, phones: Iterable[str] = ()
) -> Callable[[Iterable[str] | None], Dictionary]:
    """Read a file once, and return a function that gives its entries of some words."""
    if os.fspath(path) == ENGLISH and not Path(path).is_file():
        return english_dictionary
    file = _File(read_text(path), path, phones)
    if not any(file.labels):
        file.look_up()  # Where a line has a fault, that says more.
        raise RescoreError("holds no pronunciations; expected lines of WORD PHONE PHONE ...", path)
    return file.look_up


def parse_dictionary(
    text: str,
    path: PathLike | None = None,
    words: Iterable[str] | None = None,
    phones: Iterable[str] = (),
) -> Dictionary:
    """Parse lines of `WORD [output] probability phone ...`, the middle two optional.

    If given, only `words` are kept, and the phones take the names that they have among `phones`.
    Pauses at the ends of a spoken word, such as HTK's `sp`, are dropped: aligners add their own.

    >>> parse_dictionary("READ R IY1 D\\nREAD(2) R EH1 D sp")["Read"]
    (('r', 'iy', 'd'), ('r', 'eh', 'd'))
    """
    return _File(text, path, phones).look_up(words)


class _File:
    """A dictionary's lines, and the conventions that all of them together show."""

    @collector_paused()
    def __init__(self, text: str, path: PathLike | None, phones: Iterable[str]) -> None:
        if "\0" in text:
            raise RescoreError("is binary data; give the dictionary as text", path)
        self._path = path
        self._lines = _without_comments(list(_lines(text, path)), "\n;;" in f"\n{text}")
        one_is_figure = _is_one_a_probability(self._lines)
        self.labels = [_phone_labels(line.fields, one_is_figure) for line in self._lines]
        self._names = PhoneSet(phones).adopt(phone_names(self.labels))

    @collector_paused()
    def look_up(self, words: Iterable[str] | None = None) -> Dictionary:
        wanted = None if words is None else set(map(headword, words))
        numbered = [
            self._numbered(line, labels)
            for line, labels in zip(self._lines, self.labels, strict=True)
            if wanted is None or headword(line.head) in wanted
        ]
        numbered.sort(key=itemgetter(0))
        entries = [entry for _, entry in numbered if entry.phones]
        is_general = len(self._lines) > _GENERAL_SIZE
        return Dictionary(_without_sil(entries) if is_general else entries, self._spelling)

    @cached_property
    def _spelling(self) -> Spelling:
        return Spelling.of([line.head for line in self._lines])

    def _numbered(self, line: _Line, labels: Sequence[str]) -> tuple[int, Entry]:
        try:
            entry = _entry(line, tuple(map(self._names.__getitem__, labels)))
        except ValueError as error:
            problem = f"{error}; correct or remove the line"
            raise RescoreError(problem, self._path, line.number) from None
        return int(line.head[len(entry.word) + 1 : -1] or 0), entry


def format_dictionary(dictionary: Dictionary) -> str:
    """Return text in HTK's format, which `parse_dictionary` reads back in the same phones."""
    return "".join(map(_format_entry, dictionary.entries()))


def lines_by_word(dictionary: Dictionary) -> dict[str, str]:
    """Return a dictionary as a `StoredDictionary` holds it."""
    lines: dict[str, str] = {}
    for entry in dictionary.entries():
        lines[headword(entry.word)] = lines.get(headword(entry.word), "") + _format_entry(entry)
    return lines


class StoredDictionary:
    """Each word's lines of an HTK dictionary in a known phone set. They are parsed on demand."""

    def __init__(self, lines: Mapping[str, str], phones: Collection[str]) -> None:
        self._phones = phones
        self._lines: dict[str, str] = {}
        for word, text in lines.items():
            self._lines[headword(word)] = self._lines.get(headword(word), "") + text

    def look_up(self, words: Iterable[str]) -> Dictionary:
        """Return the part of the dictionary that has these words."""
        text = "".join(self._lines.get(key, "") for key in dict.fromkeys(map(headword, words)))
        return Dictionary(parse_dictionary(text, phones=self._phones).entries(), self._spelling)

    @cached_property
    def _spelling(self) -> Spelling:
        return Spelling.of([text.partition(" ")[0] for text in self._lines.values()])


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
    entries = parse_dictionary("".join(lines), phones=ARPABET).entries()
    return Dictionary(_without_sil(entries), Spelling())


@cache
def _english_text() -> str:
    return read_text(pocketsphinx_file("cmudict-en-us.dict")).strip() + "\n"


def _lines(text: str, path: PathLike | None) -> Iterator[_Line]:
    tabbed = "\t" in text and not _UNTABBED.search(text)
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line and not _SYNTAX.search(line):
            word, *fields = line.split()
            yield _Line(number, word, None, fields, False)
            continue
        head = (tabbed and _TABBED_HEAD.match(line)) or _HEAD.match(line)
        if not head or line.startswith((";;", "##")) or head[0] == "#":
            continue
        output, rest = None, line[head.end() :]
        if "[" in rest and (symbol := _OUTPUT.match(rest)):
            output, rest = symbol[1] or "", rest[symbol.end() :]
        fields = (re.split(r"\s#", rest)[0] if "#" in rest else rest).split()
        try:
            word = unescape(head[head.lastindex or 0])
        except UnicodeDecodeError:
            problem = "the octal escapes are not UTF-8; convert the words to UTF-8"
            raise RescoreError(problem, path, number) from None
        yield _Line(number, word, output, fields, line.startswith("#"))


def _without_comments(lines: list[_Line], has_other_comments: bool) -> list[_Line]:
    """`#SHARP-SIGN SH AA1 ...` is an entry. `#YES Y EH S` is one only beside `;;` comments."""
    if not any(line.hashed for line in lines):
        return lines
    known = set(chain.from_iterable(line.fields for line in lines if not line.hashed))

    def is_entry(line: _Line) -> bool:
        are_phones = all(f in known or f.lower().rstrip("012") in ARPABET for f in line.fields)
        is_word = has_other_comments or _SIGN_WORD.match(line.head)
        return bool(line.fields and are_phones and is_word)

    return [line for line in lines if not line.hashed or is_entry(line)]


def _is_one_a_probability(lines: Sequence[_Line]) -> bool:
    """A `1` after a word is SAMPA's vowel, unless all words have a probability, or some do and no
    pronunciation has a 1 further on."""
    if not any(line.fields[0] == "1" for line in lines if line.fields):
        return False
    spoken = [line.fields for line in lines if line.fields and not is_marker(line.head)]
    return all(fields[0] == "1" or _is_decimal(fields[0]) for fields in spoken) or (
        any(_is_decimal(fields[0]) for fields in spoken)
        and not any("1" in _phone_labels(fields, True) for fields in spoken)
    )


def _phone_labels(fields: list[str], one_is_figure: bool) -> list[str]:
    """Skip the probability, and the three figures for silence that Kaldi may add to it."""
    if not fields or not (_is_decimal(fields[0]) or (one_is_figure and fields[0] == "1")):
        return fields
    return fields[4 if len(fields) > 4 and _is_decimal(fields[1]) else 1 :]


@lru_cache(maxsize=1 << 10)
def _is_decimal(field: str) -> bool:
    return _DECIMAL.fullmatch(field) is not None


def _entry(line: _Line, phones: tuple[str, ...]) -> Entry:
    word = without_variant(line.head)
    probability = float(line.fields[0]) if len(line.fields) > len(phones) else 1.0
    if not 0 < probability <= 1:
        raise ValueError(f"{word} has the probability {line.fields[0]}, which is not in (0, 1]")
    if not phones and not is_marker(word):
        if line.output is None:
            raise ValueError(f"{word} has no phones")
        phones = (SILENCE_LABEL,)
    if len(phones) > MAX_PHONES:
        raise ValueError(f"{word} has more phones than the limit of {MAX_PHONES}")
    if any(map(is_silence, phones)) and not all(map(is_silence, phones)):
        spoken = [place for place, phone in enumerate(phones) if not is_silence(phone)]
        phones = phones[spoken[0] : spoken[-1] + 1]
    if any(map(_is_no_phone, phones)):
        raise ValueError(f"{word} has a number, a comment or a bracket among its phones")
    return Entry(word, phones, probability, line.output)


@lru_cache(maxsize=1 << 10)
def _is_no_phone(label: str) -> bool:
    return label.startswith(("#", "[")) or _is_decimal(label)


def _without_sil(entries: Iterable[Entry]) -> Iterator[Entry]:
    return (e for e in entries if e.phones != _SIL[1] or fold(e.word) != _SIL[0])


def _format_entry(entry: Entry) -> str:
    fields = [re.sub(r"""^['"#;]|[\\\s]""", r"\\\g<0>", entry.word)]
    fields += [] if entry.output is None else [f"[{entry.output}]"]
    if entry.probability != 1 or entry.phones[:1] == ("1",):
        fields.append(repr(float(entry.probability)))
    return " ".join([*fields, *entry.phones]) + "\n"
