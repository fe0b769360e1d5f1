"""A Whisper checkpoint in a folder, as `transformers` saves it: `config.json` and safetensors."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.core.linear import Linear, QuickLinear
from rescorer.features.pruning import ConstantUnit
from rescorer.features.whisper import WhisperEncoder, tensor_names
from rescorer.formats.files import PathLike, read_text
from rescorer.formats.ledger import note_input

CONFIG, WEIGHTS = "config.json", "model.safetensors"

DEPTH = 0.8
"""The share of an encoder's layers that is run. Later layers tell less about phones."""


def read_encoder(
    folder: PathLike,
    layers: int | None = None,
    constant_units: Sequence[ConstantUnit] = (),
    kind: type[Linear] = QuickLinear,
) -> WhisperEncoder:
    """Read the first `layers` layers of the encoder, and by default the `usual_layers`."""
    config, files = read_config(Path(folder, CONFIG)), sorted(Path(folder).glob("*.safetensors"))
    layers = layers or usual_layers(config)
    tensors: dict[str, Floats] = {}
    for path in files:
        note_input(path)
        try:
            with safe_open(path, "numpy") as stored:
                keys = encoder_keys(stored.keys(), layers)
                tensors |= {
                    name: np.asarray(stored.get_tensor(key), np.float32)
                    for name, key in keys.items()
                }
        except (SafetensorError, OSError, TypeError) as error:
            problem = f"cannot be read as float32 or float16 weights ({error}); copy it again"
            raise RescoreError(problem, path) from None
    if missing := [name for name in tensor_names(layers) if name not in tensors]:
        problem = f"lacks the encoder's {missing[0]}; give a folder with Whisper's {WEIGHTS}"
        raise RescoreError(problem, folder)
    try:
        return WhisperEncoder(
            tensors, layers, config["encoder_attention_heads"], constant_units, kind
        )
    except ValueError, IndexError:
        raise RescoreError(
            f"has weights that do not fit its {CONFIG}; copy it again", folder
        ) from None


def read_config(path: PathLike) -> Mapping[str, Any]:
    """Read a checkpoint's `config.json`, and refuse any model but Whisper."""
    try:
        config = json.loads(read_text(path))
        sizes = [config[key] for key in ("encoder_layers", "encoder_attention_heads")]
        if config["model_type"] == "whisper" and all(type(n) is int and n > 0 for n in sizes):
            return config
    except ValueError, LookupError, TypeError:
        pass
    raise RescoreError("does not describe a Whisper model; give one as --encoder", path)


def usual_layers(config: Mapping[str, Any]) -> int:
    return round(DEPTH * config["encoder_layers"])


def encoder_keys(keys: Iterable[str], layers: int) -> dict[str, str]:
    """Find `tensor_names(layers)` among a file's keys, whose prefix depends on the saved class."""
    wanted = set(tensor_names(layers))
    names = {key.removeprefix("model.").removeprefix("encoder."): key for key in keys}
    return {name: key for name, key in names.items() if name in wanted}
