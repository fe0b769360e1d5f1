"""Phone models, their training, the aligner and a small decoder."""
