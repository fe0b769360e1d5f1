"""Transcripts of one line an utterance: `words (name)` as in sclite and Sphinx, or `name words`."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from rescorer.core.alternatives import BEGIN, END, NULL_WORD, OR
from rescorer.core.errors import RescoreError
from rescorer.core.words import Word, bare_word
from rescorer.formats.files import PathLike
from rescorer.formats.mlf import TranscriptEntry
from rescorer.formats.names import utterance_name

_SCORED = re.compile(r"(.*\S)\s+(-?\d+)")
_NAME_SIGN = re.compile(r"[\d_]|\w[-./\\]\w")
_INDENTED_COMMENT = re.compile(r"\s+;;(?!.*\)\s*$)")
_ALTERNATION = re.compile(r"(?<!\S)\{[^}]*/")
_TOKEN = re.compile(r"\s*(?:(\{)|(\S+))")
_INNER_TOKEN = re.compile(r"\s*(?:([{/}])|([^\s{/}]+))")
_TAGS = {"{": BEGIN, "/": OR, "}": END}


def is_comment(line: str) -> bool:
    """As in NIST's formats. An indented line that ends in a name is an utterance."""
    return ";;" in line and (line.startswith(";;") or _INDENTED_COMMENT.match(line) is not None)


def is_trn(lines: Sequence[str]) -> bool:
    """Whether lines end in names. A last word such as `READ(2)` or a rare `(UH)` is none."""
    named = [
        cut == 0 or line[cut - 1].isspace() or not line[cut + 1 : -1].isdigit()
        for line in lines
        if (cut := _name_start(line)) >= 0
    ]
    return 2 * sum(named) >= len(lines)


def parse_trn(lines: Sequence[tuple[int, str]], path: PathLike) -> Iterator[TranscriptEntry]:
    """Read numbered lines of `words (name)`. A Sphinx decoder adds its score to the name."""
    rows = []
    for number, line in lines:
        if (cut := _name_start(line)) < 0 or not (name := line[cut + 1 : -1].strip()):
            if line.startswith("#"):
                continue
            raise RescoreError("the line does not end with (name); add it", path, number)
        rows.append((number, line[:cut], name))
    scored = all(_SCORED.fullmatch(name) for _, _, name in rows)
    scored = scored and any(name.split()[-1].startswith("-") for _, _, name in rows)
    for number, text, name in rows:
        name = name.rsplit(maxsplit=1)[0] if scored else name
        yield TranscriptEntry(utterance_name(name), _words(text, path, number), path, number)


def has_names(lines: Sequence[str], names: Collection[str]) -> bool:
    """Whether lines start with utterances' names, and are not plain sentences.

    A name is one of `names`, or has a digit or a separator, or a tab after it. A single letter is
    one, unless it is also used as a word.
    """
    rows = [line.split() for line in lines]
    words = {word.casefold() for row in rows for word in row[1:]}

    def is_name(first: str, line: str) -> bool:
        is_letter = len(first) == 1 and first.islower() and first not in words
        return bool(is_letter or _NAME_SIGN.search(first) or line.startswith(f"{first}\t"))

    known = set(map(str.casefold, names))
    return any(row[0].casefold() in known for row in rows) or (
        2 * sum(is_name(row[0], line) for row, line in zip(rows, lines, strict=True)) > len(rows)
    )


def has_distinct_names(lines: Sequence[str]) -> bool:
    """As `has_names`, where no name is known: none may recur, nor be a word, as a number may."""
    firsts = {line.split()[0] for line in lines}
    words = {word for line in lines for word in line.split()[1:]}
    return len(firsts) == len(lines) and firsts.isdisjoint(words) and has_names(lines, ())


def parse_sentences(lines: Sequence[tuple[int, str]], path: PathLike) -> Iterator[TranscriptEntry]:
    """Read numbered lines that have no names."""
    for number, line in lines:
        if not line.startswith("# "):
            yield TranscriptEntry(str(number), list(map(bare_word, line.split())), path, number)


def parse_keyed(lines: Sequence[tuple[int, str]], path: PathLike) -> Iterator[TranscriptEntry]:
    """Read numbered lines of `name words`: Kaldi's `text`, or LibriSpeech's `.trans.txt`."""
    for number, line in lines:
        if not line.startswith("#"):
            name, *text = line.split(maxsplit=1)
            yield TranscriptEntry(
                utterance_name(name), _words("".join(text), path, number), path, number
            )


def format_trn(name: str, words: Iterable[Word]) -> str:
    """Return an utterance's line."""
    line = " ".join([*(word.text for word in words), f"({name})\n"])
    return f" {line}" if is_comment(line) else line


def format_keyed(name: str, words: Iterable[Word]) -> str:
    """Return an utterance's line of Kaldi's `text`. A space in its name becomes `_`."""
    return " ".join(["_".join(name.split()), *(word.text for word in words)]) + "\n"


def _words(text: str, path: PathLike, number: int) -> list[Word]:
    """Braces are sclite's alternation where a slash follows. Else they are letters or phones."""
    if "{" not in text or not _ALTERNATION.search(text):
        return list(map(bare_word, text.split()))
    labels: list[str] = []
    depth = place = 0
    while token := (_INNER_TOKEN if depth else _TOKEN).match(text, place):
        sign, word = token.groups()
        labels += [_TAGS[sign]] if sign else [word] * (not depth or word != NULL_WORD)
        depth, place = depth + (sign == "{") - (sign == "}"), token.end()
    if depth:
        raise RescoreError("a { opens alternatives that no } closes; add it", path, number)
    return list(map(bare_word, labels))


def _name_start(line: str) -> int:
    """Find the bracket that the line's last character closes, or return -1."""
    if not line.endswith(")"):
        return -1
    start, unclosed = len(line), 0
    while (opening := line.rfind("(", 0, start)) >= 0:
        unclosed += line.count(")", opening, start) - 1
        if unclosed == 0:
            break
        start = opening
    return opening
