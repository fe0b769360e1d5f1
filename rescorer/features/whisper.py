"""The lower layers of Whisper's encoder (Radford et al., 2022), in NumPy.

Whisper pads all audio to 30 s. Here it is encoded at its own length, with the table of positions
cut to match, which costs a tenth for a short utterance.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rescorer.core.arrays import Floats
from rescorer.core.jit import bare, vectorised
from rescorer.core.linear import Linear, QuickLinear
from rescorer.core.threads import thread_pool
from rescorer.features.frames import power_spectra
from rescorer.features.pruning import ConstantUnit, pruned

RATE = 16_000
STATE_RATE = 50
"""Hidden states a second. State j is centred j × 20 ms into the audio."""

_WINDOW, _HOP = 400, 160
_STEP = RATE // STATE_RATE
_DYNAMIC_RANGE = 8.0  # Of the log mel spectrum, in powers of ten.
_OVERLAP = 0.07  # The share of the position table that a piece has as context on either side.
_QUERIES = 256  # So many at once, whose weights then stay in cache.
_STEM = ("conv1.weight", "conv1.bias", "conv2.weight", "conv2.bias", "embed_positions.weight")
_LINEAR = (*(f"self_attn.{part}_proj" for part in ("q", "k", "v", "out")), "fc1", "fc2")
_NORMS = ("self_attn_layer_norm", "final_layer_norm")
_LAYER = [f"{name}.{kind}" for name in (*_LINEAR, *_NORMS) for kind in ("weight", "bias")]
_LAYER.remove("self_attn.k_proj.bias")
# Abramowitz and Stegun, 7.1.28: erf(x) = 1 − (1 + a₁x + ... + a₆x⁶)⁻¹⁶, within 3e-7.
_A1, _A2, _A3, _A4, _A5, _A6 = np.array(
    [0.0705230784, 0.0422820123, 0.0092705272, 0.0001520143, 0.0002765672, 0.0000430638], np.float32
)


def tensor_names(layers: int) -> list[str]:
    """The tensors of the first `layers` layers, as `transformers` names them within an encoder."""
    return [*_STEM, *(f"layers.{layer}.{name}" for layer in range(layers) for name in _LAYER)]


class WhisperEncoder:
    """Built from float32 tensors, by `tensor_names(layers)`. `ValueError` if they do not fit.

    Attributes:
        digest: tells these very weights from any others, wherever and however they were stored.
    """

    def __init__(
        self,
        tensors: Mapping[str, Floats],
        layers: int,
        heads: int,
        constant_units: Sequence[ConstantUnit] = (),
        kind: type[Linear] = QuickLinear,
    ) -> None:
        digest = hashlib.sha256(str(heads).encode())
        for name in tensor_names(layers):
            digest.update(tensors[name].data)
        self.layers, self.digest = layers, digest.hexdigest()
        tensors = pruned(tensors, constant_units)
        self._positions, self._bands = (
            tensors["embed_positions.weight"],
            tensors["conv1.weight"].shape[1],
        )
        self._convolutions = _linear(kind, tensors, "conv1"), _linear(kind, tensors, "conv2")
        self._blocks = [_Block(kind, tensors, f"layers.{n}.", heads) for n in range(layers)]
        if not np.isfinite(self.encode(np.zeros(1))).all():
            raise ValueError("a weight is not finite")

    @property
    def width(self) -> int:
        return self._positions.shape[1]

    def encode(
        self,
        samples: Floats,
        longest: int | None = None,
        gain: float = 1.0,
        convert: Callable[[Floats], np.ndarray] = np.asarray,
    ) -> np.ndarray:
        """The last layer's output for audio of any length at `RATE`: (states, width).

        Audio of more than `longest` states, by default 30 s, is encoded in pieces. They overlap,
        and each state comes from the piece in which it is furthest from an end. The samples'
        `gain` and the output's `convert` apply piece by piece, so that neither is held whole.
        """
        longest, count = longest or len(self._positions), len(samples) // _STEP + 1
        context = int(_OVERLAP * longest)

        def encode_piece(span: tuple[int, int]) -> np.ndarray:
            first, stop = span
            start, end = max(first - context, 0), min(stop + context, count)
            piece = np.asarray(samples[start * _STEP : end * _STEP], np.float32) * np.float32(gain)
            mel = log_mel(np.pad(piece, (0, (end - start) * _STEP - len(piece))), self._bands)
            return convert(self.forward(mel)[first - start : stop - start])

        if count <= longest:
            return encode_piece((0, count))
        pieces = -(-count // (longest - 2 * context))
        with thread_pool() as spread:
            spans = pairwise(np.arange(pieces + 1) * count // pieces)
            return np.concatenate(list(spread(encode_piece, spans)))

    def forward(self, mel: Floats) -> Floats:
        """The last layer's output for at most 30 s of `log_mel`: ((frames + 1) // 2, width)."""
        x = mel
        for stride, convolution in enumerate(self._convolutions, 1):
            padded = np.zeros((len(x) + 2, x.shape[1]), np.float32)
            padded[1:-1] = x
            _gelu(x := convolution(np.hstack([padded[k : len(x) + k : stride] for k in range(3)])))
        x += self._positions[: len(x)]
        for block in self._blocks:
            block.apply(x)
        return x


class _Block:
    """One transformer layer."""

    def __init__(
        self, kind: type[Linear], tensors: Mapping[str, Floats], prefix: str, heads: int
    ) -> None:
        self._heads = heads
        self._norms = [
            (tensors[f"{prefix}{n}.weight"], tensors[f"{prefix}{n}.bias"]) for n in _NORMS
        ]
        names = [prefix + name for name in _LINEAR]
        self._inputs = _linear(kind, tensors, *names[:3])
        self._output, self._up, self._down = (_linear(kind, tensors, name) for name in names[3:])

    def apply(self, x: Floats) -> None:
        """Add the attention's output to `x`, and then that of the feed-forward network."""
        x += self._output(self._attend(_normalised(x, *self._norms[0])))
        _gelu(inner := self._up(_normalised(x, *self._norms[1])))
        x += self._down(inner)

    def _attend(self, x: Floats) -> Floats:
        queries, keys, values = np.hsplit(self._inputs(x), 3)
        size, mixed = x.shape[1] // self._heads, np.empty_like(x)
        for head in (slice(first, first + size) for first in range(0, x.shape[1], size)):
            for rows in (slice(first, first + _QUERIES) for first in range(0, len(x), _QUERIES)):
                weights = queries[rows, head] @ keys[:, head].T
                _softmax(weights, size**-0.5)
                np.matmul(weights, values[:, head], out=mixed[rows, head])
        return mixed


def _linear(kind: type[Linear], tensors: Mapping[str, Floats], *names: str) -> Linear:
    """Layers with their outputs side by side. A convolution takes its taps side by side."""
    weights = [tensors[f"{name}.weight"] for name in names]
    biases = [  # Keys have none.
        tensors.get(f"{name}.bias", np.zeros(len(weight), np.float32))
        for name, weight in zip(names, weights, strict=True)
    ]
    rows = [np.moveaxis(weight, 1, -1).reshape(len(weight), -1) for weight in weights]
    return kind(np.vstack(rows) if rows[1:] else rows[0], np.hstack(biases))


def _normalised(x: Floats, gain: Floats, bias: Floats) -> Floats:
    if not gain.shape == bias.shape == x.shape[1:]:
        raise ValueError(f"a layer norm of {gain.shape} does not fit rows of {x.shape}")
    _layer_norm(x, gain, bias, result := np.empty_like(x))
    return result


def log_mel(samples: Floats, bands: int) -> Floats:
    """Whisper's input: (frames, bands), with frame t centred t × 10 ms into the audio."""
    padded = np.pad(np.asarray(samples, np.float32), _WINDOW // 2, "reflect")
    frames = sliding_window_view(padded, _WINDOW)[::_HOP][: len(samples) // _HOP]
    power = power_spectra(frames, np.hanning(_WINDOW + 1)[:-1], _WINDOW)
    mel = np.log10(np.maximum(power @ _filters(bands), 1e-10))
    return np.maximum(mel, mel.max() - _DYNAMIC_RANGE) / 4 + 1


@cache
def _filters(bands: int) -> Floats:
    """Triangles of equal area on Slaney's mel scale, which is linear below 1 kHz: (bins, bands)."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, bands + 2)
    corners = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(_WINDOW, 1 / RATE)
    triangles = [np.interp(hertz, three, (0, 1, 0)) for three in sliding_window_view(corners, 3)]
    return (np.transpose(triangles) * 2 / (corners[2:] - corners[:-2])).astype(np.float32)


@vectorised
def _gelu(rows: Floats) -> None:
    """Replace each x by x Φ(x)."""
    one, half = np.float32(1), np.float32(0.5)
    for row in range(len(rows)):
        for i in range(rows.shape[1]):
            x = rows[row, i]
            z = min(abs(x) * np.float32(0.5**0.5), np.float32(5))
            power = one + z * (_A1 + z * (_A2 + z * (_A3 + z * (_A4 + z * (_A5 + z * _A6)))))
            for _ in range(4):
                power *= power
            rows[row, i] = half * (x + abs(x) * (one - one / power))


@vectorised
def _softmax(rows: Floats, scale: float) -> None:
    """Replace each row by the softmax of `scale` times it.

    Numba calls the C library for each `exp`, so eˣ is here the 32nd power of a short series.
    """
    one, gain = np.float32(1), np.float32(scale / 32)
    for row in range(len(rows)):
        key, total = np.int32(-(2**31)), np.float32(0)
        for i in range(rows.shape[1]):  # The maximum of floats is no SIMD.
            key = max(key, _ordered(np.float32(rows[row, i]).view(np.int32)))
        peak = np.int32(_ordered(key)).view(np.float32)
        for i in range(rows.shape[1]):
            x, power = max((rows[row, i] - peak) * gain, -one), one
            for term in range(6, 0, -1):
                power = one + power * x * np.float32(1 / term)
            for _ in range(5):
                power *= power
            rows[row, i] = power
            total += power
        for i in range(rows.shape[1]):
            rows[row, i] /= total


@bare
def _ordered(bits: np.int32) -> np.int32:
    """Turn a float's bits into an integer that sorts as the float does, or back."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFF_FFFF))


@vectorised
def _layer_norm(rows: Floats, gain: Floats, bias: Floats, result: Floats) -> None:
    width = np.float32(len(gain))
    for row in range(len(rows)):
        mean = variance = np.float32(0)
        for i in range(len(gain)):
            mean += rows[row, i] / width
        for i in range(len(gain)):
            variance += (rows[row, i] - mean) * (rows[row, i] - mean) / width
        scale = np.float32(1) / np.sqrt(variance + np.float32(1e-5))
        for i in range(len(gain)):
            result[row, i] = (rows[row, i] - mean) * scale * gain[i] + bias[i]
