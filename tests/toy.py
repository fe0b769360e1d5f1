"""A toy language whose phones are bands of noise, with lattices whose first pass is often wrong."""

from dataclasses import dataclass

import numpy as np
import soundfile

from rescorer.formats.slf.writer import write_lattice
from rescorer.lattice.graph import Lattice, Scales

RATE = 16_000
SOUNDS = {  # The bands' centres in Hz, and the level.
    "iy": ((300, 2400), 1.0),
    "aa": ((750, 1200), 1.0),
    "m": ((250, 900), 0.4),
    "s": ((5500, 7000), 0.3),
    "f": ((1800, 3600), 0.15),
}
WORDS = {"SEE": "s iy", "FEE": "f iy", "SAW": "s aa", "OFF": "aa f", "ME": "m iy", "MOSS": "m aa s"}


@dataclass(frozen=True)
class Spoken:
    """`edges` are the frames between the first pause, each word and the last pause."""

    words: list
    samples: np.ndarray
    edges: list
    phones: list


def speak(seed, count=4):
    rng = np.random.default_rng(seed)
    words, pitch = rng.choice(list(WORDS), count).tolist(), rng.uniform(0.95, 1.05)
    phones, edges, pieces = [], [0], []
    for word in ["", *words, ""]:
        for phone in WORDS[word].split() if word else ["sil"]:
            frames = int(rng.integers(7, 14) if word else rng.integers(15, 25))
            phones.append((phone, frames))
            pieces.append(_sound(phone, frames * RATE // 100, pitch, rng))
        edges.append(sum(frames for _, frames in phones))
    samples = np.concatenate(pieces)
    return Spoken(
        words, (samples + rng.normal(0, 3e-4, len(samples))).astype(np.float32), edges, phones
    )


def _sound(phone, length, pitch, rng):
    centres, level = SOUNDS.get(phone, ((0,), 0))
    hertz = np.fft.rfftfreq(length, 1 / RATE)[:, None]
    shape = np.exp(-(((hertz - pitch * np.array(centres)) / 200) ** 2)).sum(axis=1)
    wave = np.fft.irfft(np.fft.rfft(rng.normal(size=length)) * shape, length)
    return 0.05 * level * wave / wave.std()


def sausage(spoken, name="u", seed=0, vocabulary=tuple(WORDS)):
    """Every word competes in every place. The right one is favoured, but by too little."""
    rng, size, places = np.random.default_rng(seed), len(vocabulary), len(spoken.words)
    source = np.array([0, *np.repeat(np.arange(1, places + 1), size), places + 1])
    word = np.array([size, *np.tile(np.arange(size), places), size + 1])
    right = np.array([vocabulary[w] == said for said in spoken.words for w in range(size)])
    acoustic = np.array([-50, *(rng.normal(-100, 5, len(right)) + 7 * right), -50])
    return Lattice(
        name,
        np.array(spoken.edges) / 100,
        source,
        source + 1,
        word,
        np.zeros(len(word)),
        (*vocabulary, "<s>", "</s>"),
        {"acoustic": acoustic, "lm": np.full(len(word), -1.8)},
        Scales(lm=10.0, word_penalty=-1.0),
    )


def write_corpus(folder, seeds, rate=RATE):
    """Write audio, lattices beside it, `ref.trn` and `toy.dic`. Speakers show in the names."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = []
    for seed in seeds:
        spoken, name = speak(seed), f"spk{seed % 6}-{seed}"
        soundfile.write(folder / f"{name}.wav", spoken.samples[:: RATE // rate], rate)
        write_lattice(folder / f"{name}.lat", sausage(spoken, name, seed))
        lines.append(f"{' '.join(spoken.words)} ({name})\n")
    (folder / "ref.trn").write_text("".join(lines))
    (folder / "toy.dic").write_text("".join(f"{w} {phones}\n" for w, phones in WORDS.items()))
    return folder
