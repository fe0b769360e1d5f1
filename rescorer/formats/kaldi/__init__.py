"""Kaldi's archives of lattices, and its decode and data folders."""
