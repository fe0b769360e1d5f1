"""Kernels and support vector machines, by scikit-learn's conventions."""
