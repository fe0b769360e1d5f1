"""HTK's label lines, `[start [end]] name [score] {name [score]}`, in MLF, .lab and TIMIT files."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, takewhile
from operator import gt
from typing import Literal, NamedTuple

from rescorer.core.errors import RescoreError
from rescorer.core.phones import is_silence
from rescorer.core.words import Word, bare_word
from rescorer.formats.files import PathLike
from rescorer.formats.htk_strings import quote, split_fields

type Level = Literal["word", "phone"]

HTK_TICKS = 10_000_000  # In a second.
TIMIT_TICKS = 16_000
ALTERNATIVE = "///"

_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?", re.ASCII)
_NUMERAL = re.compile(r"[0-9]{1,15}")
_NAME = r"""[^\s"'\\#/;][^\s\\]*+"""
_TIMED = rf"[0-9]{{1,14}}+ [0-9]{{1,14}}+ {_NAME}"
_PLAIN = re.compile(rf"(?:{_NAME}\n)++|(?:{_TIMED}\n)++|(?:{_TIMED} -?[0-9]++\.[0-9]++\n)++")
_STATE = re.compile(r"(.+)\[(\d{1,3})\]")
_NEEDS_QUOTES = re.compile(r"""^[-+.\d'"#/;]|[\s\\]""")
_MAX_TICKS = 1e15
_SHORTEST_TICKS = 50_000  # A fractional time below this, 5 ms, is meant as seconds.


class _Line(NamedTuple):
    """A line's names and scores run from the lowest level (state or phone) up to the word."""

    fields: list[str]
    start: float | None
    end: float | None
    names: list[str]
    scores: list[float | None]


def parse_labels(
    lines: Sequence[str], level: Level, path: PathLike, first_line: int = 1, ticks: int = HTK_TICKS
) -> list[Word]:
    """Return one utterance's labels of a level, from its first alternative.

    Words are the highest level, and phones the one below it, or the only one. Scores count as
    confidences where all are probabilities. A lone line without times is a sentence.
    """
    filled = list(islice(filter(str.strip, lines), 2))
    if len(filled) == 1 and _is_numeral_sentence(filled[0], ticks):
        return list(map(bare_word, filled[0].split()))
    if (plain := _plain_labels("\n".join([*lines, ""]), len(lines), ticks)) is not None:
        return _merge_states(plain) if level == "phone" else plain
    parsed = []
    for number, text in enumerate(lines, first_line):
        if (text := text.strip()) == ALTERNATIVE:
            break
        if text and not text.startswith(("# ", ";;")):
            try:
                parsed.append(_parse_line(text, ticks))
            except ValueError as error:
                raise RescoreError(f"{error}; correct the line", path, number) from None
    if not parsed:
        return []
    first, *others = parsed
    if not others and first.end is None and (first.names[1:] or first.fields[-1].isdigit()):
        return list(map(bare_word, first.fields))
    depth = max(len(line.names) for line in parsed)
    words = _words_at(parsed, max(0, depth - (1 if level == "word" else 2)), level)
    return _merge_states(words) if level == "phone" else words


def format_label(word: Word) -> str:
    """Return a label line, with the confidence as its score."""
    line = quote(word.text) if _NEEDS_QUOTES.search(word.text) else word.text
    if word.start is not None and word.end is not None:
        line = f"{_ticks(word.start)} {_ticks(word.end)} {line}"
    return f"{line}\n" if word.confidence is None else f"{line} {word.confidence:.6f}\n"


def _ticks(seconds: float) -> int:
    """Round to 0.1 ms, which hides the error of times that were kept in single precision."""
    return round(seconds * 10_000) * (HTK_TICKS // 10_000)


def _is_numeral_sentence(line: str, ticks: int) -> bool:
    """Whether a line starts with numerals that are words: as times, they would be within 5 ms."""
    fields = line.split()
    numerals = list(takewhile(_NUMERAL.fullmatch, fields))
    if not numerals or max(map(int, numerals[:2])) * HTK_TICKS >= _SHORTEST_TICKS * ticks:
        return False
    return numerals == fields or len(fields) > 4 or 0 < int(numerals[0]) < 100


def _plain_labels(text: str, count: int, ticks: int) -> list[Word] | None:
    """Read lines of one level and one layout by columns, ten times faster than one by one."""
    if not count or not _PLAIN.fullmatch(text):
        return None
    fields = text.split()
    width = len(fields) // count
    if width == 1:
        return list(map(bare_word, fields))
    starts, ends = ([int(field) / ticks for field in fields[k::width]] for k in (0, 1))
    if any(map(gt, starts, ends, strict=False)):
        return None
    confidences = _confidences(list(map(float, fields[3::4])) if width == 4 else [None] * count)
    return list(
        map(Word, map(sys.intern, fields[2::width]), starts, ends, confidences, strict=False)
    )


def _confidences(scores: Sequence[float | None]) -> Sequence[float | None]:
    probable = any(scores) and all(score is not None and 0 <= score <= 1 for score in scores)
    return scores if probable else [None] * len(scores)


def _parse_line(text: str, ticks: int) -> _Line:
    fields = split_fields(text)
    numbers = [
        float(field) if bare and _NUMBER.fullmatch(field) else None for field, bare in fields
    ]
    times: list[float] = []
    while len(times) < min(2, len(fields) - 1) and (time := numbers[len(times)]) is not None:
        times.append(time)
    if len(times) == 1 and numbers[1] is not None:
        raise ValueError(f"the times {text} have no label")
    if times and not 0 <= times[0] <= times[-1] < _MAX_TICKS:
        raise ValueError(f"{fields[0][0]} to {fields[len(times) - 1][0]} is no span of time")
    if times and times[-1] % 1 and times[-1] < _SHORTEST_TICKS:
        raise ValueError(f"{times[-1]} looks like seconds, but times count 1/{ticks:,} s")
    names: list[str] = []
    scores: list[float | None] = []
    for (field, _), number in zip(fields[len(times) :], numbers[len(times) :], strict=True):
        if number is not None and names and scores[-1] is None:
            scores[-1] = number
        else:
            names.append(field)
            scores.append(None)
    start, end, *_ = *(time / ticks for time in times), None, None
    return _Line([field for field, _ in fields], start, end, names, scores)


def _words_at(lines: list[_Line], rank: int, level: Level) -> list[Word]:
    """A label above the lowest level stands on its first line, and lasts until the next one.

    A word does not last through the silence that follows it.
    """
    confidences = iter(
        _confidences([line.scores[rank] for line in lines if rank < len(line.names)])
    )
    words: list[Word] = []
    sounding = True
    for line in lines:
        if level == "word" and 0 < rank <= len(line.names):
            sounding = not is_silence(line.names[rank - 1].partition("[")[0])
        if rank < len(line.names):
            words.append(Word(line.names[rank], line.start, line.end, next(confidences)))
        elif words and sounding:
            words[-1] = replace(words[-1], end=line.end)
    return words


def _merge_states(labels: list[Word]) -> list[Word]:
    """Join `s[2]`, `s[3]`, `s[4]`, as `HVite -f` writes them, into the phone `s`."""
    phones: list[Word] = []
    last = None
    for label in labels:
        state = _STATE.fullmatch(label.text)
        if state and last and state[1] == last[1] and int(state[2]) > int(last[2]):
            phones[-1] = replace(phones[-1], end=label.end)
        else:
            phones.append(replace(label, text=state[1]) if state else label)
        last = state
    return phones
