"""The language model and scales that a tuned model remembers."""

import hashlib
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rescorer.core.errors import RescoreError
from rescorer.formats.files import read_bytes
from rescorer.pipeline.lattices import Weighting
from rescorer.rescoring.model import TunedWith

_MODELS = {"lm": "--lm", "old_lm": "--old-lm"}


def remembered(weighting: Weighting) -> TunedWith:
    """What a model keeps of the weighting that it is tuned with."""
    settings, digests = _given(weighting), {}
    for field in _MODELS.keys() & settings.keys():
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
            if not path.is_file() or _digest(path) != tuned.digests[field]:
                fate = "has changed since" if path.is_file() else "is gone, though"
                problem = f"{fate} the model was tuned with it; give a language model as {option}"
                raise RescoreError(problem, path)
    return Weighting(**{**tuned.settings, **own})


def _given(weighting: Weighting) -> dict[str, Any]:
    return {name: value for name, value in asdict(weighting).items() if value is not None}


def _digest(path: Path) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()
