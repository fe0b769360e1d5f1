"""The n-gram estimator against its formula and against SRILM."""

import math
import re
import subprocess
from collections import Counter

import numpy as np
import pytest

from rescorer.formats.lm import arpa
from rescorer.formats.transcripts import read_sentences
from rescorer.lattice.kneser_ney import estimate
from rescorer.pipeline.ngrams import learn_ngram, perplexity


def sentences(count, seed=0):
    rng = np.random.default_rng(seed)
    return [[f"w{n}" for n in rng.zipf(1.3, rng.integers(1, 7)) % 150] for _ in range(count)]


def model_of(text, order):
    return arpa.parse(arpa.format_arpa(*estimate(text, order)).encode())


def by_the_formula(text, order):
    marked = [("<s>", *words, "</s>") for words in text]
    raw = Counter(
        s[k : k + n] for s in marked for n in range(1, order + 1) for k in range(len(s) - n + 1)
    )
    followed = Counter(gram[1:] for gram in raw)
    counts = {
        g: c if len(g) == order or g[0] == "<s>" else followed[g]
        for g, c in raw.items()
        if g != ("<s>",)
    }

    def discount(n, count):
        t, k = Counter(c for gram, c in counts.items() if len(gram) == n), min(count, 3)
        return k and k - (k + 1) * t[1] / (t[1] + 2 * t[2]) * t[k + 1] / t[k]

    def chance(history, word):
        n, size = len(history) + 1, sum(len(gram) == 1 for gram in counts) + 1
        lower = chance(history[1:], word) if history else 1 / size
        seen = Counter(c for gram, c in counts.items() if gram[:-1] == history)
        if not seen:
            return lower
        own, spared = (
            counts.get((*history, word), 0),
            sum(k * discount(n, c) for c, k in seen.items()),
        )
        return (own - discount(n, own) + spared * lower) / sum(c * k for c, k in seen.items())

    return chance


@pytest.mark.parametrize("order", [2, 3])
def test_the_probabilities_are_those_of_the_formula(order):
    model, chance = model_of(text := sentences(150), order), by_the_formula(text, order)
    for typed in [*sentences(3, seed=1), text[0]]:
        words = [word for word in typed if word in model.words]
        marked = ("<s>", *words, "</s>")
        for k, logp in enumerate(model.log_probabilities(words), 1):
            assert math.exp(logp) == pytest.approx(
                chance(marked[max(k - order + 1, 0) : k], marked[k]), rel=1e-4
            )


@pytest.mark.parametrize(("count", "order"), [(1, 5), (3, 1), (10, 3), (300, 4)])
def test_any_history_has_a_distribution_however_little_the_text(count, order):
    model = model_of(text := sentences(count), order)
    for history in ([], text[0][:1], text[0][:3], text[-1][::-1]):
        words = [word for word in model.words if word != "<s>"]
        chances = np.exp([model.log_probabilities([*history, word])[-2] for word in words])
        assert (chances.sum(), chances.min() > 0) == (pytest.approx(1, abs=1e-4), True)


@pytest.mark.parametrize("corpus", ["an4", "librispeech"])
def test_the_perplexity_is_srilms(shared, peer, corpus, tmp_path):
    train, dev = (tmp_path / part for part in ("train", "dev"))
    for path in (train, dev):
        lines = map(" ".join, read_sentences(shared / f"corpora/{corpus}/{path.name}.trn"))
        path.write_text("".join(f"{line}\n" for line in lines))
    (tmp_path / "ours").write_text(ours := learn_ngram(train))
    (tmp_path / "closed").write_text(re.sub(r".*<unk>.*\n", "", ours))
    first = "-ukndiscount1" if corpus == "an4" else "-kndiscount1"  # SRILM refuses so few words.
    smoothing = first, "-kndiscount2", "-kndiscount3", "-interpolate", "-gt3min", "1"
    learning = "-text", train, "-unk", *smoothing, "-lm", tmp_path / "theirs"
    subprocess.run([peer("ngram-count"), *learning], check=True)

    def srilms(model):
        """It leaves unknown words out only if the model has no <unk>."""
        options = "-lm", tmp_path / model, "-ppl", dev, *["-unk"] * (model != "closed")
        printed = subprocess.check_output([peer("ngram"), *options], text=True)
        return float(re.search(r"ppl= (\S+)", printed)[1])

    assert perplexity(ours, dev).value == pytest.approx(srilms("closed"), rel=1e-4)
    assert srilms("ours") == pytest.approx(srilms("theirs"), rel=0.03)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "\ufeffGo home, go!\r\n\r\n# A comment.\r\n1 2 go\r\n1 home\r\n"),
        ("text", "u1 go home go\nu2 1 2 go\nu3 1 home\nu4\n"),
        ("a.trn", "<s> go home go </s> (u1)\n1 2 [noise] go (u2)\n1 home (u3)\n"),
        ("a.csv", 'file_name,text\na.wav,"go, home go."\nb.wav,1 2 go\nc.wav,1 home\n'),
    ],
)
def test_text_is_plain_sentences_or_any_transcripts(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    assert read_sentences(tmp_path / name) == [
        ["go", "home", "go"],
        ["1", "2", "go"],
        ["1", "home"],
    ]


def test_strings_of_digits_keep_their_first(tmp_path):
    (tmp_path / "text").write_text("1 2 3\n3 1\n")
    assert read_sentences(tmp_path / "text") == [["1", "2", "3"], ["3", "1"]]
