"""Kernels: small frozen objects that turn two matrices of rows into their float32 Gram matrix.

The work is split in two, so that what depends on one row alone is done once: `prepare` maps rows
to rows, and `gram` takes any selection of prepared rows. Kernels wrap each other.

>>> kernel = Even(Polynomial(degree=2))
>>> kernel([[1.0, 0.0]], [[2.0, 0.0], [-2.0, 0.0]]).tolist()
[[20.0, 20.0]]
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
lazy from rescorer.svm.loops import exponentiate

_FLOAT32_EXPONENT = 200  # Beyond this gamma ‖x‖², float32 would round K by more than 1e-4.
#: Every kernel class that has been defined, by name.
KINDS: dict[str, type[Kernel]] = {}


@dataclass(frozen=True)
class Kernel(ABC):
    """A similarity K(x, y). A subclass is a frozen dataclass of numbers and other kernels."""

    costly: ClassVar[bool] = False
    """Whether training should rather keep the whole Gram matrix than compute a value twice."""

    def __init_subclass__(cls) -> None:
        if not cls.__name__.startswith("_"):
            KINDS[cls.__name__] = cls

    def __call__(self, a: ArrayLike, b: ArrayLike) -> Floats:
        """Return K for every row of `a` (m, d) with every row of `b` (n, d), as (m, n)."""
        left, right = as_rows(a), as_rows(b)
        if left.shape[1] != right.shape[1]:
            raise RescoreError(f"rows of {left.shape[1]} and {right.shape[1]} numbers do not fit")
        origin = centre(right)
        return self.gram(self.prepare(left, origin), self.prepare(right, origin))

    def prepare(self, x: Floats, origin: Floats) -> Floats:
        """Map each row to what `gram` needs of it.

        `origin` (d,) is a point amid the data, the same for both sides. A kernel of differences
        measures from there, which keeps float32 exact enough for data far from zero.
        """
        return x

    @abstractmethod
    def gram(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        """Return the (m, n) Gram matrix of prepared rows, in `out` if that is given."""

    def to_json(self) -> dict[str, Any]:
        """Return plain data from which `machine.kernel_from_json` rebuilds this kernel."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {"kind": type(self).__name__} | {
            name: value.to_json() if isinstance(value, Kernel) else np.asarray(value).item()
            for name, value in values.items()
        }


def as_rows(x: ArrayLike) -> Floats:
    """Return `x` as a contiguous float32 matrix of finite numbers."""
    rows = np.ascontiguousarray(x, dtype=np.float32)
    if rows.ndim != 2:
        raise RescoreError(f"expected a matrix with a row for each example, got shape {rows.shape}")
    if not np.isfinite(rows).all():
        raise RescoreError("the features hold NaN or infinity; check the audio that they came from")
    return rows


def centre(x: Floats) -> Floats:
    """Return a point amid the rows, for `Kernel.prepare`: the mean of a few hundred."""
    sample = x[:: len(x) // 256 + 1]
    return sample.sum(axis=0) / np.float32(max(len(sample), 1))


@dataclass(frozen=True)
class RBF(Kernel):
    """K(x, y) = exp(−gamma ‖x − y‖²)."""

    gamma: float = 1.0

    def __post_init__(self) -> None:
        if not 0 <= self.gamma < math.inf:
            raise RescoreError(f"gamma is {self.gamma}; it must be finite and not negative")

    def prepare(self, x: Floats, origin: Floats) -> Floats:
        # Two more columns, −gamma ‖x‖² and 1, let one matrix product give the whole exponent.
        for precision in (np.float32, np.float64):
            rows: Floats = np.ones((len(x), x.shape[1] + 2), precision)
            scaled = np.subtract(x, origin, out=rows[:, :-2], dtype=precision)
            scaled *= math.sqrt(2 * self.gamma)
            rows[:, -2] = -0.5 * np.einsum("ij,ij->i", scaled, scaled)
            if rows[:, -2].min(initial=0) > -_FLOAT32_EXPONENT:
                break
        return rows

    def gram(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        swapped = a.copy()
        swapped[:, -2:] = a[:, :-3:-1]
        exponents = np.matmul(swapped, b.T, out=out).astype(np.float32, copy=False)
        exponentiate(exponents)
        return exponents


@dataclass(frozen=True)
class InnerProductKernel(Kernel):
    """A kernel that is a function of ⟨x, y⟩ alone."""

    @abstractmethod
    def of_products(self, products: Floats) -> Floats:
        """Overwrite inner products with the kernel's values, and return them."""

    def of_both_signs(self, products: Floats) -> Floats:
        """As `of_products`, for the even kernel: 2 K(d) + 2 K(−d)."""
        mirrored = self.of_products(-products)
        self.of_products(products)
        products += mirrored
        products *= 2
        return products

    def gram(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        return self.of_products(np.matmul(a, b.T, out=out))


@dataclass(frozen=True)
class Polynomial(InnerProductKernel):
    """K(x, y) = (gamma ⟨x, y⟩ + offset) ** degree."""

    degree: int = 3
    gamma: float = 1.0
    offset: float = 1.0

    def __post_init__(self) -> None:
        if self.degree < 0 or self.degree != int(self.degree):
            raise RescoreError(f"the degree is {self.degree}; it must be 0, 1, 2, ...")

    def of_products(self, products: Floats) -> Floats:
        base = products * np.float32(self.gamma)
        base += self.offset
        products.fill(1)
        for bit in f"{int(self.degree):b}":  # Square and multiply: far faster than np.power.
            products *= products
            if bit == "1":
                products *= base
        return products

    def of_both_signs(self, products: Floats) -> Floats:
        # The odd powers cancel, which leaves a short polynomial in d² for Horner's rule.
        n = int(self.degree)
        terms = [
            4.0 * math.comb(n, k) * float(self.gamma**k * self.offset ** (n - k))
            for k in range(0, n + 1, 2)
        ]
        squares = np.square(products)
        products.fill(terms.pop())
        for term in reversed(terms):
            products *= squares
            products += term
        return products


@dataclass(frozen=True)
class Sigmoid(InnerProductKernel):
    """K(x, y) = tanh(gamma ⟨x, y⟩ + offset). It is not positive semi-definite."""

    gamma: float = 1.0
    offset: float = 0.0

    def of_products(self, products: Floats) -> Floats:
        products *= self.gamma
        products += self.offset
        return np.tanh(products, out=products)


@dataclass(frozen=True)
class Even(InnerProductKernel):
    """K(x, y) + K(x, −y) + K(−x, y) + K(−x, −y): blind to a waveform's sign."""

    base: InnerProductKernel

    def of_products(self, products: Floats) -> Floats:
        return self.base.of_both_signs(products)
