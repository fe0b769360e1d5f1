"""Find the feed-forward units of the default encoder that matter least on speech."""

from collections.abc import Sequence

import numpy as np

from rescorer.core.arrays import Floats
from rescorer.core.linear import Linear
from rescorer.features.encoded import hidden_states
from rescorer.features.noise import NoiseSource
from rescorer.features.perturbation import perturbed_waveform
from rescorer.features.pruning import ConstantUnit
from rescorer.features.whisper import RATE
from rescorer.formats.checkpoints import read_encoder
from rescorer.formats.hub import PINNED, encoder_folder
from rescorer.pipeline.encoders import DEFAULT

_COUNTS = (256, 256, 256, 512, 768)
"""For each layer. Each count moves the last layer's output by under 1.2% of its variance."""
_WIDENING = 4  # A feed-forward network has so many units for each of its outputs.
_SECONDS = (2, 10)


def constant_units(
    speech: Sequence[Floats], noises: Sequence[NoiseSource]
) -> tuple[ConstantUnit, ...]:
    """Those that add least variance to their layer's output. Every other utterance is perturbed."""
    layers: list[tuple[Floats, list[Floats]]] = []

    class Watched(Linear):
        def __init__(self, weight: Floats, bias: Floats) -> None:
            super().__init__(weight, bias)
            self._moments: list[Floats] = []
            if weight.shape[1] == _WIDENING * len(weight):
                layers.append((weight, self._moments))

        def __call__(self, x: Floats) -> Floats:
            self._moments.append(np.array([(x**power).sum(axis=0) for power in range(3)]))
            return super().__call__(x)

    encoder = read_encoder(encoder_folder(DEFAULT, PINNED[DEFAULT]), kind=Watched)
    rng, units = np.random.default_rng(0), list[ConstantUnit]()
    for number, samples in enumerate(speech):
        piece = samples[: int(RATE * np.exp(rng.uniform(*np.log(_SECONDS))))]
        piece = perturbed_waveform(piece, RATE, noises, rng)[0] if number % 2 else piece
        hidden_states(encoder, piece, RATE)
    for layer, ((weight, moments), count) in enumerate(zip(layers, _COUNTS, strict=True)):
        frames, sums, squares = np.sum(moments, axis=0, dtype=np.float64)
        means = sums / frames
        added = (squares / frames - means**2) * (weight**2).sum(axis=0)
        least = np.sort(np.argsort(added)[:count]).tolist()
        units += [ConstantUnit(layer, unit, round(float(means[unit]), 4)) for unit in least]
    return tuple(units)
