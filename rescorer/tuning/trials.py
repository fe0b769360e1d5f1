"""One development utterance, scored and with its errors placed on its arcs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.evaluation.alignment import GAP, Rules, Vocabulary
from rescorer.features.frames import to_seconds
from rescorer.features.recording import Recording
from rescorer.hmm.forced import Transcript
from rescorer.lattice.columns import columns_of
from rescorer.lattice.graph import Lattice
from rescorer.rescoring.second_pass import SecondPass
from rescorer.rescoring.weights import ColumnWeights
from rescorer.tuning.risk import arc_errors


@dataclass(frozen=True, eq=False)
class Trial:
    """A development utterance: its lattice, columns of scores, and (arcs,) word errors."""

    lattice: Lattice
    columns: Mapping[str, Floats]
    errors: Floats
    reference: Sequence[str]
    snr_db: float

    @classmethod
    def of(
        cls,
        second_pass: SecondPass,
        lattice: Lattice,
        recording: Recording,
        reference: Sequence[str],
        rules: Rules,
    ) -> Trial:
        codes, pins = Vocabulary(rules.equivalences), _middles(second_pass, recording, reference)
        right = np.array([codes[word] for word in reference], np.int64)
        words = np.array([codes[word] for word in lattice.vocabulary], np.int64)[lattice.word]
        errors = arc_errors(lattice, words, pins[right != GAP], right[right != GAP])
        return cls(lattice, columns_of(lattice), errors, reference, recording.noise.snr_db)

    def scores(self, weights: ColumnWeights) -> Floats:
        return weights.at(self.snr_db).combine(self.columns)


def _middles(second_pass: SecondPass, recording: Recording, words: Sequence[str]) -> Floats:
    """When each word is half spoken, by forced alignment; never on a frame boundary."""
    model = second_pass.model
    transcript = Transcript.of(second_pass.lexicon.pronounce_labels(words))
    alignment = model.aligner(recording, ()).align(transcript, recording, model.phone_models.stay)
    if alignment is None:
        raise RescoreError("its reference does not fit its audio; check the transcript")
    spoken = alignment.words >= 0
    owners, positions = alignment.words[spoken], np.arange(len(words))
    starts = alignment.starts[spoken][np.searchsorted(owners, positions)]
    ends = alignment.ends[spoken][np.searchsorted(owners, positions, "right") - 1]
    return to_seconds((starts + ends) // 2 + 0.5)
