"""A very small Whisper with random weights, saved as `transformers` saves one."""

import json

import numpy as np
from safetensors.numpy import save_file

WIDTH, HEADS, LAYERS, BANDS = 48, 2, 3, 80


def tensors(seed=0):
    rng, found = np.random.default_rng(seed), {}

    def layer(name, *shape, bias=True):
        found[f"{name}.weight"] = rng.normal(
            len(shape) == 1, np.prod(shape[1:] or 50) ** -0.5, shape
        )
        if bias:
            found[f"{name}.bias"] = rng.normal(0, 0.1, shape[0])

    layer("conv1", WIDTH, BANDS, 3)
    layer("conv2", WIDTH, WIDTH, 3)
    found["embed_positions.weight"] = rng.normal(0, 0.01, (1500, WIDTH))
    for prefix in (f"layers.{number}." for number in range(LAYERS)):
        for part in ("q", "k", "v", "out"):
            layer(f"{prefix}self_attn.{part}_proj", WIDTH, WIDTH, bias=part != "k")
        layer(f"{prefix}fc1", 2 * WIDTH, WIDTH)
        layer(f"{prefix}fc2", WIDTH, 2 * WIDTH)
        layer(f"{prefix}self_attn_layer_norm", WIDTH)
        layer(f"{prefix}final_layer_norm", WIDTH)
    return {name: values.astype(np.float32) for name, values in found.items()}


def write_checkpoint(folder, seed=0, prefix="model.encoder.", dtype=np.float32):
    folder.mkdir(parents=True, exist_ok=True)
    stored = {prefix + name: values.astype(dtype) for name, values in tensors(seed).items()}
    stored["model.decoder.embed_tokens.weight"] = np.ones((20_000, WIDTH), dtype)
    save_file(stored, folder / "model.safetensors")
    config = {"model_type": "whisper", "encoder_layers": LAYERS, "encoder_attention_heads": HEADS}
    (folder / "config.json").write_text(json.dumps(config))
    return folder
