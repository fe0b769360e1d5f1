"""Utterance names, by which lattices, audio and transcripts pair up."""

import os
import re
import unicodedata

from rescorer.formats.files import STANDARD_STREAM, PathLike

LATTICE_ENDINGS = (".lat", ".slf")
JSON_ENDINGS = (".json", ".jsonl")
RAW_ENDINGS = (".raw", ".pcm")
AUDIO_ENDINGS = (
    *(".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".sph", ".nist", ".wv1", ".wv2"),
    *(".htk", ".aif", ".aiff", ".au", ".caf", ".w64", *RAW_ENDINGS),
)
FEATURE_ENDINGS = (".mfc", ".mfcc", ".plp", ".fbk", ".fea", ".feat", ".ark")

_ENDINGS = frozenset((".gz", *LATTICE_ENDINGS, *JSON_ENDINGS, *AUDIO_ENDINGS, *FEATURE_ENDINGS))
_PLAIN = re.compile(r"[\w-]+", re.ASCII)
_TIMIT = re.compile(r"([fm][a-z]{3}\d)/(s[aix]\d+)", re.IGNORECASE)


def utterance_name(path: PathLike) -> str:
    """Return a file's name without its folders and its lattice, audio and gzip endings.

    TIMIT gives many speakers the same sentence, so there the speaker's folder leads the name.

    >>> utterance_name("dev/call.2024.03.lat.gz"), utterance_name("DR1/FVMH0/SA1.WAV")
    ('call.2024.03', 'FVMH0_SA1')
    """
    if isinstance(path, str) and _PLAIN.fullmatch(path):
        return path
    *folders, name = unicodedata.normalize("NFC", os.fspath(path)).replace("\\", "/").split("/")
    while (dot := name.rfind(".")) > 0 and name[dot:].lower() in _ENDINGS:
        name = name[:dot]
    timit = _TIMIT.fullmatch(f"{folders[-1]}/{name}") if folders else None
    return "_".join(timit.groups()) if timit else name


def file_name(path: PathLike) -> str:
    """As `utterance_name`, for a file that may be standard input."""
    return "stdin" if os.fspath(path) == STANDARD_STREAM else utterance_name(path)


def is_lattice_name(name: str) -> bool:
    """Whether a file's name ends as a lattice's does, gzipped or not."""
    return name.lower().removesuffix(".gz").endswith(LATTICE_ENDINGS)
