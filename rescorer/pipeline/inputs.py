"""From files of lattices to utterances: each lattice's name, and the audio that goes with it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from rescorer.core.errors import RescoreError
from rescorer.formats.names import utterance_name
from rescorer.formats.slf.reader import read_lattices
from rescorer.formats.utterances import Utterance, audio_beside, find_audio, pair_audio
from rescorer.lattice.graph import Lattice


def named_lattices(name: str, path: Path, *, require_lm: bool) -> Iterator[tuple[Lattice, bool]]:
    """Yield each lattice of the file that was listed as `name`, and whether it is the only one."""
    lattices = read_lattices(path, require_lm=require_lm)
    first = next(lattices)
    try:
        second = next(lattices, None)
    except RescoreError:
        yield first, False
        raise
    if second is None:
        yield replace(first, name=name) if first.name == utterance_name(path) else first, True
    else:
        yield from ((first, False), (second, False))
        yield from ((lattice, False) for lattice in lattices)


@dataclass(frozen=True)
class AudioSource:
    """Where audio is: in `path`, or else beside each lattice. Each place is searched once."""

    path: Path | None = None
    raw_rate: int | None = None
    _found: dict[Path, dict[str, Utterance]] = field(default_factory=dict, repr=False)

    def for_files(self, files: dict[str, Path]) -> list[Utterance]:
        """Pair files of lattices with audio, by the files' names."""
        return pair_audio(files, self.path, self.raw_rate)

    def for_lattice(self, name: str, file: Utterance, alone: bool) -> Utterance:
        """A lattice that is `alone` has its file's audio, if any. Others go by their own names."""
        assert file.lattice is not None
        if alone and (file.recordings or name == file.name):
            return replace(file, name=name)
        place = self.path or file.lattice.parent
        if place not in self._found:
            search = find_audio if self.path else audio_beside
            self._found[place] = search(place, raw_rate=self.raw_rate)
        missing = Utterance(name, searched=file.searched)
        return replace(self._found[place].get(name, missing), lattice=file.lattice)
