"""HTK's Standard Lattice Format: `reader.read_lattice` and `writer.write_lattice`."""
