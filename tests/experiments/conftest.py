import numpy as np
import pytest
import soundfile

RATE = 16_000
TONES = {"aa": 700, "ao": 500, "iy": 300, "f": 1500, "s": 1530}
WORDS = {"FAA": ("f", "aa"), "SAW": ("s", "ao"), "EES": ("iy", "s"), "EEF": ("iy", "f")}
SPEAKERS = [
    *(f"TRAIN/DR1/MAAA{k}" for k in range(6)),
    "TEST/DR1/MDAB0",  # Of the core test set.
    "TEST/DR1/FAKS0",
]


def speak(rng, pitches):
    """Return words, (first sample, last, phone) labels, and audio in which each phone is a tone."""
    words = [*rng.permutation(list(WORDS)), *rng.choice(list(WORDS), 2)]
    phones = ["h#", *(phone for word in words for phone in WORDS[word]), "h#"]
    lengths = [160 * (30 if phone == "h#" else rng.integers(9, 14)) for phone in phones]
    pitch = np.repeat([pitches.get(phone, 0) for phone in phones], lengths)
    samples = 0.2 * np.sin(np.cumsum(2 * np.pi * pitch / RATE)) * (pitch > 0)
    edges = np.cumsum([0, *lengths])
    labels = list(zip(edges, edges[1:], phones, strict=False))
    return words, labels, samples + rng.normal(0, 0.002, len(samples))


@pytest.fixture(scope="session")
def tones(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("tones"), TONES)


@pytest.fixture
def twins(tmp_path):
    """As `tones`, but /f/ sounds just like /s/."""
    return write_corpus(tmp_path, TONES | {"f": TONES["s"]})


def write_corpus(root, pitches):
    """Write TIMIT's layout, and the same labels as `phones.mlf` and as `words.trn`."""
    rng = np.random.default_rng(0)
    mlf, trn = ["#!MLF!#"], []
    for speaker in SPEAKERS:
        (root / speaker).mkdir(parents=True)
        for sentence in ("SA1", "SX1", "SX2", "SI3"):
            words, labels, samples = speak(rng, pitches)
            soundfile.write(root / speaker / f"{sentence}.WAV", samples, RATE, format="NIST")
            lines = [f"{first} {last} {phone}\n" for first, last, phone in labels]
            (root / speaker / f"{sentence}.PHN").write_text("".join(lines))
            name = f"{speaker[-5:]}_{sentence}"
            timed = [f"{625 * first} {625 * last} {phone.upper()}" for first, last, phone in labels]
            mlf += [f'"*/{name}.lab"', *timed, "."]
            trn.append(f"{' '.join(words)} ({name})")
    (root / "phones.mlf").write_text("\n".join(mlf))
    (root / "words.trn").write_text("\n".join(trn))
    (root / "words.dic").write_text("\n".join(f"{w} {' '.join(p)}" for w, p in WORDS.items()))
    return root
