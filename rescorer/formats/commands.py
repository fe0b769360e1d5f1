"""The commands in Kaldi's `wav.scp`. None is run.

Those that only decode a file, resample it, cut it or pick a channel are understood. Their options
for the output's encoding and for messages change nothing here.
"""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import PurePosixPath
lazy import getopt

from rescorer.core.arrays import Seconds
from rescorer.core.errors import RescoreError
from rescorer.formats.audio import MAX_RATE, Audio, audio_info, on_channel

type AudioNamed = Callable[[str], Audio]
"""Describes the whole of the file that a command names."""

_PIPED = ("-", "/dev/stdin", "/dev/stdout", "pipe:", "pipe:0", "pipe:1")
_QUIETENED = re.compile(r"\s2>\s*/dev/null|\s<\s*/dev/null")
_REMEDY = "commands are never run, so convert the audio, and name its file"

_SOX_FLAGS = re.compile(r"-[qDGRLsu1248]|-V\d?|--(no-dither|no-show-progress|ignore-length|guard)")
_SOX_OPTIONS = {
    "-t": "--type",
    "-r": "--rate",
    "-c": "--channels",
    "-b": "--bits",
    "-e": "--encoding",
}
_SOX_EFFECTS = ("channels", "dither", "rate", "remix", "trim")
_FLAC_FLAGS = re.compile(r"-[cdsFf]+|--(stdout|decode|silent|totally-silent|decode-through-errors)")
_FFMPEG_FLAGS = ("-y", "-vn", "-sn", "-nostdin", "-nostats", "-hide_banner")
_FFMPEG_OPTIONS = (
    *("-v", "-loglevel", "-threads", "-f", "-acodec", "-c:a", "-codec:a", "-ab", "-b:a"),
    *("-sample_fmt", "-ac", "-ar", "-ss", "-t", "-to", "-map_channel", "-af", "-filter:a"),
)
_FFMPEG_CHANNEL = re.compile(r"0\.0\.(\d+)|pan=(?:mono|1c)\|c0=c(\d+)")


class _Unknown(Exception):
    """An option or an effect that may change the sound."""


def command_audio(command: str, audio_named: AudioNamed) -> Audio:
    """Return the audio that a pipeline, without its closing `|`, would write."""
    audio = None

    def named(name: str) -> Audio:
        if (name in _PIPED) == (audio is None):
            raise _Unknown(name)
        return audio or audio_named(name)

    for program, arguments in _stages(command):
        if program not in _PROGRAMS:
            known = ", ".join(_PROGRAMS)
            raise RescoreError(f"{program} is none of {known}; {_REMEDY}")
        try:
            audio = _PROGRAMS[program](arguments, named)
        except (_Unknown, getopt.GetoptError, LookupError, ValueError) as error:
            what = f"{program} with {error}" if isinstance(error, _Unknown) else f"this {program}"
            raise RescoreError(f"{what} is not understood; {_REMEDY}") from None
    if audio is None:
        raise RescoreError("the command is empty; name the audio's file")
    return audio


def _stages(command: str) -> Iterator[tuple[str, list[str]]]:
    lexer = shlex.shlex(_QUIETENED.sub("", command), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:
        raise RescoreError(f"a quote is not closed; {_REMEDY}") from None
    for word in words:
        if word != "|" and (not word.strip(lexer.punctuation_chars) or word.startswith(("$", "`"))):
            raise RescoreError(f"{words[0]} with {word} needs a shell; {_REMEDY}")
    for is_bar, (program, *arguments) in groupby(words, "|".__eq__):
        if not is_bar:
            yield PurePosixPath(program).name, arguments


def _cat(arguments: list[str], audio_named: AudioNamed) -> Audio:
    (name,) = arguments or ["-"]
    return audio_named(name)


def _flac(arguments: list[str], audio_named: AudioNamed) -> Audio:
    rest = [each for each in arguments if not _FLAC_FLAGS.fullmatch(each)]
    if options := [each for each in rest if each.startswith("-") and each != "-"]:
        raise _Unknown(options[0])
    return _cat(rest, audio_named)


def _sph2pipe(arguments: list[str], audio_named: AudioNamed) -> Audio:
    """`-c` is a channel from 1, `-t` a span in seconds and `-s` one in samples."""
    flags, (name,) = getopt.gnu_getopt(arguments, "f:puac:t:s:")
    options, audio = dict(flags), audio_named(name)
    if "-c" in options:
        audio = on_channel(audio, ("1", "2").index(options["-c"]))
    if span := options.get("-t") or options.get("-s"):
        unit = 1 if "-t" in options else 1 / audio_info(audio).rate
        start, end = (float(time) * unit if time else None for time in span.split(":"))
        audio = _cut(audio, start or 0.0, end)
    return audio


def _sox(arguments: list[str], audio_named: AudioNamed) -> Audio:
    """The input's options and name, the output's options and name, and then effects."""
    words = iter(arguments)
    (name, own), (output, wanted) = _sox_file(words), _sox_file(words)
    if output not in _PIPED:
        raise _Unknown(output)
    audio = audio_named(name)
    if own.get("-t") in ("raw", "s16", "sw") or audio.path.suffix.lower() in (".raw", ".pcm"):
        if (own.get("-b", "16"), own.get("-c", "1"), own.get("-e", "s")[0]) != ("16", "1", "s"):
            raise _Unknown("headerless audio other than signed 16-bit mono")
        audio = replace(audio, raw_rate=_hertz(own["-r"]))
    elif "-r" in own and name not in _PIPED and _hertz(own["-r"]) != audio_info(audio).rate:
        raise _Unknown("another rate than the file's own")
    effects: list[list[str]] = []
    for word in words:
        if word.isalpha() or not effects:
            effects.append([])
        effects[-1].append(word)
    for effect, *values in effects:
        audio = _sox_effect(audio, effect, values)
    return replace(audio, rate=_hertz(wanted["-r"])) if "-r" in wanted else audio


def _sox_file(words: Iterator[str]) -> tuple[str, Mapping[str, str]]:
    options: dict[str, str] = {}
    for word in words:
        if word == "-" or not word.startswith("-"):
            return word, options
        long, _, value = word.partition("=")
        short = next((s for s, name in _SOX_OPTIONS.items() if name == long), word[:2])
        if short in _SOX_OPTIONS:
            options[short] = (value if word.startswith("--") else word[2:]) or next(words, "")
        elif not _SOX_FLAGS.fullmatch(word):
            raise _Unknown(word)
    raise ValueError


def _sox_effect(audio: Audio, effect: str, values: list[str]) -> Audio:
    if effect not in _SOX_EFFECTS:
        raise _Unknown(effect)
    if effect == "remix" and values not in (["-"], ["1,2"], ["1-2"]):
        (channel,) = values
        return _picked(audio, int(channel) - 1)
    if effect == "trim":
        first, *rest = values
        start, (last,) = _seconds(first), rest or [""]
        end = _seconds(last.removeprefix("=")) + start * (last[0] != "=") if last else None
        return _cut(audio, start, end)
    if effect == "rate" and values and not values[-1].startswith("-"):
        return replace(audio, rate=_hertz(values[-1]))
    return audio


def _ffmpeg(arguments: list[str], audio_named: AudioNamed) -> Audio:
    """`-ss` is where to start, and `-t` for how long or `-to` until when."""
    words, options, names = iter(arguments), dict[str, str](), []
    for word in words:
        if word in ("-i", *_FFMPEG_OPTIONS):
            options[word] = next(words, "")
            names += [options[word]] * (word == "-i")
            if word in ("-ar", "-ac") and not names:
                raise _Unknown("headerless audio")
        elif word not in (*_FFMPEG_FLAGS, *_PIPED):
            raise _Unknown(word)
    (name,) = names
    audio = audio_named(name)
    for mapping in filter(None, map(options.get, ("-map_channel", "-af", "-filter:a"))):
        if not (channel := _FFMPEG_CHANNEL.fullmatch(mapping)):
            raise _Unknown(mapping)
        audio = _picked(audio, int(channel[1] or channel[2]))
    start, end = _seconds(options.get("-ss", "0")), None
    if "-t" in options:
        end = start + _seconds(options["-t"])
    elif "-to" in options:  # After a seek in the input, the output's clock starts again.
        place = {option: arguments.index(option) for option in options}
        end = _seconds(options["-to"]) + start * (place.get("-ss", 0) < place["-i"] < place["-to"])
    audio = _cut(audio, start, end)
    return replace(audio, rate=_hertz(options["-ar"])) if "-ar" in options else audio


def _picked(audio: Audio, channel: int) -> Audio:
    return audio if audio.channel is not None else replace(audio, channel=channel)


def _cut(audio: Audio, start: Seconds, end: Seconds | None) -> Audio:
    end = audio.end if end is None else min(audio.start + end, audio.end or float("inf"))
    return replace(audio, start=audio.start + start, end=end)


def _seconds(text: str) -> Seconds:
    """Parse `[[HOURS:]MINUTES:]SECONDS`."""
    if not re.fullmatch(r"(\d{1,9}:){0,2}\d{0,9}\.?\d+", text):
        raise _Unknown(f"the time {text}")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


def _hertz(text: str) -> int:
    rate = float(text.removesuffix("k")) * (1000 if text.endswith("k") else 1)
    if not 1 <= rate <= MAX_RATE:
        raise _Unknown(f"the rate {text}")
    return round(rate)


_PROGRAMS: dict[str, Callable[[list[str], AudioNamed], Audio]] = {
    "cat": _cat,
    "ffmpeg": _ffmpeg,
    "flac": _flac,
    "sox": _sox,
    "sph2pipe": _sph2pipe,
}
