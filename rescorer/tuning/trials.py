"""One development utterance, scored and with its errors placed on its arcs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.core.words import is_marker
from rescorer.evaluation.alignment import GAP, Rules, Vocabulary, align
from rescorer.features.frames import to_seconds
from rescorer.features.recording import Recording
from rescorer.hmm.forced import Transcript
from rescorer.lattice.columns import columns_of
from rescorer.lattice.graph import NULL, Lattice
from rescorer.lattice.paths import best_path, path_words
from rescorer.rescoring.second_pass import SecondPass
from rescorer.rescoring.weights import ColumnWeights, untuned
from rescorer.tuning.risk import arc_errors


@dataclass(frozen=True, eq=False)
class Trial:
    """A development utterance: its lattice, columns of scores, and (arcs,) word errors.

    Language sources may have pruned the lattice. `unpruned` is then the trial without them.
    """

    lattice: Lattice
    columns: Mapping[str, Floats]
    errors: Floats
    reference: Sequence[str]
    snr_db: float
    unpruned: Trial | None = None

    @classmethod
    def of(
        cls,
        second_pass: SecondPass,
        lattice: Lattice,
        recording: Recording,
        reference: Sequence[str],
        rules: Rules,
    ) -> Trial:
        """`lattice` is scored. Of the reference's alternatives, the first pass picks the spoken."""
        outputs, codes = second_pass.lexicon.outputs(reference), Vocabulary(rules)
        printed = [outputs.get(word, word) or NULL for word in reference]
        first_pass = [word.text for word in path_words(lattice, best_path(lattice))]
        wordings = align([printed], [first_pass], rules).wordings
        places = wordings[0][0] if wordings else range(len(reference))
        places = [
            place
            for place in places
            if reference[place] in outputs or not is_marker(reference[place])
        ]
        pins = _middles(second_pass, lattice, recording, [reference[place] for place in places])
        right = np.array([codes[printed[place]] for place in places], np.int64)
        snr_db = recording.noise.snr_db

        def trial(lattice: Lattice, unpruned: Trial | None = None) -> Trial:
            words = np.array([codes[word or NULL] for word in lattice.printed])[lattice.word]
            errors = arc_errors(lattice, words, pins[right != GAP], right[right != GAP])
            return cls(lattice, columns_of(lattice), errors, printed, snr_db, unpruned)

        if not second_pass.language:
            return trial(lattice)
        weights = untuned(second_pass.priors([*columns_of(lattice)])).with_language(
            second_pass.language
        )
        return trial(second_pass.with_language(lattice, weights), trial(lattice))

    def scores(self, weights: ColumnWeights) -> Floats:
        return weights.at(self.snr_db).combine(self.columns)


def _middles(
    second_pass: SecondPass, lattice: Lattice, recording: Recording, words: Sequence[str]
) -> Floats:
    """When each word is half spoken, by forced alignment; never on a frame boundary."""
    model = second_pass.model
    transcript = Transcript.of(second_pass.lexicon.pronounce_labels(words, lattice))
    alignment = model.aligner(recording, ()).align(transcript, recording, model.phone_models.stay)
    if alignment is None:
        raise RescoreError("its reference does not fit its audio; check the transcript")
    return to_seconds(alignment.word_edges.sum(axis=1) // 2 + 0.5)
