"""Phone models: their training, forced alignment, and word networks."""
