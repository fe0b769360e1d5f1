"""A fitted set of binary SVMs as plain arrays, and its decisions."""

import itertools
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rescorer.core.arrays import Floats, Ints, offsets_of, ragged_rows
from rescorer.core.errors import RescoreError
from rescorer.core.threads import map_threads
from rescorer.svm.kernels import KINDS, Kernel, as_rows, centre
lazy from rescorer.svm.loops import add_terms
lazy from rescorer.svm.waveform_kernels import NormDependent, ShiftInvariant

REST = -1
"""As a pair's second class: every class but the first."""

_BLOCK_ROWS = 512
_TILE_VECTORS = 512
_ARRAYS = {
    "pairs": np.int32,
    "vectors": np.float32,
    "labels": np.int32,
    "starts": np.int64,
    "indices": np.int32,
    "weights": np.float32,
    "biases": np.float32,
}


class _Tile(NamedTuple):
    """Some prepared vectors, the few columns that they add to, and (vectors, columns) weights."""

    vectors: Floats
    columns: Ints
    weights: Floats


@dataclass(frozen=True, eq=False)
class Machine:
    """Binary SVMs that share one store of support vectors.

    The decision of pair k is Σ weights[j] K(x, vectors[indices[j]]) + biases[k], over j from
    starts[k] to starts[k + 1]. **It is positive for the pair's first class.**

    Attributes:
        n_classes: classes are numbered from 0.
        pairs: (P, 2) classes; the second may be `REST`.
        vectors: (S, d) support vectors, each stored once, in order of `labels` (S,).
    """

    kernel: Kernel
    n_classes: int
    pairs: Ints
    vectors: Floats
    labels: Ints
    starts: Ints
    indices: Ints
    weights: Floats
    biases: Floats

    def decisions(self, x: ArrayLike) -> Floats:
        """Return every pair's decision for the rows `x` (n, d), as (n, P)."""
        rows = self._checked(x)
        result = np.empty((len(rows), len(self.pairs)), np.float32)
        vectors, terms = self._by_vector

        def decide(start: int) -> None:
            block = slice(start, start + _BLOCK_ROWS)
            prepared = self.kernel.prepare(rows[block], self._origin)
            sums = np.repeat(self.biases[:, None], len(prepared), axis=1)
            for first in range(0, len(vectors), _TILE_VECTORS):
                gram = self.kernel.gram(vectors[first : first + _TILE_VECTORS], prepared)
                add_terms(sums, np.ascontiguousarray(gram), first, *terms)
            result[block] = sums.T

        map_threads(decide, range(0, len(rows), _BLOCK_ROWS))
        return result

    def rival_decisions(self, x: ArrayLike, classes: ArrayLike) -> Floats:
        """Return, as (n, n_classes), the decision of each row's own class against each other.

        Positive favours the row's class, and +inf stands where there is no such pair. Only the
        support vectors of that class's pairs are visited, which is several times cheaper than
        `decisions`, and they are gathered the first time that a class is asked for.
        """
        rows, own = self._checked(x), np.asarray(classes)
        if own.shape != (len(rows),) or ((own < 0) | (own >= self.n_classes)).any():
            raise RescoreError(f"expected {len(rows)} classes from 0 to {self.n_classes - 1}")
        result = np.full((len(rows), self.n_classes), np.inf, np.float32)
        order = np.argsort(own, kind="stable")

        def decide(start: int) -> None:
            members = order[start : start + _BLOCK_ROWS]
            prepared, sums = self.kernel.prepare(rows[members], self._origin), result[members]
            firsts = np.flatnonzero(np.diff(own[members], prepend=-1)).tolist()
            for first, stop in itertools.pairwise([*firsts, len(members)]):
                (vectors, rivals, weights), biases = self._rivals(int(own[members[first]]))
                if len(rivals):
                    gram = self.kernel.gram(prepared[first:stop], vectors)
                    sums[first:stop, rivals] = gram @ weights + biases
            result[members] = sums

        map_threads(decide, range(0, len(rows), _BLOCK_ROWS))
        return result

    def scaled(self, slopes: ArrayLike, offsets: ArrayLike = 0.0) -> Machine:
        """Return the machine whose decisions are slopes × ours + offsets: (P,) each, or scalars."""
        factors = np.broadcast_to(np.asarray(slopes, np.float32), self.biases.shape)
        return replace(
            self,
            weights=self.weights * np.repeat(factors, np.diff(self.starts)),
            biases=self.biases * factors + np.asarray(offsets, np.float32),
        )

    def shared_fraction(self) -> float:
        """Return the share of the support vectors that serve more than one pair."""
        return float(np.mean(np.bincount(self.indices) > 1))

    def rounding_error(self) -> float:
        """Return about how far float32 may move a decision: far, if features are not scaled."""
        sample = self.vectors[:: len(self.vectors) // 32 + 1]
        squares = np.add.reduceat(self.weights.astype(np.float64) ** 2, self.starts[:-1])
        largest = np.abs(self.kernel(sample, sample)).max(initial=0)
        return float(np.finfo(np.float32).eps * largest * np.sqrt(squares.max(initial=0)))

    def to_arrays(self, prefix: str = "") -> dict[str, NDArray[Any]]:
        """Return the whole machine as named arrays, which `numpy.savez` keeps without pickle."""
        header = json.dumps({"kernel": self.kernel.to_json(), "n_classes": self.n_classes})
        arrays = {name: getattr(self, name) for name in _ARRAYS} | {"header": np.array(header)}
        return {prefix + name: array for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], prefix: str = "") -> Machine:
        """Rebuild a machine from `to_arrays`, and check it. Vectors may have been made float16."""
        try:
            header = json.loads(str(arrays[prefix + "header"]))
            parts: dict[str, Any] = {
                name: np.asarray(arrays[prefix + name], kind) for name, kind in _ARRAYS.items()
            }
            machine = cls(kernel_from_json(header["kernel"]), int(header["n_classes"]), **parts)
            if machine._is_sound():
                return machine
        except KeyError, IndexError, TypeError, ValueError:
            pass
        raise RescoreError("a classifier's arrays are damaged; copy or train the model again")

    def _is_sound(self) -> bool:
        n_pairs, n_terms = len(self.biases), len(self.weights)
        return bool(
            (self.pairs.shape, self.starts.shape) == ((n_pairs, 2), (n_pairs + 1,))
            and (self.vectors.ndim, self.labels.shape) == (2, self.vectors.shape[:1])
            and self.indices.shape == self.weights.shape == (n_terms,)
            and (self.starts[0], self.starts[-1]) == (0, n_terms)
            and (np.diff(self.starts) >= 0).all()
            and ((self.indices >= 0) & (self.indices < len(self.vectors))).all()
            and ((self.pairs >= (0, REST)) & (self.pairs < self.n_classes)).all()
            and all(np.isfinite(part).all() for part in (self.vectors, self.weights, self.biases))
        )

    def _checked(self, x: ArrayLike) -> Floats:
        rows = as_rows(x)
        if rows.shape[1] != self.vectors.shape[1]:
            raise RescoreError(
                f"rows have {rows.shape[1]} features, the classifier {self.vectors.shape[1]}"
            )
        return rows

    def _rivals(self, label: int) -> tuple[_Tile, Floats]:
        """Return a class's pairs as one tile, whose columns are its rivals, and their biases."""
        if label not in self._rival_tiles:
            chosen = np.flatnonzero((self.pairs == label).any(axis=1) & (self.pairs[:, 1] != REST))
            signs = np.where(self.pairs[chosen, 0] == label, np.float32(1), np.float32(-1))
            terms, bounds = ragged_rows(self.starts, chosen)
            columns = np.repeat(np.arange(len(chosen)), np.diff(bounds))
            used, places = np.unique(self.indices[terms], return_inverse=True)
            weights = np.zeros((len(used), len(chosen)), np.float32)
            weights[places, columns] = self.weights[terms] * signs[columns]
            # With few rows to decide, BLAS reads the vectors faster feature by feature.
            vectors = np.asfortranarray(self.kernel.prepare(self.vectors[used], self._origin))
            tile = _Tile(vectors, self.pairs[chosen].sum(axis=1) - label, weights)
            self._rival_tiles[label] = tile, self.biases[chosen] * signs
        return self._rival_tiles[label]

    @cached_property
    def _rival_tiles(self) -> dict[int, tuple[_Tile, Floats]]:
        return {}

    @cached_property
    def _by_vector(self) -> tuple[Floats, tuple[Ints, Ints, Floats]]:
        """The prepared vectors; and where each one's terms start, with their pairs and weights."""
        pairs = np.repeat(np.arange(len(self.pairs), dtype=np.int32), np.diff(self.starts))
        order = np.argsort(self.indices, kind="stable")
        starts = offsets_of(np.bincount(self.indices, minlength=len(self.vectors)))
        terms = starts, pairs[order], self.weights[order]
        return self.kernel.prepare(self.vectors, self._origin), terms

    @cached_property
    def _origin(self) -> Floats:
        return centre(self.vectors)


def kernel_from_json(data: dict[str, Any]) -> Kernel:
    """Rebuild a kernel from `Kernel.to_json`. The waveform kernels load only where one is named."""
    try:
        name = data["kind"]
        kind = KINDS.get(name) or {k.__name__: k for k in (NormDependent, ShiftInvariant)}[name]
        values: dict[str, Any] = {
            key: kernel_from_json(value) if isinstance(value, dict) else value
            for key, value in data.items()
            if key != "kind"
        }
        return kind(**values)
    except KeyError, TypeError:
        raise RescoreError(f"{data} is no kernel of this version; train the model again") from None
