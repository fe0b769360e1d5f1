"""Kernel machines. The estimators load on first use, as they import scikit-learn."""

lazy from rescorer.svm.frame import FrameSVC
lazy from rescorer.svm.pairwise import PairwiseSVC
lazy from rescorer.svm.phone import CombinedSVC, PhoneSVC

__all__ = ["CombinedSVC", "FrameSVC", "PairwiseSVC", "PhoneSVC"]
