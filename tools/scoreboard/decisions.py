"""From a rescored lattice to words: best path, consensus, and pairs decided in the pinched lattice.

The last is the parallel-SVM paper's proposal. Where a slot's two likeliest words differ in one
phone, that pair's own SVM judges the phone, and its log odds are added to the slot's.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rescorer import Rescorer, Weighting, read_lattice
from rescorer.core.words import Word
from rescorer.evaluation.scoring import score
from rescorer.features.frames import to_frames
from rescorer.features.recording import Recording
from rescorer.formats.lattice_files import find_lattices
from rescorer.formats.transcripts import read_transcripts
from rescorer.formats.utterances import AudioSource
from rescorer.hmm.chains import align_chains
from rescorer.hmm.forced import neighbours
from rescorer.hmm.models import SILENCE, STATES
from rescorer.lattice.consensus import confusion_network
from rescorer.pipeline.lattices import process_lattices
from rescorer.pipeline.operations import Best
from rescorer.scorers.segment import segment_features
from tools.scoreboard.tasks import HTK, KALDI, LIBRI, NOISY, SPHINX, Table, Task, error

_WEIGHTS = (0, 0.1, 0.2, 0.4, 0.8)


@dataclass(frozen=True)
class Slot:
    """Two rivals, and the first one's log odds by the lattice and by the pair's SVM."""

    words: list[Word]
    lattice_odds: float = np.inf
    pair_odds: float = 0.0

    def decide(self, weight: float) -> Word:
        return self.words[int(self.lattice_odds + weight * self.pair_odds < 0)]


def decision_table(work: Path) -> Table:
    yield (
        "Benchmark",
        "Best path",
        "`--mbr`",
        "Pairs in the pinched lattice",
        "NCE before",
        "NCE after",
    )
    for task in (SPHINX, HTK, KALDI, NOISY, LIBRI):
        model, first = task.default(work), work / "first.ctm"
        best, mbr = task.test(work, model), task.test(work, model, mbr=True)
        dev, test = (dict(_slots(task, Rescorer(model), part)) for part in ("dev", "test"))
        weight = min(_WEIGHTS, key=lambda weight: _error(task, "dev", dev, weight))
        pinched = f"{_error(task, 'test', test, weight):.1f} (weight {weight})"
        process_lattices(
            Best(), task.lattices / "test", weighting=Weighting(task.lm), one_best=first
        )
        entropies = (f"{each.system.confidence_nce:.2f}" for each in (task.score(first), best))
        yield f"`{task.name}`", error(best), error(mbr), pinched, *entropies


def _error(task: Task, part: str, slots: dict[str, list[Slot]], weight: float) -> float:
    words = {name: [slot.decide(weight) for slot in each] for name, each in slots.items()}
    return score(read_transcripts(task.corpus / f"{part}.trn"), words, task.rules).counts.error_rate


def _slots(task: Task, rescorer: Rescorer, part: str) -> Iterator[tuple[str, list[Slot]]]:
    for utterance in AudioSource(task.audio).pair(find_lattices(task.lattices / part)):
        lattice = Weighting(task.lm).apply(read_lattice(utterance.lattice))
        lattice, (recording,), _ = rescorer.paired(lattice, utterance.audio)
        slots = confusion_network(rescorer.rescore(lattice, recording.samples).lattice).slots()
        spoken = [s for s in slots if s and s[0].confidence > 1 - sum(w.confidence for w in s)]
        yield utterance.name, [_judged(words[:2], rescorer, recording) for words in spoken]


def _judged(words: list[Word], rescorer: Rescorer, recording: Recording) -> Slot:
    variants = rescorer.second_pass.lexicon.pronounce([word.text for word in words])
    pairs = (
        [(a, b) for a in variants[0] for b in variants[1] if len(a) == len(b)]
        if variants[1:]
        else []
    )
    minimal = [np.array(pair) for pair in pairs if np.not_equal(*pair).sum() == 1]
    start, end = np.minimum(to_frames([words[0].start, words[0].end]), len(recording))
    if not minimal or end - start < STATES * minimal[0].shape[1]:
        return Slot(words)
    (phones, rival), scorers = minimal[0], rescorer.model.scorers_for(recording)
    left, right = neighbours(phones, np.arange(len(phones)) == 0)
    states, trellis = (
        scorers["state"].states(left, phones, right),
        scorers["state"].trellis(recording),
    )
    _, entries, exits = align_chains(
        trellis, states.ravel(), [0, states.size], [start], [end], SILENCE
    )
    edges, place = np.append(entries[::STATES], exits), np.flatnonzero(phones != rival)
    x = segment_features(recording, edges[place], edges[place + 1])
    odds = scorers["segment"].machine.rival_decisions(x, phones[place])[0, rival[place[0]]]
    ratio = words[0].confidence / max(words[1].confidence, 1e-30)
    return Slot(words, float(np.log(ratio)), float(np.nan_to_num(odds, posinf=0)))
