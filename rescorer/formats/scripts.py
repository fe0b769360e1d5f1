"""Lists of files: HTK script files, and Kaldi's `wav.scp`, `segments` and `utt2spk`."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from rescorer.core.arrays import Seconds
from rescorer.core.errors import RescoreError
from rescorer.formats.audio import SPAN_SLACK, Audio, audio_info
from rescorer.formats.files import PathLike, read_text
from rescorer.formats.names import utterance_name

type AudioAt = Callable[[Path], Audio]
"""Describes the whole of a file that a list names."""

#: The unit of `[s,e]`: HTK's usual frame period.
SPAN_FRAME: Seconds = 0.01
_SHORTEST_SPAN: Seconds = 0.1

_FIELD = re.compile(r"""(?:"[^"]*"|(?<!\S)'[^']*'|\S)+""")
_QUOTES = re.compile(r"""^'(.*)'$|"([^"]*)\"""")
_SPAN = re.compile(r"\[\s*(\d{1,15})\s*,\s*(\d{1,15})\s*\]$")


@dataclass(frozen=True)
class ScriptEntry:
    """One `logical=physical[s,e]` of a script file. The span counts from 0, and includes e."""

    name: str
    path: Path
    span: tuple[int, int] | None = None


def read_script(path: PathLike) -> list[ScriptEntry]:
    """Read an HTK script file. A line that names one existing file needs no quotes."""
    return _entries(list(_lines(path)), path)


def read_audio_list(path: PathLike, audio_at: AudioAt = Audio) -> list[tuple[str, Audio]]:
    """Read names and audio from a script file, or from a `wav.scp` and the `segments` beside it."""
    lines = list(_lines(path))
    if lines and _is_kaldi_line(lines[0][1], path):
        return _kaldi_audio(lines, Path(path), audio_at)
    entries = _entries(lines, path)
    in_samples = _spans_count_samples(entries, audio_at)
    listed = []
    for entry in entries:
        audio = audio_at(entry.path)
        if entry.span:
            unit = 1 / audio_info(audio).rate if in_samples else SPAN_FRAME
            audio = replace(audio, start=entry.span[0] * unit, end=(entry.span[1] + 1) * unit)
        listed.append((entry.name, audio))
    return listed


def read_speaker_map(path: PathLike) -> dict[str, str]:
    """Read Kaldi's `utt2spk`: each utterance's speaker."""
    speakers: dict[str, str] = {}
    for number, line in _lines(path):
        fields = line.rsplit(maxsplit=1)
        if len(fields) != 2:
            raise RescoreError(f"expected UTTERANCE SPEAKER, not {line!r}", path, number)
        name, speaker = utterance_name(fields[0]), fields[1]
        if speakers.setdefault(name, speaker) != speaker:
            raise RescoreError(
                f"{name} has two speakers, {speakers[name]} and {speaker}; keep one", path, number
            )
    return speakers


def _lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """Numbered lines, without blank ones and comments."""
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if "\0" in line:
            raise RescoreError("is binary data; give a list of files as UTF-8 text", path, number)
        if line := re.sub(r"^#.*|\s#(\s.*)?$", "", line.strip()).strip():
            yield number, line


def _locate(name: str, listing: PathLike) -> Path:
    """A relative name counts from the working folder, as in HTK and Kaldi, else from the list."""
    name = _QUOTES.sub(r"\1\2", name.strip())
    spellings = (name, name.replace("\\", "/"))
    places = (Path(folder, each) for folder in ("", Path(listing).parent) for each in spellings)
    return next(filter(Path.is_file, places), Path(name))


def _entries(lines: list[tuple[int, str]], path: PathLike) -> list[ScriptEntry]:
    entries = []
    for number, line in lines:
        fields = _FIELD.findall(line)
        apart = len(fields) > 1 and _entry(fields[0], path, number).path.is_file()
        texts = fields if apart and not _locate(line, path).is_file() else [line]
        entries += [_entry(text, path, number) for text in texts]
    return entries


def _entry(text: str, path: PathLike, number: int) -> ScriptEntry:
    text, span = _QUOTES.sub(r"\1\2", text), None
    if indices := _SPAN.search(text):
        text, span = text[: indices.start()], (int(indices[1]), int(indices[2]))
        if span[1] < span[0]:
            raise RescoreError(f"the span {indices[0]} ends before it starts", path, number)
    elif re.search(r"\[[-+\d.\s]*,[-+\d.\s]*\]$", text):
        raise RescoreError("a span is [first,last], in whole frames of 10 ms from 0", path, number)
    logical, physical = text, _locate(text, path)
    if "=" in text and not physical.is_file():
        logical, _, text = text.partition("=")
        physical = _locate(text, path)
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


def _kaldi_audio(
    lines: list[tuple[int, str]], path: Path, audio_at: AudioAt
) -> list[tuple[str, Audio]]:
    recordings: dict[str, Audio] = {}
    for number, line in lines:
        key, *rest = line.split(maxsplit=1)
        if not rest:
            raise RescoreError(f"expected RECORDING FILE, not {line!r}", path, number)
        if line.endswith("|"):
            raise RescoreError(
                f"{key} comes from a command, and commands are never run; name the audio file "
                "itself (FLAC, SPHERE and MP3 need no conversion)",
                path,
                number,
            )
        if key in recordings:
            raise RescoreError(f"{key} is listed twice; keep one", path, number)
        recordings[key] = audio_at(_locate(rest[0], path))
    segments = path.with_name("segments")
    if not segments.is_file():
        return [(utterance_name(key), audio) for key, audio in recordings.items()]
    listed = []
    for number, line in _lines(segments):
        name, key, start, end, channel = _segment(line, segments, number)
        if key not in recordings:
            raise RescoreError(f"recording {key} is not in {path}; add it", segments, number)
        audio = replace(recordings[key], start=start, end=end, channel=channel)
        listed.append((utterance_name(name), audio))
    return listed


def _segment(
    line: str, path: Path, number: int
) -> tuple[str, str, Seconds, Seconds | None, int | None]:
    try:
        name, key, first, last, *rest = line.split()
        start, end = float(first), float(last)
        channel = int(" ".join(rest)) if rest else None
    except ValueError:
        raise RescoreError(
            f"expected UTTERANCE RECORDING START END [CHANNEL], not {line!r}", path, number
        ) from None
    if not 0 <= start < (math.inf if end == -1 else end):
        raise RescoreError(f"{first} to {last} s is no span; correct the times", path, number)
    return name, key, start, None if end == -1 else end, channel
