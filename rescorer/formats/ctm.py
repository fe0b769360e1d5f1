"""NIST's time-marked words: `name channel start duration word [confidence]`."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rescorer.core.alternatives import BEGIN, END, NULL_WORD, TAGS
from rescorer.core.arrays import Seconds
from rescorer.core.errors import RescoreError
from rescorer.core.words import Transcripts, Word, bare_word
from rescorer.formats.files import PathLike
from rescorer.formats.mlf import TranscriptEntry
from rescorer.formats.names import utterance_name

_LINE = re.compile(r"\S+\s+\S+(\s+(\d*\.\d+|\*)){2}\s+\S+(\s+\S+)?")
_SUREST = 1.01  # Decoders' rounding takes posteriors a little past 1.


class Segment(NamedTuple):
    """Where an utterance lies, under the names of a recording and a channel that scoring uses."""

    recording: str
    channel: str = "1"
    start: Seconds = 0.0
    end: Seconds = math.inf


def is_ctm(lines: Sequence[str]) -> bool:
    """Whether lines have CTM's fields. Whole numbers may be the words of a Kaldi text."""
    return 2 * sum(1 for line in lines if _LINE.fullmatch(line)) > len(lines)


def parse_ctm(lines: Sequence[tuple[int, str]], path: PathLike) -> Iterator[TranscriptEntry]:
    """Read numbered lines. A recording with channels A and B gives `name-A` and `name-B`."""
    channels: dict[tuple[str, str], list[tuple[int, Word]]] = {}
    for number, line in lines:
        if line.startswith("#"):
            continue
        try:
            name, channel, start, duration, text, *rest = line.split()
            word = _word(text, start, duration, rest[0] if rest else "NA")
        except ValueError:
            raise RescoreError(
                f"expected NAME CHANNEL START DURATION WORD [CONFIDENCE], not {line[:60]!r};"
                " correct the line",
                path,
                number,
            ) from None
        channels.setdefault((name, channel), []).append((number, word))
    uses = Counter(name for name, _ in channels)
    for (name, channel), words in channels.items():
        suffix = f"-{channel}" if uses[name] > 1 else ""
        yield TranscriptEntry(utterance_name(name) + suffix, _in_order(words, path), path)


def format_ctm(name: str, words: Iterable[Word], segment: Segment | None = None) -> str:
    """Return an utterance's lines. CTM has no quotes, so a space becomes `_`."""
    lines, (recording, channel, offset, _) = [], segment or Segment(name)
    for word in words:
        if word.start is None or word.end is None:
            raise RescoreError(f"{name} has no word times, which CTM needs; write .trn or .mlf")
        start, end = round(offset + word.start, 3), round(offset + word.end, 3)
        line = f"{_joined(recording)} {channel} {start:.3f} {end - start:.3f} {_joined(word.text)}"
        lines.append(f"{line}\n" if word.confidence is None else f"{line} {word.confidence:.6f}\n")
    return "".join(lines)


def in_sclites_order(text: str) -> list[str]:
    """Sort written lines by recording, channel and time."""

    def key(line: str) -> tuple[str, str, float]:
        recording, channel, start, _ = line.split(" ", 3)
        return recording, channel, float(start)

    return sorted(text.splitlines(keepends=True), key=key)


def by_segment(recordings: Transcripts, segments: Mapping[str, Segment]) -> Transcripts:
    """Deal what `parse_ctm` gives out to utterances, each word to the one nearest to its middle."""
    sides: dict[str, dict[str, Segment]] = {}
    for name, segment in segments.items():
        recording = utterance_name(segment.recording)
        key = recording if recording in recordings else f"{recording}-{segment.channel}"
        sides.setdefault(key, {})[name] = segment
    dealt = {name: words for name, words in recordings.items() if name not in sides}
    for key in filter(recordings.__contains__, sides):
        names, (starts, ends) = list(sides[key]), np.array([s[2:] for s in sides[key].values()]).T
        dealt |= {name: [] for name in names}
        place = 0
        for word in recordings[key]:
            if word.start is not None and word.end is not None:
                middle = (word.start + word.end) / 2
                place = int(np.maximum(starts - middle, middle - ends).argmin())
                start, end = (max(round(t - starts[place], 7), 0) for t in (word.start, word.end))
                word = replace(word, start=start, end=end)
            dealt[names[place]].append(word)
    return dealt


def _word(text: str, first: str, length: str, score: str) -> Word:
    if text.startswith("<") and text.upper() in TAGS:
        return bare_word(text.upper())
    if text == NULL_WORD and first == length == "*":
        return bare_word(text)
    start, duration = float(first), float(length)
    if not 0 <= start <= start + duration < math.inf:
        raise ValueError
    confidence = -1 if score in ("NA", ";;") else float(score)
    probability = min(confidence, 1.0) if 0 <= confidence <= _SUREST else None
    return Word(text, start, round(start + duration, 7), probability)


def _in_order(numbered: Sequence[tuple[int, Word]], path: PathLike) -> list[Word]:
    """Sort words by their start. An alternation moves as one, by that of its first word."""
    groups: list[list[Word]] = []
    depth = 0
    for number, word in numbered:
        if not depth:
            groups.append([])
            if word.text in TAGS and word.text != BEGIN:
                raise RescoreError(f"{word.text} follows no {BEGIN}; add it", path, number)
        if not (depth and word.text == NULL_WORD):
            groups[-1].append(word)
        depth += (word.text == BEGIN) - (word.text == END)
    if depth:
        raise RescoreError(f"the alternatives have no {END}; add it", path, numbered[-1][0])
    groups.sort(key=lambda group: next((w.start for w in group if w.start is not None), 0))
    return [word for group in groups for word in group]


def _joined(text: str) -> str:
    return "_".join(text.split())
