"""Which pairs of phones get classifiers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rescorer.alignment.training_set import Example, TrainingSet
from rescorer.core.errors import RescoreError
from rescorer.core.phone_sets import PhoneSet
from rescorer.core.threads import map_threads
from rescorer.core.words import Word
from rescorer.evaluation.confusions import Confusions, Pair, phone_confusions
from rescorer.formats.dictionary import Dictionary
from rescorer.hmm.models import SILENCE
from rescorer.scorers.gmm import GmmScorer

_NEAR_MISS = 1.0  # Log likelihood a frame.
_MAX_UTTERANCES = 300


def recognizer_pairs(
    references: Mapping[str, Sequence[Word]],
    hypotheses: Mapping[str, Sequence[Word]],
    dictionary: Dictionary,
) -> list[Pair]:
    """The phones that the lattices' best paths confuse most."""
    if references.keys().isdisjoint(hypotheses):
        raise RescoreError("no lattice has a reference; add their transcripts to --ref")
    spoken = {word.text for words in hypotheses.values() for word in words}
    are_phones = all(map(PhoneSet(dictionary.phones).find_unit, spoken))
    if are_phones and not all(label in dictionary for label in spoken):
        raise RescoreError(
            "holds phones, and the references hold words; "
            "make --pairs with `rescore confusions --phones`"
        )
    return phone_confusions(references, hypotheses, dictionary).pairs()


def aligner_pairs(data: TrainingSet) -> list[Pair]:
    """The phones that the monophones confuse most, or nearly do, on the held-out speakers."""
    scorer, names = GmmScorer(data.phone_models), np.array(data.phone_models.phones)
    candidates = np.arange(SILENCE + 1, data.n_phones)

    def decide(example: Example) -> np.ndarray:
        recording, true = replace(example.versions[0]), data.segments(example)
        true = true[true.phone != SILENCE]
        tried = true[np.repeat(np.arange(len(true)), len(candidates))]
        tried = replace(tried, phone=np.tile(candidates, len(true)))
        scores = scorer.score(recording, tried).reshape(len(true), len(candidates))
        scores -= (
            _NEAR_MISS * (true.end - true.start)[:, None] * (true.phone[:, None] == candidates)
        )
        return names[[true.phone, candidates[scores.argmax(axis=1)]]]

    held_out = [example for example in data.examples if example.fold == 0]
    truth, decided = np.hstack(
        map_threads(decide, held_out[:: len(held_out) // _MAX_UTTERANCES + 1])
    )
    return Confusions.from_labels(truth.tolist(), decided.tolist()).pairs()
