"""The settings that a tuned model remembers."""

import hashlib
import os
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from rescorer.core.errors import RescoreError
from rescorer.formats.files import PathLike, read_bytes
from rescorer.pipeline.weighting import Weighting
from rescorer.rescoring.model import TunedWith

_MODELS = {"lm": "--lm", "old_lm": "--old-lm"}
_DIGESTED = *_MODELS, "words"  # A list of boosts is meant to change.
_NONE = "none"


@dataclass(frozen=True)
class Files:
    """What the main job reads besides a `Weighting`: `--words`, `--neural-lm` and `--boost`."""

    words: PathLike | None = None
    neural_lm: PathLike | None = None
    boost: PathLike | None = None


FILES = tuple(field.name for field in fields(Files))


def remembered(weighting: Weighting, files: Files) -> TunedWith:
    """What a model keeps of the settings that it is tuned with."""
    settings, digests = _given(weighting) | _given(files), {}
    for field in sorted({*_MODELS, *FILES} & settings.keys()):
        path = Path(settings[field])
        settings[field] = os.fspath(path.absolute() if path.exists() else path)  # Or en-us.
        if field in _DIGESTED and path.is_file():
            digests[field] = _digest(path)
    return TunedWith(settings, digests)


def in_force(tuned: TunedWith, given: Weighting | None) -> Weighting:
    """What is given, and for the rest what the model was tuned with."""
    own = _given(given or Weighting())
    for field, option in _MODELS.items():
        if field in tuned.digests and field not in own and not _is_unchanged(tuned, field):
            path = Path(tuned.settings[field])
            fate = "has changed since" if path.is_file() else "is gone, though"
            problem = f"{fate} the model was tuned with it; give a language model as {option}"
            raise RescoreError(problem, path)
    return Weighting(**{k: value for k, value in tuned.settings.items() if k not in FILES} | own)


def files_in_force(tuned: TunedWith, given: Files) -> Files:
    """As `in_force`, where "none" is nothing. A symbol table that is gone may not be needed."""
    kept = {name: tuned.settings[name] for name in FILES if name in tuned.settings}
    if "words" in kept and not _is_unchanged(tuned, "words"):
        del kept["words"]
    return Files(
        **{k: path for k, path in (kept | _given(given)).items() if os.fspath(path) != _NONE}
    )


def _is_unchanged(tuned: TunedWith, field: str) -> bool:
    path = Path(tuned.settings[field])
    return path.is_file() and _digest(path) == tuned.digests.get(field)


def _given(settings: Weighting | Files) -> dict[str, Any]:
    return {name: value for name, value in asdict(settings).items() if value is not None}


def _digest(path: Path) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()
