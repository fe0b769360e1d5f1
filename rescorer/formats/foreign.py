"""Recognising the formats that hold transcripts but are not read, so as to refuse them by name."""

import re
from collections.abc import Sequence

from rescorer.formats.names import AUDIO_ENDINGS

_BY_ENDING = {
    ".stm": "STM",
    ".textgrid": "A TextGrid without Praat's header",
    ".jsonl": "JSON lines",
    ".json": "JSON",
}
_BY_START = {
    "JSON lines": r'\{\s*"[^"\n]*"\s*:.*\}(\n|$)',
    "JSON": r'(\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*[\["]',
    "XML": r"<\?xml|<!DOCTYPE",
    "WebVTT": r"WEBVTT",
    "SubRip": r"\d+\n[\d:,.]+ --> ",
    "RTTM": r"(SPEAKER|SPKR-INFO|LEXEME|SEGMENT)\s.*<NA>",
    "SLF": r"(VERSION|UTTERANCE|N|NODES)=\S",
    "CHAT": r"@(UTF8|Begin)\n",
}
_STM_LINE = re.compile(r"(\S+\s+){3}\d+\.\d+\s+\d+\.\d+")
_TABLES = {"\t": "TSV", ",": "CSV", ";": "CSV", "|": "CSV"}
_TEXT_HEADING = re.compile(r"(\w+[_ ])?(text|sentence|transcript(ion)?|words|wrd)", re.IGNORECASE)
_NAME_HEADING = re.compile(r"(\w+[_ ])?(id|name|(file)?path|file(name)?|audio|wav|utt\w*)", re.I)


def foreign_document(lines: Sequence[str], ending: str) -> str | None:
    """Name the format that a file's ending or its first lines declare."""
    text = "\n".join(lines)
    declared = (name for name, start in _BY_START.items() if re.match(start, text))
    return next(declared, _BY_ENDING.get(ending))


def foreign_table(lines: Sequence[str]) -> str | None:
    """Name the format of lines that have other columns than a name and its words."""
    if all(map(_STM_LINE.match, lines)):
        return "STM"
    for sign, name in _TABLES.items():
        rows = [[cell.strip(' "') for cell in line.split(sign)] for line in lines]
        if _has_headings(rows[0]) or (
            _has_columns(rows) if sign == "\t" else _in_name(sign, lines)
        ):
            return name
    return None


def _has_headings(cells: Sequence[str]) -> bool:
    return all(any(map(heading.fullmatch, cells)) for heading in (_TEXT_HEADING, _NAME_HEADING))


def _has_columns(rows: Sequence[Sequence[str]]) -> bool:
    """Tabs may stand for spaces. Beside spaces, one tab ends the name and more make columns."""
    wide = [row for row in rows if len(row) > 2]
    has_phrases = any(" " in cell for row in wide for cell in row)
    has_audio = any(cell.lower().endswith(AUDIO_ENDINGS) for row in rows for cell in row[1:])
    has_words_first = 2 * sum(len(row) > 1 and " " in row[0] for row in rows) > len(rows)
    is_even = 2 * len(wide) > len(rows) and len({len(row) for row in wide}) <= 2
    return has_audio or has_words_first or (has_phrases and is_even)


def _in_name(sign: str, lines: Sequence[str]) -> bool:
    """Whether the sign is in each line's first field, where Kaldi has just the name."""
    return all(sign in line.split()[0] for line in lines)
