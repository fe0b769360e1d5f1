"""Praat's TextGrids, in the long or the short text form."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

lazy from praatio.utilities.errors import PraatioException
lazy from praatio.utilities.textgrid_io import parseTextgridStr

from rescorer.core.errors import RescoreError
from rescorer.core.words import Word, bare_word
from rescorer.formats.files import PathLike
from rescorer.formats.labels import Level
from rescorer.formats.mlf import TranscriptEntry
from rescorer.formats.names import utterance_name

ENDING = ".textgrid"

_START = re.compile(r'\s*(File type\s*=\s*)?"ooTextFile')
_SIZES = re.compile(
    r'^\s*(?:intervals|points): size = (\d+)|^"(?:Interval|Text)Tier"\n.*\n.*\n.*\n(\d+)',
    re.MULTILINE,
)
_TIER_COUNT = re.compile(r"<exists>\n(?:size = )?(\d+)")
#: The tiers of a level, best first. An aligner puts the speaker before the name: `anna - words`.
_TIERS = {
    "word": (r"words?|ort(-mau)?", r"ortho\w*|transcri\w*|sentences?|utterances?|text|phrases?"),
    "phone": (r"phon(e|eme)?s?|mau|segments?",),
}


def is_textgrid(text: str) -> bool:
    return _START.match(text) is not None


def parse_textgrid(text: str, level: Level, path: PathLike) -> TranscriptEntry:
    """Take the tiers that are named for the level, or else the only one. Several are merged."""
    text = "".join(f"{line}\n" for line in map(str.strip, text.splitlines()))
    try:
        tiers = parseTextgridStr(text, includeEmptyIntervals=True)["tiers"]
        sizes = [int(long or short) for long, short in _SIZES.findall(text)]
        found = [len(tier["entries"]) for tier in tiers]
        if found != sizes or len(tiers) != int(_TIER_COUNT.findall(text)[0]) or text.count('"') % 2:
            raise ValueError
        chosen = _of_level([tier for tier in tiers if tier["class"] == "IntervalTier"], level)
        intervals = sorted(
            (float(a), float(b), label) for t in chosen for a, b, label in t["entries"]
        )
    except RescoreError as error:
        raise error.within(path) from None
    except PraatioException, LookupError, ValueError:
        raise RescoreError("is a truncated or damaged TextGrid; save it again", path) from None
    words: list[Word] = []
    for start, end, label in intervals:
        texts = label.split()
        words += [Word(texts[0], start, end)] if len(texts) == 1 else map(bare_word, texts)
    stem = Path(path).absolute()
    return TranscriptEntry(
        utterance_name(stem.with_name(re.sub(r"(?i)\.textgrid(\.gz)?$", "", stem.name))),
        words,
        path,
    )


def _of_level(tiers: Sequence[Mapping[str, Any]], level: Level) -> Sequence[Mapping[str, Any]]:
    def named(pattern: str) -> list[Mapping[str, Any]]:
        whole = re.compile(rf"(.*[ _-])?({pattern})", re.IGNORECASE)
        return [tier for tier in tiers if whole.fullmatch(tier["name"].strip())]

    if chosen := next(filter(None, map(named, _TIERS[level])), None):
        return chosen
    taken = [
        tier
        for other, patterns in _TIERS.items()
        if other != level
        for p in patterns
        for tier in named(p)
    ]
    if len(rest := [tier for tier in tiers if tier not in taken]) == 1:
        return rest
    names = ", ".join(tier["name"] for tier in tiers) or "none"
    raise RescoreError(f"has no tier that is clearly of {level}s ({names}); call one `{level}s`")
