"""Manifests: files that give each utterance its audio, words and speaker."""
