"""HTK script files, and telling them from Kaldi's `wav.scp`."""

import os
import re
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from rescorer.core.arrays import Seconds
from rescorer.core.errors import RescoreError
from rescorer.formats.audio import SPAN_SLACK, Audio, audio_info
from rescorer.formats.files import PathLike
from rescorer.formats.listings import AudioAt, Listed, locate, numbered_lines, unquoted
from rescorer.formats.names import AUDIO_ENDINGS, utterance_name
lazy from rescorer.formats.kaldi.data import kaldi_audio

#: The unit of `[s,e]`: HTK's usual frame period.
SPAN_FRAME: Seconds = 0.01
_SHORTEST_SPAN: Seconds = 0.1

_FIELD = re.compile(r"""(?:"[^"]*"|(?<!\S)'[^']*'|\S)+""")
_SPAN = re.compile(r"\[\s*(\d{1,15})\s*,\s*(\d{1,15})\s*\]$")


@dataclass(frozen=True)
class ScriptEntry:
    """One `logical=physical[s,e]` of a script file. The span counts from 0, and includes e."""

    name: str
    path: Path
    span: tuple[int, int] | None = None


def read_script(path: PathLike) -> list[ScriptEntry]:
    """Read an HTK script file. A line that names one existing file needs no quotes."""
    return _entries(list(numbered_lines(path)), path)


def is_kaldi_list(path: PathLike) -> bool:
    """Whether a list's lines are `KEY FILE`, as Kaldi's are."""
    return any(_is_kaldi_line(line, path) for _, line in islice(numbered_lines(path), 1))


def read_audio_list(path: PathLike, audio_at: AudioAt = Audio) -> list[Listed]:
    """Read names and audio from a script file, HCopy's included, or from a `wav.scp`."""
    lines = list(numbered_lines(path))
    if lines and _is_kaldi_line(lines[0][1], path):
        return kaldi_audio(lines, Path(path), audio_at)
    entries = _copy_sources(lines, path) or _entries(lines, path)
    in_samples = _spans_count_samples(entries, audio_at)
    listed = []
    for entry in entries:
        audio = audio_at(entry.path)
        if entry.span:
            unit = 1 / audio_info(audio).rate if in_samples else SPAN_FRAME
            audio = replace(audio, start=entry.span[0] * unit, end=(entry.span[1] + 1) * unit)
        listed.append(Listed(entry.name, audio))
    return listed


def _entries(lines: list[tuple[int, str]], path: PathLike) -> list[ScriptEntry]:
    entries = []
    for number, line in lines:
        fields = _FIELD.findall(line)
        apart = len(fields) > 1 and _entry(fields[0], path, number).path.is_file()
        texts = fields if apart and not locate(line, path).is_file() else [line]
        entries += [_entry(text, path, number) for text in texts]
    return entries


def _copy_sources(lines: list[tuple[int, str]], path: PathLike) -> list[ScriptEntry]:
    """Return the sources of HCopy's `SOURCE TARGET` lines, or none unless all lines are such.

    A source takes its target's name, which is what HVite gives the lattice.
    """
    entries = []
    for number, line in lines:
        if len(fields := _FIELD.findall(line)) != 2 or locate(line, path).is_file():
            return []
        source = _entry(fields[0], path, number)
        stem, ending = os.path.splitext(unquoted(fields[1]))  # noqa: PTH122 (it may be no path)
        is_audio = source.path.suffix.lower() in AUDIO_ENDINGS or source.path.is_file()
        name, ending = utterance_name(stem), ending.lower()
        is_copy = name == source.name or ending not in AUDIO_ENDINGS or ending == ".htk"
        if not (is_audio and is_copy) or _SPAN.search(fields[1]):
            return []
        entries.append(replace(source, name=name))
    return entries


def _entry(text: str, path: PathLike, number: int) -> ScriptEntry:
    text, span = unquoted(text), None
    if indices := _SPAN.search(text):
        text, span = text[: indices.start()], (int(indices[1]), int(indices[2]))
        if span[1] < span[0]:
            raise RescoreError(f"the span {indices[0]} ends before it starts", path, number)
    elif re.search(r"\[[-+\d.\s]*,[-+\d.\s]*\]$", text):
        raise RescoreError("a span is [first,last], in whole frames of 10 ms from 0", path, number)
    logical, physical = text, locate(text, path)
    if "=" in text and not physical.is_file():
        logical, _, text = text.partition("=")
        physical = locate(text, path)
    return ScriptEntry(utterance_name(logical.strip()), physical, span)


def _spans_count_samples(entries: list[ScriptEntry], audio_at: AudioAt) -> bool:
    """Spans count frames, but a list made for HTK's own waveform input counts samples.

    Such a list shows itself: as frames, its furthest span would leave its recording.
    """
    spans = [(entry.span, entry.path) for entry in entries if entry.span]
    if not spans:
        return False
    last, recording = max((span[1], recording) for span, recording in spans)
    if not recording.is_file():
        return False
    info = audio_info(audio_at(recording))
    shortest = min(end - start for (start, end), _ in spans)
    return last * SPAN_FRAME > info.duration + SPAN_SLACK and shortest >= _SHORTEST_SPAN * info.rate


def _is_kaldi_line(line: str, path: PathLike) -> bool:
    """Whether a line is `KEY FILE`, where the key is no file and no start of a file's name."""
    key, *rest = line.split(maxsplit=1)
    if not rest or re.search(r"""[/="']""", key) or rest[0].startswith("="):
        return False
    return not any(_entry(text, path, 1).path.is_file() for text in (key, line))
