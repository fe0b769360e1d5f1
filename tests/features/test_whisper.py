"""The encoder, against Whisper's formulas in float64 and against `transformers`."""

from pathlib import Path

import numpy as np
import pytest
from scipy.special import erf, softmax

from rescorer.core.linear import ByteLinear, Linear
from rescorer.features.encoded import hidden_states
from rescorer.features.pruning import ConstantUnit
from rescorer.features.whisper import RATE, WhisperEncoder, log_mel
from rescorer.formats.audio import read_audio
from rescorer.formats.checkpoints import read_encoder
from rescorer.formats.hub import PINNED, encoder_folder
from rescorer.pipeline.encoders import DEFAULT
from tests import checkpoints

EXAMPLE = sorted((Path(__file__).parents[2] / "lattices").glob("*.flac"))


@pytest.fixture(scope="module")
def speech():
    return np.concatenate([read_audio(path, RATE) for path in EXAMPLE])


def distance(ours, theirs):
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


def by_formula(weights, mel, layers):
    def affine(x, name):
        return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    def norm(x, name):
        z = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return z * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def gelu(x):
        return x * (1 + erf(x / np.sqrt(2))) / 2

    x = mel.astype(np.float64)
    for name, stride in (("conv1", 1), ("conv2", 2)):
        padded, kernel = np.pad(x, ((1, 1), (0, 0))), weights[f"{name}.weight"]
        rows = [np.einsum("ock,kc", kernel, padded[t : t + 3]) for t in range(0, len(x), stride)]
        x = gelu(np.array(rows) + weights[f"{name}.bias"])
    x += weights["embed_positions.weight"][: len(x)]
    for p in (f"layers.{number}." for number in range(layers)):
        z = norm(x, p + "self_attn_layer_norm")
        q, k, v = (
            affine(z, f"{p}self_attn.{part}_proj").reshape(len(x), checkpoints.HEADS, -1)
            for part in "qkv"
        )
        attention = softmax(np.einsum("ihd,jhd->hij", q, k) / np.sqrt(q.shape[2]), axis=2)
        mixed = np.einsum("hij,jhd->ihd", attention, v).reshape(len(x), -1)
        x = x + affine(mixed, p + "self_attn.out_proj")
        x = x + affine(gelu(affine(norm(x, p + "final_layer_norm"), p + "fc1")), p + "fc2")
    return x


@pytest.mark.parametrize("frames", [1, 2, 7, 601])
def test_the_layers_follow_whispers_formulas(frames):
    weights = checkpoints.tensors()
    mel = np.random.default_rng(frames).standard_normal((frames, checkpoints.BANDS), np.float32)
    ours = WhisperEncoder(weights, 2, checkpoints.HEADS, kind=Linear).forward(mel)
    assert distance(ours, by_formula(weights, mel, 2)) < 1e-3
    rounded = WhisperEncoder(weights, 2, checkpoints.HEADS, kind=ByteLinear).forward(mel)
    assert distance(rounded, ours) < 0.07


def test_a_constant_unit_gives_its_mean_whatever_the_input():
    weights = checkpoints.tensors()
    mel = np.random.default_rng(0).standard_normal((9, checkpoints.BANDS), np.float32)
    units = [ConstantUnit(0, 3, 7.0), ConstantUnit(1, 95, 0.0), ConstantUnit(0, 40, 9.0)]
    ours = WhisperEncoder(weights, 2, checkpoints.HEADS, units, Linear).forward(mel)
    for layer, unit, mean in units:  # GELU leaves these means as they are.
        weights[f"layers.{layer}.fc1.weight"][unit] = 0
        weights[f"layers.{layer}.fc1.bias"][unit] = mean
    assert distance(ours, by_formula(weights, mel, 2)) < 1e-3


@pytest.mark.parametrize("name", ["openai/whisper-tiny", DEFAULT])
def test_the_values_are_those_of_transformers(name, speech, whisper):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    folder, samples = encoder_folder(name, PINNED[name]), np.resize(speech, 30 * RATE)
    encoder = read_encoder(folder, kind=Linear)
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(name, revision=PINNED[name])
    mel = extractor(samples, sampling_rate=RATE).input_features[0]
    model = transformers.WhisperModel.from_pretrained(name, revision=PINNED[name]).encoder
    with torch.no_grad():
        theirs = model(torch.tensor(mel[None]), output_hidden_states=True).hidden_states
    assert log_mel(samples, 80) == pytest.approx(mel.T, abs=1e-3)
    assert distance(encoder.forward(log_mel(samples, 80)), theirs[encoder.layers][0].numpy()) < 5e-3
    rounded = read_encoder(folder, kind=ByteLinear).forward(log_mel(samples, 80))
    assert (
        np.median([*map(distance, rounded, theirs[encoder.layers][0].numpy(), strict=True)]) < 0.1
    )


@pytest.mark.parametrize("seconds", [0, 29.97, 30, 61.3])
def test_every_state_of_a_long_recording_is_in_its_place(seconds, speech):
    """With no layers and no positions, a state depends on its own 65 ms alone."""
    weights = checkpoints.tensors()
    weights["embed_positions.weight"] *= 0
    samples = np.random.default_rng(0).normal(0, 0.1, int(seconds * RATE)).astype(np.float32)
    states = WhisperEncoder(weights, 0, 1, kind=Linear).encode(samples)
    weights["embed_positions.weight"] = np.zeros((4000, checkpoints.WIDTH), np.float32)
    assert len(states) == int(seconds * RATE) // 320 + 1
    assert states == pytest.approx(
        WhisperEncoder(weights, 0, 1, kind=Linear).encode(samples), abs=2e-3
    )


def test_the_level_of_a_recording_does_not_matter(speech):
    encoder = WhisperEncoder(checkpoints.tensors(), 2, checkpoints.HEADS, kind=Linear)
    loud, faint = (hidden_states(encoder, gain * speech[:RATE], RATE) for gain in (30_000, 1e-3))
    assert distance(loud, faint) < 1e-3
    assert np.isfinite(hidden_states(encoder, np.zeros(RATE), RATE)).all()
