"""A Kaldi data folder: `wav.scp`, `reco2file_and_channel`, `segments` and `utt2spk`."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from rescorer.core.arrays import Seconds
from rescorer.core.errors import RescoreError
from rescorer.formats.audio import Audio, on_channel
from rescorer.formats.commands import command_audio
from rescorer.formats.files import PathLike
from rescorer.formats.listings import AudioAt, locate, numbered_lines
from rescorer.formats.names import utterance_name

_LETTERS = {letter: channel for channel, letter in enumerate("ABCDEFGH")}


def kaldi_audio(
    lines: Iterable[tuple[int, str]], path: Path, audio_at: AudioAt
) -> list[tuple[str, Audio]]:
    """Return names and audio from the lines of a `wav.scp`, and from the files beside it.

    A channel is the one that a command picks, else a segment's, else the recording's.
    """
    recordings = _recordings(lines, path, audio_at)
    channels = _channels(path.with_name("reco2file_and_channel"))
    parts: Iterable[tuple[str, str, Audio]] = ((key, key, each) for key, each in recordings.items())
    if (segments := path.with_name("segments")).is_file():
        parts = _segments(segments, recordings, path)
    listed = []
    for name, key, audio in parts:
        is_open = audio.channel is None and key in channels
        listed.append(
            (utterance_name(name), on_channel(audio, channels[key]) if is_open else audio)
        )
    return listed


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
) -> dict[str, Audio]:
    def named(name: str) -> Audio:
        return audio_at(locate(name, path))

    recordings: dict[str, Audio] = {}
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
            raise RescoreError(f"{key}: {error}", path, number) from None
    return recordings


def _channels(path: Path) -> dict[str, int]:
    """Each recording's channel, from 0. The file has NIST's A and B, or else 1 and 2.

    Only scoring tools read it in Kaldi, so any other label is allowed, and names no channel.
    """
    labels = {}
    for number, line in numbered_lines(path) if path.is_file() else ():
        fields = line.split()
        if len(fields) < 3:
            raise RescoreError(f"expected RECORDING FILE CHANNEL, not {line!r}", path, number)
        labels[fields[0]] = fields[-1].upper()
    first = 0 if "0" in labels.values() else 1
    known = _LETTERS | {str(first + channel): channel for channel in _LETTERS.values()}
    return {key: known[label] for key, label in labels.items() if label in known}


def _segments(
    path: Path, recordings: Mapping[str, Audio], listing: Path
) -> Iterator[tuple[str, str, Audio]]:
    """Yield each utterance's name, recording and audio. Times count from the recording's start."""
    for number, line in numbered_lines(path):
        name, key, start, end, channel = _segment(line, path, number)
        if key not in recordings:
            raise RescoreError(f"recording {key} is not in {listing}; add it", path, number)
        whole = recordings[key]
        audio = replace(
            whole,
            start=whole.start + start,
            end=whole.end if end is None else whole.start + end,
            channel=channel if whole.channel is None else whole.channel,
        )
        yield name, key, audio


def _segment(
    line: str, path: Path, number: int
) -> tuple[str, str, Seconds, Seconds | None, int | None]:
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
    return name, key, start, None if end == -1 else end, channel
