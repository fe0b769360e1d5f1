"""Finding audio, and pairing it with lattices by utterance name."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from rescorer.core.errors import RescoreError
from rescorer.formats.audio import Audio
from rescorer.formats.ctm import Segment
from rescorer.formats.files import PathLike, ending_of
from rescorer.formats.folders import is_same_file, require, walk
from rescorer.formats.ledger import note_input
from rescorer.formats.listings import Listed
from rescorer.formats.names import AUDIO_ENDINGS, FEATURE_ENDINGS, utterance_name
from rescorer.formats.scripts import read_audio_list
lazy from rescorer.formats.manifests import reader as manifests

LIST_ENDINGS = (".scp", ".list", ".lst", ".flist", ".txt")


@dataclass(frozen=True)
class Utterance:
    """A name, and the files that go with it.

    `recordings` holds all the audio that was found for the name, and `searched` says where.
    Missing or ambiguous audio, or a `fault` in its line of a list, fails only when `audio` is
    asked for, so that a batch goes on. A list may also tell the `speaker` and the `segment`.
    """

    name: str
    recordings: tuple[Audio, ...] = ()
    lattice: Path | None = None
    searched: Path | None = None
    fault: RescoreError | None = None
    speaker: str | None = None
    segment: Segment | None = None

    @property
    def audio(self) -> Audio:
        if self.fault:
            raise self.fault.within(None)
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


@dataclass(frozen=True)
class AudioSource:
    """Where a job's audio is, and what its files do not say of themselves.

    Attributes:
        path: an audio file, a folder's tree, a list, a manifest or a Kaldi data folder. Without
            one, a lattice's audio is in its own folder.
        script: a further list.
        raw_rate: the sample rate of headerless files.
    """

    path: PathLike | None = None
    script: PathLike | None = None
    raw_rate: int | None = None
    _searched: dict[Path, dict[str, Utterance]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def find(self, *, aliases: bool = False) -> dict[str, Utterance]:
        """Return the utterances by name, and with `aliases` by any further names too."""
        if self.path is None and self.script is None:
            raise RescoreError("no audio was named; give --audio or -S")
        listed = [] if self.path is None else self._listed(Path(self.path))
        if self.script is not None:
            listed += read_audio_list(self.script, self._audio)
        place = self.path or self.script
        if not listed:
            raise RescoreError("holds no audio files (.wav, .flac, .sph, ...)", place)
        if isinstance(fault := listed[0].audio, RescoreError) and not any(
            isinstance(each.audio, Audio) for each in listed
        ):
            raise fault
        found = _by_name((each for each in listed if not each.is_alias), Path(place or ""))
        others = (each for each in listed if aliases and each.is_alias and each.name not in found)
        return found | _by_name(others, Path(place or ""))

    def segments(self) -> dict[str, Segment]:
        """Where the utterances of a Kaldi data folder lie in their recordings."""
        found = self.find() if self.path or self.script else {}
        return {name: each.segment for name, each in found.items() if each.segment}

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
        if alone and (file.recordings or file.fault or name == file.name):
            return replace(file, name=name)
        return self._named(name, file.lattice)

    def _named(self, name: str, lattice: Path) -> Utterance:
        place = Path(self.path or lattice.parent)
        if place not in self._searched:
            self._searched[place] = self.find(aliases=True) if self.path else self._beside(place)
        missing = Utterance(name, searched=place if self.path else place.absolute())
        return replace(self._searched[place].get(name, missing), lattice=lattice)

    def _beside(self, folder: Path) -> dict[str, Utterance]:
        return _by_name(self._among(walk(folder, deep=False)), folder)

    def _audio(self, path: Path) -> Audio:
        return Audio(path, raw_rate=self.raw_rate)

    def _listed(self, source: Path) -> list[Listed]:
        require(source)
        if _is_recording(source):
            return [Listed(utterance_name(source), self._audio(source))]
        if source.is_file() and ending_of(source) in manifests.ENDINGS:
            return manifests.manifest_audio(source, self._audio)
        listing = source / "wav.scp" if source.is_dir() else source
        if listing.exists():
            return read_audio_list(listing, self._audio)
        return self._among(walk(source))

    def _among(self, paths: Iterable[Path]) -> list[Listed]:
        """The audio files. Features stand in where a name has none, to be refused as such."""
        recordings, features = [], []
        for path in paths:
            ending = path.suffix.lower()
            if ending in AUDIO_ENDINGS:
                recordings.append(Listed(utterance_name(path.absolute()), self._audio(path)))
            elif ending in FEATURE_ENDINGS:
                features.append(Listed(utterance_name(path.absolute()), Audio(path)))
        names = {each.name for each in recordings}
        return recordings + [each for each in features if each.name not in names]


def _is_recording(source: Path) -> bool:
    return not source.is_dir() and ending_of(source) not in (*LIST_ENDINGS, *manifests.ENDINGS)


def _by_name(listed: Iterable[Listed], searched: Path) -> dict[str, Utterance]:
    found: dict[str, Utterance] = {}
    for name, audio, speaker, segment, _ in listed:
        known = found[name].recordings if name in found else ()
        if isinstance(audio, RescoreError):
            found[name] = Utterance(name, (), None, searched, audio, speaker, segment)
            continue
        note_input(audio.path)
        is_new = not known or (
            replace(audio, path=known[0].path) != known[0]
            or not is_same_file(audio.path, known[0].path)
        )
        if is_new:
            found[name] = Utterance(name, (*known, audio), None, searched, None, speaker, segment)
    return found
