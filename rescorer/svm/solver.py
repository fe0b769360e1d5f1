"""The dual problem of one binary SVM, solved by working-set decomposition.

With signed weights β (y α), maximise y·β − β·Kβ / 2, where Σβ = 0 and β lies between 0 and y C.
The gradient y − Kβ is called the *residual*. At the optimum no weight that may rise has a larger
residual than one that may fall; the largest such excess is the *gap*, libsvm's stopping measure.

Each round takes the free support vectors and the worst violators, solves for them alone by SMO
with second-order pair selection (Fan, Chen and Lin, 2005), and updates all residuals. Whole rows
of K come from BLAS, only for weights that really moved, and stay in a bounded cache.
"""

import numpy as np

from rescorer.core.arrays import Floats, Ints
from rescorer.core.errors import RescoreError
from rescorer.core.jit import compiled, vectorised
from rescorer.svm.kernels import Kernel

CACHE_FLOATS = 1 << 27
"""The kernel rows that one solver keeps: 512 MB at most, and only as far as it fills them."""
MAX_ROUNDS = 10_000
_MAX_FREE = 1536
_SMALL = 192
_FRESH = 64
_RELAXATION = 0.1


class _RowCache:
    """A ring of whole kernel rows. `slots[i]` is the place of row i, or −1."""

    def __init__(self, n: int, store: Floats) -> None:
        capacity = min(n, len(store) // n)
        self.rows = store[: capacity * n].reshape(capacity, n)
        self.slots = np.full(n, -1)
        self._owners = np.full(capacity, -1)
        self._next = 0

    def claim(self, members: Ints) -> Floats:
        """Return the space for some new rows, in place of the oldest."""
        start = self._next if self._next + len(members) <= len(self.rows) else 0
        self._next = start + len(members)
        _assign(self.slots, self._owners, members, start)
        return self.rows[start : self._next]


def solve(
    kernel: Kernel, rows: Floats, signs: Floats, costs: Floats, tolerance: float, store: Floats
) -> tuple[Floats, float]:
    """Return the signed weights (n,) and the bias for prepared `rows` (n, d).

    `signs` are ±1, both present, and `costs` are positive, as float64. `store` is float32 space
    for the cache, of n numbers or more.
    """
    n = len(rows)
    weights, residuals = np.zeros(n), signs.copy()
    lower, upper = np.minimum(signs * costs, 0), np.maximum(signs * costs, 0)
    cache = _RowCache(n, store)
    chosen = np.arange(n) if n <= _SMALL else _spread(signs)
    cached, bias, gap = 0, 0.0, 0.0 if n <= _SMALL else 2.0
    for _ in range(MAX_ROUNDS):
        fresh = rows[chosen[cached:]]
        gram = _gather(cache.rows, cache.slots, chosen, kernel.gram(fresh, fresh))
        target = max(_RELAXATION * gap, 0.5 * tolerance)
        steps = _optimise(gram, chosen, weights, residuals, lower, upper, bias, target)
        missing = _subtract(residuals, cache.rows, cache.slots, chosen, steps)
        for start in range(0, len(missing), len(cache.rows)):
            part = missing[start : start + len(cache.rows)]
            members = chosen[part]
            kernel.gram(rows[members], rows, cache.claim(members))
            _subtract(residuals, cache.rows, cache.slots, members, steps[part])
        chosen, cached, gap, bias = _choose(weights, residuals, lower, upper, cache.slots)
        if not np.isfinite(bias):
            break
        if gap < tolerance:
            return weights, bias
    raise RescoreError("the SVM does not converge; scale the features, or lower C or gamma")


def _spread(signs: Floats) -> Ints:
    """Return a first working set: rows from all over both classes."""
    sides = np.flatnonzero(signs > 0), np.flatnonzero(signs < 0)
    return np.concatenate([side[:: len(side) // _FRESH + 1] for side in sides])


@compiled
def _assign(slots: Ints, owners: Ints, members: Ints, start: int) -> None:
    for k in range(len(members)):
        if owners[start + k] >= 0:
            slots[owners[start + k]] = -1
        owners[start + k] = members[k]
        slots[members[k]] = start + k


@compiled
def _gather(rows: Floats, slots: Ints, chosen: Ints, corner: Floats) -> Floats:
    """Return the working set's Gram matrix. Its cached members come first, `corner` is the rest."""
    size, cached = len(chosen), len(chosen) - len(corner)
    gram = np.empty((size, size), np.float32)
    for i in range(cached):
        row, target = rows[slots[chosen[i]]], gram[i]
        for j in range(size):
            target[j] = row[np.uint64(chosen[j])]
    for first in range(0, cached, 16):
        for i in range(cached, size):
            for j in range(first, min(first + 16, cached)):
                gram[i, j] = gram[j, i]
    for i in range(len(corner)):
        target = gram[cached + i, cached:]
        for j in range(len(corner)):
            target[j] = corner[i, j]
    return gram


@compiled
def _rank(value: np.float32) -> np.int32:
    """Return an integer that orders as the float does: maxima of integers run in SIMD lanes."""
    bits = np.float32(value).view(np.int32)
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@compiled
def _find(ranks: Ints, wanted: np.int32) -> int:
    first = np.int32(len(ranks))
    for k in range(len(ranks)):
        first = min(first, np.int32(k) if ranks[k] == wanted else np.int32(len(ranks)))
    return first  # type: ignore[return-value]


@vectorised
def _optimise(
    gram: Floats,
    chosen: Ints,
    weights: Floats,
    residuals: Floats,
    lower: Floats,
    upper: Floats,
    bias: float,
    target: float,
) -> Floats:
    """Run SMO on the working set until its gap is under `target`. Return the weights' changes."""
    size, zero, barred = len(chosen), np.float32(0), np.float32(-1e30)
    local, diagonal = np.empty(size, np.float32), np.empty(size, np.float32)
    rise, fall = np.empty(size, np.float32), np.empty(size, np.float32)  # 0 if it may, or barred.
    ranks, steps = np.empty(size, np.int32), np.empty(size)
    for k in range(size):
        at = chosen[k]  # Less the bias, residuals tend to zero, where float32 resolves any gap.
        local[k], diagonal[k], steps[k] = residuals[at] - bias, gram[k, k], weights[at]
        rise[k] = zero if weights[at] < upper[at] else barred
        fall[k] = zero if weights[at] > lower[at] else barred
    i, j, step = 0, 0, zero
    for _ in range(200 * size + 10_000):
        best, row, other = _rank(barred), gram[i], gram[j]
        for k in range(size):
            local[k] -= step * (row[k] - other[k])
            ranks[k] = _rank(local[k] + rise[k])
            best = max(best, ranks[k])
        i = min(_find(ranks, best), size - 1)
        top, row, own = local[i] + rise[i], gram[i], diagonal[i]
        best = widest = np.int32(0)
        for k in range(size):
            excess = max(top - local[k] + fall[k], zero)
            curvature = max(own + diagonal[k] - row[k] - row[k], np.float32(1e-12))
            ranks[k] = np.float32(excess * excess / curvature).view(np.int32)
            best = max(best, ranks[k])
            widest = max(widest, np.float32(excess).view(np.int32))
        if widest < _rank(np.float32(target)) or best == 0:
            break
        j = _find(ranks, best)
        up, down = chosen[i], chosen[j]
        room_up, room_down = upper[up] - weights[up], weights[down] - lower[down]
        ideal = (top - local[j]) / max(own + diagonal[j] - row[j] - row[j], 1e-12)
        move = min(ideal, room_up, room_down)
        weights[up] = upper[up] if move == room_up else weights[up] + move
        weights[down] = lower[down] if move == room_down else weights[down] - move
        rise[i], fall[i] = barred if move == room_up else zero, zero
        rise[j], fall[j] = zero, barred if move == room_down else zero
        step = np.float32(move)
    for k in range(size):
        steps[k] = weights[chosen[k]] - steps[k]
    return steps


@vectorised
def _subtract(residuals: Floats, rows: Floats, slots: Ints, members: Ints, steps: Floats) -> Ints:
    """Take the steps' effect off the residuals. Return the moved members whose row is missing."""
    missing, ready = np.empty(len(members), np.int64), np.empty(len(members), np.int64)
    n_missing = n_ready = 0
    for k in range(len(members)):
        if steps[k] != 0 and slots[members[k]] < 0:
            missing[n_missing] = k
            n_missing += 1
        elif steps[k] != 0:
            ready[n_ready] = k
            n_ready += 1
    whole = n_ready - n_ready % 4
    for k in range(0, whole, 4):  # Four rows a pass spare most loads and stores of the residuals.
        p, q, r, s = ready[k], ready[k + 1], ready[k + 2], ready[k + 3]
        a, b = rows[slots[members[p]]], rows[slots[members[q]]]
        c, d = rows[slots[members[r]]], rows[slots[members[s]]]
        u, v, w, z = steps[p], steps[q], steps[r], steps[s]
        for i in range(len(residuals)):
            residuals[i] -= u * a[i] + v * b[i] + w * c[i] + z * d[i]
    for k in range(whole, n_ready):
        a, u = rows[slots[members[ready[k]]]], steps[ready[k]]
        for i in range(len(residuals)):
            residuals[i] -= u * a[i]
    return missing[:n_missing]


@vectorised
def _mark_largest(scores: Floats, limit: int, ceiling: float, marks: Ints) -> None:
    """Mark about the `limit` largest of the positive scores, none of which exceeds `ceiling`."""
    low, high = np.float32(0), np.float32(ceiling)
    level = low
    for _ in range(16):
        count = 0
        for k in range(len(scores)):
            count += scores[k] > level
        if count < limit:
            high = level
        else:
            low = level
        if high == 0 or limit <= count <= limit + limit // 8:
            break
        level = (low + high) / np.float32(2)
    ties = limit + limit // 8
    for k in range(len(scores)):
        if scores[k] > high or (scores[k] > low and ties > 0):
            marks[k] = 1
            ties -= 1


@compiled
def _choose(
    weights: Floats, residuals: Floats, lower: Floats, upper: Floats, slots: Ints
) -> tuple[Ints, int, float, float]:
    """Return the next working set, how many cached members lead it, the gap and the bias."""
    n = len(weights)
    top, bottom, total, check, n_free, highest, lowest = -np.inf, np.inf, 0.0, 0.0, 0, 0, 0
    for k in range(n):
        rises, falls = weights[k] < upper[k], weights[k] > lower[k]
        check += residuals[k]
        if rises and residuals[k] > top:
            top, highest = residuals[k], k
        if falls and residuals[k] < bottom:
            bottom, lowest = residuals[k], k
        if rises and falls:
            total += residuals[k]
            n_free += 1
    bias = (total / n_free if n_free else (top + bottom) / 2) + 0 * check  # NaN must show.
    marks, scores = np.zeros(n, np.int8), np.empty(n, np.float32)
    marks[highest] = marks[lowest] = 1
    for k in range(n):
        free = lower[k] < weights[k] < upper[k]
        scores[k] = abs(residuals[k] - bias) + 1e-9 if free else 0
    _mark_largest(scores, _MAX_FREE, top - bottom, marks)
    limit = _FRESH + min(n_free, _MAX_FREE) // 4
    for k in range(n):
        scores[k] = residuals[k] - bottom if weights[k] == lower[k] else 0
    _mark_largest(scores, limit, top - bottom, marks)
    for k in range(n):
        scores[k] = top - residuals[k] if weights[k] == upper[k] else 0
    _mark_largest(scores, limit, top - bottom, marks)
    chosen, size = np.empty(n, np.int64), 0
    for k in range(n):
        if marks[k] and slots[k] >= 0:
            chosen[size] = k
            size += 1
    cached = size
    for k in range(n):
        if marks[k] and slots[k] < 0:
            chosen[size] = k
            size += 1
    return chosen[:size], cached, top - bottom, bias
