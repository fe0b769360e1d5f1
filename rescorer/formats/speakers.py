"""Who spoke each utterance: as the user says, or as folders and names suggest."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rescorer.core.errors import RescoreError
from rescorer.formats.files import PathLike
from rescorer.formats.kaldi.data import read_speaker_map
from rescorer.formats.utterances import Utterance

#: A guess stands if this share of the utterances have their speaker in common with another.
_RECURRING = 0.8


@dataclass(frozen=True)
class Speakers:
    """Each utterance's speaker, and how it was found. By "utterances", each is its own."""

    by_name: Mapping[str, str]
    origin: Literal["map", "pattern", "folders", "names", "utterances"]


def find_speakers(utterances: Iterable[Utterance | str], given: PathLike | None = None) -> Speakers:
    """Find speakers for utterances, or for bare names.

    `given` is a `utt2spk` file, an HTK mask (`*-%%%%-*`) or a regular expression whose first
    group is the speaker. Without it they come from a manifest or the `utt2spk` of a Kaldi data
    folder, else the audio's folders, else a recurring part of the names.
    """
    known = [Utterance(each) if isinstance(each, str) else each for each in utterances]
    names = [utterance.name for utterance in known]
    given = given or _kaldi_map(known)
    if given is not None:
        if os.path.exists(given):  # noqa: PTH110 (Path.exists raises on a long pattern)
            return Speakers(_from_map(names, given), "map")
        return Speakers(_from_pattern(names, os.fspath(given)), "pattern")
    if any(utterance.speaker for utterance in known):
        return Speakers({each.name: each.speaker or each.name for each in known}, "map")
    if guess := _from_folders(known):
        return Speakers(dict(zip(names, guess, strict=True)), "folders")
    if guess := _from_names(names):
        return Speakers(dict(zip(names, guess, strict=True)), "names")
    return Speakers({name: name for name in names}, "utterances")


def _kaldi_map(utterances: Sequence[Utterance]) -> Path | None:
    place = utterances[0].searched if utterances else None
    if place is None:
        return None
    path = place.with_name("utt2spk") if place.name == "wav.scp" else place / "utt2spk"
    return path if path.is_file() else None


def _from_map(names: Sequence[str], path: PathLike) -> dict[str, str]:
    speakers = read_speaker_map(path)
    if missing := [name for name in names if name not in speakers]:
        raise RescoreError(
            f"has no speaker for {len(missing)} utterance(s), such as {missing[0]}; add them", path
        )
    return {name: speakers[name] for name in names}


def _from_pattern(names: Sequence[str], pattern: str) -> dict[str, str]:
    is_mask = "%" in pattern
    wildcards = {"%": "(.)", "?": ".", "*": ".*"}
    mask = "".join(wildcards.get(sign) or re.escape(sign) for sign in pattern.removeprefix("*/"))
    try:
        expression = re.compile(f"^{mask}$" if is_mask else pattern)
    except re.error:
        expression = re.compile("")
    if not expression.groups:
        raise RescoreError(
            f"--speakers {pattern} is no file, no mask such as '*-%%%%-*', and no regular "
            "expression with a group such as '-(\\w+)-'"
        )
    speakers = {}
    for name in names:
        if not (match := expression.search(name)):
            raise RescoreError(f"--speakers {pattern} does not fit the name {name}; correct it")
        speakers[name] = "".join(match.groups("") if is_mask else match.groups("")[:1])
    return speakers


def _recurs(values: Sequence[str]) -> bool:
    counts = Counter(values)
    shared = sum(count for count in counts.values() if count > 1)
    return len(counts) > 1 and shared >= _RECURRING * len(values)


def _parts(name: str) -> list[str]:
    return re.split(r"[-_.\s]+", name)


def _from_folders(utterances: Sequence[Utterance]) -> list[str] | None:
    """The audio's folder; or its parent, where names repeat that too (speaker/chapter/file)."""
    if not all(utterance.recordings for utterance in utterances):
        return None
    folders = [utterance.recordings[0].path.absolute().parent for utterance in utterances]
    parents = [folder.parent.name for folder in folders]
    repeated = all(p in _parts(u.name) for p, u in zip(parents, utterances, strict=True))
    if repeated and _recurs(parents):
        return parents
    own = [folder.name for folder in folders]
    if not _recurs(own):  # Perhaps speaker/wav/file.
        own = parents if len(set(own)) == 1 else own
    return own if _recurs(own) else None


def _from_names(names: Sequence[str]) -> list[str] | None:
    """The first part of the names that recurs. One that just counts 1, 2, 3 is the last choice."""
    columns = [list(column) for column in zip(*map(_parts, names), strict=False)]
    return min(filter(_recurs, columns), key=_is_counter, default=None)


def _is_counter(values: Sequence[str]) -> bool:
    if not all(value.isdecimal() and len(value) < 10 for value in values):
        return False
    numbers = {int(value) for value in values}
    return max(numbers) <= 2 * len(numbers)
