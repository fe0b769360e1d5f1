"""Finding lattices and audio, and pairing them by utterance name."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from rescorer.core.errors import RescoreError
from rescorer.formats.audio import Audio
from rescorer.formats.files import STANDARD_STREAM, PathLike
from rescorer.formats.folders import walk
from rescorer.formats.names import AUDIO_ENDINGS, FEATURE_ENDINGS, is_lattice_name, utterance_name
from rescorer.formats.scripts import read_audio_list, read_script

LIST_ENDINGS = (".scp", ".list", ".lst", ".flist", ".txt")


@dataclass(frozen=True)
class Utterance:
    """A name, and the files that go with it.

    `recordings` holds all the audio that was found for the name, and `searched` says where.
    Missing or ambiguous audio fails only when `audio` is asked for, so that a batch goes on.
    """

    name: str
    recordings: tuple[Audio, ...] = ()
    lattice: Path | None = None
    searched: Path | None = None

    @property
    def audio(self) -> Audio:
        if not self.recordings:
            raise RescoreError(
                f"no audio named {self.name} in {self.searched}; say where it is with --audio",
                self.lattice,
            )
        if len(self.recordings) > 1:
            first, second = self.recordings[:2]
            raise RescoreError(
                f"{self.name} has a second recording, {second.path}; remove or rename one",
                first.path,
            )
        return self.recordings[0]


def find_lattices(source: PathLike | None, script: PathLike | None = None) -> dict[str, Path]:
    """Return lattice files by name: one file or a folder's tree, and those that `script` lists."""
    if source is None and script is None:
        raise RescoreError("no lattices were named; give --lattice or -S")
    found: list[tuple[str, Path]] = []
    if source is not None:
        paths = [Path(source)]
        if paths[0].is_dir():
            paths = [path for path in walk(paths[0]) if is_lattice_name(path.name)]
        elif os.fspath(source) != STANDARD_STREAM:
            _require(paths[0])
        found += [(utterance_name(path), path) for path in paths]
    if script is not None:
        for entry in read_script(script):
            if entry.span:
                raise RescoreError(
                    f"{entry.name} has a span, but this list should name lattices; "
                    "give a list of audio as --audio",
                    script,
                )
            found.append((entry.name, entry.path))
    lattices: dict[str, Path] = {}
    for name, path in found:
        if not _same_file(lattices.setdefault(name, path), path):
            raise RescoreError(
                f"{name} has a second lattice, {path}; remove or rename one", lattices[name]
            )
    if not lattices:
        raise RescoreError("holds no lattices (.lat or .slf, gzipped or not)", source or script)
    return lattices


def find_audio(
    source: PathLike | None, script: PathLike | None = None, raw_rate: int | None = None
) -> dict[str, Utterance]:
    """Return utterances by name, from `source` and from the list `script`.

    `source` is an audio file, a folder's tree, a list, or a Kaldi data folder.
    """
    if source is None and script is None:
        raise RescoreError("no audio was named; give --audio or -S")
    listed = [] if source is None else _source_audio(Path(source), raw_rate)
    if script is not None:
        listed += read_audio_list(script, raw_rate)
    if not listed:
        raise RescoreError("holds no audio files (.wav, .flac, .sph, ...)", source or script)
    return _by_name(listed, Path(source or script or ""))


def pair_audio(
    lattices: dict[str, Path], source: PathLike | None = None, raw_rate: int | None = None
) -> list[Utterance]:
    """Give each lattice the audio of its name: from `source`, or else from its own folder.

    One lattice and one audio file belong together whatever their names.
    """
    found = None if source is None else find_audio(source, raw_rate=raw_rate)
    if found and source is not None and len(lattices) == 1 and _is_recording(Path(source)):
        found = dict(zip(lattices, found.values(), strict=True))
    beside: dict[Path, dict[str, Utterance]] = {}
    utterances = []
    for name, lattice in lattices.items():
        folder = lattice.parent
        if found is None and folder not in beside:
            beside[folder] = audio_beside(folder, raw_rate)
        missing = Utterance(name, searched=Path(source or folder.absolute()))
        utterance = (found or beside[folder]).get(name, missing)
        utterances.append(replace(utterance, name=name, lattice=lattice))
    return utterances


def audio_beside(folder: Path, raw_rate: int | None = None) -> dict[str, Utterance]:
    """Return the utterances whose audio is in this very folder, by name."""
    return _by_name(_folder_audio(walk(folder, deep=False), raw_rate), folder)


def _require(path: Path) -> None:
    if not path.exists():
        raise RescoreError("there is no such file or folder", path)


def _same_file(first: Path, second: Path) -> bool:
    return first == second or os.path.realpath(first) == os.path.realpath(second)


def _is_recording(source: Path) -> bool:
    return not source.is_dir() and source.suffix.lower() not in LIST_ENDINGS


def _source_audio(source: Path, raw_rate: int | None) -> list[tuple[str, Audio]]:
    _require(source)
    if _is_recording(source):
        return [(utterance_name(source), Audio(source, raw_rate=raw_rate))]
    listing = source / "wav.scp" if source.is_dir() else source
    if listing.exists():
        return read_audio_list(listing, raw_rate)
    return _folder_audio(walk(source), raw_rate)


def _folder_audio(paths: Iterable[Path], raw_rate: int | None) -> list[tuple[str, Audio]]:
    """The audio among `paths`. Features stand in where a name has none, to be refused as such."""
    recordings, features = [], []
    for path in paths:
        ending = path.suffix.lower()
        if ending in AUDIO_ENDINGS:
            recordings.append((utterance_name(path.absolute()), Audio(path, raw_rate=raw_rate)))
        elif ending in FEATURE_ENDINGS:
            features.append((utterance_name(path.absolute()), Audio(path)))
    names = {name for name, _ in recordings}
    return recordings + [(name, audio) for name, audio in features if name not in names]


def _by_name(listed: Iterable[tuple[str, Audio]], searched: Path) -> dict[str, Utterance]:
    recordings: dict[str, list[Audio]] = {}
    for name, audio in listed:
        known = recordings.setdefault(name, [])
        is_new = not known or (
            replace(audio, path=known[0].path) != known[0]
            or not _same_file(audio.path, known[0].path)
        )
        known += [audio] * is_new
    return {name: Utterance(name, tuple(all_), None, searched) for name, all_ in recordings.items()}
