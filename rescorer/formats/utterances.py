"""Finding lattices and audio, and pairing them by utterance name."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from rescorer.core.errors import RescoreError
from rescorer.formats.audio import Audio
from rescorer.formats.files import STANDARD_STREAM, PathLike
from rescorer.formats.folders import sources, walk
from rescorer.formats.ledger import note_input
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
            paths = sources(paths[0], (p for p in walk(paths[0]) if is_lattice_name(p.name)))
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
        note_input(path)
        if not _same_file(lattices.setdefault(name, path), path):
            raise RescoreError(
                f"{name} has a second lattice, {path}; remove or rename one", lattices[name]
            )
    if not lattices:
        raise RescoreError("holds no lattices (.lat or .slf, gzipped or not)", source or script)
    return lattices


@dataclass(frozen=True)
class AudioSource:
    """Where a job's audio is, and what its files do not say of themselves.

    Attributes:
        path: an audio file, a folder's tree, a list, or a Kaldi data folder. Without one, a
            lattice's audio is in its own folder.
        script: a further list.
        raw_rate: the sample rate of headerless files.
    """

    path: PathLike | None = None
    script: PathLike | None = None
    raw_rate: int | None = None
    _searched: dict[Path, dict[str, Utterance]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def find(self) -> dict[str, Utterance]:
        """Return the utterances by name."""
        if self.path is None and self.script is None:
            raise RescoreError("no audio was named; give --audio or -S")
        listed = [] if self.path is None else self._listed(Path(self.path))
        if self.script is not None:
            listed += read_audio_list(self.script, self._audio)
        place = self.path or self.script
        if not listed:
            raise RescoreError("holds no audio files (.wav, .flac, .sph, ...)", place)
        return _by_name(listed, Path(place or ""))

    def pair(self, lattices: Mapping[str, Path]) -> list[Utterance]:
        """Give each lattice file the audio of its name.

        One lattice and one audio file belong together whatever their names.
        """
        source = replace(self)  # Workers get no copy of what is found here.
        if self.path is not None and len(lattices) == 1 and _is_recording(Path(self.path)):
            ((name, lattice),), (only,) = lattices.items(), source.find().values()
            return [replace(only, name=name, lattice=lattice)]
        return [source._named(name, lattice) for name, lattice in lattices.items()]

    def for_lattice(self, name: str, file: Utterance, alone: bool) -> Utterance:
        """A lattice that is `alone` has its file's audio, if any. Others go by their own names."""
        assert file.lattice is not None
        if alone and (file.recordings or name == file.name):
            return replace(file, name=name)
        return self._named(name, file.lattice)

    def _named(self, name: str, lattice: Path) -> Utterance:
        place = Path(self.path or lattice.parent)
        if place not in self._searched:
            self._searched[place] = self.find() if self.path else self._beside(place)
        missing = Utterance(name, searched=place if self.path else place.absolute())
        return replace(self._searched[place].get(name, missing), lattice=lattice)

    def _beside(self, folder: Path) -> dict[str, Utterance]:
        return _by_name(self._among(walk(folder, deep=False)), folder)

    def _audio(self, path: Path) -> Audio:
        return Audio(path, raw_rate=self.raw_rate)

    def _listed(self, source: Path) -> list[tuple[str, Audio]]:
        _require(source)
        if _is_recording(source):
            return [(utterance_name(source), self._audio(source))]
        listing = source / "wav.scp" if source.is_dir() else source
        if listing.exists():
            return read_audio_list(listing, self._audio)
        return self._among(walk(source))

    def _among(self, paths: Iterable[Path]) -> list[tuple[str, Audio]]:
        """The audio files. Features stand in where a name has none, to be refused as such."""
        recordings, features = [], []
        for path in paths:
            ending = path.suffix.lower()
            if ending in AUDIO_ENDINGS:
                recordings.append((utterance_name(path.absolute()), self._audio(path)))
            elif ending in FEATURE_ENDINGS:
                features.append((utterance_name(path.absolute()), Audio(path)))
        names = {name for name, _ in recordings}
        return recordings + [(name, audio) for name, audio in features if name not in names]


def _require(path: Path) -> None:
    if not path.exists():
        raise RescoreError("there is no such file or folder", path)


def _same_file(first: Path, second: Path) -> bool:
    return first == second or os.path.realpath(first) == os.path.realpath(second)


def _is_recording(source: Path) -> bool:
    return not source.is_dir() and source.suffix.lower() not in LIST_ENDINGS


def _by_name(listed: Iterable[tuple[str, Audio]], searched: Path) -> dict[str, Utterance]:
    recordings: dict[str, list[Audio]] = {}
    for name, audio in listed:
        note_input(audio.path)
        known = recordings.setdefault(name, [])
        is_new = not known or (
            replace(audio, path=known[0].path) != known[0]
            or not _same_file(audio.path, known[0].path)
        )
        known += [audio] * is_new
    return {name: Utterance(name, tuple(all_), None, searched) for name, all_ in recordings.items()}
