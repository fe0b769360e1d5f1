"""The lattice graph and its algorithms: no files, no audio."""
