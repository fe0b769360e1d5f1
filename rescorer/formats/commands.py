"""The commands in Kaldi's `wav.scp`. None is run, but one that only reads a file is understood."""

import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePosixPath
lazy import getopt

from rescorer.core.errors import RescoreError
from rescorer.formats.audio import Audio, audio_info, on_channel

type AudioNamed = Callable[[str], Audio]
"""Describes the whole of the file that a command names."""


def command_audio(command: str, audio_named: AudioNamed) -> Audio:
    """Return the audio that a command, without its closing `|`, would write."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        program, *arguments = lexer
        understand = _PROGRAMS.get(PurePosixPath(program).name)
        if understand and all(word.strip(lexer.punctuation_chars) for word in arguments):
            return understand(arguments, audio_named)
    except ValueError, getopt.GetoptError:
        pass
    raise RescoreError(
        f"commands are never run, and only a plain {' or '.join(_PROGRAMS)} is understood; name "
        "the audio file itself (FLAC, SPHERE and MP3 need no conversion)"
    )


def _sph2pipe(arguments: list[str], audio_named: AudioNamed) -> Audio:
    """`-c` is a channel from 1, `-t` a span in seconds and `-s` one in samples.

    Its other options choose the output's format, which changes nothing here.
    """
    flags, (name,) = getopt.gnu_getopt(arguments, "f:puac:t:s:")
    options, audio = dict(flags), audio_named(name)
    if "-c" in options:
        audio = on_channel(audio, ("1", "2").index(options["-c"]))
    if span := options.get("-t") or options.get("-s"):
        unit = 1 if "-t" in options else 1 / audio_info(audio).rate
        start, end = (float(time) * unit if time else None for time in span.split(":"))
        audio = replace(audio, start=start or 0.0, end=end)
    return audio


_PROGRAMS: dict[str, Callable[[list[str], AudioNamed], Audio]] = {"sph2pipe": _sph2pipe}
