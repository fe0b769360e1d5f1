"""Audio files, or spans of them, as samples at the rate that a model needs."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
lazy import soundfile
lazy import soxr

from rescorer.core.arrays import Floats, Seconds
from rescorer.core.errors import RescoreError
from rescorer.formats.files import PathLike, reading
from rescorer.formats.names import FEATURE_ENDINGS, RAW_ENDINGS
lazy from rescorer.formats import sphere

MAX_SECONDS = 12 * 3600
MAX_RATE = 768_000
#: How far a span may run past the end of its recording, as rounded times often do.
SPAN_SLACK: Seconds = 0.5

CONTAINER_MAGIC = (b"RIFF", b"RF64", b"fLaC", b"OggS", b"FORM", b".snd", b"ID3")
_HEADER_BYTES = 4096
_BLOCK_FRAMES = 1 << 20
_MP3_LEAD_IN = 1 << 15
# libsndfile reads what is left of a truncated file, and says so only in its log.
_SHORT_CHUNK = re.compile(
    r"^ *(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)", re.MULTILINE
)
_UNFINISHED_OGG = re.compile(r"^Ogg ?: Junk after the last page", re.MULTILINE)
#: A program that writes to a pipe cannot know the size, and states one near 2 or 4 GiB, or more.
_UNKNOWN_SIZE = 0x7F00_0000
_SLACK_BYTES = 128  # Some writers count a header into the size of the samples.


@dataclass(frozen=True)
class Audio:
    """Where an utterance's samples are: a file, from `start` to `end` (None: the file's end).

    `raw_rate` is the rate of a headerless file, and `channel` picks one channel, from 0. With a
    `rate`, the file counts as resampled to it.
    """

    path: Path
    start: Seconds = 0.0
    end: Seconds | None = None
    raw_rate: int | None = None
    channel: int | None = None
    rate: int | None = None


@dataclass(frozen=True)
class AudioInfo:
    """The sample rate in Hz, and the length of the span."""

    rate: int
    duration: Seconds


def audio_info(audio: Audio | PathLike) -> AudioInfo:
    """Return the rate and duration, from the header alone."""
    audio = _as_audio(audio)
    with _opened(audio) as sound:
        first, last = _span(audio, sound)
        return AudioInfo(audio.rate or sound.samplerate, (last - first) / sound.samplerate)


def on_channel(audio: Audio, channel: int) -> Audio:
    """Pick one side of a conversation. A mono file has been split off already, and is that side."""
    if channel == 0:
        return replace(audio, channel=0)
    # A file that cannot be opened fails when it is read, and so fails only its own utterances.
    with suppress(RescoreError), _opened(replace(audio, end=0.0)) as sound:
        channel = channel if sound.channels > 1 else 0
    return replace(audio, channel=channel)


def read_audio(audio: Audio | PathLike, rate: int, lowest_rate: int | None = None) -> Floats:
    """Return the mean of `read_channels`, as (samples,)."""
    channels = read_channels(audio, rate, lowest_rate)
    return channels[0] if len(channels) == 1 else channels.mean(axis=0)


def read_channels(audio: Audio | PathLike, rate: int, lowest_rate: int | None = None) -> Floats:
    """Return what `at_rate` does. Only the span is decoded, and only a channel that is picked."""
    audio = _as_audio(audio)
    with _opened(audio) as sound:
        channels, own_rate = _decode(audio, sound), sound.samplerate
        if audio.rate:
            channels, own_rate = at_rate(channels, own_rate, audio.rate, 1), audio.rate
        return at_rate(channels, own_rate, rate, lowest_rate or rate)


def at_rate(channels: Floats, own_rate: float, rate: int, lowest_rate: int) -> Floats:
    """Return (channels, samples) float32 at `rate` Hz, without their DC offsets. Changes its input.

    Audio below `lowest_rate` is refused: it lacks the upper band.
    """
    if own_rate < lowest_rate:
        raise RescoreError(
            f"is sampled at {own_rate} Hz, but the model needs {lowest_rate} Hz or more; "
            f"use a model trained on {own_rate} Hz audio"
        )
    if not np.isfinite(channels).all():
        raise RescoreError("holds samples that are not finite; export the audio again")
    if not channels.size:
        return channels
    channels -= channels.mean(axis=1, dtype=np.float64, keepdims=True).astype(np.float32)
    if own_rate == rate:
        return channels
    return np.stack([soxr.resample(samples, own_rate, rate) for samples in channels])


def _as_audio(audio: Audio | PathLike) -> Audio:
    return audio if isinstance(audio, Audio) else Audio(Path(audio))


@contextmanager
def _opened(audio: Audio) -> Iterator[Any]:
    """Open a sound by its content. libsndfile gets no name, so a wrong ending cannot mislead it."""
    header = b""
    try:
        with reading(audio.path) as stream:
            header = stream.read(_HEADER_BYTES)
            if header.startswith(sphere.MAGIC):
                content = sphere.open_sphere(stream)
                sound = soundfile.SoundFile(content.samples, **content.layout)
                is_truncated = content.is_truncated
            else:
                layout = _raw_layout(audio, header, stream)
                stream.seek(0)
                sound = soundfile.SoundFile(stream.fileno(), closefd=False, **layout)
                is_truncated = _is_truncated(sound)
            with sound:
                _check(audio, sound, is_truncated)
                yield sound
    except soundfile.LibsndfileError as error:
        raise RescoreError(_diagnosis(audio.path, header, error.error_string), audio.path) from None
    except RescoreError as error:
        raise error.within(audio.path) from None


def _is_truncated(sound: Any) -> bool:
    log = sound.extra_info
    return bool(_UNFINISHED_OGG.search(log)) or any(
        int(present) + _SLACK_BYTES < int(stated) < _UNKNOWN_SIZE
        for stated, present in _SHORT_CHUNK.findall(log)
    )


def _check(audio: Audio, sound: Any, is_truncated: bool) -> None:
    """A span that ends before the cut of a truncated file is still good."""
    if not 0 < sound.samplerate <= MAX_RATE:
        raise RescoreError(
            f"claims a rate of {sound.samplerate} Hz, and the limit is {MAX_RATE}; "
            "export the audio again"
        )
    if is_truncated and (audio.end is None or audio.end * sound.samplerate > sound.frames):
        raise _broken_off(sound.frames / sound.samplerate)


def _broken_off(time: Seconds) -> RescoreError:
    return RescoreError(f"is truncated: it breaks off at {time:.2f} s; copy the recording again")


def _raw_layout(audio: Audio, header: bytes, stream: BinaryIO) -> dict[str, Any]:
    """What soundfile must be told about a headerless file, and nothing for any other."""
    if audio.path.suffix.lower() not in RAW_ENDINGS or header.startswith(CONTAINER_MAGIC):
        return {}
    if audio.raw_rate is None:
        raise RescoreError("has no header; state its sample rate with --raw-rate", audio.path)
    opening = header + stream.read(8 * _HEADER_BYTES)
    little, big = (
        np.abs(np.diff(np.frombuffer(opening, kind, len(opening) // 2).astype(float))).sum()
        for kind in ("<i2", ">i2")
    )
    if little > 4 * big:  # Sound read in the wrong byte order is loud white noise.
        raise RescoreError(
            "holds big-endian samples, and headerless audio must be 16-bit little-endian; "
            "swap the bytes (dd conv=swab) or convert it to WAV",
            audio.path,
        )
    return {
        "format": "RAW",
        "subtype": "PCM_16",
        "endian": "LITTLE",
        "channels": 1,
        "samplerate": audio.raw_rate,
    }


def _diagnosis(path: Path, header: bytes, reason: str) -> str:
    """Say why libsndfile gave up, in terms that the user can act on."""
    if path.suffix.lower() in FEATURE_ENDINGS or _is_feature_header(header, path.stat().st_size):
        return "holds features, not audio; give the recording that they were computed from"
    if not header:
        return "is empty; copy the recording again"
    return (
        f"cannot be decoded as audio ({reason.rstrip('.')}); convert it to WAV or FLAC, "
        "or if it has no header, name it .raw and give --raw-rate"
    )


def _is_feature_header(header: bytes, size: int) -> bool:
    """Whether the counts in an HTK or a Sphinx feature header account for the file's size."""
    frames, width = int.from_bytes(header[:4], "big"), int.from_bytes(header[8:10], "big")
    htk = width > 2 and size - frames * width in (12, 14)  # 14 with a checksum.
    sphinx = size in (4 + 4 * frames, 4 + 4 * int.from_bytes(header[:4], "little"))
    return frames > 0 and (htk or sphinx)


def _span(audio: Audio, sound: Any) -> tuple[int, int]:
    """The span's first sample and the one after its last, each rounded to the nearest."""
    duration = sound.frames / sound.samplerate
    end = duration if audio.end is None else audio.end
    if not 0 <= audio.start <= min(end, duration) or end > duration + SPAN_SLACK:
        raise RescoreError(
            f"lasts {duration:.2f} s and has no span from {audio.start:.2f} to {end:.2f} s; "
            "correct the list of spans",
            audio.path,
        )
    if end - audio.start > MAX_SECONDS:
        raise RescoreError(
            f"is longer than the limit of {MAX_SECONDS // 3600} hours, or its header gives no "
            "length; cut it into spans, or export it again",
            audio.path,
        )
    return round(audio.start * sound.samplerate), min(round(end * sound.samplerate), sound.frames)


def _decode(audio: Audio, sound: Any) -> Floats:
    """Decode block by block. Pages that a header claims, but no data fills, take no memory."""
    if audio.channel is not None and not 0 <= audio.channel < sound.channels:
        raise RescoreError(
            f"has {sound.channels} channel(s), counted from 0, and no channel {audio.channel}; "
            "correct the list of spans",
            audio.path,
        )
    first, last = _span(audio, sound)
    # MP3 needs some frames to settle after a seek, and soundfile seeks after every read.
    is_mp3 = sound.format == "MP3"
    start = max(first - _MP3_LEAD_IN * is_mp3, 0)
    position = start = sound.seek(start) if start and sound.seekable() else 0
    picked = slice(None) if audio.channel is None else [audio.channel]
    samples = np.empty((sound.channels if audio.channel is None else 1, last - start), np.float32)
    while position < last:
        count = last - position if is_mp3 else min(last - position, _BLOCK_FRAMES // sound.channels)
        block = sound.read(count, "float32", always_2d=True)
        samples[:, position - start :][:, : len(block)] = block[:, picked].T
        position += len(block)
        if len(block) < count:
            break
    is_estimated = sound.format in ("MP3", "OGG")  # Their lengths are not exact.
    if last - position > is_estimated * SPAN_SLACK * sound.samplerate:
        raise _broken_off(position / sound.samplerate)
    return np.ascontiguousarray(samples[:, first - start : position - start])
