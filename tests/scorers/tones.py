"""A training set in which every phone is a tone."""

from types import SimpleNamespace

import numpy as np

from rescorer.alignment.training_set import Example, TrainingSet
from rescorer.features.cepstra import FrontEnd
from rescorer.features.noise import add_noise
from rescorer.features.recording import Recording
from rescorer.hmm.forced import ForcedAlignment

RATE, FRAMES = 8000, 12
PITCHES = np.array([0, 300, 700, 1300])  # Phone 0 is silence, and phone 3 is in no pair.


def example(seed):
    """Tones, as a clean recording and with noise."""
    rng = np.random.default_rng(seed)
    phones = np.array([0, 0, *rng.permutation([1, 1, 1, 2, 2, 2, 3, 3]), 0, 0])
    pitch = np.repeat(PITCHES[phones], FRAMES * RATE // 100)
    clean = np.sin(np.cumsum(2 * np.pi * pitch / RATE)) * (pitch > 0)
    clean = add_noise(clean.astype(np.float32), "white", 50, rng)
    versions = [clean, add_noise(clean, "white", 3, rng)]
    edges = np.arange(0, FRAMES * len(phones) + 1, FRAMES // 3)
    return Example(
        [Recording.of(samples, FrontEnd.for_rate(RATE)) for samples in versions],
        ForcedAlignment(phones, np.arange(len(phones)), edges),
        fold=seed % 3,
    )


def training_set():
    models = SimpleNamespace(phones=("sil", "a", "b", "c"), vowels=np.zeros(4, bool))
    return TrainingSet(models, [example(seed) for seed in range(12)], np.array([[1, 2]]))
