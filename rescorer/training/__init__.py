"""How a model is learned from transcribed speech."""
