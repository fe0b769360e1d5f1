"""Folders of Whisper's weights."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from rescorer import RescoreError
from rescorer.core.linear import Linear
from rescorer.formats.checkpoints import read_encoder
from tests.checkpoints import write_checkpoint


def test_the_lower_layers_are_read(checkpoint):
    assert (read_encoder(checkpoint).layers, read_encoder(checkpoint, 3).layers) == (2, 3)


@pytest.mark.parametrize("prefix", ["encoder.", ""])
def test_the_same_weights_are_the_same_encoder_however_they_are_stored(
    checkpoint, tmp_path, prefix
):
    whole = write_checkpoint(tmp_path, prefix=prefix) / "model.safetensors"
    stored = list(load_file(whole).items())
    whole.unlink()
    for shard in (0, 1):
        save_file(dict(stored[shard::2]), tmp_path / f"model-0000{shard + 1}-of-00002.safetensors")
    assert read_encoder(tmp_path).digest == read_encoder(checkpoint).digest
    assert read_encoder(write_checkpoint(tmp_path / "b", 1)).digest != read_encoder(tmp_path).digest


def test_half_precision_gives_nearly_the_same_states(checkpoint, tmp_path):
    samples = np.random.default_rng(0).normal(0, 0.1, 4000)
    folders = write_checkpoint(tmp_path, dtype=np.float16), checkpoint
    half, single = (read_encoder(folder, kind=Linear).encode(samples) for folder in folders)
    assert half == pytest.approx(single, abs=0.02)


def with_config(**changes):
    def change(folder):
        config = folder / "config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | changes))

    return change


def with_tensor(name, values):
    def change(folder):
        path = folder / "model.safetensors"
        save_file(load_file(path) | {f"model.encoder.{name}": np.float32(values)}, path)

    return change


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "config.json").unlink(), "config.json: cannot be read"),
        (lambda folder: (folder / "model.safetensors").unlink(), "lacks the encoder's conv1"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"x" * 99), "copy it again"),
        (with_config(model_type="wav2vec2"), "does not describe a Whisper model"),
        (with_config(encoder_layers=9), "lacks the encoder's layers.3"),
        (with_config(encoder_attention_heads=99), "do not fit"),
        (with_tensor("layers.0.fc1.bias", np.ones(5)), "do not fit"),
        (with_tensor("layers.1.final_layer_norm.weight", np.ones(5)), "do not fit"),
        (with_tensor("conv2.bias", np.full(48, np.nan)), "do not fit"),
    ],
)
def test_a_damaged_folder_is_refused(tmp_path, damage, message):
    damage(write_checkpoint(tmp_path))
    with pytest.raises(RescoreError, match=message):
        read_encoder(tmp_path)
