"""Kernels for stretches of a waveform, after Yousafzai, Cvetković and Sollich.

A row is the samples and then one more number, the norm at which they are compared: 1 for clean
speech. `rescorer.features.waveform.waveform_rows` makes such rows.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.core.jit import vectorised
from rescorer.features.waveform import SHIFT
from rescorer.svm.kernels import Even, InnerProductKernel, Kernel, Polynomial

_TILE_ROWS, _TILE_COLUMNS = 56, 64  # All of a tile stays in the cache.
_STRIP_ROWS = 8 * _TILE_ROWS


@dataclass(frozen=True)
class ShiftInvariant(Kernel):
    """The mean of base(xᵘ, yᵛ) over all pairs of windows u, v of two rows, each normalised.

    A row has 2 × `shifts` + 1 windows, `step` samples apart, and as long as it allows.

    With the row cut into blocks of `step` samples, ⟨xᵘ, yᵛ⟩ is the correlation of the blocks at the
    lag v − u, less the few blocks that lie before and after the windows. A DFT across the blocks
    gives all lags at once, so the paper's 25 products cost as many multiplications as 5.
    """

    base: InnerProductKernel
    step: int = 50
    shifts: int = 2
    costly: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.step < 1 or self.shifts < 0:
            raise RescoreError(f"cannot shift {self.shifts} times by {self.step} samples")

    def prepare(self, x: Floats, origin: Floats) -> Floats:
        samples, spare = x[:, :-1], 2 * self.shifts * self.step
        if samples.shape[1] <= spare:
            raise RescoreError(f"rows of {samples.shape[1]} samples cannot shift by {spare}")
        windows = sliding_window_view(samples, samples.shape[1] - spare, axis=1)[:, :: self.step]
        norms = np.sqrt(np.einsum("nut,nut->nu", windows, windows))
        scales = x[:, -1:] / np.maximum(norms, 1e-15)
        if not self.shifts:
            return samples * scales
        blocks = np.pad(samples, ((0, 0), (0, -samples.shape[1] % self.step)))
        blocks = blocks.reshape(len(x), blocks.shape[1] // self.step, self.step)
        angles = _angles(np.arange(blocks.shape[1]), (blocks.shape[1] + 2 * self.shifts) // 2 + 1)
        spectra = (_waves(angles).T @ blocks).reshape(len(x), 2 * angles.shape[1] * self.step)
        return np.hstack([scales, samples[:, :spare], samples[:, -spare:], spectra])

    def gram(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        if not self.shifts:
            return self.base.gram(a, b, out)
        out = np.empty((len(a), len(b)), np.float32) if out is None else out
        for top in range(0, len(a), _STRIP_ROWS):
            self._fill(a[top : top + _STRIP_ROWS], b, out[top : top + _STRIP_ROWS])
        return out

    def _fill(self, a: Floats, b: Floats, out: Floats) -> None:
        reach = 2 * self.shifts
        mean = np.full((reach + 1) ** 2, (reach + 1) ** -2, np.float32)
        tops = {top: self._left(a[top : top + _TILE_ROWS]) for top in range(0, len(a), _TILE_ROWS)}
        for left in range(0, len(b), _TILE_COLUMNS):
            other_scales, other_ends, other_spectra = self._parts(b[left : left + _TILE_COLUMNS])
            other_ends, other_spectra = other_ends.mT.copy(), other_spectra.mT.copy()
            inverse = _inverse_transform(reach, len(other_spectra))
            for top, (scales, ends, spectra) in tops.items():
                tile = out[top : top + _TILE_ROWS, left : left + _TILE_COLUMNS]
                lags = inverse @ (spectra @ other_spectra).reshape(-1, tile.size)
                outside = (ends @ other_ends).reshape(2, reach, reach, *tile.shape)
                products = _slide(lags.reshape(-1, *tile.shape), outside, scales, other_scales)
                values = self.base.of_products(products).reshape(-1, tile.size)
                tile[:] = (mean @ values).reshape(tile.shape)

    def _left(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        """Return `_parts` for a product's left side. The spectra come as they are and turned by a
        right angle, which gives the cross spectrum's real and imaginary parts.
        """
        scales, ends, spectra = self._parts(rows)
        turned = np.concatenate([spectra[..., self.step :], -spectra[..., : self.step]], axis=2)
        return scales, ends.reshape(2, 1, -1, self.step), np.concatenate([spectra, turned], axis=1)

    def _parts(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the scales (u, n), end blocks (2, block, n, step) and spectra (f, n, 2 step)."""
        count, reach = len(rows), 2 * self.shifts
        scales, ends, spectra = np.split(rows, [reach + 1, reach + 1 + 2 * reach * self.step], 1)
        return (
            scales.T.copy(),
            ends.reshape(count, 2, reach, self.step).transpose(1, 2, 0, 3),
            spectra.reshape(count, -1, 2 * self.step).transpose(1, 0, 2),
        )


@vectorised
def _slide(lags: Floats, outside: Floats, scales: Floats, other_scales: Floats) -> Floats:
    """Return the normalised ⟨xᵘ, yᵛ⟩ of a tile, as (u v, m, n), by sliding along each lag.

    `lags` is (lag, m, n). `outside` is (2, v, u, m, n): the products of the rows' first blocks,
    and of their last.
    """
    windows, (m, n) = len(scales), lags.shape[1:]
    products, running = np.empty((windows * windows, m, n), np.float32), np.empty(n, np.float32)
    for i in range(m):
        for lag in range(len(lags)):
            u, v = max(lag - windows + 1, 0), max(windows - 1 - lag, 0)
            slides, whole = windows - 1 - max(u, v), lags[lag, i]
            for j in range(n):
                running[j] = whole[j]
            for k in range(slides):
                last = outside[1, v + k, u + k, i]
                for j in range(n):
                    running[j] -= last[j]
            for k in range(slides + 1):
                target, scale = products[(u + k) * windows + v + k, i], scales[u + k, i]
                others = other_scales[v + k]
                for j in range(n):
                    target[j] = running[j] * scale * others[j]
                if k < slides:
                    first, last = outside[0, v + k, u + k, i], outside[1, v + k, u + k, i]
                    for j in range(n):
                        running[j] += last[j] - first[j]
    return products


def _angles(positions: np.ndarray, count: int) -> Floats:
    """Return the phases of the first `count` frequencies of a DFT of 2 × count − 1 points."""
    return 2 * np.pi / (2 * count - 1) * np.outer(positions, np.arange(count))


def _waves(angles: Floats) -> Floats:
    """Interleave cosines and sines."""
    waves = np.stack([np.cos(angles), np.sin(angles)], axis=2)
    return waves.reshape(len(angles), -1).astype(np.float32)


@cache
def _inverse_transform(reach: int, count: int) -> Floats:
    """Return the matrix that takes a cross spectrum to the lags from −reach to reach."""
    inverse = _waves(_angles(np.arange(-reach, reach + 1), count)) / (2 * count - 1)
    inverse[:, 2:] *= 2
    return inverse


@dataclass(frozen=True)
class NormDependent(Kernel):
    """K(x, y) = exp(−(log ‖x‖² − log ‖y‖²)² / 2 width²) × base(x, y), over the rows' samples."""

    base: Kernel
    width: float = 0.5
    costly: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not self.width > 0:
            raise RescoreError(f"the width is {self.width}; it must be positive")

    def prepare(self, x: Floats, origin: Floats) -> Floats:
        energies = np.einsum("ij,ij->i", x[:, :-1], x[:, :-1])
        levels = np.log(np.maximum(energies, 1e-30)) / (math.sqrt(2) * self.width)
        return np.hstack([levels[:, None], self.base.prepare(x, origin)])

    def gram(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        gram = self.base.gram(a[:, 1:], b[:, 1:], out)
        # The cap keeps the product clear of subnormal numbers, which are slow.
        gram *= np.exp(-np.minimum((a[:, :1] - b[:, 0]) ** 2, 40))
        return gram


def paper_kernels(rate: int) -> dict[str, Kernel]:
    """Return the paper's kernels by name. It adds the decisions of K_s to those of K_n."""
    shifted = ShiftInvariant(Even(Polynomial(6)), step=round(SHIFT * rate), shifts=2)
    return {
        "K_p": ShiftInvariant(Polynomial(6), shifts=0),
        "K_e": ShiftInvariant(Even(Polynomial(6)), shifts=0),
        "K_s": shifted,
        "K_n": NormDependent(shifted, width=0.5),
    }
