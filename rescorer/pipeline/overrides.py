"""The language model, scales and symbol table that a tuned model remembers."""

import hashlib
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rescorer.core.errors import RescoreError
from rescorer.formats.files import PathLike, read_bytes
from rescorer.pipeline.weighting import Weighting
from rescorer.rescoring.model import TunedWith

WORDS = "words"
_MODELS = {"lm": "--lm", "old_lm": "--old-lm"}


def remembered(weighting: Weighting, words: PathLike | None) -> TunedWith:
    """What a model keeps of the settings that it is tuned with."""
    settings, digests = _given(weighting) | ({WORDS: words} if words else {}), {}
    for field in {*_MODELS, WORDS} & settings.keys():
        if (path := Path(settings[field])).is_file():  # As opposed to en-us and none.
            path, digests[field] = path.absolute(), _digest(path)
        settings[field] = os.fspath(path)
    return TunedWith(settings, dict(sorted(digests.items())))


def in_force(tuned: TunedWith, given: Weighting | None) -> Weighting:
    """What is given, and for the rest what the model was tuned with."""
    own = _given(given or Weighting())
    for field, option in _MODELS.items():
        if field in tuned.digests and field not in own:
            path = Path(tuned.settings[field])
            if not _is_unchanged(tuned, field):
                fate = "has changed since" if path.is_file() else "is gone, though"
                problem = f"{fate} the model was tuned with it; give a language model as {option}"
                raise RescoreError(problem, path)
    return Weighting(**{key: value for key, value in tuned.settings.items() if key != WORDS} | own)


def remembered_words(tuned: TunedWith) -> str | None:
    """The symbol table, if it is still there. Most lattices need none, and others ask for it."""
    return tuned.settings[WORDS] if WORDS in tuned.digests and _is_unchanged(tuned, WORDS) else None


def _is_unchanged(tuned: TunedWith, field: str) -> bool:
    path = Path(tuned.settings[field])
    return path.is_file() and _digest(path) == tuned.digests[field]


def _given(weighting: Weighting) -> dict[str, Any]:
    return {name: value for name, value in asdict(weighting).items() if value is not None}


def _digest(path: Path) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()
