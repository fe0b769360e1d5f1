"""The *gmm* scorer."""

from dataclasses import fields
from typing import Self

import numpy as np

from rescorer.alignment.aligner import SLACK, MonophoneAligner
from rescorer.alignment.timing import MAX_SLACK
from rescorer.alignment.training_set import TrainingSet
from rescorer.hmm.models import STATES, PhoneModels
from rescorer.scorers.base import Arrays
from rescorer.scorers.trellis import TrellisScorer


class GmmScorer(TrellisScorer, MonophoneAligner):
    """The monophone models' own likelihood: the control that shows what kernel machines add."""

    cost = 0.4

    @classmethod
    def train(cls, data: TrainingSet) -> Self:
        return cls(data.phone_models, SLACK if data.is_encoded else 0)

    def to_arrays(self) -> Arrays:
        parts = {field.name: getattr(self.models, field.name) for field in fields(self.models)}
        return {name: np.asarray(each) for name, each in (parts | {"slack": self.slack}).items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, n_phones: int) -> Self:
        phones = tuple(map(str, arrays["phones"]))
        weights, means, variances, stay = (
            np.asarray(arrays[name], np.float64)
            for name in ("weights", "means", "variances", "stay")
        )
        if not (
            len(phones) == n_phones
            and means.shape == variances.shape == (*weights.shape, 39)
            and stay.shape == weights.shape[:-1] == (STATES * n_phones,)
            and weights.min() >= 0
            and (slack := int(arrays["slack"])) in range(MAX_SLACK)
            and variances.min() > 0
            and 0 < stay.min() <= stay.max() < 1
        ):
            raise ValueError("the phone models' arrays do not fit together")
        return cls(PhoneModels(phones, weights, means, variances, stay), slack)
