"""How a lattice gets new scores: the model, its columns of scores and their sum. No files."""
