"""Kernel machines. The estimators load on first use, as they import scikit-learn."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rescorer.svm.frame import FrameSVC
    from rescorer.svm.pairwise import PairwiseSVC
    from rescorer.svm.phone import CombinedSVC, PhoneSVC

__all__ = ["CombinedSVC", "FrameSVC", "PairwiseSVC", "PhoneSVC"]

_MODULES = {
    "CombinedSVC": "phone",
    "FrameSVC": "frame",
    "PairwiseSVC": "pairwise",
    "PhoneSVC": "phone",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
