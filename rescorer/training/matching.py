"""Aligning a corpus to its transcripts, and finding the speech that does not match them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import inf, nan
from statistics import median
from typing import NamedTuple

import numpy as np

from rescorer.alignment.aligner import Aligner, MonophoneAligner
from rescorer.alignment.mismatch import forced_mismatch
from rescorer.alignment.training_set import Example
from rescorer.core.errors import RescoreError
from rescorer.core.threads import map_threads
from rescorer.features.recording import Recording
from rescorer.hmm.forced import MAX_CELLS, UNKNOWN, ForcedAlignment
from rescorer.hmm.models import STATES, PhoneModels
from rescorer.rescoring.model import Model
from rescorer.training.corpus import Corpus, Speech, train_aligner

_TRIED = 40  # Utterances, to tell whether a general model suits them all.
_SUITABLE = 0.2  # The mismatch that it may have on half of them.
_CHANNEL_ROUNDS = 2
_BEYOND_DOUBT = 0.05  # A mismatch.
_RIVALS, _MARGIN = 12, 0.05  # Nats a frame.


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
    corpus: Corpus, models: PhoneModels, aligner: Aligner, *, is_own: bool = False
) -> tuple[Corpus, list[Example]]:
    """Return the corpus less what does not fit its words, and the other utterances' examples.

    An aligner `is_own` if it has learned from these very transcripts.
    """
    found = force_align(corpus, models, aligner)
    beaten = _fit_others_words(corpus, found, models, aligner) if is_own else set()
    kept, examples, skipped = [], [], dict(corpus.skipped)
    for speech, (alignment, mismatch) in zip(corpus.speech, found, strict=True):
        if alignment is None:
            skipped[speech.name] = _why_unaligned(corpus, speech)
        elif mismatch > aligner.most_mismatch or speech.name in beaten:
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


def _fit_others_words(
    corpus: Corpus, found: Sequence[Aligned], models: PhoneModels, aligner: Aligner
) -> set[str]:
    """The utterances that fit a neighbour's words, by name or by length, better than their own.

    Models that have learned from wrong transcripts fit everything a little, so no level tells.
    """
    lengths = np.array([len(speech.recording) for speech in corpus.speech])

    def is_beaten(place: int) -> bool:
        own, recording = corpus.speech[place], replace(corpus.speech[place].recording)
        nearest = np.argsort(np.abs(lengths - lengths[place]), kind="stable")[:_RIVALS].tolist()
        rivals = [corpus.speech[other % len(lengths)] for other in {*nearest, place - 1, place + 1}]
        trellis = aligner.trellis(recording)

        def score(speech: Speech) -> float:
            alignment = corpus.transcript(speech).align(trellis, models.stay, aligner.columns)
            if alignment is None or UNKNOWN in alignment.phones:
                return nan
            return float(trellis[np.arange(len(trellis)), alignment.states].sum())

        to_beat = score(own) + _MARGIN * len(trellis)
        return any(score(rival) > to_beat for rival in rivals if rival.words != own.words)

    doubtful = [
        n for n, each in enumerate(found) if _BEYOND_DOUBT < each.mismatch <= aligner.most_mismatch
    ]
    verdicts = zip(doubtful, map_threads(is_beaten, doubtful), strict=True)
    return {corpus.speech[place].name for place, verdict in verdicts if verdict}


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
