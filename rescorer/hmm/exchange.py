"""Phone HMMs to and from hmmlearn's `GMMHMM`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from hmmlearn.hmm import GMMHMM

from rescorer.core.errors import RescoreError
from rescorer.core.phone_sets import phone_names
from rescorer.core.phones import is_silence
from rescorer.core.words import is_one_case
from rescorer.hmm.models import SILENCE, STATES, PhoneModels


def to_hmmlearn(models: PhoneModels) -> dict[str, GMMHMM]:
    """Return a left-to-right `GMMHMM` for each phone. Fitting one goes on from these parameters.

    hmmlearn's models have no exit, so the last state loops with probability 1. Its own
    self-loop probability is kept in the extra attribute `last_stay_`.
    """
    hmms = {}
    for number, phone in enumerate(models.phones):
        rows = slice(STATES * number, STATES * (number + 1))
        stay = np.array(models.stay[rows], np.float64)
        hmm = GMMHMM(STATES, models.weights.shape[1], covariance_type="diag", init_params="")
        hmm.n_features = models.means.shape[2]
        hmm.startprob_ = np.eye(STATES)[0]
        hmm.transmat_ = np.diag([*stay[:-1], 1]) + np.diag(1 - stay[:-1], 1)
        hmm.last_stay_ = stay[-1]
        hmm.weights_ = np.array(models.weights[rows], np.float64)
        hmm.means_ = np.array(models.means[rows], np.float64)
        hmm.covars_ = np.array(models.variances[rows], np.float64)
        hmms[phone] = hmm
    return hmms


def from_hmmlearn(hmms: Mapping[str, GMMHMM]) -> PhoneModels:
    """Gather three-state, left-to-right, diagonal `GMMHMM`s by phone; one must be silence.

    Their mixtures may differ in size. Without `last_stay_`, the last state stays as the others do.
    """
    labels = sorted(hmms, key=lambda label: not is_silence(label))
    phones = tuple(phone_names([[label] for label in labels]).values())
    phones = tuple(map(str.lower, phones)) if is_one_case(phones[1:]) else phones
    if not phones or not is_silence(phones[SILENCE]) or len(set(phones)) < len(phones):
        raise RescoreError("expected one model for each phone, and one for silence such as `sil`")
    for label in labels:
        _check(label, hmms[label], np.shape(hmms[labels[0]].means_)[-1])
    components = max(hmm.n_mix for hmm in hmms.values())

    def stacked(attribute: str, mode: Any) -> np.ndarray:
        arrays = [np.asarray(getattr(hmms[label], attribute), np.float64) for label in labels]
        widths = [[(0, 0), (0, components - a.shape[1]), (0, 0)][: a.ndim] for a in arrays]
        padded = [np.pad(a, w, mode) for a, w in zip(arrays, widths, strict=True)]
        return np.concatenate(padded)

    stay = []
    for label in labels:
        inner = np.diag(hmms[label].transmat_)[:-1]
        stay += [*inner, getattr(hmms[label], "last_stay_", inner.mean())]
    weights, means, variances = (
        stacked("weights_", "constant"),
        stacked("means_", "edge"),
        stacked("covars_", "edge"),
    )
    return PhoneModels(phones, weights, means, variances, np.clip(stay, 1e-6, 1 - 1e-6))


def _check(label: str, hmm: GMMHMM, features: int) -> None:
    allowed = np.eye(STATES, dtype=bool) | np.eye(STATES, k=1, dtype=bool)
    if hmm.n_components != STATES or hmm.covariance_type != "diag":
        fault = f"needs n_components={STATES} and covariance_type='diag'"
    elif np.asarray(hmm.transmat_)[~allowed].any() or np.any(hmm.startprob_[1:]):
        fault = "must start in its first state and go left to right, with no skips"
    elif np.shape(hmm.means_)[-1] != features:
        fault = f"has {np.shape(hmm.means_)[-1]} features, where the others have {features}"
    elif not (np.isfinite(hmm.means_).all() and np.all(np.asarray(hmm.covars_) > 0)):
        fault = "has a mean that is not finite or a variance that is not positive; floor them"
    else:
        return
    raise RescoreError(f"the model of {label} {fault}")
