"""Classifiers that give each phone segment a log score."""
