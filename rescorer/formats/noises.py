"""The noise that a user names: a colour, or recordings."""

import os
from pathlib import Path

from rescorer.core.errors import RescoreError
from rescorer.features.noise import NoiseSource
from rescorer.formats.audio import read_audio
from rescorer.formats.utterances import AudioSource


def read_noise(source: AudioSource, rate: int) -> NoiseSource:
    """Return white or pink by name, or else the recordings of a file or folder at `rate` Hz."""
    name = os.fspath(source.path or "")
    if name == "white":
        return "white"
    if name == "pink":
        return "pink"
    if not Path(name).exists():
        raise RescoreError("there is no such noise; give white, pink or a folder of audio", name)
    recordings = []
    for utterance in source.find().values():
        recordings.append(read_audio(utterance.audio, rate))
        if not recordings[-1].any():
            raise RescoreError("is silent, and so no noise; remove it", utterance.audio.path)
    return recordings
