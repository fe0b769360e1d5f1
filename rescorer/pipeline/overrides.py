"""The language model and scales that a tuned model remembers."""

import hashlib
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rescorer.core.errors import RescoreError
from rescorer.formats.files import PathLike, read_bytes
from rescorer.formats.lm.reader import lm_file
from rescorer.pipeline.lattices import Weighting
from rescorer.rescoring.model import TunedWith


def remembered(weighting: Weighting) -> TunedWith:
    """What a model keeps of the weighting that it is tuned with."""
    scales = _given(weighting)
    if (lm := scales.pop("lm", None)) is None:
        return TunedWith(scales)
    if lm_file(lm) != lm:  # PocketSphinx's own, wherever that is installed.
        return TunedWith(scales, os.fspath(lm))
    return TunedWith(scales, os.fspath(Path(lm).absolute()), _digest(lm))


def in_force(tuned: TunedWith, given: Weighting | None) -> Weighting:
    """What is given, and for the rest what the model was tuned with."""
    own = _given(given or Weighting())
    if tuned.lm and tuned.lm_digest and "lm" not in own and _digest(tuned.lm) != tuned.lm_digest:
        fate = "has changed" if Path(tuned.lm).is_file() else "is gone"
        problem = (
            f"is the language model that the model was tuned with, and {fate}; give one as --lm"
        )
        raise RescoreError(problem, tuned.lm)
    return Weighting(**{"lm": tuned.lm, **tuned.scales, **own})


def _given(weighting: Weighting) -> dict[str, Any]:
    return {name: value for name, value in asdict(weighting).items() if value is not None}


def _digest(path: PathLike) -> str | None:
    """None for what cannot be read twice, such as a pipe."""
    return hashlib.sha256(read_bytes(path)).hexdigest() if Path(path).is_file() else None
