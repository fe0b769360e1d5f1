"""What the folder of an archive says of how its lattices were decoded."""

import math
import os
import re
from dataclasses import dataclass
from pathlib import Path

from rescorer.core.arrays import Seconds
from rescorer.core.errors import RescoreError
from rescorer.formats.files import STANDARD_STREAM, PathLike, read_text
from rescorer.lattice.graph import Scales

FRAME_SHIFT: Seconds = 0.01

_SCORED = "scoring_kaldi/wer_details"
_NUMBER = r"(\d*\.?\d+)"


@dataclass(frozen=True)
class Decoding:
    """`scales` is None where nothing states them, and `words` where no table is known."""

    frame_shift: Seconds = FRAME_SHIFT
    scales: Scales | None = None
    words: Path | None = None


def decoding_of(archive: PathLike) -> Decoding:
    """Look where Kaldi's own scripts do: in the archive's folder, and in the model's above it."""
    if os.fspath(archive) == STANDARD_STREAM:
        return Decoding()
    folder = Path(archive).parent
    log = folder / "log/decode.1.log"
    command = read_text(log).partition("\n")[0] if log.is_file() else ""
    named = re.findall(r"--word-symbol-table=(\S+)", command)
    tables = (folder / "words.txt", *map(Path, named))
    return Decoding(
        _frame_shift(folder, command),
        _scored_with(folder) or _decoded_with(command),
        next(filter(Path.is_file, tables), None),
    )


def _frame_shift(folder: Path, command: str) -> Seconds:
    for place in (folder, folder / os.pardir):
        for name, unit in (("frame_shift", 1), ("frame_subsampling_factor", FRAME_SHIFT)):
            if value := _number(place / name, least=1e-4):
                return unit * value
    factor = re.search(r"--frame-subsampling-factor=([1-9])\b", command)
    return FRAME_SHIFT * (int(factor[1]) if factor else 1)


def _scored_with(folder: Path) -> Scales | None:
    """The best weight and penalty of `score_kaldi.sh`. It adds the penalty to the graph's costs."""
    weight = _number(folder / _SCORED / "lmwt", least=1e-4)
    penalty = _number(folder / _SCORED / "wip", least=-math.inf) or 0.0
    return Scales(lm=weight, word_penalty=0 - weight * penalty) if weight else None


def _decoded_with(command: str) -> Scales | None:
    """The decoder writes acoustic costs unscaled, and a chain recipe then scales them up."""
    decoder, _, after = command.partition("lattice-scale")
    own, later = (re.findall(rf"--acoustic-scale={_NUMBER}", part) for part in (decoder, after))
    if not (own and float(own[-1])):
        return None
    return Scales(lm=round(float(later[0] if later else 1) / float(own[-1]), 3))


def _number(path: Path, least: float) -> float | None:
    if not path.is_file():
        return None
    try:
        if least < (value := float(read_text(path))) < 1000:
            return value
    except ValueError:
        pass
    raise RescoreError("should hold one number of a usable size; correct or remove it", path)
