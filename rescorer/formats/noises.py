"""The noise that a user names: a colour, or recordings."""

import os
from pathlib import Path

from rescorer.core.errors import RescoreError
from rescorer.features.noise import NoiseSource
from rescorer.formats.audio import read_audio
from rescorer.formats.files import PathLike
from rescorer.formats.utterances import find_audio


def read_noise(name: PathLike, rate: int, raw_rate: int | None = None) -> NoiseSource:
    """Return white or pink by name, or else the recordings of a file or folder at `rate` Hz."""
    if os.fspath(name) == "white":
        return "white"
    if os.fspath(name) == "pink":
        return "pink"
    if not Path(name).exists():
        raise RescoreError("there is no such noise; give white, pink or a folder of audio", name)
    recordings = []
    for utterance in find_audio(name, raw_rate=raw_rate).values():
        recordings.append(read_audio(utterance.audio, rate))
        if not recordings[-1].any():
            raise RescoreError("is silent, and so no noise; remove it", utterance.audio.path)
    return recordings
