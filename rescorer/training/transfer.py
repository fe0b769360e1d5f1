"""Whether a task's model can start from a general one."""

from dataclasses import replace

import numpy as np

from rescorer.core.threads import map_threads
from rescorer.hmm.forced import neighbours
from rescorer.hmm.models import SILENCE, STATES
from rescorer.rescoring.model import Model
from rescorer.training.corpus import Corpus, Speech

_TRIED = 40  # Utterances.
_WORST_FIT = -3.0


def suits(general: Model, corpus: Corpus) -> bool:
    """Whether the model has the corpus's phones, and they sound in the corpus as it expects.

    Names alone do not tell: another language may be written in English phones.
    """
    models, aligner = general.phone_models, general.aligner(None, general.scorers)
    if not set(corpus.phones) <= set(models.phones):
        return False
    corpus = replace(corpus, phones=models.phones)

    def fit(speech: Speech) -> float:
        """How far the transcript's states fall below the best ones, for each frame of speech."""
        trellis = aligner.trellis(replace(speech.recording))
        found = corpus.transcript(speech).align(trellis, models.stay, aligner.states)
        if found is None or not (found.phones > SILENCE).any():
            return np.nan
        left, right = neighbours(found.phones, np.diff(found.words, prepend=-2) != 0)
        columns = aligner.states(left, found.phones, right).ravel()
        scores = trellis[np.arange(len(trellis)), np.repeat(columns, np.diff(found.edges))]
        return float(scores[found.states >= STATES].mean())

    fits = np.array(map_threads(fit, corpus.speech[:: len(corpus.speech) // _TRIED + 1]))
    print("FIT", np.nanquantile(fits, [0.1, 0.5, 0.9]))
    return bool(2 * np.sum(fits >= _WORST_FIT) > np.sum(np.isfinite(fits)))
