"""Kernel machines. The estimators load on first use, as they import scikit-learn."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rescorer.svm.pairwise import PairwiseSVC

__all__ = ["PairwiseSVC"]

_MODULES = {"PairwiseSVC": "pairwise"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
