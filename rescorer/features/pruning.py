"""Feed-forward units that hardly vary on speech, and are replaced by their mean output."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rescorer.core.arrays import Floats


class ConstantUnit(NamedTuple):
    layer: int
    unit: int
    mean: float


def pruned(tensors: Mapping[str, Floats], units: Sequence[ConstantUnit]) -> Mapping[str, Floats]:
    """Whisper's tensors without these units. What they add on average goes into the biases."""
    result = dict(tensors)
    for layer in {each.layer for each in units}:
        up, down = f"layers.{layer}.fc1.", f"layers.{layer}.fc2."
        weight, own = tensors[down + "weight"], [each for each in units if each.layer == layer]
        places, means = [each.unit for each in own], np.zeros(weight.shape[1], np.float32)
        means[places] = [each.mean for each in own]
        kept = np.delete(np.arange(len(means)), places)
        result |= {name: tensors[name][kept] for name in (up + "weight", up + "bias")}
        result[down + "weight"] = weight.take(kept, axis=1)
        result[down + "bias"] = tensors[down + "bias"] + weight @ means
    return result
