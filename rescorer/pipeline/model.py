"""A model's file: a zip of NumPy arrays with one JSON header. Loading it runs no code."""

import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from rescorer.core.errors import RescoreError
from rescorer.features.cepstra import FrontEnd
from rescorer.features.encoded import EncoderFrontEnd, EncoderId
from rescorer.features.pruning import ConstantUnit
from rescorer.formats.files import STANDARD_STREAM, PathLike, output_name, read_bytes, replacing
from rescorer.formats.hub import COMMIT, REPOSITORY
from rescorer.pipeline.encoders import chosen_encoder
from rescorer.pipeline.overrides import FILES
from rescorer.pipeline.weighting import Weighting
from rescorer.rescoring.first_pass_scores import BASELINE, LM
from rescorer.rescoring.model import Model, TunedWith
from rescorer.rescoring.weights import ColumnWeights
from rescorer.scorers.base import Arrays, Scorer
from rescorer.scorers.registry import MONOPHONES, scorer_class

FORMAT_VERSION = 2
"""Version 2 adds `encoder`, `tuned_with`, `ngram` and the monophones' `slack`."""
_NGRAM = "ngram"
PACKAGED = Path(__file__).parents[1] / "data" / "english-whisper.model"
PACKAGED_CEPSTRAL = PACKAGED.with_name("english.model")
MAX_MODEL_BYTES = 1 << 30

_HEADER = "model.json"
_ENCODER_ARRAYS = ("mean", "deviation", "discriminants")
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, MemoryError, RuntimeError),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
)


def check_destination(path: PathLike) -> None:
    """Refuse to write a model over anything but a model, such as a transcript or a recording.

    Call it before long work, which a place that cannot be written would waste.
    """
    target = Path(path)
    if output_name(path) == STANDARD_STREAM:
        raise RescoreError("a model cannot go to standard output; name a file to write")
    folder = next(parent for parent in Path(os.path.realpath(path)).parents if parent.exists())
    if not target.is_char_device() and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise RescoreError(f"cannot be written in {folder}; write elsewhere", path)
    if target.is_dir():
        raise RescoreError("is a folder; name a file to write", path)
    if target.is_file() and target.stat().st_size and not _is_model(target):
        raise RescoreError("exists and is not a model; write elsewhere, or remove it", path)


def save_model(model: Model, path: PathLike) -> None:
    """Write a model atomically. Equal models give equal files."""
    check_destination(path)
    header = {
        "version": FORMAT_VERSION,
        "rate": model.front_end.rate,
        "scorers": list(model.scorers),
        "noisy": list(model.noisy),
        "weights": asdict(model.weights),
        "tuned_with": asdict(model.tuned_with),
        "pairs": model.pairs,
        "dictionary": model.entries,
        "encoder": model.encoder and asdict(model.encoder.source),
        _NGRAM: model.ngram is not None,
    }
    arrays = {"filters": model.front_end.filters}
    if model.ngram is not None:
        arrays[_NGRAM] = np.frombuffer(model.ngram.encode(), np.uint8)
    if model.encoder:
        arrays |= {f"encoder/{name}": getattr(model.encoder, name) for name in _ENCODER_ARRAYS}
    for group, scorers in (("scorers", model.scorers), ("noisy", model.noisy)):
        for name, scorer in scorers.items():
            arrays |= {f"{group}/{name}/{key}": array for key, array in scorer.to_arrays().items()}
    with replacing(path, updating=True) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(
            zipfile.ZipInfo(_HEADER), json.dumps(header, default=dict), zipfile.ZIP_DEFLATED
        )
        for key, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w") as member:
                np.save(member, array, allow_pickle=False)


def load_model(path: Model | PathLike | None = None, encoder: PathLike | None = None) -> Model:
    """Read a model and check it. By default, it is the packaged one for that `--encoder`."""
    if isinstance(path, Model):
        return path
    if path is None:
        path = PACKAGED if chosen_encoder(encoder) else PACKAGED_CEPSTRAL
    with _opened(path) as (archive, header):
        names = [name for name in archive.namelist() if name != _HEADER]
        return _assembled(header, {n.removesuffix(".npy"): _array(archive, n) for n in names})


def tuned_with_of(model: Model | PathLike | None) -> TunedWith:
    """A model's `tuned_with`, without loading its scorers."""
    if model is None or isinstance(model, Model):
        return model.tuned_with if model else TunedWith()
    with _opened(model) as (_, header):
        return _tuned_with(**header.get("tuned_with", {}))


@contextmanager
def _opened(path: PathLike) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """Give a model's archive and header, and name the file in any error that they cause."""
    data = read_bytes(path, MAX_MODEL_BYTES)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                raise RescoreError(f"unpacks to more than the limit of {MAX_MODEL_BYTES:,} bytes")
            header = json.loads(archive.read(_HEADER))
            if header["version"] > FORMAT_VERSION:
                raise RescoreError(
                    f"has format version {header['version']}, and this release reads up to "
                    f"{FORMAT_VERSION}; upgrade rescorer"
                )
            yield archive, header
    except RescoreError as error:
        raise RescoreError(error.problem, path) from None
    except _DAMAGE:
        problem = "is damaged, or is not a model; copy it again, or make one with `rescore train`"
        raise RescoreError(problem, path) from None


def _is_model(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, _HEADER).exists()


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    array = np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError(f"{name} is not finite")
    return array


def _assembled(header: dict[str, Any], arrays: Arrays) -> Model:
    def scorer(name: str, folder: str) -> Scorer:
        own = {k.removeprefix(folder): v for k, v in arrays.items() if k.startswith(folder)}
        return scorer_class(name).from_arrays(own, len(arrays[f"scorers/{MONOPHONES}/phones"]))

    if header["version"] == 1:
        arrays = {
            **arrays,
            **{f"{g}/{MONOPHONES}/slack": np.array(0) for g in ("scorers", "noisy")},
        }
    scorers, noisy = (
        {name: scorer(name, f"{group}/{name}/") for name in header[group]}
        for group in ("scorers", "noisy")
    )
    weights = _weights(**header["weights"])
    if not {MONOPHONES, *weights.scorers} <= scorers.keys():
        raise ValueError("a scorer is missing")
    front_end = FrontEnd(int(header["rate"]), np.asarray(arrays["filters"], np.float32))
    entries = {word: str(lines) for word, lines in header["dictionary"].items()}
    pairs = tuple((str(first), str(second)) for first, second in header["pairs"])
    encoder = _encoder(header["encoder"], arrays) if header.get("encoder") else None
    tuned_with = _tuned_with(**header.get("tuned_with", {}))
    ngram = arrays[_NGRAM].tobytes().decode() if header.get(_NGRAM) else None
    return Model(front_end, entries, scorers, weights, pairs, noisy, encoder, tuned_with, ngram)


def _encoder(fields: dict[str, Any], arrays: Arrays) -> EncoderFrontEnd:
    units = (ConstantUnit(int(a), int(b), float(c)) for a, b, c in fields.get("constant_units", ()))
    source = replace(EncoderId(**fields), constant_units=tuple(units))
    if not all(
        0 <= a < source.layers and b >= 0 and math.isfinite(c) for a, b, c in source.constant_units
    ):
        raise ValueError("a constant unit is not the encoder's")
    if source.revision and not (
        REPOSITORY.fullmatch(source.name) and COMMIT.fullmatch(source.revision)
    ):
        raise ValueError("the encoder is at no commit of a repository")
    if not (source.title.isprintable() and source.layers in range(1, 1000)):
        raise ValueError("the encoder has no name or no layers")
    parts = (arrays[f"encoder/{name}"].astype(np.float32) for name in _ENCODER_ARRAYS)
    return EncoderFrontEnd(source, *parts)


def _tuned_with(settings: Any = frozendict(), digests: Any = frozendict()) -> TunedWith:
    weighting = Weighting(**{key: value for key, value in settings.items() if key not in FILES})
    files = weighting.lm, weighting.old_lm, *map(settings.get, FILES)
    names = [Path(name) for name in files if name is not None]
    numbers = [value for value in settings.values() if not isinstance(value, str)]
    if len(names) + np.isfinite(numbers).sum() != len(settings) or digests.keys() - settings.keys():
        raise ValueError("a scale is no finite number, or a language model has no name")
    return TunedWith(settings, digests)


def _weights(
    values: Any, by_noise: Any, noise_range: Any, temperature: Any, confidence: Any
) -> ColumnWeights:
    (low, high), (slope, offset) = noise_range, confidence
    numbers = [*values.values(), *by_noise.values(), low, high, temperature, slope, offset]
    if not (np.isfinite(numbers).all() and BASELINE.keys() <= values.keys()):
        raise ValueError("a weight is missing or not finite")
    if min(values[LM], temperature) <= 0:
        raise ValueError("the LM's weight and the temperature must be positive")
    return ColumnWeights(values, by_noise, (low, high), temperature, (slope, offset))
