"""Finding the files of lattices that `--lattice` and `-S` name."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from rescorer.core.errors import RescoreError
from rescorer.formats.files import STANDARD_STREAM, PathLike, ending_of
from rescorer.formats.folders import is_same_file, require, sources, walk
from rescorer.formats.ledger import note_input
from rescorer.formats.names import JSON_ENDINGS, LATTICE_ENDINGS, utterance_name
from rescorer.formats.scripts import is_kaldi_list, read_script

type LatticeFiles = PathLike | Sequence[PathLike]

SPECIFIER = re.compile(r"(?:ark|scp)(?:,[a-z]+)*:")
"""What Kaldi's programs take before a file's name."""

_JOB_ARCHIVE = re.compile(r"lat\.(\d+)(\.gz|\.ark)?")


def find_lattices(source: LatticeFiles | None, script: PathLike | None = None) -> dict[str, Path]:
    """Return lattice files by name: files, folders' trees, and the files that `script` lists."""
    given = list(given_paths(source))
    if not given and script is None:
        raise RescoreError("no lattices were named; give --lattice or -S")
    found = [named for path in given for named in _named(path)]
    lattices: dict[str, Path] = {}
    for name, path in found + (_listed(Path(script)) if script is not None else []):
        note_input(path)
        if not is_same_file(lattices.setdefault(name, path), path):
            raise RescoreError(
                f"{name} has a second lattice, {path}; remove or rename one", lattices[name]
            )
    if not lattices:
        raise RescoreError(
            "holds no lattices (.lat, .slf, lat.1.gz, .ark or .json)", given[0] if given else script
        )
    return lattices


def given_paths(source: LatticeFiles | None) -> Iterator[Path]:
    """The files and folders that were named, perhaps by a pattern or with Kaldi's `ark:`."""
    for each in [source] if isinstance(source, str | os.PathLike) else source or ():
        name = os.fspath(each)
        if os.path.lexists(name):
            yield Path(name)
        elif name.rstrip().endswith("|"):
            raise RescoreError("is a command, and none is run; name the archives themselves", name)
        else:
            name = SPECIFIER.sub("", name, count=1) if SPECIFIER.match(name) else name
            matches = sorted(glob.glob(name), key=_in_natural_order)  # noqa: PTH207
            yield from map(Path, matches or [name])


def _named(path: Path) -> list[tuple[str, Path]]:
    if os.fspath(path) != STANDARD_STREAM:
        require(path)
    if path.is_dir():
        return [(utterance_name(file), file) for file in sources(path, _in_folder(path))]
    return _listed(path) if ending_of(path) == ".scp" else [(utterance_name(path), path)]


def _in_folder(folder: Path) -> list[Path]:
    """A decode folder's archives; or else a tree's SLF, archives or JSON, whichever comes first."""
    if jobs := [path for path in walk(folder, deep=False) if _JOB_ARCHIVE.fullmatch(path.name)]:
        return sorted(jobs, key=_in_natural_order)
    files = [(ending_of(path), path) for path in walk(folder)]
    kinds = (
        [p for e, p in files if e in ends] for ends in (LATTICE_ENDINGS, [".ark"], JSON_ENDINGS)
    )
    return next(filter(None, kinds), [])


def _listed(script: Path) -> list[tuple[str, Path]]:
    """Kaldi's script is itself a file of lattices."""
    entries = read_script(script)
    if entries and not entries[0].path.exists() and is_kaldi_list(script):
        return [(utterance_name(script.with_suffix("")), script)]
    if spanned := [entry.name for entry in entries if entry.span]:
        problem = f"{spanned[0]} has a span, but this list should name lattices"
        raise RescoreError(f"{problem}; give a list of audio as --audio", script)
    return [(entry.name, entry.path) for entry in entries]


def _in_natural_order(path: PathLike) -> list[str]:
    return [part.zfill(20) for part in re.split(r"(\d+)", os.fspath(path))]
