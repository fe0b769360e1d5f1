"""The cases and regions of context-split parallel SVMs, and the weights that join them.

| Case | When | Regions |
|---|---|---|
| PV | a vowel precedes | end of the vowel, first half of the phone, second half |
| FV | a vowel follows | first half, second half, start of the vowel |
| NV | neither | first half, second half |

A phone between two vowels is of both PV and FV.
"""

import numpy as np
lazy from scipy.optimize import minimize

from rescorer.alignment.segments import Segments
from rescorer.core.arrays import Bools, Floats, Ints
from rescorer.features.recording import Recording

CASES = ("PV", "FV", "NV")
BEFORE, FIRST_HALF, SECOND_HALF, AFTER = range(4)
REGIONS = (
    (BEFORE, FIRST_HALF, SECOND_HALF),
    (FIRST_HALF, SECOND_HALF, AFTER),
    (FIRST_HALF, SECOND_HALF),
)
"""Each case's regions, in the order of time."""

VOWEL_FRAMES = 4
_DURATION_GAIN = 1.0
_PRIOR_WEIGHT = 1.0
_PRECISION = 1.0
_LEAST_WEIGHT = 0.15  # Of the strongest region's. A weaker one is not worth computing.


def cases(segments: Segments) -> Bools:
    """(n, 3): whether each segment is of each case."""
    before, after = segments.after_vowel, segments.before_vowel
    return np.column_stack([before, after, ~(before | after)])


def region_features(recording: Recording, starts: Ints, ends: Ints) -> Floats:
    """(n, 4 regions, width): each region's mean features, and the phone's log duration."""
    edges = np.column_stack(
        [starts - VOWEL_FRAMES, starts, (starts + ends) // 2, ends, ends + VOWEL_FRAMES]
    )
    means = recording.means(edges[:, :-1], edges[:, 1:])
    rows = np.empty((*means.shape[:2], means.shape[2] + 1), np.float32)
    rows[..., :-1], rows[..., -1] = means, _DURATION_GAIN * np.log(ends - starts)[:, None]
    return rows


def region_weights(decisions: Floats, wins: Bools) -> tuple[Floats, float]:
    """Choose and weight regions by their (n, regions) decisions on speakers that they never saw.

    `wins` marks the rows of the pair's first phone. The result is a non-negative weight for each
    region, zero if it is left out, and an offset. They make the summed decisions the log odds of
    two equally likely phones, by logistic regression with a prior toward equal weights.
    """
    signs, sizes = np.where(wins, 1.0, -1.0), np.bincount(wins, minlength=2)
    shares = sizes.min() / sizes[wins.astype(int)]
    x = np.column_stack([decisions, np.ones(len(wins))]) * signs[:, None]
    prior = np.append(np.full(decisions.shape[1], _PRIOR_WEIGHT), 0)

    def loss(weights: Floats) -> tuple[float, Floats]:
        losses, stray = np.logaddexp(0, -x @ weights), weights - prior
        value = shares @ losses + _PRECISION * stray @ stray
        return value, shares * np.expm1(-losses) @ x + 2 * _PRECISION * stray

    bounds = [(0, None)] * decisions.shape[1] + [(None, None)]
    *weights, offset = minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
    return np.where(np.array(weights) < _LEAST_WEIGHT * max(weights), 0, weights), offset
