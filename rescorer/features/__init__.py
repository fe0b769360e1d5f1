"""Acoustic features of a waveform."""
