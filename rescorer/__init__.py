"""Rescore a speech recognizer's lattices with kernel phone classifiers."""
