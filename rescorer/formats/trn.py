"""Transcripts of one line an utterance: `words (name)` as in sclite and Sphinx, or `name words`."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rescorer.core.errors import RescoreError
from rescorer.core.words import Word, bare_word
from rescorer.formats.files import PathLike
from rescorer.formats.mlf import TranscriptEntry
from rescorer.formats.names import utterance_name

_SCORED = re.compile(r"(.*\S)\s+(-?\d+)")
_ALTERNATIVES = re.compile(r"(^|\s)\{\s")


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
        if "{" in line and _ALTERNATIVES.search(line):
            raise RescoreError(
                "alternatives in { } are not read; keep one, and give -e for the others",
                path,
                number,
            )
        rows.append((number, line[:cut], name))
    scored = all(_SCORED.fullmatch(name) for _, _, name in rows)
    scored = scored and any(name.split()[-1].startswith("-") for _, _, name in rows)
    for number, text, name in rows:
        name = name.rsplit(maxsplit=1)[0] if scored else name
        yield TranscriptEntry(utterance_name(name), _words(text), path, number)


def parse_keyed(lines: Sequence[tuple[int, str]], path: PathLike) -> Iterator[TranscriptEntry]:
    """Read numbered lines of `name words`: Kaldi's `text`, or LibriSpeech's `.trans.txt`."""
    for number, line in lines:
        if not line.startswith("#"):
            name, *text = line.split(maxsplit=1)
            yield TranscriptEntry(utterance_name(name), _words("".join(text)), path, number)


def format_trn(name: str, words: Iterable[Word]) -> str:
    """Return an utterance's line."""
    return " ".join([*(word.text for word in words), f"({name})\n"])


def _words(text: str) -> list[Word]:
    return list(map(bare_word, text.split()))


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
