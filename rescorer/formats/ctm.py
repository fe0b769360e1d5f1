"""NIST's time-marked words: `name channel start duration word [confidence]`."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter

from rescorer.core.errors import RescoreError
from rescorer.core.words import Word
from rescorer.formats.files import PathLike
from rescorer.formats.mlf import TranscriptEntry
from rescorer.formats.names import utterance_name

_LINE = re.compile(r"\S+\s+\S+\s+\d*\.\d+\s+\d*\.\d+\s+\S+(\s+\S+)?")
_SUREST = 1.01  # Decoders' rounding takes posteriors a little past 1.


def is_ctm(lines: Sequence[str]) -> bool:
    """Whether lines have CTM's fields. Whole numbers may be the words of a Kaldi text."""
    return 2 * sum(1 for line in lines if _LINE.fullmatch(line)) > len(lines)


def parse_ctm(lines: Sequence[tuple[int, str]], path: PathLike) -> Iterator[TranscriptEntry]:
    """Read numbered lines. A recording with channels A and B gives `name-A` and `name-B`."""
    channels: dict[tuple[str, str], list[Word]] = {}
    for number, line in lines:
        if line.startswith("#"):
            continue
        try:
            name, channel, first, length, text, *rest = line.split()
            start, duration = float(first), float(length)
            confidence = float(rest[0]) if rest and rest[0] not in ("NA", ";;") else -1
        except ValueError:
            start = duration = math.nan
        if not 0 <= start <= start + duration < math.inf:
            raise RescoreError(
                f"expected NAME CHANNEL START DURATION WORD [CONFIDENCE], not {line[:60]!r};"
                " correct the line",
                path,
                number,
            )
        probability = min(confidence, 1.0) if 0 <= confidence <= _SUREST else None
        word = Word(text, start, round(start + duration, 7), probability)
        channels.setdefault((name, channel), []).append(word)
    uses = Counter(name for name, _ in channels)
    for (name, channel), words in channels.items():
        suffix = f"-{channel}" if uses[name] > 1 else ""
        yield TranscriptEntry(
            utterance_name(name) + suffix, sorted(words, key=attrgetter("start")), path
        )


def format_ctm(name: str, words: Iterable[Word]) -> str:
    """Return an utterance's lines. CTM has no quotes, so a space becomes `_`."""
    lines = []
    for word in words:
        if word.start is None or word.end is None:
            raise RescoreError(f"{name} has no word times, which CTM needs; write .trn or .mlf")
        start, end = round(word.start, 3), round(word.end, 3)
        line = f"{_joined(name)} 1 {start:.3f} {end - start:.3f} {_joined(word.text)}"
        lines.append(f"{line}\n" if word.confidence is None else f"{line} {word.confidence:.6f}\n")
    return "".join(lines)


def _joined(text: str) -> str:
    return "_".join(text.split())
