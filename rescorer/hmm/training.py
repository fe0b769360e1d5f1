"""Viterbi training of monophone GMM-HMMs from word transcripts alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.threads import map_threads
from rescorer.hmm.forced import ForcedAlignment, Transcript, states_of
from rescorer.hmm.models import SILENCE, STATES, PhoneModels, moments

_COMPONENTS = (1, 1, 1, 1, 1, 1, 2, 2, 2, 4, 4, 4, 8, 8, 8)
"""The mixture size of each round of alignment and estimation."""
_VARIANCE_FLOOR = 0.02  # Of the corpus's variance.
_ADAPTATION_STEPS = 4
_FRAMES_TO_SPLIT = 60
_FRAMES_A_STATE = 8000


def train_phone_models(
    phones: Sequence[str], features: Sequence[Floats], transcripts: Sequence[Transcript]
) -> PhoneModels:
    """Train from a flat start. `features` are each utterance's frames, with c0 in column 0."""
    frames = np.concatenate(features)
    shape = (STATES * len(phones), 1, 1)
    spread = _spread(frames)
    models = PhoneModels(
        tuple(phones),
        weights=np.ones(shape[:2]),
        means=np.tile(frames.mean(axis=0, dtype=np.float64), shape),
        variances=np.tile(spread, shape),
        stay=np.full(shape[0], 0.6),
    )
    states = np.concatenate(list(map(_even_states, features, transcripts, strict=False)))
    for step, components in enumerate(_COMPONENTS):
        if step:
            states = np.concatenate([
                np.full(len(x), -1) if alignment is None else alignment.states
                for x, alignment in zip(features, align(models, features, transcripts), strict=True)
            ])  # fmt: skip
        if components > models.weights.shape[1]:
            models = _split(models, np.bincount(states + 1, minlength=shape[0] + 1)[1:])
        for _ in range(1 if components == 1 else 2):
            models = _reestimate(models, frames, states, _VARIANCE_FLOOR * spread)
    return models


def adapt(models: PhoneModels, features: Sequence[Floats], states: Sequence[Ints]) -> PhoneModels:
    """Re-estimate from utterances whose frames' states are known, such as copies with noise."""
    frames, labels = np.concatenate(features), np.concatenate(states)
    for _ in range(_ADAPTATION_STEPS):
        models = _reestimate(models, frames, labels, _VARIANCE_FLOOR * _spread(frames))
    return models


def align(
    models: PhoneModels, features: Sequence[Floats], transcripts: Sequence[Transcript]
) -> list[ForcedAlignment | None]:
    """Force-align utterances; None stands for one that its transcript cannot fit."""
    return map_threads(
        lambda x, transcript: transcript.align(models.log_likelihoods(x), models.stay),
        features,
        transcripts,
    )


def _spread(frames: Floats) -> Floats:
    return frames[:: len(frames) // 50_000 + 1].var(axis=0, dtype=np.float64) + 1e-6


def _even_states(features: Floats, transcript: Transcript) -> Ints:
    """The first guess: quiet frames are silence, and the words' states share the rest evenly."""
    level = np.convolve(np.pad(features[:, 0], 7, "edge"), np.ones(15) / 15, "valid")
    quiet, loud = np.percentile(level, [2, 98])
    speech = level > quiet + 0.25 * (loud - quiet)
    states = STATES * SILENCE + np.arange(len(features)) // 4 % STATES
    spoken = np.maximum(states_of(transcript.first_pronunciations()), -1)
    if len(spoken):
        states[speech] = spoken[np.arange(speech.sum()) * len(spoken) // max(speech.sum(), 1)]
    return states


def _reestimate(models: PhoneModels, frames: Floats, states: Ints, floor: Floats) -> PhoneModels:
    """One EM step for each state's mixture. One frame's worth of the old values smooths it."""
    count, width = len(models.stay), frames.shape[1]
    order = np.argsort(states.astype(np.int16), kind="stable")
    edges = np.searchsorted(states[order], np.arange(count + 1))

    def statistics(state: int) -> Floats:
        rows = order[edges[state] : edges[state + 1]]
        x = moments(frames[rows[:: len(rows) // _FRAMES_A_STATE + 1]])
        share = models.coefficients[:, state] @ x.T
        share = np.exp(np.maximum(share - share.max(axis=0), -30))
        return (share / share.sum(axis=0)) @ x

    sums = np.array(map_threads(statistics, range(count)), np.float64)
    occupancy = sums[..., -1:] + 1
    means = (sums[..., :width] + models.means) / occupancy
    squares = (sums[..., width:-1] + models.variances + models.means**2) / occupancy
    weights = occupancy[..., 0] * (models.weights > 0)
    visits = np.bincount(states[np.diff(states, prepend=-1) != 0] + 1, minlength=count + 1)[1:]
    return replace(
        models,
        weights=weights / weights.sum(axis=1, keepdims=True),
        means=means,
        variances=np.maximum(squares - means**2, floor),
        stay=np.clip(1 - (visits + 1) / (np.diff(edges) + 2), 0.1, 0.95),
    )


def _split(models: PhoneModels, frames: Ints) -> PhoneModels:
    """Double the mixtures. The twin of a component with too few frames gets no weight."""
    splits = models.weights * frames[:, None] >= _FRAMES_TO_SPLIT
    step = 0.2 * np.sqrt(models.variances) * splits[..., None]
    twin = 0.5 * models.weights * splits
    return replace(
        models,
        weights=np.hstack([models.weights - twin, twin]),
        means=np.hstack([models.means + step, models.means - step]),
        variances=np.hstack([models.variances, models.variances]),
    )
