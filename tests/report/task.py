"""A random task with two systems, times, confidences, lattices and audio."""

import random
from typing import NamedTuple

import numpy as np
import soundfile

PRONUNCIATIONS = {
    "F": "EH F", "S": "EH S", "M": "EH M", "N": "EH N", "B": "B IY", "P": "P IY", "E": "IY",
    "SIX": "S IH K S", "FIFTH": "F IH F TH", "ÉTÉ": "EY T EY",
}  # fmt: skip
WORDS = list(PRONUNCIATIONS)


class Utterance(NamedTuple):
    reference: list[str]
    baseline: list[str]
    hypothesis: list[str]
    confidences: list[float]


def write_task(folder, count=60):
    """Each recognised word lasts half a second. A lattice offers one rival for each."""
    draw, task = random.Random(1), {}

    def recognised(words, rate):
        edits = ([], [draw.choice(WORDS)], [draw.choice(WORDS)], [draw.choice(WORDS), "E"])
        out = [draw.choice(edits) if draw.random() < rate else [word] for word in words]
        return [word for part in out for word in part] or ["E"]

    for name in ("wav", "lat"):
        (folder / name).mkdir()
    for number in range(count):
        name = f"{['ann', 'bob', 'cyd'][number % 3]}-{number:02}"
        spoken = draw.choices(WORDS, k=draw.randint(2, 7))
        words = recognised(spoken, 0.25)
        sure = [round(draw.random(), 2) for _ in words]
        task[name] = Utterance(spoken, recognised(spoken, 0.4), words, sure)
        soundfile.write(folder / f"wav/{name}.wav", np.zeros(4000 * len(words)), 8000)
        arcs = [
            f"S={k} E={k + 1} W={label} a={score} l={-draw.random():.2f}"
            for k, word in enumerate(words)
            for label, score in ((word, -1), (draw.choice(spoken), -3))
        ]
        lines = [f"N={len(words) + 1} L={len(arcs)}"]
        lines += [f"I={k} t={k / 2}" for k in range(len(words) + 1)]
        lines += [f"J={k} {arc}" for k, arc in enumerate(arcs)]
        (folder / f"lat/{name}.lat").write_text("\n".join(lines) + "\n")
    files = {
        "ref.trn": (f"{' '.join(u.reference)} ({name})" for name, u in task.items()),
        "before.trn": (f"{' '.join(u.baseline)} ({name})" for name, u in task.items()),
        "after.ctm": (
            f"{name} 1 {k / 2} 0.5 {word} {u.confidences[k]}"
            for name, u in task.items()
            for k, word in enumerate(u.hypothesis)
        ),
        "words.dic": (f"{word} {phones}" for word, phones in PRONUNCIATIONS.items()),
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    return task
