"""A Kaldi data folder: `wav.scp`, `reco2file_and_channel`, `segments` and `utt2spk`."""

import math
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rescorer.core.arrays import Seconds
from rescorer.core.errors import RescoreError
from rescorer.formats.audio import Audio, on_channel
from rescorer.formats.commands import command_audio
from rescorer.formats.ctm import Segment
from rescorer.formats.files import PathLike
from rescorer.formats.listings import AudioAt, Listed, locate, numbered_lines
from rescorer.formats.names import utterance_name

_LETTERS = {letter: channel for channel, letter in enumerate("ABCDEFGH")}


class _Span(NamedTuple):
    """A line of `segments`, or a whole recording. An `end` of None is the recording's."""

    name: str
    recording: str
    start: Seconds = 0.0
    end: Seconds | None = None
    channel: int | None = None


def kaldi_audio(lines: Iterable[tuple[int, str]], path: Path, audio_at: AudioAt) -> list[Listed]:
    """Return the utterances of the lines of a `wav.scp`, and of the files beside it.

    A channel is the one that a command picks, else a segment's, else the recording's.
    """
    recordings, sides = _recordings(lines, path, audio_at), _sides(path.parent)
    channels, spans, listed = _channels(sides), _spans(path.parent, recordings), []
    for span in spans or (_Span(key, key) for key in recordings):
        if isinstance(audio := recordings[span.recording], Audio):
            end = audio.end if span.end is None else audio.start + span.end
            channel = span.channel if audio.channel is None else audio.channel
            audio = replace(audio, start=audio.start + span.start, end=end, channel=channel)
            if channel is None and span.recording in channels:
                audio = on_channel(audio, channels[span.recording])
        segment = _segment(span, sides) if spans else None
        listed.append(Listed(utterance_name(span.name), audio, segment=segment))
    return listed


def read_segments(folder: Path) -> dict[str, Segment]:
    """Where a data folder's utterances lie in their recordings, if it has `segments`."""
    sides = _sides(folder)
    return {utterance_name(span.name): _segment(span, sides) for span in _spans(folder)}


def read_speaker_map(path: PathLike) -> dict[str, str]:
    """Read `utt2spk`: each utterance's speaker."""
    speakers: dict[str, str] = {}
    for number, line in numbered_lines(path):
        fields = line.rsplit(maxsplit=1)
        if len(fields) != 2:
            raise RescoreError(f"expected UTTERANCE SPEAKER, not {line!r}", path, number)
        name, speaker = utterance_name(fields[0]), fields[1]
        if speakers.setdefault(name, speaker) != speaker:
            raise RescoreError(
                f"{name} has two speakers, {speakers[name]} and {speaker}; keep one", path, number
            )
    return speakers


def _recordings(
    lines: Iterable[tuple[int, str]], path: Path, audio_at: AudioAt
) -> dict[str, Audio | RescoreError]:
    def named(name: str) -> Audio:
        return audio_at(locate(name, path))

    recordings: dict[str, Audio | RescoreError] = {}
    for number, line in lines:
        key, *rest = line.split(maxsplit=1)
        if not rest:
            raise RescoreError(f"expected RECORDING FILE, not {line!r}", path, number)
        if key in recordings:
            raise RescoreError(f"{key} is listed twice; keep one", path, number)
        try:
            is_command = line.endswith("|")
            recordings[key] = command_audio(rest[0][:-1], named) if is_command else named(rest[0])
        except RescoreError as error:
            recordings[key] = RescoreError(f"{key}: {error}", path, number)
    return recordings


def _sides(folder: Path) -> dict[str, Segment]:
    """Each recording's file and channel, as NIST's tools know them."""
    path, sides = folder / "reco2file_and_channel", {}
    for number, line in numbered_lines(path) if path.is_file() else ():
        fields = line.split()
        if len(fields) < 3:
            raise RescoreError(f"expected RECORDING FILE CHANNEL, not {line!r}", path, number)
        sides[fields[0]] = Segment(" ".join(fields[1:-1]), fields[-1])
    return sides


def _channels(sides: Mapping[str, Segment]) -> dict[str, int]:
    """Each recording's channel, from 0. The labels are NIST's A and B, or else 1 and 2.

    Only scoring tools read them in Kaldi, so any other label is allowed, and names no channel.
    """
    labels = {key: side.channel.upper() for key, side in sides.items()}
    first = 0 if "0" in labels.values() else 1
    known = _LETTERS | {str(first + channel): channel for channel in _LETTERS.values()}
    return {key: known[label] for key, label in labels.items() if label in known}


def _segment(span: _Span, sides: Mapping[str, Segment]) -> Segment:
    side = sides.get(span.recording) or Segment(span.recording, str((span.channel or 0) + 1))
    return side._replace(start=span.start, end=span.end or math.inf)


def _spans(folder: Path, recordings: Container[str] | None = None) -> list[_Span]:
    path, spans = folder / "segments", []
    for number, line in numbered_lines(path) if path.is_file() else ():
        spans.append(span := _span(line, path, number))
        if recordings is not None and span.recording not in recordings:
            problem = f"recording {span.recording} is not in {folder / 'wav.scp'}; add it"
            raise RescoreError(problem, path, number)
    return spans


def _span(line: str, path: Path, number: int) -> _Span:
    try:
        name, key, first, last, *rest = line.split()
        start, end, label = float(first), float(last), " ".join(rest).upper()
        channel = int(_LETTERS.get(label, label)) if label else None
    except ValueError:
        raise RescoreError(
            f"expected UTTERANCE RECORDING START END [CHANNEL], not {line!r}", path, number
        ) from None
    if not 0 <= start < (math.inf if end == -1 else end):
        raise RescoreError(f"{first} to {last} s is no span; correct the times", path, number)
    return _Span(name, key, start, None if end == -1 else end, channel)
