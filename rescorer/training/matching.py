"""Aligning a corpus to its transcripts, and finding the speech that does not match them."""

from dataclasses import replace
from functools import partial
from math import inf
from statistics import median
from typing import NamedTuple

from rescorer.alignment.aligner import Aligner, MonophoneAligner
from rescorer.alignment.mismatch import forced_mismatch
from rescorer.alignment.training_set import Example
from rescorer.core.errors import RescoreError
from rescorer.core.threads import map_threads
from rescorer.features.recording import Recording
from rescorer.hmm.forced import MAX_CELLS, ForcedAlignment
from rescorer.hmm.models import STATES, PhoneModels
from rescorer.rescoring.model import Model
from rescorer.training.corpus import Corpus, Speech, train_aligner

_TRIED = 40  # Utterances, to tell whether a general model suits them all.
_SUITABLE = 0.2  # The mismatch that it may have on half of them.
_CHANNEL_ROUNDS = 2


class Aligned(NamedTuple):
    """An utterance's alignment, which is None if it has none, and that alignment's mismatch."""

    alignment: ForcedAlignment | None
    mismatch: float


def force_align(corpus: Corpus, models: PhoneModels, aligner: Aligner) -> list[Aligned]:
    return map_threads(lambda s: _aligned(corpus, s, s.recording, models, aligner), corpus.speech)


def on_their_channels(corpus: Corpus) -> Corpus:
    """Give each utterance the channel that fits its words. The first monophones learn the mean."""
    if all(len(speech.channels) < 2 for speech in corpus.speech):
        return corpus

    def choose(models: PhoneModels, speech: Speech) -> Speech:
        def mismatch(channel: Recording) -> float:
            return _aligned(corpus, speech, channel, models, MonophoneAligner(models)).mismatch

        return replace(speech, recording=min(speech.channels, key=mismatch))

    for _ in range(_CHANNEL_ROUNDS):
        chosen = map_threads(partial(choose, train_aligner(corpus)), corpus.speech)
        corpus = replace(corpus, speech=chosen)
    return corpus


def suits(general: Model, corpus: Corpus) -> bool:
    """Whether the model has the corpus's phones, and they sound in the corpus as it expects.

    Names alone do not tell: another language may be written in English phones.
    """
    models, aligner = general.phone_models, general.aligner(None, general.scorers)
    if not set(corpus.phones) <= set(models.phones):
        return False
    sample = corpus.speech[:: len(corpus.speech) // _TRIED + 1]
    found = force_align(replace(corpus, phones=models.phones, speech=sample), models, aligner)
    return median(each.mismatch for each in found) <= _SUITABLE


def align_corpus(
    corpus: Corpus, models: PhoneModels, aligner: Aligner
) -> tuple[Corpus, list[Example]]:
    """Return the corpus less what does not fit its words, and the other utterances' examples."""
    found = force_align(corpus, models, aligner)
    kept, examples, skipped = [], [], dict(corpus.skipped)
    for speech, (alignment, mismatch) in zip(corpus.speech, found, strict=True):
        if alignment is None:
            skipped[speech.name] = _why_unaligned(corpus, speech)
        elif mismatch > aligner.most_mismatch:
            skipped[speech.name] = "its audio does not match its transcript"
        else:
            kept.append(speech)
            examples.append(Example((speech.recording,), alignment, speech.fold))
    held_out = sum(speech.fold == 0 for speech in corpus.speech)
    if 2 * len(kept) <= len(corpus.speech) or 2 * sum(s.fold == 0 for s in kept) <= held_out:
        name = next(speech.name for speech in corpus.speech if speech.name in skipped)
        raise RescoreError(
            f"most utterances cannot be used, such as {name}: {skipped[name]}; "
            "check that each transcript has the name of its own audio"
        )
    return replace(corpus, speech=kept, skipped=skipped), examples


def _aligned(
    corpus: Corpus, speech: Speech, recording: Recording, models: PhoneModels, aligner: Aligner
) -> Aligned:
    """The recording is copied, so that what is computed from it does not stay in memory."""
    recording = replace(recording)
    alignment = aligner.align(corpus.transcript(speech), recording, models.stay)
    if alignment is None or not (recording.loud.any() or not speech.words):
        return Aligned(alignment, inf)
    return Aligned(alignment, forced_mismatch(alignment, recording, aligner))


def _why_unaligned(corpus: Corpus, speech: Speech) -> str:
    if len(speech.recording) * STATES * len(corpus.transcript(speech).phones) > MAX_CELLS:
        return "it is too long to align; cut it into spans of under five minutes"
    return "its audio is too short for its words"
